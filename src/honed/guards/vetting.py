"""Refuses a guard that could never do its job, and runs a guard's own tests."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from honed.core.conversation import ToolSchema
from honed.core.entry import Entry
from honed.core.errors import InputError
from honed.core.guard import ANSWER, Firing, Guard
from honed.guards.checkpoint import Checkpoint
from honed.guards.conditions import ConditionError, Evaluation, compiled
from honed.guards.facts import FIELDS, Facts, Past
from honed.guards.reading import EACH, NOTHING, STRING, code_of, facts_in, paths_in
from honed.guards.steps import read_step
from honed.support.prompts import clip

# CEL looks at these functions' texts only when it runs, and would then err on every step.
_TRIED_ALONE = {
    r"\bmatches\s*\((?:[^()]*,)?": '"".matches({})',
    r"\bduration\s*\(": "duration({})",
    r"\btimestamp\s*\(": "timestamp({})",
    r"\btime\s*\(": "time({})",
    r"\bsql\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*,": 'sql("SELECT 1", {})',
}
_IF_NEW = "If the tool is new, say so with --new-tool."
_LITERAL = re.compile(rf"\s*(?:{STRING})(?=\s*\))", re.DOTALL)


@dataclass(frozen=True)
class KnownTools:
    """The tools that runs have `listed`, with their schemas, and the names of those `called`."""

    listed: Mapping[str, ToolSchema] = field(default_factory=dict)
    called: frozenset[str] = frozenset()

    @property
    def names(self) -> list[str]:
        return sorted({*self.listed, *self.called})


def vet(guard: Guard, tools: KnownTools | None = None) -> None:
    """Raises `InputError` with the cause, unless the guard can work and passes its own tests."""
    check_syntax(guard)
    if fault := next(_faults(guard, tools or KnownTools()), ""):
        raise InputError(f"The guard is refused: {fault}")
    if failures := failed_tests(guard):
        raise InputError(f"The guard fails its own tests. {' '.join(failures.values())}")


def check_syntax(guard: Guard) -> None:
    """Raises `InputError`, with the place, unless the condition compiles."""
    if not guard.on.strip():
        raise InputError("A guard needs the name of the tool that it watches, or 'answer'.")
    if guard.judged and (guard.blocks or guard.allows):
        raise InputError("Code can't run a judged guard's tests. Backtest it with a model instead.")
    try:
        if guard.block_if or not guard.judged:
            compiled(guard.block_if)
    except ConditionError as error:
        raise InputError(f"The condition is refused: {error}") from None


def may_mix_numbers(condition: str) -> bool:
    """CEL can't multiply 59.99 by 2, and only the data will tell which kinds of number meet."""
    code = code_of(condition)
    return bool(re.search("[*/]", code)) and "arguments" in code and "double(" not in code


def failed_tests(guard: Guard) -> dict[str, str]:
    """What went wrong, by the test's text."""
    failures, fired = {}, {}
    for test in (*guard.blocks, *guard.allows):
        try:
            fired[test] = _firing(guard, test)
        except (ValueError, RecursionError) as error:
            failures[test] = f"The test {clip(test, 50)} can't be read: {error}."
    # An error blocks too, but a condition that only ever errs has shown nothing.
    ever_answers = any(not (firing and firing.error) for firing in fired.values())
    for test, firing in fired.items():
        if firing and firing.error and (test in guard.allows or not ever_answers):
            failures[test] = f"It errs on {clip(test, 50)}: {firing.error}."
        elif firing and test in guard.allows:
            failures[test] = f"It must allow {clip(test, 50)}, and blocks it."
        elif not firing and test in guard.blocks:
            failures[test] = f"It must block {clip(test, 50)}, and allows it."
    return failures


def _firing(guard: Guard, test: str) -> Firing | None:
    past, step = read_step(test, guard)
    return next(iter(Checkpoint([Entry(text="", guard=guard)]).decide(past, step).firings), None)


def _faults(guard: Guard, tools: KnownTools) -> Iterator[str]:
    yield from _faults_of_names(guard, tools)
    absent = {"call"} if guard.on == ANSWER else {"answer", "query"}
    for name in sorted(absent & facts_in(guard.block_if)):
        yield f"a guard on {guard.on} can't see `{name}`."
    yield from _misspelt_fields(guard.block_if)
    yield from _unknown_arguments(guard, tools)
    yield from _faults_of_constants(guard.block_if)


