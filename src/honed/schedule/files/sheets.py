"""Chooses the tabs of a file that are about a week, and reads them into boxes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from honed import InputError
from honed.schedule.files.boxes import Sheet
from honed.schedule.files.clues import Clues, Sense, one_sense, senses
from honed.schedule.files.headers import find_tables
from honed.schedule.files.layout import Layout
from honed.schedule.files.marks import Marks, asking, pointed_row
from honed.schedule.files.names import find
from honed.schedule.files.rows import Purpose, RowReader
from honed.schedule.files.short_days import with_days
from honed.schedule.files.tables import Tab, WrongTableError, filled, warn, with_full_names
from honed.schedule.files.week_titles import titled_days, week_title
from honed.schedule.week import Week
from honed.schedule.words import listed

SHOP_TABS = ("Week", "Shifts", "People", "More rules", "Premiums")


def tab_sense(tab: Tab) -> Sense | None:
    return one_sense(senses(tab.name))


def candidates(tabs: Sequence[Tab]) -> list[Tab]:
    """Without empty tabs, or a shop's own settings."""
    is_shop = sum(bool(find(tab.name, SHOP_TABS[:3])) for tab in tabs) >= 3
    found = [tab for tab in tabs if tab.rows and not (is_shop and find(tab.name, SHOP_TABS))]
    return found or [*tabs[:1]]


def read_likeliest(
    week: Week, tabs: Sequence[Tab], marks: Marks, purpose: Purpose
) -> tuple[list[Tab], Sheet]:
    """The likeliest tab that has days of the week, and any that have only its other days."""
    usual = purpose.split()[-1]

    def rank(tab: Tab) -> tuple[bool, ...]:
        days, is_named = titled_days(tab.name, week), usual in tab.name.casefold()
        is_now = not days.isdisjoint(week.dates)
        has_people = any(find(v, week.employees) for row in tab.rows[:50] for v in row.cells if v)
        return (is_now or not days, is_named, is_now, bool(find(usual, [tab.name])), has_people)

    found, errors, left = list[tuple[Tab, Sheet]](), [], set(week.dates)
    shown = [tab for tab in tabs if not tab.is_hidden or find(usual, [tab.name])] or tabs
    for tab in sorted(shown, key=rank, reverse=True):
        try:
            sheet = asking(partial(read_sheet, week, tab, purpose), marks) if left else None
        except InputError as error:
            if len(left) == week.days and not isinstance(error, WrongTableError):
                raise
            errors.append(error)
            continue
        if sheet and sheet.days <= left:
            found.append((tab, sheet))
            weeks = (dates for dates in week.pay_weeks if sheet.days.intersection(dates))
            left = left - sheet.days if sheet.is_grid else left.difference(*weeks)
    if not found:
        raise errors[0]
    found = [(tab, sheet) for tab, sheet in found if sheet.days] or found[:1]
    sheets = [sheet for _, sheet in found]
    return [tab for tab, _ in found], replace(
        sheets[0],
        boxes=[box for sheet in sheets for box in sheet.boxes],
        days=set().union(*(sheet.days for sheet in sheets)),
        senses=set().union(*(sheet.senses for sheet in sheets)),
        warnings=[warning for sheet in sheets for warning in sheet.warnings],
        remarks=[remark for sheet in sheets for remark in sheet.remarks],
    )


def account_for(tabs: Sequence[Tab], read: Sequence[Tab]) -> None:
    """Warns of the notes on those that were read, and of the others."""
    for tab in read:
        tab.show_notes()
    if others := [repr(tab.name) for tab in tabs if tab not in read]:
        file = tabs[0].source.removesuffix(f", {tabs[0].name}")
        names = listed([repr(tab.name) for tab in read])
        warn("%s: of its tabs, Honed read %s, and skipped %s.", file, names, ", ".join(others))


def read_sheet(week: Week, tab: Tab, purpose: Purpose, marks: Marks) -> Sheet:
    clues, pointed = Clues(week), pointed_row(marks)
    whole = replace(tab, rows=with_full_names(tab.rows, week.employees))
    tables = find_tables(clues, with_days(whole, clues, pointed, "earlier" in purpose), pointed)
    sheet = Sheet(tab.source, is_plain=not tables[0].titles)
    sheet.senses = set[Sense]().union(*map(senses, tables[0].titles)) or senses(tab.name) - {"can"}
    tables[0].titles.insert(0, tab.name)
    title, reader = "", RowReader(sheet, clues, marks, purpose)
    for table in tables:
        headings = [text for row in table.header for text in filled(row)]
        dated = [text for text in headings if titled_days(text, week)]
        title = week_title([*table.titles, *headings[:1], *dated], week) or title
        if table is not tables[0]:
            sheet.senses |= senses("".join(table.titles[-1:]))
        if table.rows or len(tables) == 1:
            reader.read(Layout(table, tab, clues, marks), title)
    _vet_weeks(sheet, week, reader.weeks)
    return sheet


def _vet_weeks(sheet: Sheet, week: Week, weeks: dict[str, str]) -> None:
    """`weeks` are the titles of the rows that have no dates, each with a place."""
    for title, place in weeks.items():
        days = titled_days(title, week)
        if title and not days and len(weeks) > 1:
            cure = f"Give each table a title such as 'w/c {week.start.day} {week.start:%b %Y}'."
            raise InputError(f"{place}: which week is {title!r}? {cure}")
        if days and days.isdisjoint(week.dates):
            if not sheet.days:
                raise WrongTableError(
                    f"{place}: {title!r} is not the week from {week.start}. "
                    "Check the file and the start, or correct that title."
                )
            sheet.warnings.append(
                f"{place}: the table under {title!r} is passed over: it is about another week."
            )
    if sheet.is_grid and not sheet.days:
        raise WrongTableError(
            f"{sheet.source}: these days are not in the week from {week.start}. "
            "Check the file and the start."
        )
