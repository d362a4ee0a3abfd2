"""Applies a file's sheets of availability and leave to a week, or asks what they mean."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from honed import InputError
from honed.schedule.clock import DAY, MINUTES_A_DAY, holds, later, merged
from honed.schedule.files.boxes import Sheet
from honed.schedule.files.cells import OFF, either, is_open_ended, less_hours, less_shift, read_cell
from honed.schedule.files.marks import BLANK, Marks, UnclearMarkError, asking, folded_marks
from honed.schedule.files.names import folded
from honed.schedule.files.sheets import account_for, candidates, read_likeliest, tab_sense
from honed.schedule.files.statements import Statement, statements
from honed.schedule.files.tables import Tab, WrongTableError, at, is_blank, read_tabs, warn
from honed.schedule.week import Availability, Employee, Leave, Week
from honed.schedule.words import listed

Hours = dict[dt.date, Availability | None]


def with_availability(week: Week, path: Path, meanings: Marks | None) -> Week:
    """From a file's tab for this week, and then its tabs of times off.

    `meanings` explains marks, such as x=off.
    """
    marks, tabs = folded_marks(meanings), candidates(read_tabs(path))
    away = [tab for tab in tabs if tab_sense(tab) in ("cannot", "leave") and not tab.is_hidden]
    main = [tab for tab in tabs if tab not in away and not (away and tab.is_hidden)]
    main, away = (main, away) if main else (away[:1], away[1:])
    used, errors = list[Tab](), []
    try:
        used, sheet = read_likeliest(week, main, marks, "availability")
        week = with_sheet(week, sheet, marks)
    except WrongTableError as error:
        if "can" in map(tab_sense, main):
            raise
        errors.append(error)
    for tab in away:
        with suppress(WrongTableError):
            week = _with_tab(week, tab, marks, is_alone=not used)
            used.append(tab)
    if not used:
        raise errors[0]
    account_for(tabs, used)
    return week


def with_own_sheets(week: Week, tabs: Sequence[Tab], meanings: Marks | None, alone: bool) -> Week:
    """From a shop's workbook. Only Availability, if it is `alone`, takes meanings unasked."""
    for tab in tabs:
        is_main = folded(tab.name) == "availability"
        try:
            week = _with_tab(week, tab, folded_marks(meanings), alone and is_main)
        except WrongTableError as error:
            if tab_sense(tab) != "leave":
                raise
            warn("%s The tab is skipped.", error)
    return week


def _with_tab(week: Week, tab: Tab, marks: Marks, is_alone: bool) -> Week:
    """Beside another sheet, one takes only the meanings that it asks for."""
    _, sheet = read_likeliest(week, [tab], marks, "availability")
    return asking(lambda asked: with_sheet(week, sheet, marks if is_alone else asked), marks)


def with_sheet(week: Week, sheet: Sheet, marks: Mapping[str, str]) -> Week:
    """Times that people can work replace the shop's; times that they can't are added to them."""
    if sheet.is_grid and not sheet.boxes:
        raise InputError(f"{sheet.source} names nobody. Add a row for each person.")
    said = statements(week, sheet, marks)
    ahead = [s for s in said if s.box.date not in week.dates and s.sense == "leave"]
    blank = _blank_meaning(week, sheet, said, marks)
    said = [s for s in said if s.box.date in week.dates]
    if blank is None:  # Beside a ticked morning, an afternoon that is free says so too.
        ticked = {(s.box.name, s.box.date) for s in said if s.sense == "can"}
        parts = [e for e in sheet.boxes if e.part and (e.name, e.date) in ticked]
        free = [e._replace(value="available") for e in parts if is_blank(e.value)]
        said += statements(week, replace(sheet, boxes=free), marks)
    for remark in dict.fromkeys((*sheet.warnings, *sheet.remarks)):
        warn("%s", remark)
    _warn_of_gaps(week, sheet, blank)
    own = defaultdict(list)
    for statement in (*said, *ahead):
        own[statement.box.name].append(statement)
    people = {n: _person(week, person, own[n], blank) for n, person in week.employees.items()}
    return replace(week, employees=people)


