"""What one availability cell means."""

import datetime as dt
import re
from collections.abc import Mapping

from honed.schedule.clock import MINUTES_A_DAY, Window
from honed.schedule.files.names import find, folded
from honed.schedule.files.times import HALF_A_DAY, readings
from honed.schedule.week import Availability, Shift

OFF = Availability()
_ANY_WORDS = (
    "any, anytime, any time, all, all day, yes, y, ok, available, free, ✓, ✔, "
    "да, любое, любая, весь день"
)
_OFF_WORDS = (
    "off, no, n, none, na, n/a, unavailable, not available, al, a/l, leave, holiday, sick, "
    "-, –, —, /, нет, выходной, вых, отпуск"
)
WORDS: dict[str, Availability | None] = {
    **dict.fromkeys(_ANY_WORDS.split(", ")),
    **dict.fromkeys(_OFF_WORDS.split(", "), OFF),
}


def read_cell(value: object, shifts: Mapping[str, Shift]) -> Availability | None:
    """None is any time. Raises `ValueError`, with the cure, where the meaning is in doubt."""
    if isinstance(value, dt.date):
        raise ValueError(
            "the cell holds a date, as a spreadsheet makes of a range such as 9-5. "
            "Write it as 09:00-17:00"
        )
    text = folded({True: "any", False: "off"}[value] if isinstance(value, bool) else value)
    if name := _shift_named(text, shifts):
        return Availability(shifts=(name,))
    if text in WORDS:
        return WORDS[text]
    windows, names = [], []
    for part in filter(None, map(str.strip, re.split(r"[,;&+/]| and | or | и ", text))):
        if name := _shift_named(part, shifts):
            names.append(name)
        elif options := readings(part):
            windows.append(_likeliest(part, options, shifts))
        else:
            raise ValueError(
                f"what does {str(value).strip()!r} mean? Write any, off, hours such as "
                f"09:00-17:00, or shifts ({', '.join(shifts)})"
            )
    return Availability(tuple(windows), tuple(names))


def _likeliest(text: str, options: list[Window], shifts: Mapping[str, Shift]) -> Window:
    """Nobody offers hours that hold no shift, so `9-5` is the reading that holds one."""
    useful = [
        option
        for option in options
        if any(
            option.start <= s.window.start and s.window.end <= option.end for s in shifts.values()
        )
    ]
    # A night or a very long day is too much to assume from two bare hours.
    bold = any(w.end > MINUTES_A_DAY or w.end - w.start > HALF_A_DAY for w in useful)
    if len(options) > 1 and (len(useful) > 1 or bold):
        one, other, *_ = dict.fromkeys([*useful, *options])
        raise ValueError(f"{text!r} could be {one} or {other}. Write it that way")
    return (useful or options)[0]


def _shift_named(text: str, shifts: Mapping[str, Shift]) -> str | None:
    """`Late (2-10)` is a form's label, but `Late (until 8pm)` is a limit that must not be lost."""
    name, remark = find(text, shifts), re.search(r"\((.*)\)", text)
    return name if name and (not remark or folded(name) == text or readings(remark[1])) else None
