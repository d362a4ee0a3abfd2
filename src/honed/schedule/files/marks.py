"""What a manager has said of a sheet, and the questions when they haven't."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from string import ascii_lowercase
from typing import TypeVar

from honed import InputError
from honed.schedule.files.names import folded
from honed.schedule.files.tables import Tab, WrongTableError

T = TypeVar("T")
Marks = Mapping[str, str]
BLANK, LIST, DATES, NO_END = "blank", "list", "dates", "no end"
WHO, WHEN, WHAT = "who", "when", "what"
_QUESTIONS = {
    WHO: ("Which column holds the names?", "Name"),
    WHEN: ("Which row or column holds the days?", "Date, or Mon, Tue"),
    WHAT: ("Which column holds the shifts, hours or ticks?", "Shift or Available"),
}
_COLUMN_NAMES = [a + b for a in ("", *ascii_lowercase) for b in ascii_lowercase]


class UnclearMarkError(InputError):
    """A sheet could mean that someone can work or that they can't, or else one of `readings`.

    `mark` is a cell's text, or one of the words above. It is the answer's key in `meanings`.
    """

    def __init__(
        self, doubt: str, mark: str, can: str = "any", readings: Sequence[str] = ()
    ) -> None:
        answers = (shlex.quote(f"{mark}={answer}") for answer in readings or (can, "off"))
        super().__init__(f"{doubt}, or say which with --means {' or --means '.join(answers)}.")
        self.doubt, self.mark, self.can, self.readings = doubt, mark, can, readings


class UnclearLayoutError(InputError):
    """Nothing says where a sheet holds its `mark`: who, when or what.

    `cells` has the sheet's text by row number. The answer is `meanings={mark: "B"}` for a column,
    or `"3"` for a row.
    """

    def __init__(self, tab: Tab, mark: str, doubt: str) -> None:
        self.mark, (self.question, heading) = mark, _QUESTIONS[mark]
        self.cells = {r.number: ["" if v is None else str(v) for v in r.cells] for r in tab.rows}
        row = f", or {mark}=3 for row 3" if mark == WHEN else ""
        cure = f"Head it {heading}, or answer as in --means {mark}=B for column B{row}."
        super().__init__(f"{tab.source}: {doubt}. {self.question} {cure}")


class NoDaysError(UnclearLayoutError, WrongTableError):
    """Another tab may have them."""


def layout_question(tab: Tab, mark: str, doubt: str) -> UnclearLayoutError:
    return (NoDaysError if doubt.startswith("no row") else UnclearLayoutError)(tab, mark, doubt)


def folded_marks(meanings: Marks | None) -> dict[str, str]:
    return {folded(mark): folded(meaning) for mark, meaning in (meanings or {}).items()}


def asking(read: Callable[[Marks], T], marks: Marks) -> T:
    """Calls `read` with only the marks that it asks about, since the rest may be another file's."""
    needed: dict[str, str] = {}
    while True:
        try:
            return read(needed)
        except (UnclearMarkError, UnclearLayoutError) as error:
            if error.mark in needed or error.mark not in marks:
                raise
            needed[error.mark] = marks[error.mark]


def pointed_row(marks: Marks) -> int | None:
    match = re.fullmatch(r"(?:row )?(\d{1,7})", marks.get(WHEN, ""))
    return int(match[1]) if match else None


def pointed_columns(marks: Marks, mark: str) -> list[int]:
    """From 0, for an answer such as `B` or `C, D`."""
    words = re.findall(r"\b[a-z]{1,2}\b", marks.get(mark, ""))
    return [_COLUMN_NAMES.index(word) for word in words]
