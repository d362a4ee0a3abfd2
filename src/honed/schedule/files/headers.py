"""Splits a sheet into its tables: the titles, the rows of headings, and the rows below."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from honed.schedule.files.cells import WORDS
from honed.schedule.files.clues import Clues, column_kind, is_number
from honed.schedule.files.names import folded
from honed.schedule.files.tables import Row, filled
from honed.schedule.files.week_titles import speaks_of_a_week, titled_days, week_title

_NO_ROW = Row(0, [])


@dataclass
class Table:
    titles: list[str]
    header: list[Row]
    rows: list[Row] = field(default_factory=list)


def find_tables(clues: Clues, rows: Sequence[Row], pointed: int | None) -> list[Table]:
    """Several may stand one below the other. `pointed` is the number of the first header row."""
    pairs, find = list(itertools.pairwise([*rows, _NO_ROW])), _Finder(clues)
    numbers = [row.number for row in rows]
    tops = (n for n, pair in enumerate(pairs) if find.begins(*pair))
    top = numbers.index(pointed) if pointed in numbers else next(tops, None)
    if top is None:  # Its headings are in words that we don't know, or it has none.
        top = next((n for n, row in enumerate(rows) if len(filled(row)) > 1), 0)
        header = [row for row in rows[top : top + 1] if not find.days(row)]
    else:
        header = [rows[top]]
    table = Table([_text(row) for row in rows[:top]], header)
    tables, captions = [table], list[Row]()
    for row, below in pairs[top + len(header) :]:
        if not (table.rows or captions) and find.goes_on(table.header, row):
            table.header.append(row)
        elif find.begins_again(table.header, row, below):
            table.rows += [c for c in captions if not week_title([_text(c)], clues.week)]
            tables.append(table := Table([*map(_text, captions)], [row]))
            captions = []
        elif find.is_caption(table.header, row, below):
            captions.append(row)
        else:
            if weeks := [text for text in map(_text, captions) if speaks_of_a_week(text)]:
                tables.append(table := Table(weeks, table.header))
            table.rows += [*(c for c in captions if _text(c) not in weeks), row]
            captions = []
    table.rows += captions
    return tables


def _text(row: Row) -> str:
    return " ".join(filled(row))


@dataclass
class _Finder:
    clues: Clues

    def days(self, row: Row) -> list[tuple[str, ...]]:
        return [days for text in filled(row) if (days := self.clues.heading(text).days)]

    def has_people(self, row: Row) -> bool:
        return any(map(self.clues.is_people, row.cells))

    def kinds(self, row: Row) -> set[str]:
        return {column_kind(text) for text in filled(row) if not self.clues.heading(text).days}

    def lists_days(self, row: Row, below: Row = _NO_ROW) -> bool:
        """Fewer than three days may be a title's, or the ends of someone's leave."""
        if self.has_people(row) or not (days := self.days(row)) or len(filled(row)) < 2:
            return False
        if len(days) > 2:
            return len(set(days)) > 1
        is_bare = len(days) == len(filled(row)) and self.has_people(below)
        return is_bare or "name" in self.kinds(row)

    def begins(self, row: Row, below: Row) -> bool:
        if self.days(row) or len(filled(row)) < 2:
            return self.lists_days(row, below)
        labels = self.kinds(row) & {"name", "day"}
        is_known = labels or all(any(self.clues.cell(text)) for text in filled(row))
        if len(labels) == 2 and not self.has_people(row):
            return True
        if not is_known or (self.has_people(row) and self.lists_days(below)):
            return False
        has_people = self.has_people(row) or self.has_people(below)
        return self.lists_days(below) or bool(has_people and self.days(below))

    def goes_on(self, header: Sequence[Row], row: Row) -> bool:
        """With the dates of the days above, or with the parts that each is divided into."""
        if not header or self.has_people(row):
            return False
        above = [self.clues.heading(value or "") for value in header[-1].cells]
        lead = len(list(itertools.takewhile(lambda clue: not any(clue), above)))
        is_labelled = all(column_kind(value) for value in row.cells[:lead] if value)
        if days := self.days(row):
            if any(map(self.days, header)):
                return len(days) > 1
            is_titles = all(column_kind(t) or self.clues.heading(t).days for t in filled(row))
            return is_titles and len(set(days)) > 2 and not self.has_people(header[0])
        texts = [text for text in filled(row) if folded(text) not in WORDS and not is_number(text)]
        parts = [t for t in filled(row) if any(self.clues.heading(t)) or texts.count(t) > 1]
        return is_labelled and 0 < len(set(filter(any, above))) < len(parts)

    def begins_again(self, header: Sequence[Row], row: Row, below: Row) -> bool:
        if not header or row.cells == header[0].cells:
            return bool(header)
        if any(map(self.days, header)):
            return self.lists_days(row, below)
        return self.has_people(header[0]) and self.has_people(row) and not self.days(row)

    def is_caption(self, header: Sequence[Row], row: Row, below: Row) -> bool:
        if self.has_people(row) or (self.days(row) and not any(map(self.days, header))):
            return False
        is_title = self.lists_days(below) and titled_days(_text(row), self.clues.week)
        return len(filled(row)) == 1 or bool(is_title)
