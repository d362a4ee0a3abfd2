"""The one place that decides whether an agent's turn may go ahead, live or in a replay."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

from honed.core.conversation import Place, ToolCall, as_written
from honed.core.entry import Entry
from honed.core.guard import ANSWER, BLOCKED, Firing, Guard
from honed.guards.conditions import Evaluation
from honed.guards.facts import Call, ConditionError, Facts, Past
from honed.guards.reading import follows_actions
from honed.guards.steps import written

# Whether a step that can't be checked goes ahead, where a program doesn't say.
FAIL_OPEN = "HONED_FAIL_OPEN"
_WHAT_COUNTS = "A command has succeeded only if it ended its line, or only && followed it."


def fails_open(chosen: bool | None = None) -> bool:
    return os.environ.get(FAIL_OPEN, "").lower() in ("1", "true") if chosen is None else chosen


@dataclass(frozen=True)
class Decision:
    """What the guards made of one step. `broken` are the rules that block it.

    Code has passed it on `to_judge` to those that need a model; `failure` says why that gave no
    verdict. A `refusal` blocks it for a cause that is no guard's.
    """

    step: Call | str
    firings: tuple[Firing, ...] = ()
    broken: tuple[Entry, ...] = ()
    to_judge: tuple[Entry, ...] = ()
    failure: str = ""
    refusal: str = ""

    @property
    def on(self) -> str:
        return ANSWER if isinstance(self.step, str) else self.step.name

    @property
    def needs_a_judge(self) -> bool:
        return any(entry.enforced for entry in self.to_judge)

    @property
    def reason(self) -> str:
        """What the agent is told in place of a result. Empty if the step may be taken."""
        fired = {firing.id: firing for firing in self.firings}
        return self.refusal or "\n".join(_reason(e, fired[e.id]) for e in self.broken)

    def with_firing(self, entry: Entry, blocks: bool, **details: str) -> "Decision":
        firing = self.firing(entry, blocks, **details)
        broken = (*self.broken, entry) if blocks else self.broken
        return replace(self, firings=(*self.firings, firing), broken=broken)

    def fired_by(self, verdicts: Mapping[str, str]) -> list[Firing]:
        """For a judge's verdicts that came too late to block anything."""
        found = (entry for entry in self.to_judge if entry.id in verdicts)
        return [self.firing(entry, False, evidence=verdicts[entry.id]) for entry in found]

    @cached_property
    def _what(self) -> str:
        return self.step if isinstance(self.step, str) else as_written(self.step.asked)

    def firing(self, entry: Entry, blocked: bool, **details: Any) -> Firing:
        return Firing(id=entry.id, what=self._what, blocked=blocked, on=self.on, **details)


def _reason(entry: Entry, firing: Firing) -> str:
    reason = f"{BLOCKED} {entry.id}: {entry.text}"
    if firing.error:
        return f"{reason} (This step could not be checked: {firing.error}.)"
    if entry.guard and "succeeded" in entry.guard.block_if:
        return f"{reason} ({_WHAT_COUNTS})"
    return f"{reason} (A model found: {firing.evidence})" if firing.evidence else reason


