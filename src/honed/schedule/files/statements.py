"""What each box of a sheet says: that someone can work, can't, or is on leave, and when."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from honed import InputError
from honed.schedule.clock import Window, holds
from honed.schedule.files.boxes import ALL_DAY, Box, Sheet
from honed.schedule.files.cells import (
    LEAVE_WORDS,
    OFF,
    WORDS,
    UnknownWordsError,
    day_end,
    read_cell,
)
from honed.schedule.files.clues import Sense, one_sense, senses
from honed.schedule.files.marks import LIST, UnclearMarkError
from honed.schedule.files.names import find, folded
from honed.schedule.files.tables import is_blank, warn
from honed.schedule.files.times import HALF_A_DAY, HALVES
from honed.schedule.week import Availability, Week

# These mean the same under any title, as `yes` and `all day` don't.
_PLAINLY_FREE = ("available", "free")
_PLAINLY_OFF = ("off", "day off", "unavailable", "not available", "выходной", "вых")
_THE_WHOLE_DAY = ("all day", "full day", "whole day", "весь день")
_ANY = ("any", "anytime", "any time", *_PLAINLY_FREE)
_YES = ("y", "yes")
_UNDECIDED = r"pending|requested|waiting|awaiting.*|submitted|tentative|maybe|tbc"
_GRANTED = r"approved|granted|confirmed|accepted|taken|согласован\w*"


class Statement(NamedTuple):
    """`when` is None for the whole day."""

    box: Box
    sense: Sense
    when: Availability | None


def statements(week: Week, sheet: Sheet, marks: Mapping[str, str]) -> list[Statement]:
    reader = _Reader(week, sheet, marks)
    boxes = (box for box in sheet.boxes if box.date >= week.start and not is_blank(box.value))
    return [reader.read(box) for box in boxes if not reader.is_waived(box)]


@dataclass
class _Reader:
    week: Week
    sheet: Sheet
    marks: Mapping[str, str]

    def is_waived(self, box: Box) -> bool:
        """A request that is not yet granted, and that the manager says doesn't count."""
        undecided = (word for word in box.status if re.fullmatch(_UNDECIDED, word))
        return any(WORDS.get(self.marks.get(word, ""), OFF) is None for word in undecided)

    def read(self, box: Box) -> Statement:
        box = box._replace(sense=self._status(box) or box.sense)
        try:
            sense, when = self._meaning(box)
            if when is None and box.part:
                when = self._part(box.part, sense)
        except UnknownWordsError as error:
            hours = [str(window).replace("–", "-") for window in error.readings]
            raise UnclearMarkError(f"{box.place}: {error}", error.words, readings=hours) from None
        except ValueError as error:
            raise InputError(f"{box.place}: {error}.") from None
        is_leave = sense == "cannot" and "leave" in senses(box.reason)
        return Statement(box, "leave" if is_leave else sense, when)

    def _status(self, box: Box) -> Sense | None:
        """What a row's type or status says. `Approved` leaves that to the sheet."""
        found: set[Sense] = set()
        is_time_off = one_sense(self.sheet.senses) in ("cannot", "leave")
        for word in box.status:
            if meaning := self.marks.get(word):
                found |= senses(meaning) or {"can" if WORDS.get(meaning, OFF) is None else "cannot"}
            elif senses(word) or re.fullmatch(_GRANTED, word):
                found |= senses(word)
            elif re.fullmatch(_UNDECIDED, word) or not is_time_off:
                doubt = f"can someone work at a time that is {word!r}? Write available or off"
                raise UnclearMarkError(f"{box.place}: {doubt}", word)
        if found and not one_sense(found):
            raise InputError(f"{box.place}: this is both a time to work and a time off.")
        return one_sense(found)

    @cached_property
    def words(self) -> set[str]:
        return {folded(box.value) for box in self.sheet.boxes if not is_blank(box.value)}

    def _meaning(self, box: Box) -> tuple[Sense, Availability | None]:
        typed = folded(box.value)
        word = self.marks.get(typed, typed)
        if word in WORDS and not self._is_shift(word, answered=typed in self.marks):
            if word in LEAVE_WORDS:
                return "leave", None
            if word in _THE_WHOLE_DAY:
                return box.sense or self.sense, None
            plain = typed in self.marks or word in _PLAINLY_FREE + _PLAINLY_OFF
            if not plain and (box.sense or self.sense) != "can":
                raise UnknownWordsError(
                    f"in a list of times off, what does {str(box.value)!r} mean? "
                    "Write off or available",
                    word,
                )
            return "can" if WORDS[word] is None else self._kind_of_absence(box), None
        sense = box.sense or self.sense
        when = read_cell(box.value, self.week.shifts, self.marks, busy=sense != "can")
        return ("cannot", None) if when == OFF else (sense, when)

    def _kind_of_absence(self, box: Box) -> Sense:
        is_leave = box.sense == "leave" or self.sheet.senses == {"leave"}
        return "leave" if is_leave else "cannot"

    def _is_shift(self, word: str, answered: bool) -> bool:
        """`N` may be a night or a no, and the rest of the sheet tells which."""
        shift = find(word, self.week.shifts)
        if not shift or WORDS[word] is None or answered:
            return bool(shift)
        says_yes = bool(self.words.intersection(_YES))
        others = self.words - {word}
        names_shifts = any(find(other, self.week.shifts) for other in others)
        if says_yes != (names_shifts or "off" in others):
            return not says_yes
        raise UnclearMarkError(
            f"{self.sheet.source}: is {shift!r} a no, or the shift? Write off for no",
            word,
            can=shift,
        )

    def _part(self, part: str, sense: Sense) -> Availability | None:
        shifts, busy = self.week.shifts, sense != "can"
        if part not in ("am", "pm") or part in self.marks or find(part, shifts):
            return read_cell(part, shifts, self.marks, busy)
        half = Window(HALF_A_DAY, day_end(shifts)) if part == "pm" and not busy else HALVES[part]
        if not (busy or any(holds(half, shift.window) for shift in shifts.values())):
            remark = f"no shift fits in {part.upper()} alone, which noon divides."
            self.sheet.remarks.append(f"{self.sheet.source}: {remark}")
        return Availability((half,))

    @cached_property
    def sense(self) -> Sense:
        """What the sheet's hours are. It is asked only if a box depends on it."""
        sheet, said = self.sheet, self.sheet.senses
        if LIST in self.marks:
            if self.marks[LIST] not in WORDS:
                raise InputError(f"The meaning of {LIST} is any, off or leave.")
            away: Sense = "leave" if self.marks[LIST] in LEAVE_WORDS else "cannot"
            return "can" if WORDS[self.marks[LIST]] is None else away
        says_any = sheet.is_grid and self.words.intersection(_ANY)
        # Under `Days off`, hours beside `off` may be the hours of the other days.
        is_mixed = sheet.is_grid and self.words.intersection(_PLAINLY_OFF)
        if "can" in said and (says_any or len(said) == 1):
            return "can"
        if (sense := one_sense(said)) and not (says_any or is_mixed):
            return sense
        if (not said or says_any) and self._is_usual():
            return "can"
        raise UnclearMarkError(
            f"{sheet.source}: are these the times that people can work, or times that they "
            "can't? Give it a title that says so",
            LIST,
        )

    def _is_usual(self) -> bool:
        """With no word either way, a grid or a bare list of hours is availability."""
        sheet = self.sheet
        if sheet.is_grid and self.words.intersection(_ANY):
            return not sheet.senses or self.words <= {*WORDS, *self.marks}
        if senses(PurePath(sheet.source).stem.replace("-", " ")) - {"can"}:
            return False
        if all(box.value == ALL_DAY and not box.part for box in sheet.boxes):
            return False
        if sheet.is_grid:
            return True
        listed = len({e[:2] for e in sheet.boxes if e.date in self.week.dates})
        if 2 * listed < len(self.week.employees) * self.week.days:
            if not sheet.is_plain or any(box.status for box in sheet.boxes):
                return False
            warn(
                "%s is read as the only times that people can work. If it lists times that they "
                "can't, give it the title Unavailable.",
                sheet.source,
            )
        return True
