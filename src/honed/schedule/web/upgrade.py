"""Gives each week of format 0001, which was saved as its last state only, a shop and a history."""

import datetime as dt
from dataclasses import dataclass, replace

from honed.schedule import Change, Outcome, Scheduler, Seat, Week, Wish
from honed.schedule.planning.plan import Advice, Plan, pattern_of
from honed.schedule.saving import Saved
from honed.schedule.web.saved import EXAMPLE, Rota, Weeks
from honed.schedule.week import Absence, Leave
from honed.schedule.wishes.wish import with_rules
from honed.support.records import load


@dataclass(frozen=True, kw_only=True)
class _Outcomes:
    changes: tuple[Change, ...] | None = None
    conflicts: tuple[str, ...] = ()
    opinions: tuple[Outcome, ...] = ()


@dataclass(frozen=True, kw_only=True)
class _Old:
    source: str
    follows: str = ""
    week: Week
    notes: tuple[str, ...] = ()
    wishes: tuple[Wish, ...] = ()
    seats: tuple[Seat, ...] | None = None
    pinned: tuple[Seat, ...] = ()
    absent: tuple[tuple[str, dt.date], ...] = ()
    outcomes: _Outcomes


def upgrade(weeks: Weeks, standing: Scheduler) -> None:
    """The old record stays in its row. `standing` knows the playbook's standing wishes."""
    for saved in weeks.rotas.weeks(shop=None):
        wishes = list(map(with_rules, saved.record.get("wishes", ())))
        old = load(_Old, {"outcomes": {}, **saved.record, "wishes": wishes})
        rota = weeks.open(saved._replace(shop=_shop_of(weeks, saved, old)))
        plan = _plan(rota, old, [w for w in standing.read_wishes(old.week) if w.confirmed])
        if not rota.edits and plan.shop_name in (other.plan.shop_name for other in weeks.current()):
            plan = replace(plan, shop_name=f"{plan.shop_name} (copy)")
        at = rota.moment.astimezone(old.week.timezone)
        earlier = tuple(absence for absence in plan.absences if absence.date < rota.dates.start)
        first = replace(plan, seats=plan.solved or (), absences=earlier, advice=Advice())
        start = rota.history.edit(first, f"Made from {old.source}", at, "start")
        history = rota.history.then(start)
        # Format 0001 waived all of an absent person's minimum hours.
        absent = (absence.employee for absence in plan.absences if absence.date in plan.week.dates)
        named = replace(plan, names=history.plan.names)
        last = replace(rota, edits=history.edits).excusing_hours(named, *absent)
        rest = history.edit(last, "Changed before history was kept", at)
        edits = [start, rest] if rest.facts else [start]
        weeks.rotas.adopt(rota.saved, [replace(edit, is_old=True) for edit in edits])


def _shop_of(weeks: Weeks, saved: Saved, old: _Old) -> str:
    """That of the week which it follows, or of one with the same staff. A twin gets its own."""
    followed = [other.shop for other in weeks.rotas.weeks(id=old.follows) if other.shop]
    if old.source == "the example":
        alike = [EXAMPLE]
    else:
        alike = [r.shop for r in weeks.current() if r.has_staff_of(old.week)]
    for shop in (*followed, *alike):
        if all(dates.end < old.week.start for dates in weeks.of_shop(shop)):
            return shop
    return f"{EXAMPLE}-{saved.id}" if EXAMPLE in alike else saved.id


def _plan(rota: Rota, old: _Old, standing: list[Wish]) -> Plan:
    week, seats, known = old.week, old.seats or (), rota.plan if rota.edits else None
    people = {}
    for name, person in week.employees.items():
        was = known.week.employees.get(name) if known else None
        taken = [spell for spell in (was.leave if was else ()) if spell.last < week.start]
        days = map(dt.date.fromisoformat, rota.saved.record["week"]["employees"][name]["time_off"])
        taken += [Leave(day, day) for day in sorted(days) if day >= week.start]
        people[name] = replace(person, leave=tuple(taken))
    moved = old.outcomes.changes or ()
    added = {(move.added, move.date, move.shift) for move in moved}
    before = [seat for seat in seats if seat not in added]
    before += [Seat(move.removed, move.date, move.shift) for move in moved if move.removed]
    title = "The example shop" if rota.shop.startswith(EXAMPLE) else old.source.rpartition(".")[0]
    own = {wish.text.casefold() for wish in standing}
    return Plan(
        shop_name=known.shop_name if known else title.partition(".")[0] or "My shop",
        week=replace(week, employees=people),
        usual=replace(pattern_of(week), wishes=tuple(standing)),
        wishes=tuple(wish for wish in old.wishes if wish.text.casefold() not in own),
        absences=(*(known.absences if known else ()), *(Absence(*a, 0) for a in old.absent)),
        seats=seats,
        pinned=old.pinned,
        solved=None if old.seats is None else tuple(before),
        advice=Advice(
            conflicts=old.outcomes.conflicts,
            opinions=old.outcomes.opinions,
            tried=tuple(wish.text for wish in (*standing, *old.wishes)),
        ),
        notes=old.notes,
        names=known.names if known else {},
    )
