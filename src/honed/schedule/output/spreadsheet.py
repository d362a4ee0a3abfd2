"""A roster as a grid to edit. Its totals follow the edits, and `check` reads it back."""

import io
from collections.abc import Sequence
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_range, xl_range_abs

from honed.schedule.files.rosters import ROSTER_SHEET, TIMES_SHEET, absence_mark
from honed.schedule.hours import paid_hours
from honed.schedule.result import Schedule
from honed.schedule.week import Seat, Week

HEADER_ROW = 1
_RED = "#FAD9D5"
_TEXT_STAYS_TEXT = {"strings_to_formulas": False, "strings_to_urls": False}
_CELL = {"border": 1, "border_color": "#C8CED6", "valign": "vcenter"}
_HEAD = {**_CELL, "bold": True, "bg_color": "#E8EEF4", "align": "center"}


def as_workbook(schedule: Schedule, times: Sequence[Sequence[str]]) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, _TEXT_STAYS_TEXT) as book:
        _roster(book, schedule)
        _table(book, TIMES_SHEET, times, "@")  # As text, or a typed 12:30 would show as 0.52.
        _paid_hours(book, schedule.week)
        if lines := [breach.evidence for breach in schedule.violations]:
            sheet = book.add_worksheet("Problems")
            sheet.set_column(0, 0, 110)
            sheet.write_column(0, 0, lines)
    return content.getvalue()


def as_table(name: str, rows: Sequence[Sequence[Any]]) -> bytes:
    """The first row holds the headings."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, _TEXT_STAYS_TEXT) as book:
        _table(book, name, rows, "0.00")
    return content.getvalue()


def _table(book: Any, name: str, rows: Sequence[Sequence[Any]], form: str) -> None:
    sheet = book.add_worksheet(name)
    sheet.set_column(0, len(rows[0]), 16, book.add_format({"num_format": form}))
    sheet.freeze_panes(1, 1)
    for number, row in enumerate(rows):
        sheet.write_row(number, 0, row, None if number else book.add_format(_HEAD))


def _roster(book: Any, schedule: Schedule) -> None:
    week, sheet = schedule.week, book.add_worksheet(ROSTER_SHEET)
    plain = book.add_format({**_CELL, "align": "center"})
    marked = book.add_format({**_CELL, "align": "center", "bg_color": _RED})
    bold = book.add_format({**_CELL, "bold": True})
    state = "" if schedule.valid else " (not valid: see Problems)"
    sheet.write(0, 0, f"Roster{state}", book.add_format({"bold": True, "font_size": 14}))
    _header(book, sheet, week, "Name", [bool(schedule.gaps(date)) for date in week.dates])
    for number, _ in enumerate(week.pay_weeks):
        label = "Paid hours" if week.days <= 7 else f"Hours, week {number + 1}"
        sheet.write(HEADER_ROW, week.days + 1 + number, label, book.add_format(_HEAD))
    for row, name in enumerate(week.employees, start=HEADER_ROW + 1):
        sheet.set_row(row, 20)
        sheet.write(row, 0, name, bold)
        for column, date in enumerate(week.dates, start=1):
            words = schedule.shifts_of(name, date)
            if absence := week.absent.get((name, date)):
                words.append(absence_mark(absence))
            style = marked if schedule.is_marked(name, date) else plain
            sheet.write(row, column, ", ".join(words), style)
        for number, dates in enumerate(week.pay_weeks):
            formula = _total(week, row, 7 * number + 1, 7 * number + len(dates))
            # The sheet Hours doesn't know of one person's own times.
            own = [seat for seat in schedule.seats if seat.employee == name and seat.date in dates]
            usual = paid_hours(week, (seat._replace(employee="") for seat in own))
            if more := round(paid_hours(week, own) - usual, 4):
                formula += f"{more:+g}"
            hours = schedule.hours(name, dates)
            sheet.write_formula(row, week.days + 1 + number, formula, bold, hours)
    shifts = f"=Hours!{xl_range_abs(HEADER_ROW + 1, 0, HEADER_ROW + len(week.shifts), 0)}"
    choice = {"validate": "list", "source": shifts, "error_type": "warning"}
    sheet.data_validation(HEADER_ROW + 1, 1, HEADER_ROW + len(week.employees), week.days, choice)
    # In a box, where no reader takes it for a row of the roster.
    key = "\n".join(f"{shift.name} {shift.window}" for shift in week.shifts.values())
    box = {"width": 320, "height": 30 + 20 * len(week.shifts), "line": {"none": True}}
    sheet.insert_textbox(HEADER_ROW + len(week.employees) + 2, 0, key, box)
    sheet.set_landscape()
    sheet.fit_to_pages(len(week.pay_weeks), 0)


def _total(week: Week, row: int, first: int, last: int) -> str:
    """Sums the paid hours of each shift whose name is in a cell, alone or in a list."""
    top, bottom = HEADER_ROW + 1, HEADER_ROW + len(week.shifts)
    names, hours = xl_range_abs(top, 0, bottom, 0), xl_range_abs(top, first, bottom, last)
    cells = f'","&SUBSTITUTE(TRIM({xl_range(row, first, row, last)}),", ",",")&","'
    return f'=SUMPRODUCT(ISNUMBER(SEARCH(","&Hours!{names}&",",{cells}))*Hours!{hours})'


def _paid_hours(book: Any, week: Week) -> None:
    sheet = book.add_worksheet("Hours")
    sheet.write(0, 0, "Paid hours of each shift on each day, less breaks and with clock changes")
    _header(book, sheet, week, "Shift", [False] * week.days)
    for row, shift in enumerate(week.shifts, start=HEADER_ROW + 1):
        hours = (paid_hours(week, [Seat("", date, shift)]) for date in week.dates)
        sheet.write_row(row, 0, [shift, *hours])


def _header(book: Any, sheet: Any, week: Week, corner: str, short: list[bool]) -> None:
    sheet.write(HEADER_ROW, 0, corner, book.add_format({**_HEAD, "align": "left"}))
    for column, (date, gap) in enumerate(zip(week.dates, short, strict=True), start=1):
        style = {**_HEAD, "num_format": "ddd d mmm"} | ({"bg_color": _RED} if gap else {})
        sheet.write_datetime(HEADER_ROW, column, date, book.add_format(style))
    sheet.set_column(0, 0, max(12, *(len(name) + 3 for name in week.employees)))
    sheet.set_column(1, week.days + len(week.pay_weeks), 13)
    sheet.freeze_panes(HEADER_ROW + 1, 1)
