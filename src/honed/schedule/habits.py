"""What staff expect of any rota: the wishes that come after all others."""

from collections.abc import Iterator, Sequence
from functools import partial

from honed.schedule.fairness import HOURS, NIGHTS, WEEKENDS, unfairness
from honed.schedule.hours import takes_next_day
from honed.schedule.rules.checker import misses
from honed.schedule.rules.openings import fitting_shifts
from honed.schedule.rules.rule import Rule, crew_rule
from honed.schedule.week import Seat, Week

HABITS = {
    "usual_pattern": "People keep to their usual pattern",
    "no_spare_people": "No shift has more people than it needs",
    "days_off_together": "Days off come together, after at most six days' work",
    "whole_weekends": "A weekend is worked whole, or not at all",
    "weekends_in_turn": "Nobody works two weekends running",
    "nights_in_blocks": "Nights come in blocks of two to four, with 46 hours' rest after",
    "steady_shifts": "Nobody changes shift from one day to the next",
    "fair_hours": "Hours are fair over the weeks",
    "fair_weekends": "Weekends are fair over the weeks",
    "fair_nights": "Nights are fair over the weeks",
    "low_cost": "Of rotas that are as good, the one with lower wages",
}
BURDENS = {"fair_hours": HOURS, "fair_weekends": WEEKENDS, "fair_nights": NIGHTS}


def habits_of(week: Week) -> dict[str, tuple[Rule, ...]]:
    """Those that are on and bear on this week, with their rules. Fairness and cost have none."""
    rules: dict[str, tuple[Rule, ...]] = {}
    for name, rule in _rules(week):
        rules[name] = (*rules.get(name, ()), rule)
    running = [Seat("", date, shift.name) for date, shift in week.slots]
    rules |= {name: () for name, burden in BURDENS.items() if burden.load(week, running)}
    if all(person.wage is not None for person in week.employees.values()):
        rules["low_cost"] = ()
    return {name: rules[name] for name in HABITS if name in rules and name not in week.habits_off}


def lapses(week: Week, name: str, rules: Sequence[Rule], roster: Sequence[Seat]) -> list[str]:
    """Evidence that a habit is not kept."""
    if name in BURDENS:
        return unfairness(week, BURDENS[name], roster)
    return misses(week, rules, roster)


def _rules(week: Week) -> Iterator[tuple[str, Rule]]:
    """Their priorities weigh them against each other. One shift from a fair share costs 17."""
    yield from (("usual_pattern", rule) for rule in _usual(week))
    for date, shift in week.slots:
        least, most = shift.heads(date)
        if least < most:
            yield "no_spare_people", crew_rule(date, shift.name, at_most=least)
    yield "days_off_together", Rule(measure="days_off_in_a_row", at_least=2, priority=30)
    yield "days_off_together", Rule(measure="days_in_a_row", at_most=6, priority=60)
    running = tuple(dict.fromkeys(shift.name for _, shift in week.slots))
    nights = tuple(s for s in running if takes_next_day(week, Seat("", week.start, s)))
    if any(date.weekday() >= 5 for date, _ in week.slots):
        yield from (("whole_weekends", rule) for rule in _whole_weekends(week, nights))
        yield "weekends_in_turn", Rule(measure="weekends", span=2, at_most=1, priority=6)
    if nights:
        block = partial(Rule, shifts=nights, priority=30)
        yield "nights_in_blocks", block(measure="days_in_a_row", at_least=2, at_most=4)
        yield "nights_in_blocks", block(measure="rest_after", at_least=46)
    flip = partial(Rule, measure="sequence", per="rota", priority=20, at_most=0)
    for name in running:
        if others := tuple(other for other in running if other != name):
            yield "steady_shifts", flip(shifts=(name,), then=others)


def _whole_weekends(week: Week, nights: tuple[str, ...]) -> Iterator[Rule]:
    """For those who can work both days. A Friday night begins the weekend."""
    who = tuple(name for name in week.employees if _can_work_weekends(week, name))
    if not who:
        return
    worked = partial(Rule, measure="days", at_least=1)
    pairs = [(worked(days=("sat",)), "sun"), (worked(days=("sun",)), "sat")]
    if nights:
        pairs.append((worked(days=("fri",), shifts=nights), "sat"))
    for one, other in pairs:
        yield worked(who=who, days=(other,), per="day", span=2, only_if=one, priority=40)


def _can_work_weekends(week: Week, name: str) -> bool:
    weekend = [(date, shift.name) for date, shift in week.slots if date.weekday() >= 5]
    return len({d.weekday() for d, shift in weekend if shift in fitting_shifts(week, name, d)}) == 2


def _usual(week: Week) -> Iterator[Rule]:
    """A usual shift that someone can't take is an exception, and no miss."""
    for name in dict.fromkeys(u.employee for u in week.usual if u.employee in week.employees):
        for date, shift in week.slots:
            seat = partial(Rule, who=(name,), per="shift", shifts=(shift.name,), dates=(date,))
            if shift.name not in week.usual_shifts(name, date):
                yield seat(at_most=0)
            elif shift.name in fitting_shifts(week, name, date):
                yield seat(at_least=1, priority=2)
