"""A shop's settings as a workbook: read, and written as a template."""

import io
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from honed import InputError
from honed.schedule.clock import WEEKDAYS
from honed.schedule.files.clues import NOTES, TOTAL, senses
from honed.schedule.files.date_words import weekday
from honed.schedule.files.details import DETAILS, RULES
from honed.schedule.files.names import find, folded, resembles, resolve
from honed.schedule.files.sheets import SHOP_TABS, account_for, tab_sense
from honed.schedule.files.tables import (
    NOT_APPLIED,
    Row,
    Tab,
    cell,
    column_named,
    is_blank,
    read_tabs,
    tab_named,
    warn,
    with_full_names,
)
from honed.schedule.habits import HABITS
from honed.schedule.words import listed

_WEEK_ROWS = ("start", "days", "timezone", "budget", "usual_from")
_WHEN = ("shifts", "days", "dates")
_DATED = ("time_off", "last_shift_end", "days_worked_before")
_COMMON_DETAILS = itertools.takewhile(lambda key: key != "max_consecutive_days", DETAILS)
Record = dict[str, Any]
Records = Mapping[int, Record]
_AGE = re.compile(r"\b(?:age|minor|under \d+|birth\w*|dob)\b")
_FOR_MINORS = " Give a young person limits of their own, such as latest_finish."
_LONGEST_INITIALS = 3
_LONGEST_NAME_WITH_A_NUMBER = 3  # Words, as in `Agency cook 2`.


class _Table(NamedTuple):
    """A sheet: its `key` in TOML, and the columns and the hint that the template gives it."""

    key: str
    columns: tuple[str, ...]
    hint: str


_SHOP = {
    "Shifts": _Table(
        "shift",
        ("name", "start", "end", "unpaid_break_minutes", "roles", "seats", *WEEKDAYS),
        "Under each day, how many people the shift needs. Roles: keyholder, or 2 keyholder.",
    ),
    "People": _Table(
        "employee",
        ("name", *_COMMON_DETAILS, *_DATED),
        "Hours are paid hours a week. Leave a limit blank if there is none.",
    ),
    "Availability": _Table(
        "employee",
        ("name", *WEEKDAYS),
        "In each cell: any, off, hours such as 13:00-22:00, or names of shifts.",
    ),
}
_OPTIONAL = {
    "More rules": _Table(
        "rule",
        ("who", "measure", *_WHEN, "per", "at_least", "at_most", "must"),
        "A rule on each row. It is a wish, unless Must says yes.",
    ),
    "Premiums": _Table(
        "premium",
        ("times", "plus", "days", "dates", "shifts", "after", "before"),
        "When the hourly wage is so many times as high, or plus an amount.",
    ),
    "Other times": _Table(
        "times",
        (*_WHEN, "who", "start", "end", "unpaid_break_minutes"),
        "A shift's own times on some days or dates. Name people only if it is for them alone.",
    ),
    "Usual pattern": _Table(
        "usual",
        ("name", "week", *WEEKDAYS),
        "The shifts that someone usually works. For a cycle, give a row for each week, from 1.",
    ),
}


def read_workbook(path: Path) -> tuple[dict[str, Any], list[Tab]]:
    """The settings as TOML would give them, and the tabs of availability and leave."""
    tabs = read_tabs(path)

    def sheet(name: str) -> Sequence[Row]:
        found = tab_named(name, tabs)
        if found is None and name in ("Week", "Shifts", "People"):
            raise InputError(f"{path} has no sheet named {name}. Start from the template.")
        return found.rows if found else []

    settings = _week(sheet("Week"), f"{path}, Week")
    settings["shift"] = [*map(_shift, _records(sheet("Shifts"), f"{path}, Shifts").values())]
    people = _records(with_full_names(sheet("People")), f"{path}, People")
    settings["employee"] = staff(people, ("name", *DETAILS, *_DATED), f"{path}, People")
    for name, table in _OPTIONAL.items():
        rows = [row for row in sheet(name) if sum(not is_blank(v) for v in row.cells) > 1]
        if rows:
            settings[table.key] = [*_below(rows[0], sheet(name), f"{path}, {name}").values()]
    _add_usual(settings["employee"], settings.pop("usual", ()), f"{path}, Usual pattern")
    tabs = [tab for tab in tabs if tab.rows]
    sheets = [tab for tab in [tab_named("Availability", tabs)] if tab]
    sheets += [tab for tab in tabs if tab_sense(tab) == "leave" and not tab.is_hidden]
    account_for(tabs, [*(tab for tab in tabs if find(tab.name, [*SHOP_TABS, *_OPTIONAL])), *sheets])
    return settings, sheets


def _week(rows: Sequence[Row], source: str) -> dict[str, Any]:
    """Each setting's value stands to the right of its name, wherever the table starts."""
    settings: dict[str, Any] = {"rules": {}, "habits": {}}
    filled = ([at for at, value in enumerate(row.cells) if not is_blank(value)] for row in rows)
    first = min((columns[0] for columns in filled if len(columns) > 1), default=0)
    for row in (row for row in rows if not is_blank(cell(row, first + 1))):
        known = list(map(_label, (*_WEEK_ROWS, *RULES, *HABITS)))
        key = resolve(cell(row, first), known, "setting", f"{source}, row {row.number}")
        group = "rules" if find(key, RULES) else "habits" if find(key, HABITS) else ""
        settings.get(group, settings)[key] = cell(row, first + 1)
    return settings


def _add_usual(people: list[Record], rows: Sequence[Record], source: str) -> None:
    by_name = {str(person.get("name")): person for person in people}
    for days in rows:
        name = resolve(days.pop("name", ""), by_name, "person", source)
        weeks = by_name[name].setdefault("usual", [])
        weeks.append(days)
        if str(days.pop("week", len(weeks))) != str(len(weeks)):
            raise InputError(f"{source}: give {name} one row for each week, in order from 1.")


