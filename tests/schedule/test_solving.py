import time
from dataclasses import replace

import pytest
from stores import day, preset, seats, team, week_of

import honed
from honed.schedule import Scheduler, Seat
from honed.schedule.habits import HABITS
from honed.schedule.solver.breakout import Breakout
from honed.schedule.solver.costs import disappointment
from honed.schedule.solver.neighbourhoods import Pace, improve
from honed.schedule.solver.problem import Problem
from honed.schedule.solver.relaxation import Relaxation
from honed.schedule.solver.search import RosterSearch, flat
from honed.schedule.wishes.brief import Brief


def test_a_week_is_solved_fairly_repeatably_and_with_no_model():
    result = Scheduler().solve(team())
    assert result.valid and result.usage.calls == 0
    assert [draft.by for draft in result.run.drafts] == ["solver"]
    assert sorted(map(result.hours, result.week.employees)) == [16, 24, 24, 24, 24]
    weekend = [seat.employee for seat in result.seats if seat.date.weekday() >= 5]
    assert 2 * len(set(weekend)) == len(weekend) == 4
    assert Scheduler().solve(team()).seats == result.seats


def test_several_weeks():
    people = dict.fromkeys("ABCDE", "min_hours = 16\nmax_consecutive_days = 3")
    assert Scheduler().solve(week_of(people, {"Early": 1, "Night": 1}, days=17)).valid


def test_an_impossible_week_gets_its_clash_its_cure_and_a_roster_with_gaps():
    away = 'availability = { tue = "off" }'
    week = week_of(
        {"Ana": away, "Ben": "time_off = [2027-01-05]", "Cy": "max_hours = 56"}, {"Early": 2}
    )
    result = Scheduler().solve(week)
    assert not result.valid
    assert result.conflicts == (
        "Tuesday's Early needs exactly 2 people",
        "Ana is off on Tuesday",
        "Ben has time off on Tuesday",
    )
    assert result.remedies == ("have Ana work Tuesday's Early, although Ana is off on Tuesday",)
    assert (len(result.seats), result.gaps(day(1)), len(result.violations)) == (13, ["Early"], 1)


def test_too_few_hours_are_cured_by_the_least_that_will_do():
    result = Scheduler().solve(week_of({"Ana": "max_hours = 20"}, {"Early": 1}, days=3))
    assert "Ana may work at most 20 hours this week" in result.conflicts
    assert result.remedies == ("let Ana work 4 hours more this week",)


PUBLISHED = [
    *seats("Ana", "Early", "Early", "Early", "Early"),
    *seats("Ben", "Late", "Late", "Late"),
    *seats("Cy", None, None, None, "Late", "Late", "Late"),
    *seats("Di", None, None, None, None, "Early", "Early", "Early"),
    *seats("Eve", *[None] * 6, "Late"),
]


def test_a_sick_call_moves_one_seat_and_lists_who_else_could_cover():
    week = team(Ana="min_hours = 32")
    result = Scheduler().repair(week, PUBLISHED, absent=[("ana", day(2))])
    [change] = result.changes
    assert result.valid and (change.date, change.shift, change.removed) == (day(2), "Early", "Ana")
    assert {change.added, *change.could_cover} == {"Cy", "Di", "Eve"}


def test_the_past_and_pinned_seats_stay_even_if_that_leaves_a_gap():
    off = 'availability = { wed = "off" }'
    week = team(Cy=off, Eve=off, Di="max_hours = 24")
    absent = [("Ana", day(2))]
    free = Scheduler().repair(week, PUBLISHED, absent=absent)
    assert free.valid and len(free.changes) == 2 and free.changes[0].date == day(2)

    pins = [seat for seat in PUBLISHED if seat.employee == "Di"]
    pinned = Scheduler().repair(week, PUBLISHED, absent=absent, pinned=pins)
    assert not pinned.valid and pinned.gaps(day(2)) == ["Early"]
    assert "Di is pinned to Friday's Early" in pinned.conflicts
    assert set(pinned.seats) == set(PUBLISHED) - {Seat("Ana", day(2), "Early")}


