"""Reads a shop's week from its files."""

import datetime as dt
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from honed import InputError
from honed.schedule.files.availability import with_availability, with_own_sheets
from honed.schedule.files.marks import Marks
from honed.schedule.files.rosters import File, read_rota_file
from honed.schedule.files.settings import build_week
from honed.schedule.files.tables import Tab, is_workbook
from honed.schedule.files.workbook import read_workbook, template
from honed.schedule.sequel import carried_over, moved_into
from honed.schedule.week import Roster, Seat, Week, as_filed
from honed.support.files import read_text
from honed.support.toml_values import parse_toml

DAYS_LOOKED_BACK = 56


def read_week(
    path: File,
    *,
    availability: File | None = None,
    previous: File | Sequence[File] | None = None,
    meanings: Marks | None = None,
) -> Week:
    """From TOML or a workbook. `meanings` explains a sheet's marks, such as {"x": "off"}.

    `previous` is last week's roster, or those of several weeks.
    """
    settings, tabs = read_settings(Path(path))
    week = with_own_sheets(build_week(settings, str(path)), tabs, meanings, not availability)
    if availability:
        week = with_availability(week, Path(availability), meanings)
    if not previous:
        return week
    earlier, seats = _reaching_back(week), list[Seat]()
    files = [previous] if isinstance(previous, str | os.PathLike) else previous
    for file in files:
        roster = read_rota_file(file, earlier, meanings, is_past=True)
        earlier, seats = as_filed(earlier, roster), seats + roster
    return carried_over(week, earlier, seats)


def read_starting_roster(path: File, week: Week, meanings: Marks) -> Roster:
    """A roster of this week or an earlier one."""
    roster = read_rota_file(path, _reaching_back(week, week.days), meanings, is_past=True)
    if any(seat.date >= week.start for seat in roster):
        roster[:] = moved_into(week, roster)
    return roster


def read_settings(path: Path) -> tuple[dict[str, Any], list[Tab]]:
    """With a workbook's tabs of availability and leave."""
    if is_workbook(path):
        return read_workbook(path)
    try:
        return parse_toml(read_text(path).replace("\N{NO-BREAK SPACE}", " ")), []
    except ValueError as error:
        raise InputError(f"{path}: {error}. A shop is a TOML file or an .xlsx workbook.") from None


def example_shop(suffix: str) -> bytes:
    content = resources.files("honed.schedule").joinpath("example.toml").read_bytes()
    return content if suffix == ".toml" else template(parse_toml(content.decode()))


def example_week(not_before: dt.date = dt.date.min) -> Week:
    """If it would start earlier than that, all of its dates are moved on."""
    text = example_shop(".toml").decode()
    by = max(dt.timedelta(), not_before - parse_toml(text)["start"])
    text = re.sub(r"\d{4}-\d\d-\d\d", lambda day: str(dt.date.fromisoformat(day[0]) + by), text)
    return build_week(parse_toml(text), "The example")


def _reaching_back(week: Week, more_days: int = 0) -> Week:
    start = week.start - dt.timedelta(DAYS_LOOKED_BACK)
    return replace(week, start=start, days=DAYS_LOOKED_BACK + more_days)