def _records(rows: Sequence[Row], source: str) -> Records:
    header = next((row for row in rows if column_named(row, ["name"]) is not None), None)
    if header is None:
        raise InputError(f"{source}: no column is headed Name. Put the header row back.")
    return _below(header, rows, source)


def _below(header: Row, rows: Sequence[Row], source: str) -> Records:
    """By row. What stands under `Notes`, or under no heading, is only shown."""
    records: dict[int, dict[str, Any]] = {}
    for row in rows:
        if row.number <= header.number or row.cells == header.cells:
            continue
        for key, value in zip(header.cells, row.under(header).cells, strict=False):
            if is_blank(value):
                continue
            if is_blank(key) or folded(key) in NOTES:
                warn("%s, row %s: %r %s", source, row.number, str(value).strip(), NOT_APPLIED)
            else:
                records.setdefault(row.number, {})[folded(key)] = value
    return records


def _shift(record: dict[str, Any]) -> dict[str, Any]:
    days = {key: record.pop(key) for key in list(record) if weekday(key) is not None}
    for key in record.keys() & {"roles", "seats"}:
        record[key] = _counts(record[key])
    return {"need": days, **record}


def _counts(text: object) -> dict[str, int]:
    roles = {}
    for part in filter(str.strip, re.split("[,;]", str(text))):
        number = re.search(r"^\s*(\d+)\s*x?\s|\s*[=:]\s*(\d+)\s*$", part)
        role = part.replace(number[0], "") if number else part
        roles[role] = int(number[1] or number[2]) if number else 1
    return roles


def template(settings: Mapping[str, Any]) -> bytes:
    """A workbook that holds these settings, as read from TOML."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_formulas": False}) as workbook:
        heading = workbook.add_format({"bold": True, "bg_color": "#E8EEF4", "bottom": 1})
        hint = workbook.add_format({"italic": True, "font_color": "#666666"})
        as_text = workbook.add_format({"num_format": "@"})  # Or typing 9-5 would make a date.
        for name, words, rows in _sheets(settings):
            sheet = workbook.add_worksheet(name)
            for column, values in enumerate(zip(*rows, strict=True)):
                width = max(8, *(len(str(value)) for value in values)) + 3
                sheet.set_column(column, column, width, as_text)
            sheet.write(0, 0, words, hint)
            for number, row in enumerate(rows):
                is_header = name != "Week" and not number
                sheet.write_row(number + 1, 0, row, heading if is_header else as_text)
            sheet.freeze_panes(0 if name == "Week" else 2, 1)
    return content.getvalue()


def _sheets(settings: Mapping[str, Any]) -> Iterator[tuple[str, str, list[list[str]]]]:
    """Each one's name, hint and rows."""
    week = {key: settings[key] for key in _WEEK_ROWS if key in settings} | settings["rules"]
    rows = [[_label(key), _text(value)] for key, value in week.items()]
    yield "Week", "The first day, how many days, and the rules for everyone.", rows
    for name, (key, columns, hint) in (_SHOP | _OPTIONAL).items():
        rows = [list(map(_label, columns))]
        for record in settings.get(key, ()):
            need = record.get("need", "any")
            days = need if isinstance(need, dict) else dict.fromkeys(WEEKDAYS, need)
            cells = record | days | record.get("availability", {})
            rows.append([_text(cells.get(column, "")) for column in columns])
        yield name, hint, rows


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{count} {role}" for role, count in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _label(key: str) -> str:
    return key.replace("_", " ").capitalize()


def staff(records: Records, keys: Collection[str], source: str) -> list[Record]:
    """Those of the sheet People's rows that are people.

    A column that is nearly one of the `keys` stays, to be refused.
    """
    columns = dict.fromkeys(key for record in records.values() for key in record)
    if unread := [column for column in columns if not _may_matter(column, keys)]:
        cure = _FOR_MINORS if any(map(_AGE.search, unread)) else ""
        warn("%s: Honed doesn't use the column %s.%s", source, listed([*map(repr, unread)]), cure)
    names = {number: str(record.get("name", "")).strip() for number, record in records.items()}
    bare = {number for number, record in records.items() if list(record) == ["name"]}
    has_capitals = 2 * sum(map(str.isupper, names.values())) > len(names)
    people = []
    for number, record in records.items():
        name, place = names[number], f"{source}, row {number}"
        if TOTAL.fullmatch(folded(name)) or (number in bare and _is_caption(name, has_capitals)):
            warn("%s: %r is skipped, as a heading, total or note, and not a person.", place, name)
            continue
        people.append({key: value for key, value in record.items() if key not in unread})
    alone = [repr(person["name"]) for person in people if list(person) == ["name"]]
    if 0 < len(alone) < len(people):
        warn("%s: taken as staff, with no details: %s. Delete any heading.", source, listed(alone))
    return people


def _may_matter(column: str, keys: Collection[str]) -> bool:
    if _AGE.search(column):
        return False
    about_work = re.search(r"\b(?:hours|hrs|min\w*|max\w*|days?|shifts?|pay|rate)\b", column)
    return bool(find(column, keys) or resembles(column, keys) or about_work or senses(column))


def _is_caption(name: str, has_capitals: bool) -> bool:
    """`KITCHEN`, `Kitchen:` or `Updated 20 Dec by Sue`."""
    stands_out = name.isupper() and len(name) > _LONGEST_INITIALS and not has_capitals
    is_sentence = len(name.split()) > _LONGEST_NAME_WITH_A_NUMBER and re.search(r"\d", name)
    return bool(stands_out or is_sentence or name.endswith(":"))
