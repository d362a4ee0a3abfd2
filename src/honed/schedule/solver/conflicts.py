"""Says why a week is impossible, and the least that would make it possible."""

from collections import defaultdict
from collections.abc import Callable

from honed.schedule.solver.limits import Limit, Rule, Workday
from honed.schedule.solver.program import OutOfTimeError, Program
from honed.schedule.solver.search import Search
from honed.schedule.words import amount

# Asking someone is easier than running short, and that is easier than touching a legal limit.
RELUCTANCE = {"availability": 100, "min_hours": 100, "pinned": 100, "max_hours": 110}
RELUCTANCE |= {"headcount": 130, "role": 140, "time_off": 150}
LEGAL_RELUCTANCE = 190


def clashing_rules(search: Search) -> list[str]:
    """Rules that can't all hold, none of which can be left out (given time to prove that)."""
    groups: dict[str, list[Limit]] = defaultdict(list)
    for limit in search.limits():
        groups[limit.rule.says].append(limit)

    # The solver's own unsatisfiable core is neither minimal nor always right, so we solve subsets.
    def clash(rules: list[str]) -> bool:
        if search.seconds_left <= 0:
            return False
        try:
            limits = [limit for rule in rules for limit in groups[rule]]
            return Program(search.week, limits).solve(search.seconds_left / 4) is None
        except OutOfTimeError:
            return False

    # A clash within one shift is the easiest to read, so those rules are kept by preference.
    local = ("role", "availability", "time_off", "latest_finish", "headcount")
    found = set(
        _shrink([], sorted(groups, key=lambda r: groups[r][0].rule.name not in local), clash)
    )
    return [rule for rule in groups if rule in found]


def _shrink(kept: list[str], rules: list[str], clash: Callable[[list[str]], bool]) -> list[str]:
    """QuickXplain (Junker 2004): the part of `rules` that `kept` needs in order to clash."""
    if len(rules) == 1:
        return rules
    front, back = rules[: len(rules) // 2], rules[len(rules) // 2 :]
    from_back = [] if clash(kept + front) else _shrink(kept + front, back, clash)
    if from_back and clash(kept + from_back):
        return from_back
    return _shrink(kept + from_back, front, clash) + from_back


def smallest_change(search: Search) -> list[str]:
    """The fewest rules to bend, and by how little. Empty if time runs out."""
    limits = search.limits()
    program = Program(search.week, [limit for limit in limits if not limit.rule.cure])
    bendable = [limit for limit in limits if limit.rule.cure]
    bent = {
        rule: program.model.new_bool_var("") for rule in dict.fromkeys(b.rule for b in bendable)
    }
    distances = []
    for limit in bendable:
        total = program.total(limit.terms)
        over = 0 if limit.high is None else total - limit.high
        distance = program.excess(limit.low - total, over)
        program.model.add(distance <= max(limit.low, sum(limit.terms.values())) * bent[limit.rule])
        distances.append(distance * (1 if limit.rule.unit == "hour" else 60))
    reluctance = sum(
        RELUCTANCE.get(rule.name, LEGAL_RELUCTANCE) * flag for rule, flag in bent.items()
    )
    try:
        roster = search.minimise(program, sum(distances), search.minimise(program, reluctance, ()))
    except OutOfTimeError:
        return []

    taken = {*roster, *(Workday(seat.employee, seat.date) for seat in roster)}
    needed: dict[Rule, int] = {}
    for limit in bendable:
        total = sum(weight for term, weight in limit.terms.items() if term in taken)
        nearest = max(limit.low, total if limit.high is None else min(total, limit.high))
        if abs(total - nearest) > abs(needed.get(limit.rule, 0)):
            needed[limit.rule] = total - nearest
    return [_cure(rule, by) for rule, by in needed.items()]


def _cure(rule: Rule, by: int) -> str:
    size = amount(abs(by) / (60 if rule.unit == "hour" else 1), rule.unit)
    if rule.name == "headcount":
        size += " more" if by > 0 else " fewer"
    return rule.cure.replace("{}", size)
