"""What each screen of a week shows. A screen's template has its name."""

import datetime as dt
import itertools
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from honed.schedule import Breach, Seat, Wish
from honed.schedule.fairness import HOURS, NIGHTS
from honed.schedule.files.settings import LONGEST_PATTERN_WEEKS
from honed.schedule.habits import HABITS
from honed.schedule.hours import over_by, span
from honed.schedule.planning import telling
from honed.schedule.planning.differences import Days
from honed.schedule.planning.plan import Plan, turn
from honed.schedule.rules.rule import MEASURES, PERIODS, Rule
from honed.schedule.sick_call import moves
from honed.schedule.web.actions.absence import is_over_for
from honed.schedule.web.actions.by_hand import vacancy_in
from honed.schedule.web.actions.shop import SET_UP_ROWS
from honed.schedule.web.actions.wishes import HIGH, STRENGTHS, readings, roles_in, rules_by_key
from honed.schedule.web.forms import Form, zones
from honed.schedule.web.grid import free_note
from honed.schedule.week import Slot, Week
from honed.schedule.wishes.presets import PRESETS
from honed.support.hosts import is_loopback

Values = dict[str, Any]
DAYS_OF_ABSENCE_OFFERED = 14
OPTIONS_SHOWN = 4
DOWNLOADS = {"xlsx": "Workbook", "csv": "CSV", "ics": "Calendar", "html": "Page"}


class Choice(NamedTuple):
    """What someone's day can be set to, and the limits of their own that this would break."""

    value: str
    shifts: tuple[str, ...]
    is_current: bool
    breaks: list[Breach]


def week(form: Form) -> Values:
    rota, plan = form.rota, form.plan
    since = min(rota.today, plan.week.start)
    mine = (a for a in plan.absences if a.date >= since and a.employee in plan.week.employees)
    absences: dict[str, list[dt.date]] = {}
    for absence in sorted(mine, key=lambda absence: absence.date):
        absences.setdefault(absence.employee, []).append(absence.date)
    accepted = set(plan.week.exceptions)
    return {
        "offers": [offer for offer in rota.advice.offers if offer not in accepted],
        "moves": moves(plan.solved, plan.seats) if plan.solved and plan.told is None else [],
        "absences": {
            name: [day for day in days if day >= plan.week.start]
            for name, days in absences.items()
            if set(days) & set(plan.week.dates)
        },
        "downloads": DOWNLOADS,
        "thin": [slot for slot in rota.running if _is_thin(form, slot)],
        "rows": SET_UP_ROWS,
    }


def _is_thin(form: Form, slot: Slot) -> bool:
    """Whether someone has left a running shift early, and it is now short."""
    week, crew = form.plan.real_week, [seat for seat in form.plan.seats if seat.slot == slot]
    at_work = sum(span(week, seat)[1] > form.rota.now for seat in crew)
    return at_work < min(len(crew), week.shifts[slot[1]].heads(slot[0])[0])


def day(form: Form) -> Values:
    rota, name, date = form.rota, form.person(), form.day()
    week, roster = rota.brief.week, rota.plan.seats
    checker, current = rota.brief.checker, rota.schedule.shifts_of(name, date)
    others = [seat for seat in roster if seat.day != (name, date)]
    names = [shift.name for shift in week.shifts_by_time]
    sizes = (1, 2, 0) if week.employees[name].split_shifts else (1, 0)
    sets = [shifts for size in sizes for shifts in itertools.combinations(names, size)]

    def choice(shifts: tuple[str, ...]) -> Choice:
        caused = checker.caused(roster, [*others, *(Seat(name, date, s) for s in shifts)])
        own = [breach for breach in caused if breach.employee == name]
        return Choice(json.dumps(shifts), shifts, set(shifts) == set(current), own)

    note, mark = free_note(week, name, date)
    return {
        "name": name,
        "date": date,
        "current": current,
        "choices": list(map(choice, sets)),
        "note": note,
        "is_over": is_over_for(rota, name, date),
        "is_absent": mark == "absent",
        "has_begun": any(seat.day == (name, date) for seat in rota.plan.begun(rota.now)),
        "is_pinned": rota.plan.is_pinned(name, date),
    }


def cover(form: Form) -> Values:
    (_, search, holder, rest), rota = vacancy_in(form), form.rota
    takers, swaps = search.takers(), search.swaps(rota.now)
    possible = [option for option in swaps if not option.breaks]
    able = {option.name for option in possible}
    hindered = {o.name: o for o in reversed(swaps) if o.name not in able}
    slot = search.date, search.shift
    crew = [seat.employee for seat in rota.schedule.seats if seat.slot == slot]
    return {
        "cover": search,
        "holder": holder,
        "rest": rest,
        "crew": crew,
        "can": [option for option in takers if not option.breaks],
        "cannot": [option for option in takers if option.breaks],
        "swaps": possible,
        "shown": OPTIONS_SHOWN,
        "is_full": len(crew) >= search.week.shifts[search.shift].heads(search.date)[1],
        "hindered": list(hindered.values()),
        "gaps": search.left_open()[1],
        "is_over": slot in over_by(search.week, rota.now) and not rest,
    }


def sick(form: Form) -> Values:
    rota = form.rota
    days = [day for day in rota.days_left if day >= rota.today or form["first"] == str(day)]
    days = days or rota.days_left or [rota.today]
    until = [days[0] + dt.timedelta(n) for n in range(1, len(days) + DAYS_OF_ABSENCE_OFFERED)]
    return {"days": days, "until": until}


def person(form: Form) -> Values:
    return {"person": form.plan.week.employees[form.person("person")], "roles": roles_in(form.plan)}


