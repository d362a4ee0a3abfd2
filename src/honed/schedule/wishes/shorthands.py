"""The rules that each kind of wish stands for."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from honed.schedule.fairness import fair_hours, hour_ranges
from honed.schedule.rules.rule import Rule
from honed.schedule.week import Week
from honed.schedule.wishes.demand import extra_slots
from honed.schedule.wishes.wish import Wish


def rules_of(week: Week, wish: Wish) -> tuple[Rule, ...]:
    """A wish that stays prose has none."""
    strength = partial(replace, must=wish.must, priority=wish.priority, text=wish.text)
    return tuple(map(strength, wish.rules or _expanded(week, wish)))


def as_shorthand(rule: Rule) -> Wish:
    """A wish for this one rule, of the kind that says the same if there is one."""
    wish = Wish("", "rule", rule.who, rule.days, rule.shifts, dates=rule.dates)
    named = partial(Rule, who=rule.who, days=rule.days, dates=rule.dates, shifts=rule.shifts)
    all_off = named(measure="days_off", at_least=len(rule.days or rule.dates))
    if rule.who and rule.span == 1 and replace(rule, per="week") in (named(at_most=0), all_off):
        wish = replace(wish, kind="avoid_shift" if rule.shifts else "day_off")
    elif rule == named(measure="people", per="moment", at_most=1):
        wish = replace(wish, kind="apart")
    elif rule == Rule(who=rule.who, days=("sat", "sun"), per="rota", within=1):
        wish = Wish("", "fair_weekends", rule.who)
    return Wish("", "rule", rules=(rule,)) if wish.lacks else wish


def wanted_hours(week: Week, wishes: Iterable[Wish]) -> dict[str, float]:
    """Whoever asks for more hours, or fewer, would go on to their limit."""
    asking = [wish for wish in wishes if wish.kind in ("more_hours", "fewer_hours")]
    ranges = hour_ranges(week) if asking else {}
    return {name: ranges[name][w.kind == "more_hours"] for w in asking for name in w.employees}


def _expanded(week: Week, wish: Wish) -> list[Rule]:
    rule = partial(
        Rule, who=wish.employees, days=wish.days, dates=wish.dates, shifts=wish.shifts, per="rota"
    )
    match wish.kind:
        case "apart":
            return [rule(measure="people", per="moment", at_most=1)]
        case "together":
            return [rule(measure="shifts_apart", at_most=0), rule(at_least=1)]
        case "day_off" | "avoid_shift":
            return [rule(at_most=0)]
        case "prefer_shift":
            others = tuple(shift for shift in week.shifts if not wish.is_about(shift))
            return [rule(at_least=1), *([rule(shifts=others, at_most=0)] if others else [])]
        case "more_hours" | "fewer_hours":
            return [_past_a_fair_share(week, name, wish) for name in wish.employees]
        case "fair_weekends":
            return [Rule(who=wish.employees, days=("sat", "sun"), per="rota", within=1)]
        case "extra_shift" | "extra_staff":
            crew = partial(Rule, measure="people", per="shift")
            return [
                crew(shifts=(shift,), dates=(date,), at_least=heads)
                for (date, shift), heads in extra_slots(week, wish).items()
            ]
    return []


def _past_a_fair_share(week: Week, name: str, wish: Wish) -> Rule:
    fair, (least, most) = fair_hours(week)[name], hour_ranges(week)[name]
    hours = partial(Rule, measure="hours", who=(name,), per="rota")
    if wish.kind == "more_hours":
        return hours(at_least=min(fair + 1, most))
    return hours(at_most=max(fair - 1, least))
