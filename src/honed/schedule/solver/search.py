"""Finds the best roster for a week, or the best there is when none is valid."""

import itertools
import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from honed.schedule.habits import BURDENS, habits_of
from honed.schedule.rules.ahead import quotas_ahead
from honed.schedule.rules.builtin import musts, no_overlap
from honed.schedule.rules.quotas import Quota, quotas
from honed.schedule.rules.rule import Rule, is_shared
from honed.schedule.solver import costs, neighbourhoods, swaps
from honed.schedule.solver.breakout import Breakout
from honed.schedule.solver.formula import Cost, Formula, Limit, priced
from honed.schedule.solver.limits import limits_of
from honed.schedule.solver.neighbourhoods import Pace
from honed.schedule.solver.problem import MUST, Problem
from honed.schedule.solver.program import Answer, OutOfTimeError, Program
from honed.schedule.solver.relaxation import Relaxation
from honed.schedule.week import Seat, Slot, Week

Compiled = list[tuple[Quota, list[Limit]]]

SMALL_WEEK_SEATS = 1500
# Keeping one wish whole outweighs coming a little nearer on several.
WHOLE_WISH = 5
# What an impossible week gives up, and how dearly. Nobody's rest or time off is among it.
GAP_COSTS = {"headcount": 600, "role": 900, "min_hours": 1, "pinned": 10_000}
OTHER_GAP_COST = 480
# The solver's steps for each second allowed, for an aim in a small week.
EFFORT_PER_SECOND = 0.1
# And in a large one, for a turn of neighbourhood search.
TURN_EFFORT, HABIT_TURN_EFFORT = 0.15, 0.03
# A habit's search grows only with more seconds than usual. It has the solver's steps, and steps of
# swapping: for a week, and for all weeks times all people.
USUAL_SECONDS = 30
SMALL_HABIT_EFFORT, LARGE_HABIT_EFFORT = 0.25, 0.8
HABIT_PATIENCE = 15
SWAP_STEPS, ALL_SWAP_STEPS = 600, 80_000
# What leaving last week's seat costs, on the scale of the habits' priorities.
CHANGE_PRIORITY = 8
# Turns without a gain that end a search, and the share of its time that is kept for true weights.
PATIENCE_PER_SECOND, SETTLING_SHARE = 1, 0.2
# Local search finds a large week's roster at once or, as a rule, not at all.
LOCAL_SEARCH_EFFORT = 0.5