def _faults_of_names(guard: Guard, tools: KnownTools) -> Iterator[str]:
    if guard.on == ANSWER or guard.on in tools.names:
        return
    if re.search(r"[,\s]", guard.on) or "" in guard.names:
        listed = "|".join(re.findall(r"[^,\s|]+", guard.on))
        yield f"write its tools with | between them, as in {listed!r}."
    elif ANSWER in guard.names:
        yield "it watches either tools or the answer. Make it two guards."
    elif not guard.names:
        yield from _faults_of_pattern(guard, tools)
    for name in guard.names:
        if not any(map(replace(guard, on=name).watches, tools.names)):
            # Where no run has listed its tools, one that is yet to be called is no mistake.
            is_listed = tools.listed and not name.startswith("mcp__")
            known = [*tools.names, ANSWER]
            alike = known if is_listed else [other for other in known if _is_slip(name, other)]
            if (near := _nearest(name, alike)) or is_listed:
                yield f"no known tool is named {name}. {near or _listing(tools)} {_IF_NEW}"


def _is_slip(name: str, known: str) -> bool:
    """Whether they have the same letters, but for their case and order and one more or less."""
    ours, theirs = Counter(name.casefold()), Counter(known.casefold())
    return ((ours - theirs) + (theirs - ours)).total() <= 1


def _faults_of_pattern(guard: Guard, tools: KnownTools) -> Iterator[str]:
    try:
        re.compile("" if guard.on == "*" else guard.on)
    except re.error as error:
        yield f"{guard.on!r} is no regular expression ({error}). For any ending, write `.*`."
    if tools.listed and "mcp__" not in guard.on and not any(map(guard.watches, tools.names)):
        yield f"no known tool matches {guard.on}. {_listing(tools)} {_IF_NEW}"


def _listing(tools: KnownTools) -> str:
    return f"There are {clip(', '.join(tools.names), 100)}."


def _misspelt_fields(condition: str) -> Iterator[str]:
    for fact, *path in sorted(paths_in(condition)):
        fields = FIELDS.get(fact)
        for name in path:
            if fields is None or name == NOTHING or (name == EACH and EACH not in fields):
                break
            if name not in fields:
                own = "It is a list." if EACH in fields else f"It has {', '.join(fields)}."
                yield f"`{fact}` has no field `{name}` there. {_nearest(name, list(fields)) or own}"
                break
            fields = fields[name]


def _unknown_arguments(guard: Guard, tools: KnownTools) -> Iterator[str]:
    watched = [tools.listed.get(name) for name in tools.names if guard.watches(name)]
    schemas = [tool.parameters if tool else {} for tool in watched]
    are_open = (own.get("additionalProperties") or not own.get("properties") for own in schemas)
    if not schemas or any(are_open) or guard.watches_files:
        return
    known = sorted({name for schema in schemas for name in schema["properties"]})
    paths = (path for path in paths_in(guard.block_if) if path[:2] == ("call", "arguments"))
    for name in sorted({path[2] for path in paths if path[2:]} - {*known, EACH, NOTHING}):
        cure = _nearest(name, known) or f"It has {', '.join(known)}."
        yield f"{guard.on} has no argument `{name}`. {cure} {_IF_NEW}"


def _faults_of_constants(condition: str) -> Iterator[str]:
    trials = [
        f"size([{trial.format(literal[0])}]) == 1"
        for opening, trial in _TRIED_ALONE.items()
        for call in re.finditer(opening, code_of(condition))
        if (literal := _LITERAL.match(condition, call.end()))
    ]
    is_constant = condition and not facts_in(condition)
    for trial in [*trials, condition] if is_constant else trials:
        try:
            if not Evaluation(Facts(Past(), "")).holds(trial):
                yield "its condition is never true."
        except ConditionError as error:
            cure = ' Its largest unit is h, as in "720h".' if "Duration" in str(error) else ""
            yield f"its condition would err on every step: {error}.{cure}"


def _nearest(name: str, known: list[str]) -> str:
    spellings = {other.casefold(): other for other in known}
    near = difflib.get_close_matches(name.casefold(), spellings, n=1, cutoff=0.8)
    return f"Did you mean {spellings[near[0]]}?" if near else ""
