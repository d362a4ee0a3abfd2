"""What every layout of a sheet comes down to: a box for a person on a day."""

import datetime as dt
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dateutil import parser

from honed.schedule.clock import MINUTES_A_DAY, clock
from honed.schedule.files.cells import OFF, WORDS
from honed.schedule.files.clues import CLOCK, Clues, Sense, is_hours, is_number
from honed.schedule.files.date_words import from_serial
from honed.schedule.files.names import folded
from honed.schedule.files.tables import is_blank
from honed.schedule.files.times import minutes

ALL_DAY = "all day"


class Box(NamedTuple):
    """`part` is a shift or a part of the day. `sense` is its column's, and `status` its row's."""

    name: str
    date: dt.date
    place: str
    part: str = ""
    sense: Sense | None = None
    status: tuple[str, ...] = ()
    reason: str = ""
    value: Any = None


@dataclass
class Sheet:
    """`senses` are what its titles and headings say, and `days` those of the week that it covers.

    `warnings` tell what was passed over, and `remarks` quote the cells that were not read.
    """

    source: str
    is_grid: bool = False
    is_plain: bool = True
    boxes: list[Box] = field(default_factory=list)
    days: set[dt.date] = field(default_factory=set)
    senses: set[Sense] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def as_one(cells: Sequence[tuple[str, Any]], clues: Clues) -> tuple[Any, str]:
    """The value of a box that has several cells, and any shift or hours that it is about.

    Each cell comes with what it is: a `start`, an `end`, `hours`, or nothing known.
    """
    starts, ends = ([value for role, value in cells if role == edge] for edge in ("start", "end"))
    if not (starts or ends):
        times = [value for role, value in cells if not role and is_number(value)]
        starts, ends = times[::2], times[1::2]
    spans = list(map(hours_between, starts, ends))
    said = [v for role, v in cells if not (spans and (role in ("start", "end") or is_number(v)))]
    said = list(dict.fromkeys(value for value in (*said, *spans) if not is_blank(value)))
    if any(clues.cell(v).part or WORDS.get(folded(v)) == OFF for v in said if not is_number(v)):
        said = [value for value in said if not is_number(value)]
    elif not spans and any(role in ("start", "end") and is_number(v) for role, v in cells):
        raise ValueError("this needs both a start and an end. Add the other")
    if len(said) < 2:
        return said[0] if said else None, ""

    def rank(value: object) -> int:
        """A mark is about the hours or the shift beside it, and hours are about the shift."""
        return 1 if is_hours(value) else 2 if clues.cell(value).part else 0

    ranks = itertools.groupby(sorted(said, key=rank), rank)
    value, part, *_ = [*(", ".join(map(str, values)) for _, values in ranks), ""]
    return value, folded(part)


def hours_between(start: object, end: object) -> object:
    """Two cells as one. What was typed stays as typed, so that 9 to 5 is read as `9-5` is."""
    if is_blank(end) or (folded(start) == folded(end) and not is_number(end)):
        return start
    if is_blank(start):
        return end
    times = (t if isinstance(t, str | int) else clock(minutes(t)) for t in (start, end))
    return "-".join(str(time).strip() for time in times)


def until_next(part: str, others: Iterable[str]) -> str:
    """A time of day lasts until the next one, and the last as long as the one before it."""
    if not CLOCK.fullmatch(part):
        return part
    start, times = minutes(part), sorted({minutes(t) for t in others if CLOCK.fullmatch(t)})
    if len(times) < 2:
        return part if start else ""
    end = next((time for time in times if time > start), 2 * times[-1] - times[-2])
    return f"{clock(start)}-{clock(min(end, MINUTES_A_DAY))}"


def sent_last(stamps: Mapping[int, Any], rows: Sequence[int]) -> int | None:
    """Of these rows of a form, if its timestamps tell that whether the day or month is first."""
    winners = set()
    for day_first in (True, False):
        with suppress(KeyError, ValueError, OverflowError):
            times = {row: _moment(stamp, day_first) for row, stamp in stamps.items() if stamp}
            winners |= {row for row in rows if times[row] == max(times[other] for other in rows)}
    return winners.pop() if len(winners) == 1 else None


def _moment(value: object, day_first: bool) -> dt.datetime:
    text = str(value).strip()
    if serial := from_serial(text):
        return serial
    if not re.search(r"\d[-/. ]\w|\w[ ]\d", text):
        raise ValueError(text)
    numbers = re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", text)
    if numbers and int(numbers[2 if day_first else 1]) > 12:
        raise ValueError(text)
    return parser.parse(text, dayfirst=day_first and bool(numbers), ignoretz=True)