def test_a_fault_in_the_past_is_reported_and_left():
    roster = [seat for seat in PUBLISHED if seat != Seat("Ben", day(0), "Late")]
    result = Scheduler().repair(team(), roster, absent=[("Di", day(5))])
    assert [change.date for change in result.changes] == [day(5)]
    assert [(b.rule, b.date) for b in result.violations] == [("headcount", day(0))]


def test_a_second_sick_call_keeps_the_first_and_check_agrees():
    week, absent = team(Ana="min_hours = 32"), [("Ana", day(1)), ("Cy", day(4))]
    first = Scheduler().repair(week, PUBLISHED, absent=absent[:1])
    second = Scheduler().repair(week, first.seats, absent=absent, since=day(4))
    assert second.valid and [change.date for change in second.changes] == [day(4)]
    assert Scheduler().check(week, second.seats, absent=absent).valid
    with pytest.raises(honed.InputError, match="outside the week"):
        Scheduler().repair(week, PUBLISHED, absent=[("Ana", day(9))])


def test_a_large_week_is_valid_and_shared_out():
    people = {f"P{n}": "max_hours = 40" for n in range(60)}
    result = Scheduler().solve(week_of(people, {"Early": 12, "Late": 12}, days=14))
    hours = [result.hours(name) for name in people]
    assert result.valid and max(hours) - min(hours) <= 32


def test_neighbourhood_search_ends_at_the_least_true_cost():
    week = week_of({"Ana": "", "Ben": ""}, {"Early": 1}, days=14)
    # One of each day's two wishes must fail, so its weight grows past the other's.
    wishes = [
        preset(f"{name} {n}", "day_off", (name,), dates=(day(n),), priority=priority)
        for n in range(14)
        for name, priority in (("Ana", 4 + n % 2), ("Ben", 5 - n % 2))
    ]
    search = RosterSearch(week=week, seconds=20)
    formula, limits = search.compiled(strict=True)
    aim = list(disappointment(formula, list(Brief(week, wishes).rules.values()), whole=5))
    problem = Problem(formula, flat(limits))
    rank, deadline = problem.add(aim), time.monotonic() + 20
    assert search.satisfy(problem, 20)
    leads = Relaxation(problem, rank, deadline).leads
    improve(problem, rank, leads, deadline, Pace(0.01, 40), breakout := Breakout(problem, rank))
    breakout.end()
    improve(problem, rank, leads, deadline, Pace(0.01, 40))
    assert [seat.employee for seat in problem.roster] == ["Ana", "Ben"] * 7
    assert leads(10, True) == []


def test_a_large_week_meets_every_wish_when_there_is_just_one_way():
    names = [f"P{n}" for n in range(56)]
    week = week_of(dict.fromkeys(names, ""), {"Early": 8, "Late": 8}, days=14)
    wishes = [
        preset(name, "day_off", (name,), dates=tuple(day(d) for d in range(14) if (d + n) % 7 > 1))
        for n, name in enumerate(names)
    ]
    rules = list(Brief(week, wishes).rules.values())
    roster = RosterSearch(
        week=replace(week, habits_off=tuple(HABITS)), seconds=60, wishes=rules
    ).best()
    assert {(seat.employee, seat.date) for seat in roster} == {
        (name, day(d)) for n, name in enumerate(names) for d in range(14) if (d + n) % 7 <= 1
    }


@pytest.mark.parametrize("limits", ["min_hours = 17\nmax_hours = 23", "max_hours = 8"])
def test_a_large_week_with_wishes_can_be_impossible(limits):
    week = week_of({f"P{n}": limits for n in range(56)}, {"Early": 8, "Late": 8}, days=14)
    wish = preset("Monday off", "day_off", ("P0",), dates=(day(0),))
    rules = list(Brief(week, [wish]).rules.values())
    assert RosterSearch(week=week, seconds=60, wishes=rules).best() is None
