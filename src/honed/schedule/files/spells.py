"""The days that a row's own cells name: one, several, or a range that may have times."""

import datetime as dt
import itertools
import re
from collections.abc import Iterator
from functools import cache

from honed.schedule.clock import MINUTES_A_DAY
from honed.schedule.files.boxes import Sheet, hours_between
from honed.schedule.files.cells import OFF, WORDS
from honed.schedule.files.clues import Clue, Clues, one_sense, senses
from honed.schedule.files.date_words import tidy, time_of
from honed.schedule.files.dates import ORDERS, Calendar, UnclearOrderError
from honed.schedule.files.layout import Layout
from honed.schedule.files.marks import DATES, NO_END, Marks, UnclearMarkError
from honed.schedule.files.names import folded
from honed.schedule.files.tables import Row, cell, filled, is_blank
from honed.schedule.files.times import readings

_LASTING = r"[mp]aternity|parental|adoption|sabbatical|long.term|sick|\bill|injur|декрет|больнич"
_A_YEAR = dt.timedelta(365)


class Spells:
    """Reads a table's days in one order, but a roster's in whichever falls in its week."""

    def __init__(
        self, sheet: Sheet, layout: Layout, clues: Clues, marks: Marks, is_roster: bool
    ) -> None:
        self._sheet, self._layout, self._clues, self._marks = sheet, layout, clues, marks
        calendar = Calendar(clues.week.dates)
        if layout.is_grid:
            calendar = calendar.closest(day for clue in layout.clues for day in clue.days)
        elif marks.get(DATES) in ORDERS:
            calendar = Calendar(calendar.near, [ORDERS[marks[DATES]]])
        elif not is_roster:
            try:
                calendar = calendar.settled(layout.values(*layout.when, *layout.ends), clues.week)
            except UnclearOrderError as error:
                number = next(row.number for row in layout.rows if error.value in row.cells)
                doubt = f"{sheet.source}, row {number}: {error}"
                raise UnclearMarkError(doubt, DATES, readings=list(ORDERS)) from None
        self.dates = cache(calendar.days)

    def read(self, row: Row, place: str) -> Iterator[Clue]:
        when, ends = self._layout.when, self._layout.ends
        for column, end in itertools.zip_longest(when, ends[: len(when)]):
            first, last, heading = cell(row, column), cell(row, end), self._layout.headings[column]
            above = Clue(part=heading.clue.part, sense=one_sense(senses(heading.text)))
            is_none = is_blank(last) and (is_blank(first) or WORDS.get(folded(first)) == OFF)
            if is_none and (any(above) or len(when) > 1):
                continue
            if end is not None:
                yield from (above.plus(day) for day in self._range(row, first, last, place))
            elif (own := self._clues.cell(first)).days and not own.edge:
                yield own.plus(above)
            else:
                yield Clue(days=(str(first or ""),))

    def _range(self, row: Row, first: object, last: object, place: str) -> Iterator[Clue]:
        if self._clues.cell(last).days or re.search(r"\d", str(last)):
            dates = self.dates(f"{tidy(first)} to {tidy(last)}")
        else:
            dates = self._without_an_end(row, self.dates(first or ""), last, place)
        opens, closes = time_of(first), time_of(last)
        edges = {self._layout.headings[c].clue.edge: cell(row, c) for c in self._layout.what}
        hours = hours_between(opens or edges.get("start"), closes or edges.get("end"))
        windows = readings(folded(hours)) if len(dates) == 2 else []
        if windows and windows[0].start and windows[0].end >= MINUTES_A_DAY:
            dates = dates[:1]  # One night belongs to the day on which it starts.
        for date in dates:
            start, end = date == dates[0] and opens, date == dates[-1] and closes
            hours = f"{start or '00:00'}-{end or '24:00'}" if start or end else ""
            yield Clue(days=(str(date),), hours=hours)

    def _without_an_end(
        self, row: Row, dates: list[dt.date], last: object, place: str
    ) -> list[dt.date]:
        week, answer = self._clues.week, self._marks.get(NO_END)
        if len(dates) != 1 or not any(map(self._clues.is_people, row.cells)):
            return dates
        may_last = re.search(r"\w", str(last or "")) or re.search(_LASTING, folded(filled(row)))
        if may_last and answer == "ongoing":
            first = max(dates[0], week.start)
            return self.dates(f"{first} to {first + _A_YEAR}")
        if may_last and answer != "one day" and dates[0] <= week.dates[-1]:
            doubt = f"{place} has no last day: is it one day, or does it go on? Fill in the end"
            raise UnclearMarkError(doubt, NO_END, readings=("one day", "ongoing"))
        self._sheet.remarks.append(f"{place} has no last day, so it counts for one day only.")
        return dates