def _blank_meaning(
    week: Week, sheet: Sheet, said: Sequence[Statement], marks: Mapping[str, str]
) -> Availability | None:
    """A sheet lists when people can work, or when they can't. None leaves the shop's as it is."""
    if BLANK in marks:
        with at(f"The meaning of {BLANK}"):
            return read_cell(marks[BLANK], week.shifts)
    senses = sheet.senses | {s.sense for s in said}
    said = [s for s in said if s.box.date in week.dates]
    can = [s for s in said if s.sense == "can"]
    if not can and (said or senses - {"can"}):
        return None
    if not sheet.is_grid and not said:
        raise InputError(
            f"{sheet.source}: no row is in the week from {week.start}. "
            "Check the file and the start."
        )
    blanks = [box for box in sheet.boxes if is_blank(box.value)]
    named = {(s.box.name, s.box.date) for s in said}
    if not blanks and (sheet.is_grid or len(named) == len(week.employees) * len(sheet.days)):
        return OFF
    # `Until 4pm` among blanks is an exception, and not the only time that someone offers.
    if len(can) == len(said) and not all(is_open_ended(s.box.value) for s in can):
        return OFF
    doubt = f"{blanks[0].place}: does a blank cell" if blanks else f"{sheet.source}: does no row"
    raise UnclearMarkError(
        f"{doubt} mean that someone can work, or that they can't? Fill them in", BLANK
    )


def _warn_of_gaps(week: Week, sheet: Sheet, blank: Availability | None) -> None:
    named = {box.name for box in sheet.boxes}
    missing = [name for name in week.employees if name not in named]
    if blank == OFF and missing:
        warn("%s has no row for %s, who will get no shifts.", sheet.source, listed(missing))
    left = sorted(set(week.dates) - sheet.days)
    if left and (sheet.is_grid or blank == OFF):
        taken = "everyone is taken as off" if blank == OFF else "nothing changes then"
        warn("%s says nothing of %s, so %s.", sheet.source, listed([*map(week.day, left)]), taken)
    elif len(left) == week.days:
        warn("%s has nothing in the week from %s.", sheet.source, week.start)


def _person(
    week: Week, person: Employee, said: Sequence[Statement], blank: Availability | None
) -> Employee:
    offered: Hours = {}
    for box, sense, when in said:
        if sense == "can":
            offered[box.date] = either(offered.get(box.date, OFF), when)
    on_leave = {s.box.date for s in said if s.sense == "leave" and not s.when}
    days: Hours = {
        date: person.availability.get(date) if date in on_leave or not blank else blank
        for date in week.dates
    } | _joined_over_midnight(offered)
    # Where parts of a day are ticked, or it is off already, a no to another part adds nothing.
    settled = {s.box.date for s in said if s.sense == "can" and s.box.part}
    settled |= {date for date in days if blank and date not in offered}
    leave = list(person.leave)
    for box, sense, when in said:
        if sense == "leave":
            leave += _as_leave(week, box.date, when)
        elif sense == "cannot" and not (box.part and box.date in settled):
            _rule_out(week, days, box.date, when)
    free = {date: hours for date, hours in days.items() if hours}
    return replace(person, availability=free, leave=_spells(leave))


def _as_leave(week: Week, date: dt.date, when: Availability | None) -> list[Leave]:
    """Hours that take in every shift are a whole day."""
    if when is None:
        return [Leave(date, date)]
    windows = merged([*when.windows, *(week.shifts[name].window for name in when.shifts)])
    if all(any(holds(w, shift.window) for w in windows) for shift in week.shifts.values()):
        return [Leave(date, date)]
    return [Leave(date, date, window) for window in windows]


def _spells(leave: Sequence[Leave]) -> tuple[Leave, ...]:
    """Days of leave that follow one another are one spell."""
    spells: list[Leave] = []
    for one in sorted(leave, key=lambda one: (one.window or (), one.first)):
        if spells and spells[-1].window == one.window and one.first <= spells[-1].last + DAY:
            spells[-1] = replace(spells[-1], last=max(spells[-1].last, one.last))
        else:
            spells.append(one)
    return tuple(sorted(spells, key=lambda one: one.first))


def _joined_over_midnight(days: Hours) -> Hours:
    def longer(today: Availability | None, tomorrow: Availability | None) -> Availability | None:
        if not (today and tomorrow and any(w.end == MINUTES_A_DAY for w in today.windows)):
            return today
        morning = (later(window, 1) for window in tomorrow.windows if not window.start)
        return replace(today, windows=merged([*today.windows, *morning]))

    return {date: longer(free, days.get(date + DAY)) for date, free in days.items()}


def _rule_out(week: Week, days: Hours, date: dt.date, when: Availability | None) -> None:
    if when is None:
        days[date] = OFF
        return
    for name in when.shifts:
        days[date] = less_shift(days[date], name, week.shifts)
    for window in when.windows:
        for back in (1, 0, -1):  # Last night's shift runs into this morning.
            if (day := date - back * DAY) in days:
                days[day] = less_hours(days[day], later(window, back), week.shifts)