@dataclass(frozen=True)
class Checkpoint:
    """An enforced guard blocks a step if its condition holds or, unless `fail_open`, errs.

    With `keeps_steps`, a firing that blocks holds its step, which could become a test.
    """

    entries: Sequence[Entry]
    fail_open: bool = False
    keeps_steps: bool = False
    _watching: dict[str, list[Entry]] = field(default_factory=dict, init=False)

    def watching(self, step: str) -> list[Entry]:
        """The entries whose guards watch a tool, or "answer"."""
        if step not in self._watching:
            self._watching[step] = [e for e in self.entries if e.guard and e.guard.may_see(step)]
        return self._watching[step]

    def decide_calls(
        self, past: Past, calls: Sequence[ToolCall], places: Sequence[Place | None] = ()
    ) -> list[Decision]:
        """Checks a turn's calls in order, and adds each to the past, where the next one sees it.

        An allowed call is pending there. One that comes as `failed` was refused elsewhere.
        """
        decisions = []
        for asked, place in zip_longest(calls, places):
            call = past.prepare(asked, place)
            decision = self._decide(past, call)
            if decision.broken or asked.failed:
                call.finish(decision.reason or asked.result, failed=True)
            past.append(call)
            decisions.append(decision)
        return decisions

    def decide(self, past: Past, step: ToolCall | str, after: Sequence[ToolCall] = ()) -> Decision:
        """On an answer, or on one call, which may come `after` others of its turn."""
        if isinstance(step, str):
            return self._decide(past, step)
        return self.decide_calls(past, [*after, step])[-1]

    def with_verdicts(
        self,
        past: Past,
        decisions: Sequence[Decision],
        asked: Collection[str],
        verdicts: Mapping[str, str],
        failure: str = "",
    ) -> list[Decision]:
        """Of the rules that a judge was `asked` about, a broken one blocks all that it watches."""
        settled, has_blocked = [], False
        for decision in decisions:
            step = decision.step
            # Code may have allowed this call for the sake of one that is now blocked.
            if has_blocked and isinstance(step, Call) and not decision.broken:
                decision = self._decide(past.before(step), step)
            for entry in (entry for entry in decision.to_judge if entry.id in asked):
                if failure:
                    decision = decision.with_firing(entry, not self.fail_open, error=failure)
                    decision = replace(decision, failure="" if self.fail_open else failure)
                elif entry.id in verdicts:
                    decision = decision.with_firing(entry, True, evidence=verdicts[entry.id])
            if isinstance(step, Call) and decision.broken and step.pending:
                step.finish(decision.reason, failed=True)
                has_blocked = True
            settled.append(decision)
        return settled

    def _decide(self, past: Past, step: Call | str) -> Decision:
        decision = Decision(step)
        if not (views := self._views(past, step, decision.on)):
            return decision
        fired = {e.id: (e, error, facts) for own, facts in views for e, error in _fired(own, facts)}
        firings, broken, to_judge = [], [], []
        for entry, error, facts in fired.values():
            if entry.guard and entry.guard.judged and not error:
                to_judge.append(entry)
                continue
            blocks = entry.enforced and not (error and self.fail_open)
            kept = written(facts, entry) if blocks and self.keeps_steps else ""
            firings.append(decision.firing(entry, blocks, error=error, step=kept))
            if blocks:
                broken.append(entry)
        return Decision(step, tuple(firings), tuple(broken), () if broken else tuple(to_judge))

    def _views(self, past: Past, step: Call | str, on: str) -> list[tuple[list[Entry], Facts]]:
        """Guards, with what they see. Mined ones see a query in a call as they would an answer."""
        views = [(watching, Facts(past, step))] if (watching := self.watching(on)) else []
        if isinstance(step, Call) and self._mined:
            from honed.guards.sql_text import queries_in

            views += [(self._mined, Facts(past, sql)) for sql in queries_in(step.asked.arguments)]
        return views

    @cached_property
    def _mined(self) -> list[Entry]:
        return [entry for entry in self.watching(ANSWER) if entry.guard and entry.guard.convention]


def _fired(entries: Sequence[Entry], facts: Facts) -> Iterator[tuple[Entry, str]]:
    """Those whose condition holds or errs, each with its error. An empty one always holds."""
    guards = [entry.guard for entry in entries if entry.guard]
    call = facts.step if isinstance(facts.step, Call) and facts.step.action else None
    shared = Evaluation(facts, tuple(guard.block_if for guard in guards))
    for entry, guard in zip(entries, guards, strict=True):
        condition = guard.block_if
        try:
            for view in _actions(facts, call, guard) if call else (facts,):
                evaluation = shared if view is facts else Evaluation(view)
                if not condition or evaluation.holds(condition):
                    yield entry, ""
                    break
        except (ConditionError, ValueError) as error:
            yield entry, str(error)


def _actions(facts: Facts, call: Call, guard: Guard) -> list[Facts]:
    """A guard on files sees each file in turn, and one that follows a session each command."""
    follows = call.action == "run" and follows_actions(guard.block_if)
    if not (follows or guard.watches_files or call.action == "change"):
        return [facts]
    from honed.guards.changes import by_file

    if call.action == "change":
        is_for_files = guard.on != "*" and (guard.watches_files or guard.watches("Edit"))
        return by_file(facts, call, guard) if is_for_files and call.files else [facts]
    from honed.guards.actions import by_command

    own = (follows and by_command(facts, call)) or [facts]
    files = by_file(facts, call, guard) if guard.watches_files else []
    return own + files if guard.watches(call.name) else files
