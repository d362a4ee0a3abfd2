"""A week and its roster, for a terminal and as JSON."""

import datetime as dt
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import click
from rich import box
from rich.table import Column, Table
from rich.text import Text

from honed import Usage
from honed.cli.display import count, out, text, usage_line
from honed.cli.options import Options
from honed.cli.output import Exit, emit, printable
from honed.schedule import Employee, Outcome, Schedule, Shift, Week, Wish, save
from honed.schedule.files.details import describe
from honed.schedule.planning.differences import other_times, premium, usual_patterns
from honed.schedule.rules.openings import fitting_shifts, is_away
from honed.schedule.rules.owed import minimum_hours
from honed.schedule.words import amount, listed, money
from honed.support.records import dump


def finish(result: Schedule, reading: Usage, options: Options, repaired: bool = False) -> Exit:
    """Save a result and show it. `reading` is what its wishes had already cost."""
    result = replace(result, usage=reading + result.usage)
    for path in options["outputs"]:
        save(result, path, hours=options["hours"])
        click.echo(f"Saved {path}{'' if result.valid else ', although it is not valid'}", err=True)
    if options["as_json"]:
        emit(schedule_json(result))
    else:
        show_schedule(result, repaired)
    if result.run and result.run.stop == "error":
        click.echo(f"Error: {printable(result.run.error)}", err=True)
        return Exit.SERVICE_FAILED
    return Exit.DONE if result.valid else Exit.CHECKS_FAILED


def schedule_json(result: Schedule) -> dict[str, Any]:
    run, cost = result.run, result.cost
    return {
        "valid": result.valid,
        "assignments": [seat._asdict() | {"date": str(seat.date)} for seat in result.seats],
        "violations": [dump(breach, "remedy") for breach in result.violations],
        "hours": {name: result.hours(name) for name in result.week.employees},
        **({} if cost is None else {"cost": cost, "without_wage": result.without_wage}),
        "payroll": list(map(asdict, result.payroll)),
        "absences": [dump(absence) for absence in result.week.absences],
        "wishes": [
            wish_json(o.wish) | {"met": o.met, "evidence": o.evidence, "judged_by": o.judged_by}
            for o in result.wishes
        ],
        "habits": [
            {"name": name, "text": o.wish.text, "met": o.met, "evidence": o.evidence}
            for name, o in result.habits.items()
        ],
        "conflicts": result.conflicts,
        "remedies": result.remedies,
        "changes": list(map(dump, result.changes)),
        "drafts": [
            {"by": d.by, "patch": d.patch, "violations": sum(v.hard for v in d.violations)}
            for d in (run.drafts if run else ())
        ],
        "rounds": run.rounds if run else 0,
        "usage": asdict(result.usage),
    }


def wish_json(wish: Wish) -> dict[str, Any]:
    said = {"reading": wish.reading, "readings": list(map(wish_json, wish.readings))}
    return dict(dump(wish)) | wish.blanks | said


def week_json(week: Week) -> dict[str, Any]:
    return {
        "start": str(week.start),
        "days": week.days,
        "timezone": str(week.timezone),
        "available": {
            name: {str(date): fitting_shifts(week, name, date) for date in week.dates}
            for name in week.employees
        },
        "rules": [dict(dump(rule)) | {"reading": rule.sentence} for rule in week.rules],
    }


def show_schedule(result: Schedule, repaired: bool) -> None:
    week = result.week

    def shifts(name: str, date: dt.date) -> Text:
        worked = ", ".join(result.shifts_of(name, date))
        if not worked and is_away(week, name, date):
            return text("absent" if (name, date) in week.absent else "away", "dim")
        if result.is_marked(name, date):
            return text(f"{worked}!", "bold red")
        return text(worked) if worked else text("·", "dim")

    for dates in week.pay_weeks:
        grid = _table("", dates)
        grid.add_column("Paid\nhours", justify="right")
        for name in week.employees:
            hours = f"{round(result.hours(name, dates), 2):g}"
            grid.add_row(text(name, "bold"), *(shifts(name, date) for date in dates), hours)
        if result.has_gaps(dates):
            grid.add_section()
            gaps = (text(", ".join(result.gaps(date))) for date in dates)
            grid.add_row("Gaps", *gaps, style="bold red")
        out.print(grid)
        if result.cost is not None:
            budget = "" if week.budget is None else f", of a budget of {money(week.budget)}"
            unpaid = result.without_wage and f", without {listed(result.without_wage)} (no wage)"
            out.print(text(f"Wages: {money(result.cost_of(dates=dates))}{budget}{unpaid or ''}"))
    out.print(text("  ".join(f"{s.name} {s.window}" for s in week.shifts.values()), "dim"))
    _section("Other times", _other_times(week))
    if repaired:
        changes = [change.describe(week) for change in result.changes]
        _section("Changes", changes or ["None: every seat stays"])
    _section("Wishes", map(_outcome, result.wishes))
    _section("Habits", itertools.starmap(_habit, result.habits.items()))
    _section("Broken rules", (f"{b.evidence} ({b.rule})" for b in result.violations))
    _section("The week is impossible. These rules can't all hold", result.conflicts)
    _section("The smallest change that solves it", result.remedies)
    out.print()
    if result.valid:
        out.print("Valid: the checker found no broken rule.", style="bold green")
    else:
        out.print(f"Not valid: {count(len(result.violations), 'broken rule')}.", style="bold red")
    if result.run:
        first, *repairs = result.run.drafts
        by = [f"{count(n, 'repair')} by {who}" for who, n in Counter(d.by for d in repairs).items()]
        out.print("; ".join([f"Draft by {first.by}", *by]) + ".", style="dim")
    if result.usage.calls:
        out.print(usage_line(result.usage), style="dim")