def availability(form: Form) -> Values:
    week = form.rota.week
    spells = [(p.name, s) for p in week.employees.values() for s in p.leave if s.last >= week.start]
    return {"note": partial(free_note, week), "leave": sorted(spells, key=lambda s: s[1].first)}


def hours(form: Form) -> Values:
    one = form.plan.week.employees[form.person("person")]
    days = _days(form, partial(form.plan.hours_in_words, one.name))
    return {"person": one, "days": [(d, "" if u == "any" else u, own) for d, u, own in days]}


def shift(form: Form) -> Values:
    plan, shifts = form.plan, form.plan.week.shifts
    old = shifts[form.one_of("shift", shifts, "shifts")] if form["shift"] else None
    rows = [(*row, False) for row in (old.roles if old else {}).items()]
    rows += [(*row, True) for row in (old.seats if old else {}).items()]
    heads = partial(plan.heads_in_words, old.name) if old else lambda _: ("1", "1")
    days = list(_days(form, heads))
    counts = {count for _, count, _ in days if count is not None}
    if every := counts.pop() if len(counts) == 1 else "":
        days = [(date, count and "", own) for date, count, own in days]
    return {"shift": old, "days": days, "every": every, "rows": rows, "roles": roles_in(plan)}


def _days(form: Form, in_words: Days) -> Iterator[tuple[dt.date, str | None, str]]:
    """Each date, its usual value unless an earlier date has that, and its own if it differs."""
    seen = set()
    for date in form.plan.week.dates:
        key, (own, usual) = turn(form.plan.week, date), in_words(date)
        yield date, None if key in seen else usual, own if own != usual else ""
        seen.add(key)


def rules(form: Form) -> Values:
    outcomes = {outcome.wish.text: outcome for outcome in form.rota.schedule.wishes}
    known = rules_by_key(form.plan)
    return {"rules": known, "outcomes": outcomes, "habits": HABITS, "readings": readings}


def rule(form: Form) -> Values:
    """For a new rule, one to change, or a wish whose reading is to be put right."""
    plan = form.plan
    wish = next((wish for wish in plan.all_wishes if wish.text == form["wish"]), None)
    old = rules_by_key(plan).get(form["rule"])
    shown = old or (wish.rules[0] if wish and wish.kind == "rule" else None)
    strong: Rule | Wish | None = wish or old
    priority = strong.priority if strong else 1
    strength = "must" if strong and strong.must else {1: "wish", HIGH: "high"}.get(priority)
    return {
        "wish": wish,
        "old": old,
        "shown": shown,
        "strength": strength or str(priority),
        "strengths": STRENGTHS | ({} if strength else {str(priority): f"Priority {priority}"}),
        "is_standing": wish in plan.usual.wishes or old in plan.usual.rules,
        "blanks": wish.rules[0] if wish and wish.kind in PRESETS else None,
        "kinds": {kind: preset.label for kind, preset in PRESETS.items()}
        | ({"free_text": "None of these: leave it to the model"} if wish else {}),
        "measures": {name: measure.label for name, measure in MEASURES.items()},
        "periods": PERIODS,
        "roles": roles_in(plan),
    }


def publish(form: Form) -> Values:
    address = form.visit.request.base_url
    return {
        "in_full": partial(telling.in_full, form.plan, form.rota.schedule.week),
        "address": str(address),
        "is_local": is_loopback(address.hostname or ""),
    }


def settings(_: Form) -> Values:
    return {"zones": zones()}


def shifts(form: Form) -> Values:
    held = {role for person in form.plan.week.employees.values() for role in person.roles}
    return {"unheld": [role for role in roles_in(form.plan) if role not in held]}


def history(form: Form) -> Values:
    return {"standing": {edit.number for edit in form.rota.history.standing}}


class Load(NamedTuple):
    """One person's in one week. `weekend` names the days of it that they worked."""

    hours: float
    weekend: tuple[str, ...]
    nights: float


def payroll(form: Form) -> Values:
    plans = [plan for plan in (*form.rota.earlier, form.plan) if plan.seats]
    weeks = [(plan, dates) for plan in plans for dates in plan.week.pay_weeks]

    def load(name: str, plan: Plan, dates: list[dt.date]) -> Load:
        week, own = plan.real_week, [s for s in plan.seats if s[0] == name and s.date in dates]
        weekend = sorted({f"{seat.date:%a}" for seat in own if seat.date.weekday() >= 5})
        return Load(HOURS.load(week, own), tuple(weekend), NIGHTS.load(week, own))

    loads = {name: [load(name, *week) for week in weeks] for name in form.plan.week.employees}
    return {
        "starts": [dates[0] for _, dates in weeks],
        "loads": loads,
        "has_nights": any(load.nights for own in loads.values() for load in own),
    }


def pattern(form: Form) -> Values:
    week = form.plan.week
    return {"cycle": _over(week, math.lcm(*(usual.weeks for usual in week.usual)))}


def usual(form: Form) -> Values:
    week, name = form.plan.week, form.person("person")
    weeks = max((usual.weeks for usual in week.usual if usual.employee == name), default=1)
    return {"name": name, "weeks": weeks, "cycle": _over(week, LONGEST_PATTERN_WEEKS)}


def _over(week: Week, weeks: int) -> Week:
    return replace(week, days=7 * min(weeks, LONGEST_PATTERN_WEEKS))


SCREENS: dict[str, Callable[[Form], Values]] = {
    screen.__name__: screen
    for screen in (
        *(week, day, cover, sick, person, availability, hours, shifts, shift),
        *(rules, rule, publish, history, settings, payroll, pattern, usual),
    )
} | dict.fromkeys(("people", "solve", "leave"), lambda _: {})
