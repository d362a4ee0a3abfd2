"""Reads a roster: the shifts, times and absences that a sheet's boxes name."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from honed import InputError
from honed.schedule.clock import later, overlap
from honed.schedule.files.boxes import ALL_DAY, Box
from honed.schedule.files.cells import OFF, WORDS
from honed.schedule.files.clues import is_hours
from honed.schedule.files.marks import Marks, UnclearMarkError, folded_marks
from honed.schedule.files.names import find, folded, resolve
from honed.schedule.files.sheets import account_for, candidates, read_likeliest, read_sheet
from honed.schedule.files.tables import Tab, is_blank, read_tabs, tab_named, warn
from honed.schedule.files.times import readings
from honed.schedule.hours import own_times
from honed.schedule.week import Absence, Roster, Seat, Times, Week
from honed.schedule.wishes.demand import EXTRA_SHIFT, with_extra_shift

File = str | os.PathLike[str]
ROSTER_SHEET, TIMES_SHEET = "Roster", "Times"
_ABSENT = re.compile(r"(?:absent|sick|off sick)(?: \((\d{1,2}(?:\.\d+)?) h\))?")
_WITH_HOURS = re.compile(r"(.+?)[ :(]+(\d[^()]*)\)?")


def read_roster(path: File, week: Week, *, meanings: Marks | None = None) -> Roster:
    """From a CSV file or a workbook. `meanings` answers its questions, such as {"E": "Early"}."""
    return read_rota_file(path, week, meanings)


def read_absences(path: File, week: Week) -> tuple[Absence, ...]:
    """Those that a roster's file keeps, to put in `Week.absences`."""
    return read_roster(path, week).absences


def absence_mark(absence: Absence) -> str:
    """What stands in a roster's file in place of the shift."""
    return f"absent ({round(absence.hours, 4):g} h)" if absence.hours is not None else "absent"


def read_rota_file(path: File, week: Week, meanings: Marks | None, is_past: bool = False) -> Roster:
    """In a roster of the past, someone who has since left is passed over."""
    marks, tabs = folded_marks(meanings), candidates(read_tabs(Path(path)))
    whole, roster, listed = with_extra_shift(week), Roster(), {}
    if any(tab.name == ROSTER_SHEET for tab in tabs):  # Honed wrote this workbook.
        listed = dict(_listed_hours(whole, tab_named(TIMES_SHEET, tabs)))
        tabs = [tab for tab in tabs if tab.name not in ("Hours", TIMES_SHEET, "Problems")]
    used, sheet = read_likeliest(week, tabs, marks, "earlier roster" if is_past else "roster")
    for box in sheet.boxes:
        if box.date not in week.dates:
            raise InputError(
                f"{box.place}: {box.date} is outside {week.start} to {week.dates[-1]}. "
                "Check the date and the file."
            )
        for shift, hours in _shifts(whole, _worked(week, box, marks), box.place, marks).items():
            if shift not in whole.shifts and (absent := _ABSENT.fullmatch(shift)):
                missed = float(absent[1]) if absent[1] else None
                roster.absences += (Absence(box.name, box.date, missed),)
                continue
            roster.append(seat := Seat(box.name, box.date, shift))
            if hours := hours or listed.get(seat, ""):
                roster.times += _own_times(whole, seat, hours, box.place)
    for warning in dict.fromkeys(sheet.warnings):
        warn("%s", warning)
    account_for(tabs, used)
    return roster


def _listed_hours(week: Week, tab: Tab | None) -> Iterator[tuple[Seat, str]]:
    """The sheet of times says when each seat is worked, and only the grid says who works."""
    boxes = read_sheet(week, tab, "earlier roster", {}).boxes if tab else []
    for box in boxes:
        if (shift := find(box.part, week.shifts)) and is_hours(box.value):
            yield Seat(box.name, box.date, shift), folded(box.value)