def show_week(week: Week) -> None:
    def fitting(name: str, date: dt.date) -> Text:
        fits = fitting_shifts(week, name, date)
        is_free = len(fits) == len(week.shifts)
        return text("any", "dim") if is_free else text(", ".join(fits) or "off")

    title = f"{week.days} days from {week.start:%A %d %B %Y}, in {week.timezone} time"
    out.print(text(title, "bold"))
    for dates in week.pay_weeks:
        needs = _table("Needed", dates)
        for shift in week.shifts.values():
            needs.add_row(text(shift.name), *(shift.headcount(date) for date in dates))
        free = _table("Can work", dates)
        for name in week.employees:
            free.add_row(text(name, "bold"), *(fitting(name, date) for date in dates))
        out.print(needs, free)
    _section("Shifts", map(_shift, week.shifts.values()))
    _section("Other times", _other_times(week))
    _section("Usual pattern", usual_patterns(week))
    _section("Habits turned off", week.habits_off)
    _section("People", (_person(week, person) for person in week.employees.values()))
    budget = [] if week.budget is None else [f"Wages come to at most {money(week.budget)} a week"]
    _section("Musts", [*budget, *(rule.sentence for rule in week.rules if rule.must)])
    wishes = (rule for rule in week.rules if not rule.must)
    _section("Wishes", (f"{rule.sentence} (priority {rule.priority})" for rule in wishes))
    _section("Premiums", map(premium, week.premiums))


def _shift(shift: Shift) -> str:
    parts = [str(shift.window), *(amount(n, role) for role, n in shift.roles.items())]
    parts += (f"{n} as {role} alone" for role, n in shift.seats.items())
    if shift.unpaid_break_minutes:
        parts.append(f"{shift.unpaid_break_minutes} minutes unpaid")
    return f"{shift.name}: {', '.join(parts)}"


def _person(week: Week, person: Employee) -> str:
    owed = [(minimum_hours(week, person, dates), dates) for dates in week.pay_weeks]
    lowered = [
        f"owed {amount(n, 'hour')} {week.period(d)}" for n, d in owed if n < person.min_hours
    ]
    wage = [] if person.wage is None else [f"paid {money(person.wage)} an hour"]
    return ", ".join([describe(week, person), *lowered, *wage])


def _table(corner: str, dates: Sequence[dt.date]) -> Table:
    days = (Column(f"{date:%a}\n{date.day} {date:%b}", overflow="fold") for date in dates)
    names = Column(corner, overflow="fold")
    return Table(names, *days, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)


def _section(heading: str, lines: Iterable[str]) -> None:
    items = Table.grid(padding=(0, 1))
    for line in lines:
        items.add_row(" -", text(line))
    if items.row_count:
        out.print(text(f"\n{heading}:", "bold"), items, sep="\n")


def _outcome(outcome: Outcome) -> str:
    wish, verdict = outcome.wish, {True: "Met", False: "Not met", None: "Not checked"}[outcome.met]
    if outcome.judged_by == "model" and outcome.met is not None:
        verdict += ", in the model's opinion"
    evidence = f": {'; '.join(outcome.evidence)}" if outcome.evidence else ""
    reader = {"model": "Read by the model as", "playbook": "Remembered as", "person": "Given as"}
    lines = [f'"{wish.text}"' + " (a must)" * wish.must, f"{reader[wish.read_by]}: {wish.reading}"]
    lines = [wish.text] if wish.text == wish.reading else lines
    lines += filter(None, [wish.question])
    if wish.confirmed:
        return "\n".join([*lines, f"{verdict}{evidence}"])
    lines += [f"Or it may mean: {r.reading}" for r in wish.readings if r.rules != wish.rules]
    lines += [f"As read, it is broken{evidence}"] if evidence and wish.rules else []
    return "\n".join([*lines, "Not confirmed. Choose its reading at a terminal, or give --yes."])


def _habit(name: str, outcome: Outcome) -> str:
    verdict = {True: "met", False: "not met", None: "sought"}[outcome.met]
    first = "".join(f": {line}" for line in outcome.evidence[:1])
    more = f"; and {len(outcome.evidence) - 1} more" if len(outcome.evidence) > 1 else ""
    return f"{outcome.wish.text} ({name}), {verdict}{first}{more}"


def _other_times(week: Week) -> Iterable[str]:
    return (other_times(times) for times in week.times if any(map(times.is_on, week.dates)))
