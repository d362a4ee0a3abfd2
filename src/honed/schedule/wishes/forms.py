"""Every rule that can be made of what a wish names, whatever its other words say.

Each comes with the name of its form. The words of that name are what `wordings.toml` teaches.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from honed import InputError
from honed.schedule.clock import OPEN_END, WEEKDAYS, Window
from honed.schedule.rules.rule import Per, Rule
from honed.schedule.wishes.parts import Fields, Parts
from honed.schedule.wishes.presets import PRESETS

Forms = Iterator[tuple[str, Sequence[Rule]]]
_EVERYONE = r"(?:every|any|no)[ -]?(?:one|body)|all|staff|все\w*|ник\w+"


def forms_of(p: Parts) -> Forms:
    families = (_days, _counts, _runs, _patterns, _cover, _pairs, _company, _fairness, _conditions)
    for family in families:
        with suppress(InputError):  # Such as a limit below 0.
            yield from family(p)


def _preset(kind: str, **blanks: Any) -> Forms:
    rules = PRESETS[kind].build(blanks)
    if not PRESETS[kind].lacks(rules[0]):
        yield kind, rules


def _bounds(p: Parts, *unsaid: float) -> Iterator[tuple[str, Fields]]:
    """`unsaid` is the number if the wish has none, as in "a day off"."""
    for n in p.numbers or unsaid:
        yield "most", {"at_most": n}
        yield "least", {"at_least": n}
        yield "exactly", {"at_least": n, "at_most": n}
        if n > 1 and p.says("(?:fewer|less) than|under|below|меньше|менее"):
            yield "under", {"at_most": n - 1}
        if p.says("more than|over|above|больше|более"):
            yield "over", {"at_least": n + 1}
    if len(ends := p.of("number")) == 2:
        yield "range", {"at_least": min(ends), "at_most": max(ends)}


def _work(p: Parts) -> Iterator[tuple[str, Fields]]:
    """The work that is meant: some shifts, or some hours of the day."""
    yield "", {"shifts": p.shifts, **p.when}
    yield from ((side, {"window": hours, **p.when}) for side, hours in p.windows())


def _days(p: Parts) -> Forms:
    rule, shifts = partial(Rule, **p.who), p.mentions.week.shifts
    is_about_someone = any(p.who.values()) or p.says(_EVERYONE)  # Unlike "the trainee".
    for side, work in _work(p):
        if side or (is_about_someone and any(work.values())):
            yield f"never {side}", [rule(**work, at_most=0)]
            name = f"works {side}" if p.when else "works daily"
            yield name, [rule(**work, per="day", at_least=1)]
        if side == "between":
            outside = (Window(0, work["window"].start), Window(work["window"].end, OPEN_END))
            yield "only between", [rule(**p.when, window=w, at_most=0) for w in outside if w.end]
        if side == "after":
            later = tuple(n for n, s in shifts.items() if s.window.start > work["window"].start)
            if later:
                yield "starts", [rule(**p.when, shifts=later, at_most=0)]
    others = tuple(shift for shift in shifts if shift not in p.shifts)
    if p.shifts and is_about_someone:
        yield "only shift", [rule(**p.when, shifts=others, at_most=0)]
        yield from _preset("prefer_shift", **p.who, **p.when, shifts=p.shifts)
    if p.when and is_about_someone and any(p.other_days.values()):
        also = [rule(shifts=others, at_most=0)] if p.shifts else []
        yield "only days", [rule(**p.other_days, at_most=0), *also]
    if p.day_count == 2:
        [(key, days)] = p.when.items()
        one, other = (dict[str, Any]({key: (day,)}, at_least=1) for day in days)
        both = [rule(**one, only_if=Rule(**other)), rule(**other, only_if=Rule(**one))]
        yield "both_or_neither", both


def _counts(p: Parts) -> Forms:
    per: Per = "rota" if "dates" in p.when else "week"
    rule, is_group = partial(Rule, **p.who, per=per), len(p.of("person")) != 1
    for (bound, limits), (side, work) in itertools.product(_bounds(p, 1), _work(p)):
        n, is_stated = max(limits.values()), bool(p.numbers)
        count = partial(rule, **work, **limits)
        if p.day_count != 1 and n <= p.mentions.week.days and (is_stated or any(work.values())):
            name = "shifts" if is_stated or not p.when else "either"
            yield f"{name} {bound} {side}", [count(measure="days" if p.says("days") else "shifts")]
        if p.day_count != 1 and n < 7 and not side:
            yield f"days_off {bound}", [count(measure="days_off")]
        if n > 3:
            yield f"hours {bound} {side}", [count(measure="hours")]
        if 3 < n < 24:
            yield f"hours daily {bound}", [count(measure="hours", per="day")]
        if is_group and n > 1:
            measure = "hours" if n > 7 and not p.says("shifts") else "shifts"
            yield f"{measure} total {bound}", [count(measure=measure, together=True)]
        if n > 60:
            yield f"wages {bound}", [count(measure="cost", together=is_group)]
    if p.numbers and 1 < (span := int(min(p.numbers))) < 18:
        *_, most = 1, *(n for n in p.numbers if n != span)
        if most > span:
            mean = rule(measure="hours", per="week", span=span, average=True, at_most=most)
            yield "hours average", [mean]
    if p.numbers and p.when and 1 < (span := int(max(p.numbers))) < 13:
        what = {"measure": "weekends"} if p.of("day") == WEEKDAYS[5:] else p.when
        some = partial(rule, **what, shifts=p.shifts, per="week", span=span)
        yield "some_weeks", [some(at_most=min(p.numbers) if len(p.numbers) > 1 else 1)]
        yield "weeks_running", [some(at_most=span - 1)]
    yield from _preset("more_hours", **p.who)
    yield from _preset("fewer_hours", **p.who)


def _runs(p: Parts) -> Forms:
    rule = partial(Rule, **p.who)
    worked = partial(rule, measure="days_in_a_row", shifts=p.shifts)
    free = partial(rule, measure="days_off_in_a_row")
    for n in [n for n in p.numbers if 1 < n < 15] or [2]:
        yield "run under", [worked(at_most=n - 1)]
        yield "run least", [worked(at_least=n)]
        yield "break", [rule(measure="longest_break", at_least=n)]
        yield "breaks least", [free(at_least=n)]
        yield "breaks under", [free(at_most=n - 1)]
    for n in p.numbers:
        if n < 15:
            yield "run most", [worked(at_most=n)]
            yield "breaks most", [free(at_most=n)]
        if n > 7:
            yield "rest", [rule(measure="rest", at_least=n)]
            long = "rest_after" if p.shifts else "longest_rest"
            yield "rest long", [rule(measure=long, shifts=p.shifts, at_least=n)]


def _patterns(p: Parts) -> Forms:
    rule, week = partial(Rule, **p.who), p.mentions.week
    every = tuple(sorted(week.shifts, key=lambda shift: week.shifts[shift].window))
    named = [shift for shift in every if shift in p.of("shift")]
    never = partial(rule, measure="sequence", at_most=0)
    if p.shifts:
        yield "then_off", [never(shifts=p.shifts, then=every)]
    if len(every) < 2:
        return
    first, *_, last = named if len(named) > 1 else every
    yield "sequence backward", [never(shifts=(last,), then=(first,))]
    yield "sequence forward", [never(shifts=(first,), then=(last,))]
    yield "steady", [never(shifts=(s,), then=tuple(t for t in every if t != s)) for s in every]
    yield "one_kind", [rule(measure="kinds_of_shift", **p.when, at_most=1)]
    if (n := max(p.numbers, default=1)) > 1 or 1 < len(named) < len(every):
        each = named if len(named) > 1 else every
        yield "mix", [rule(shifts=(shift,), **p.when, at_least=n) for shift in each]
    yield "mix", [rule(measure="kinds_of_shift", **p.when, at_least=2)]


def _cover(p: Parts) -> Forms:
    heads = len(p.of("person"))
    for (bound, limits), (side, work) in itertools.product(_bounds(p, 1), _work(p)):
        if max(limits.values()) < (heads or len(p.mentions.week.employees)):
            crew = partial(Rule, measure="people", **p.who, **work, **limits)
            yield f"cover {bound} {side}", [crew(per="moment" if side else "shift")]
            if not side and not p.shifts:
                yield f"cover each_day {bound}", [crew(per="day")]
    more: Fields = {"shifts": p.shifts, **p.when}
    if not heads:
        yield from _preset("extra_staff", **more, at_least=int(max(p.numbers, default=1)))
        spans: list[Window | None] = [hours for side, hours in p.windows() if side == "between"]
        for hours in spans or [None]:
            yield from _preset("extra_shift", **more, window=hours)


def _pairs(p: Parts) -> Forms:
    if len(who := p.of("person")) < 2:
        return
    work: Fields = {"who": who, "shifts": p.shifts, **p.when}
    yield from _preset("apart", **work)
    yield from _preset("together", **work)
    yield "same_shifts", [Rule(**work, per="shift", within=0)]
    yield "same_days", [Rule(**work, measure="days", per="day", within=0)]
    yield "other_days", [Rule(**work, measure="people", per="day", at_most=1)]
    measures = ("shared_shifts", "shared_days_off")
    for measure, (bound, limits) in itertools.product(measures, _bounds(p, 1)):
        yield f"{measure} {bound}", [Rule(**work, measure=measure, **limits)]


def _company(p: Parts) -> Forms:
    crew = partial(Rule, measure="people", per="shift", shifts=p.shifts, **p.when, at_least=1)
    there = partial(Rule, measure="people", at_least=1)
    first, second = p.parties()
    if first.used and second.used:
        for order, one, other in (("first", first, second), ("second", second, first)):
            yield f"needs {order}", [crew(**other.who, only_if=there(**one.who))]
            by_day = crew(**other.who, per="day", only_if=there(**one.who))
            yield f"needs by_day {order}", [by_day]
        if len(first.used) > 1:
            both = there(**first.who, at_least=len(first.used))
            yield "needs third", [crew(**second.who, only_if=both)]
    if first.used:
        n = max(p.numbers, default=1)
        yield "not_alone", [crew(at_least=n + 1, only_if=there(**p.who))]
        if n > 1:
            yield "not_alone crew", [crew(at_least=n, only_if=there(**p.who))]
    else:
        yield "not_alone", [crew(at_least=2)]
    if (heads := len(p.of("person"))) > 1:
        yield "third", [crew(at_least=heads + 1, only_if=there(**p.who, at_least=heads))]


def _fairness(p: Parts) -> Forms:
    first, second = p.parties()
    rest = (name for name in p.mentions.week.employees if name not in first.of("person"))
    others, gap = second.of("person") or tuple(rest), max(p.numbers, default=0)
    is_alone = len(p.mentions.of("person")) == 1 and p.says(r"than (?:any|every|the)\w*|the most")
    ways: dict[str, Fields] = {"most": {"at_most": gap}, "over": {"at_least": gap or 1}}
    ways |= {"least": {"at_least": -gap}, "under": {"at_most": -gap or -1}}
    if p.of("day") == WEEKDAYS[5:] and not (p.numbers or p.shifts) and len(p.of("person")) != 1:
        yield from (("even shifts", rules) for _, rules in _preset("fair_weekends", **p.who))
    for measure in ("shifts", "hours"):
        rule = partial(Rule, measure=measure, shifts=p.shifts, **p.when)
        if len(p.of("person")) != 1:
            if gap or measure == "shifts":
                yield f"even {measure}", [rule(**p.who, per="rota", within=gap or 1)]
            yield f"equal {measure}", [rule(**p.who, per="rota", within=0)]
        if first.of("person") and (second.used or is_alone):
            for way, limits in ways.items():
                compared = [rule(**first.who, than=(name,), **limits) for name in others]
                yield f"than {measure} {way}", compared


def _conditions(p: Parts) -> Forms:
    """Named by what follows, so that "if A, then not B" and "no B if A" are one form."""
    if not (clauses := p.clauses()):
        return
    first, second = clauses
    is_same = not second.of("person") or first.who == second.who
    if not (first.when or second.when or second.of("person")):
        return
    one: Fields = {**(first if first.of("person") else p).who, "shifts": first.shifts}
    other: Fields = {**(p if is_same else second).who, "shifts": second.shifts}
    one, other = one | (first.when or second.when), other | (second.when or first.when)
    per: Per = "week" if first.when and second.when else "day"
    if one == other:
        return

    def provided(asked: Fields, then: Fields, works: int, must_work: bool) -> list[Rule]:
        asked = asked | ({"who": (), "roles": ()} if is_same or not first.of("person") else {})
        condition = Rule(**asked, at_least=works) if works else Rule(**asked, at_most=0)
        rule = partial(Rule, **then, per=per, only_if=condition)
        if must_work:
            return [rule(at_least=1, together=not is_same and len(then.get("who", ())) > 1)]
        return [rule(at_most=0)]

    # A condition can't see from the week's last day into the next week.
    last, next_day = (WEEKDAYS[(p.mentions.week.start.weekday() + n) % 7] for n in (-1, 0))
    if is_same and (first.of("day"), second.of("day")) == ((last,), (next_day,)):
        then = second.shifts or tuple(p.mentions.week.shifts)
        yield "if not_both", [replace(Rule(**one, at_most=0), measure="sequence", then=then)]
        return
    yield "if not_both", provided(one, other, 1, False)
    yield "if also", provided(one, other, 1, True)
    yield "if instead", provided(one, other, 0, True)
    yield "if only", provided(other, one, 1, True)
    if first.day_count > 1:
        yield "if not_both all", provided(one, other, first.day_count, False)
    if second.day_count > 1:
        yield "if not_both all", provided(other, one, second.day_count, False)
