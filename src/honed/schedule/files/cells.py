"""What one availability cell means, and how such hours add up."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence

from honed.schedule.clock import MINUTES_A_DAY, Window, holds, merged, overlap
from honed.schedule.files.names import find, folded
from honed.schedule.files.times import HALF_A_DAY, certain_time, readings
from honed.schedule.week import Availability, Shift

OFF = Availability()
_ANY_WORDS = (
    "any, anytime, any time, all, all day, full day, whole day, yes, y, true, ok, available, "
    "free, ✓, ✔, да, любое, любая, весь день"
)
_OFF_WORDS = (
    "off, day off, no, n, false, none, na, n/a, unavailable, not available, -, –, —, /, "
    "d/o, r/d, rd, rdo, rest, rest day, нет, выходной, вых"
)
LEAVE_WORDS = (
    *("al", "a/l", "leave", "annual leave", "on leave", "holiday", "hol", "vacation", "pto"),
    *("time off", "sick", "отпуск"),
)
WORDS: dict[str, Availability | None] = {
    **dict.fromkeys(_ANY_WORDS.split(", ")),
    **dict.fromkeys([*_OFF_WORDS.split(", "), *LEAVE_WORDS], OFF),
}
_FROM = re.compile(r"(?:from|after|not before|not until|с|после) (.+)|(.+?) ?(?:onwards?|on)")
_UNTIL = re.compile(r"(?:until|till|before|not after|до) (.+)")


class UnknownWordsError(ValueError):
    """A cell, or the part of it in `words`, that only its writer can explain."""

    def __init__(self, message: str, words: str, readings: Sequence[Window] = ()) -> None:
        super().__init__(message)
        self.words, self.readings = words, readings


def read_cell(
    value: object,
    shifts: Mapping[str, Shift],
    marks: Mapping[str, str] | None = None,
    busy: bool = False,
) -> Availability | None:
    """None is any time. Raises `ValueError`, with the cure, where the meaning is in doubt.

    With `busy`, the hours are ones that someone can't work.
    """
    if isinstance(value, dt.date):
        raise ValueError(
            "the cell holds a date, as a spreadsheet makes of a range such as 9-5. "
            "Write it as 09:00-17:00"
        )
    text, marks = folded(value), marks or {}
    if text in marks:
        return read_cell(marks[text], shifts, busy=busy)
    if name := _shift_named(text, shifts):
        return Availability(shifts=(name,))
    if text in WORDS:
        return WORDS[text]
    if hours := _hours(text, shifts, busy):
        is_to_midnight = hours.end == MINUTES_A_DAY - 1  # Forms and Excel have no 24:00.
        return Availability((Window(hours.start, hours.end + is_to_midnight),))
    parts = [part for p in re.split(r"[,;&+/]| and | or | и ", text) if (part := p.strip())]
    if parts in ([], [text]) or any(p in WORDS and not find(p, shifts) for p in parts):
        raise UnknownWordsError(
            f"what does {str(value).strip()!r} mean? Write any, off, hours such as "
            f"09:00-17:00, or shifts ({', '.join(shifts)})",
            text,
        )
    free: Availability | None = OFF
    for part in parts:
        free = either(free, read_cell(part, shifts, marks, busy))
    return free


def is_open_ended(value: object) -> bool:
    text = folded(value)
    return not readings(text) and bool(_FROM.fullmatch(text) or _UNTIL.fullmatch(text))


def _hours(text: str, shifts: Mapping[str, Shift], busy: bool) -> Window | None:
    if options := readings(text):
        return _likeliest(text, _plausible(options, shifts), shifts, busy)
    if (match := _FROM.fullmatch(text)) and (time := certain_time(match[1] or match[2])):
        return Window(time, MINUTES_A_DAY if busy else day_end(shifts))
    if (match := _UNTIL.fullmatch(text)) and (time := certain_time(match[1])):
        return Window(0, time)
    return None


def _plausible(options: list[Window], shifts: Mapping[str, Shift]) -> list[Window]:
    """`12-4` neither starts at midnight nor ends at 4am, unless a shift gives a reason."""
    hours = [shift.window for shift in shifts.values()]
    nights = [window for window in hours if window.end > MINUTES_A_DAY]

    def is_far_fetched(option: Window) -> bool:
        if option.start < 60:
            from_noon = Window(option.start + HALF_A_DAY, option.end + HALF_A_DAY)
            is_either = from_noon in options or option.end > HALF_A_DAY
            return is_either and all(window.start >= 60 for window in hours)
        is_long = option.end > max(MINUTES_A_DAY, option.start + HALF_A_DAY)
        return is_long and not any(holds(option, night) for night in nights)

    return [option for option in options if not is_far_fetched(option)] or options


def _likeliest(text: str, options: list[Window], shifts: Mapping[str, Shift], busy: bool) -> Window:
    """Nobody offers hours that hold no shift, or rules out hours that touch none."""
    matters = overlap if busy else holds
    useful = [o for o in options if any(matters(o, shift.window) for shift in shifts.values())]
    # A night or a very long day is too much to assume from two bare hours.
    modest = [w for w in useful if w.end <= MINUTES_A_DAY and w.end - w.start <= HALF_A_DAY]
    if busy and len(modest) == 1 and day_end(shifts) == MINUTES_A_DAY:
        return modest[0]
    if len(options) > 1 and (len(useful) > 1 or useful != modest):
        one, other, *_ = dict.fromkeys([*useful, *options])
        doubt = f"{text!r} could be {one} or {other}. Write it that way"
        raise UnknownWordsError(doubt, text, (one, other))
    return (useful or options)[0]


def _shift_named(text: str, shifts: Mapping[str, Shift]) -> str | None:
    """`Late (2-10)` is a form's label, but `Late (2-6)` is a limit that must not be lost."""
    name, remark = find(text, shifts), re.search(r"\((.*)\)", text)
    if not name or not remark or folded(name) == text:
        return name
    return name if shifts[name].window in readings(remark[1]) else None


def day_end(shifts: Mapping[str, Shift]) -> int:
    """Midnight, or the end of the latest night."""
    return max([MINUTES_A_DAY, *(shift.window.end for shift in shifts.values())])


def either(one: Availability | None, other: Availability | None) -> Availability | None:
    if one is None or other is None:
        return None
    names = tuple(dict.fromkeys(one.shifts + other.shifts))
    return Availability(merged(one.windows + other.windows), names)


def less_hours(
    free: Availability | None, busy: Window, shifts: Mapping[str, Shift]
) -> Availability | None:
    if not any(overlap(busy, shift.window) for shift in shifts.values()):
        return free
    free = free or Availability((Window(0, day_end(shifts)),))
    pieces = (
        piece
        for start, end in free.windows
        for piece in (Window(start, min(end, busy.start)), Window(max(start, busy.end), end))
    )
    return Availability(
        tuple(piece for piece in pieces if piece.start < piece.end),
        tuple(name for name in free.shifts if not overlap(busy, shifts[name].window)),
    )


def less_shift(
    free: Availability | None, name: str, shifts: Mapping[str, Shift]
) -> Availability | None:
    fitting = [shift.name for shift in shifts.values() if not free or free.allows(shift)]
    return Availability(shifts=tuple(n for n in fitting if n != name)) if name in fitting else free
