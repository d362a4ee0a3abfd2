"""Reads a store's week from its files."""

import datetime as dt
import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from importlib import resources
from pathlib import Path

from honed import InputError
from honed.formats.files import read_text
from honed.schedule.files.availability import with_availability, with_own_sheet
from honed.schedule.files.rosters import read_seats
from honed.schedule.files.settings import build_week
from honed.schedule.files.tables import is_workbook, read_table
from honed.schedule.files.workbook import read_workbook, template
from honed.schedule.sequel import carried_over
from honed.schedule.week import Week

File = str | os.PathLike[str]
DAYS_LOOKED_BACK = 42


def read_week(
    path: File,
    *,
    availability: File | None = None,
    previous: File | None = None,
    meanings: Mapping[str, str] | None = None,
) -> Week:
    """From TOML or a workbook. `meanings` explains a sheet's marks, such as {"x": "off"}."""
    path, rows = Path(path), None
    if is_workbook(path):
        settings, rows = read_workbook(path)
    else:
        try:
            settings = tomllib.loads(read_text(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(
                f"{path}: {error}. A store is a TOML file or an .xlsx workbook."
            ) from None
    week, source = build_week(settings, str(path)), f"{path}, Availability"
    if rows:
        week = with_own_sheet(week, rows, source, meanings or {}, alone=not availability)
    if availability:
        rows = read_table(Path(availability), "Availability")
        week = with_availability(week, rows, str(availability), meanings or {})
    return _after(week, Path(previous)) if previous else week


def example_store(suffix: str) -> bytes:
    content = resources.files("honed.schedule").joinpath("example.toml").read_bytes()
    return content if suffix == ".toml" else template(tomllib.loads(content.decode()))


def example_week() -> Week:
    with resources.as_file(resources.files("honed.schedule") / "example.toml") as path:
        return read_week(path)


def _after(week: Week, previous: Path) -> Week:
    earlier = replace(
        week, start=week.start - dt.timedelta(DAYS_LOOKED_BACK), days=DAYS_LOOKED_BACK
    )
    return carried_over(week, earlier, read_seats(previous, earlier, last_week=True))