def _own_times(week: Week, seat: Seat, hours: str, place: str) -> tuple[Times, ...]:
    """None if the seat has these hours anyway. Of two readings, the nearer to its own counts."""
    usual, options = week.shift_of(*seat), readings(hours)
    options += [later(one, 1) for one in options if overlap(later(one, 1), usual.window)]
    window = min(options, key=lambda one: abs(sum(one) - sum(usual.window)))
    if usual.window in options:
        return ()
    for other in (name for name in week.shifts if name not in (seat.shift, EXTRA_SHIFT)):
        if week.shift_of(*seat.day, other).window in options:  # Only the name was changed.
            warn("%s: %s keeps its own hours, since %s are %s's.", place, seat.shift, hours, other)
            return ()
    unpaid = usual.unpaid_break_minutes
    if unpaid >= window.end - window.start:
        return (own_times(seat, window, 0),)
    is_the_shifts = unpaid == week.shifts[seat.shift].unpaid_break_minutes
    return (own_times(seat, window, None if is_the_shifts else unpaid),)


def _worked(week: Week, box: Box, marks: Marks) -> str:
    """A tick stands for the shift that heads it, or for the only one there is."""
    text = "" if is_blank(box.value) else str(box.value)
    if is_hours(text) and find(box.part, week.shifts):
        return f"{box.part} {text}"
    if is_hours(box.part) and find(marks.get(folded(text), ""), week.shifts):
        return f"{text} {box.part}"
    if find(text, week.shifts) or WORDS.get(marks.get(folded(text), folded(text)), OFF) is not None:
        return text
    if text == ALL_DAY and not box.part and len(week.shifts) > 1:
        raise InputError(f"{box.place}: no shift is given. Use one of: {', '.join(week.shifts)}.")
    return box.part or (next(iter(week.shifts)) if len(week.shifts) == 1 else text)


def _shifts(week: Week, text: str, place: str, marks: Marks) -> dict[str, str]:
    """Each that a cell names, with any hours that it gives it. An absence stays as its mark."""
    word = folded(text)
    if timed := _with_hours(week, word, marks):
        return timed
    if shift := find(text, week.shifts):
        return {shift: ""}
    if word in marks:
        return _shifts(week, marks[word], place, {})
    if _ABSENT.fullmatch(word):
        return {word: ""}
    if not word or WORDS.get(word) == OFF:
        return {}
    if is_hours(word):
        return {_running(week, word, place): ""}
    pieces = re.split(r"[,;+/&\n]", text)
    if len(pieces) > 1 and any(_names_a_shift(week, folded(piece), marks) for piece in pieces):
        each = (_shifts(week, piece, place, marks) for piece in pieces)
        return {shift: hours for some in each for shift, hours in some.items()}
    try:
        return {resolve(text, week.shifts, "shift", place): ""}
    except InputError as error:
        doubt = f"{error} Correct it"
        raise UnclearMarkError(doubt, word, can=next(iter(week.shifts))) from None


def _names_a_shift(week: Week, word: str, marks: Marks) -> bool:
    is_named = find(word, week.shifts) or _with_hours(week, word, marks)
    return bool(is_named) or is_hours(word) or word in marks


def _with_hours(week: Week, word: str, marks: Marks) -> dict[str, str]:
    """For `Early 7-12` or `Early (7-12)`, and for hours that the manager has given a shift."""
    match = _WITH_HOURS.fullmatch(word)
    name, hours = match.groups() if match and not is_hours(word) else (word, word)
    if word in map(folded, week.shifts) or not is_hours(hours):
        return {}
    shift = find(marks.get(name, name), week.shifts)
    return {shift: hours} if shift else {}


def _running(week: Week, hours: str, place: str) -> str:
    # The shift that a wish may add comes after the shop's own.
    own = [name for name, shift in week.shifts.items() if name != EXTRA_SHIFT or shift.need]
    fitting = [name for name, shift in week.shifts.items() if shift.window in readings(hours)]
    names = [name for name in fitting if name in own] or fitting
    if len(names) != 1:
        known = ", ".join(f"{name} {week.shifts[name].window}" for name in names or own)
        fault = "more than one shift" if names else "no shift"
        doubt = f"{place}: {fault} runs {hours}. Write one of: {known}"
        raise UnclearMarkError(doubt, hours, can=(names or own)[0])
    return names[0]