@dataclass(frozen=True, kw_only=True)
class RosterSearch:
    """`published` is a roster to stay near, and its slots that are `over` stay as they are.

    Each of `wishes` is the rules of one wish. It costs 1 for each unit by which it is
    missed, and `whole_wish` for being missed at all. With `wishes_first`, wishes may cost changes.
    If it `is_last_weeks`, the usual pattern and fairness may cost changes too.
    `hours` are what some people should get in place of a fair share.
    """

    week: Week
    seconds: float
    wishes: Sequence[Sequence[Rule]] = ()
    whole_wish: int = WHOLE_WISH
    hours: Mapping[str, float] = field(default_factory=dict)
    published: Sequence[Seat] = ()
    wishes_first: bool = False
    is_last_weeks: bool = False
    pinned: Sequence[Seat] = ()
    over: frozenset[Slot] = frozenset()
    _started: float = field(default_factory=time.monotonic, init=False)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def past(self) -> list[Seat]:
        return [seat for seat in self.published if seat[1:] in self.over]

    @property
    def own_musts(self) -> list[Rule]:
        """Those that the week doesn't hold: wishes that were made musts, and pins."""
        pins = (seat for seat in self.pinned if self.week.shifts[seat.shift].heads(seat.date)[1])
        return [r for wish in self.wishes for r in wish if r.must] + list(map(self._pin, pins))

    def restarted(self) -> "RosterSearch":
        """With all of its seconds left."""
        return replace(self)

    def compiled(self, strict: bool) -> tuple[Formula, Compiled]:
        """Without `strict`, any of the limits can be left out or bent."""
        apart = [] if strict else list(map(no_overlap, self.week.employees))
        hard = quotas(self.week, musts(self.week) + self.own_musts + apart)
        hard += quotas_ahead(self.week, apart)
        formula = Formula(self.week, self.over, self.past, hard if strict else ())
        found = ((quota, limits_of(formula, quota)) for quota in hard)
        return formula, [(quota, limits) for quota, limits in found if limits]

    def is_solvable(self) -> bool:
        formula, compiled = self.compiled(strict=True)
        try:
            return self.satisfy(Problem(formula, flat(compiled)), self.seconds_left)
        except OutOfTimeError:
            return False

    def best(self, *, add: Sequence[Seat] = (), remove: Sequence[Seat] = ()) -> list[Seat] | None:
        """None if no roster is valid. `add` and `remove` are granted as far as the rules allow."""
        formula, compiled = self.compiled(strict=True)
        asked = [*costs.given_up(formula, add), Cost(formula.count(remove), [(1, 0)])]
        aims = self._aims(formula, asked)
        problem = Problem(formula, flat(compiled), self.published or self.week.usual_seats)
        ranks = [problem.add(aim) for aim in aims]
        guide = None
        if ranks and is_large(problem) and not problem.roster:
            guide = Relaxation(problem, ranks[0], self._deadline)
            problem.take(guide.rounded())
        if is_large(problem) and all(_is_personal(quota.rule) for quota, _ in compiled):
            found = self._one_by_one(problem, min(ranks, default=MUST))
        else:
            found = self.satisfy(problem, self.seconds_left)
        return self._polish(problem, ranks, guide) if found else None

    def with_gaps(self) -> list[Seat]:
        """A roster that falls short of some minimums, such as head counts, and breaks no more."""
        formula, compiled = self.compiled(strict=True)
        empty, kept, gaps = Problem(formula, ()), [], []
        for quota, limit in ((quota, limit) for quota, limits in compiled for limit in limits):
            terms, low, high = limit
            if limit.excess(total := empty.total(terms)):
                other = max(1, OTHER_GAP_COST * costs.miss_weight(quota.rule) // costs.ONE_MISS)
                gaps.append(priced(limit, GAP_COSTS.get(quota.rule.name, other)))
                low, high = (None, high) if low is not None and total < low else (low, None)
            kept.append(Limit(terms, low, high))
        aims = self._aims(formula, gaps)
        problem = Problem(formula, kept, self.published)
        ranks = [problem.add(aim) for aim in aims]
        self.satisfy(problem, self.seconds_left)
        return self._polish(problem, ranks)

    def satisfy(self, problem: Problem, seconds: float) -> bool:
        """Finds values that keep the limits. False if it is proved that there are none."""
        fixed = (row for row in problem.aims[MUST] if not any(problem.rows[row].terms))
        if any(map(problem.cost, fixed)):
            return False
        program = Program(problem, _everything(problem), hinted=any(problem.values[1:]))
        if not is_large(problem):
            return _settled(problem, program.solve("exact", seconds))
        answer = program.solve("local", seconds / 2, LOCAL_SEARCH_EFFORT)
        return _settled(problem, answer if answer.proved else program.solve("mixed", seconds / 2))

    def minimise(self, problem: Problem, rank: int, guide: Relaxation | None = None) -> None:
        """A small week is searched whole first, which as a rule settles it."""
        if not is_large(problem):
            program = Program(problem, _everything(problem), rank)
            answer = program.solve("exact", self.seconds_left, EFFORT_PER_SECOND * self.seconds)
            problem.consider(answer.values or {})
            if answer.proved:
                return
        if not (ended := problem.is_met(rank)) and self.seconds_left > 0:
            leads = (guide or Relaxation(problem, rank, self._deadline)).leads
            search = partial(neighbourhoods.improve, problem, rank, leads)
            breakout = Breakout(problem, rank)
            pace = Pace(TURN_EFFORT, PATIENCE_PER_SECOND * self.seconds)
            ended = search(self._deadline - SETTLING_SHARE * self.seconds_left, pace, breakout)
            breakout.end()
            ended &= search(self._deadline, pace)
        if not ended:
            logging.getLogger("honed").warning("More seconds may give a better result.")

    @property
    def _deadline(self) -> float:
        return self._started + self.seconds

    @cached_property
    def _habits(self) -> dict[str, tuple[Rule, ...]]:
        return habits_of(self.week)

    def _changes(self, formula: Formula) -> list[Cost]:
        coming = [seat for seat in self.published if seat[1:] not in self.over]
        return list(costs.changes(formula, coming)) if coming else []

    def _aims(self, formula: Formula, first: Iterable[Cost]) -> list[list[Cost]]:
        """Those that are settled in full."""
        changes = [] if self.is_last_weeks else self._changes(formula)
        wished = costs.disappointment(formula, self.wishes, self.whole_wish)
        usual = costs.disappointment(formula, [self._habits.get("usual_pattern", ())], 0)
        aims = [first, wished, changes] if self.wishes_first else [first, changes, wished]
        aims.append(usual)
        if self.is_last_weeks and not self.week.earlier:  # So nothing is known to be unfair.
            aims.append(self._changes(formula))
        return _open(aims)

    def _last_aims(self, formula: Formula) -> list[list[Cost]]:
        """The habits, which get a set amount of search."""
        burdens = (burden for name, burden in BURDENS.items() if name in self._habits)
        fair = [cost for one in burdens for cost in costs.unfairness(formula, one, self.hours)]
        rules = {name: own for name, own in self._habits.items() if name != "usual_pattern"}
        spare = costs.disappointment(formula, [rules.pop("no_spare_people", ())], 0)
        humane = list(costs.disappointment(formula, list(rules.values()), 0))
        aims = [fair + humane]
        if self.is_last_weeks and self.week.earlier:
            weight = CHANGE_PRIORITY * costs.ONE_MISS
            changes = [cost._replace(weight=weight) for cost in self._changes(formula)]
            aims = [fair + changes, humane]
        return _open([spare, *aims, costs.wages(formula) if "low_cost" in rules else ()])

    def _polish(
        self, problem: Problem, ranks: Iterable[int], guide: Relaxation | None = None
    ) -> list[Seat]:
        """Each aim is settled before the next, so a later one never costs an earlier one."""
        for rank in ranks:
            self.minimise(problem, rank, guide if rank == MUST + 1 else None)
        if self.seconds_left > 0 and (aims := self._last_aims(problem.formula)):
            problem = problem.extended()
            for aim in aims:
                self._improve(problem, problem.add(aim))
        return self.past + problem.roster

    def _improve(self, problem: Problem, rank: int) -> None:
        """By swaps in each week, and around each weekend between two. CP-SAT does the rest."""
        week, deadline = self.week, self._deadline
        scale = max(1, self.seconds / USUAL_SECONDS)
        firsts = [*range(0, week.days, 7), *range(3, week.days - 7, 7)]
        steps = scale * min(SWAP_STEPS, ALL_SWAP_STEPS / len(firsts) / len(week.employees))
        for first in firsts:
            swaps.anneal(problem, rank, week.dates[first : first + 7], round(steps), deadline)
        if self._is_beyond_swaps:
            effort = scale * (LARGE_HABIT_EFFORT if is_large(problem) else SMALL_HABIT_EFFORT)
            pace = Pace(HABIT_TURN_EFFORT, HABIT_PATIENCE * scale, effort)
            groups = neighbourhoods.by_chance(problem.formula)
            neighbourhoods.improve(problem, rank, groups, deadline, pace)

    @property
    def _is_beyond_swaps(self) -> bool:
        """They can't change a head count, part a split day, or move people whom a rule ties."""
        week, rules = self.week, (*self.week.rules, *itertools.chain(*self.wishes))
        return (
            any(len({*shift.heads(date)}) > 1 for date, shift in week.slots)
            or any(person.split_shifts for person in week.employees.values())
            or not all(map(_is_personal, rules))
        )

    def _one_by_one(self, problem: Problem, rank: int) -> bool:
        """Where no must ties people together, a first roster is made one person at a time."""
        for name in self.week.employees:
            own = (v for date in self.week.dates for v in problem.formula.day(name, date).values())
            program = Program(problem, problem.freed(own), rank, hinted=False)
            if not _settled(problem, program.solve("exact", self.seconds_left, first=True)):
                return False
        return problem.is_met(MUST)

    def _pin(self, seat: Seat) -> Rule:
        name, date, shift = seat
        text = f"{name} is pinned to {self.week.slot(date, shift)}"
        where = Rule(who=(name,), dates=(date,), shifts=(shift,), per="shift", at_least=1)
        return replace(where, must=True, name="pinned", text=text)


def flat(compiled: Compiled) -> list[Limit]:
    return [limit for _, limits in compiled for limit in limits]


def is_large(problem: Problem) -> bool:
    return len(problem.formula.seats) > SMALL_WEEK_SEATS


def _open(aims: Iterable[Iterable[Cost]]) -> list[list[Cost]]:
    """As far as the roster can change them."""
    return [kept for aim in aims if (kept := list(filter(costs.is_variable, aim)))]


def _is_personal(rule: Rule) -> bool:
    return not (is_shared(rule) or rule.than or rule.only_if)


def _everything(problem: Problem) -> range:
    return range(1, problem.formula.size)


def _settled(problem: Problem, answer: Answer) -> bool:
    if answer.values is None and not answer.proved:
        raise OutOfTimeError
    problem.take(answer.values or {})
    return answer.values is not None
