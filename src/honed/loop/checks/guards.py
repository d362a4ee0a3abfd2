"""Guards on the answer, as a check of the inner loop, with the cures that code can make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from honed.core.conversation import ToolSchema, one_turn
from honed.core.entry import Entry
from honed.core.guard import ANSWER, Convention, Firing
from honed.core.roles import Attempt, Check
from honed.core.run import Draft, Verdict, guard_verdict
from honed.guards.checkpoint import Checkpoint, Decision
from honed.guards.facts import Past, Schema
from honed.guards.judge import judged, raise_if_unjudged
from honed.support import telemetry

RULE = "guards"


@dataclass
class GuardCheck(Check):
    checkpoint: Checkpoint
    tools: Sequence[ToolSchema]
    schema: Schema
    on_firings: Callable[[list[Firing]], object]

    async def evaluate(self, attempt: Attempt) -> Sequence[Verdict]:
        with telemetry.guard_span(ANSWER) as span:
            past = self._past(attempt)
            by_code = self.checkpoint.decide(past, attempt.draft.answer)
            [decision] = await judged(self.checkpoint, past, [by_code], attempt.ask)
            span.set(telemetry.of_firings(decision.firings))
        self.on_firings(list(decision.firings))
        raise_if_unjudged([decision])
        found = {firing.id: firing.evidence for firing in decision.firings}
        verdicts = [_verdict(entry, found[entry.id]) for entry in _violated(decision)]
        # Many guards may fail on one query for one cause, which the repairer needs only once.
        errors = {(firing.error, firing.blocked): firing.id for firing in decision.firings}
        for (error, blocked), id in errors.items():
            if error and blocked:
                verdicts.append(guard_verdict(id, f"The answer could not be checked: {error}."))
            elif error:
                verdicts.append(Verdict(f"guard {id}", hard=False, unchecked=error))
        return verdicts if decision.broken else [Verdict(RULE), *verdicts]

    def cure(self, attempt: Attempt) -> Draft | None:
        """The draft, mended so that no guard blocks it. None unless code can do all of that."""
        draft, answer = attempt.draft, attempt.draft.answer
        if not any(verdict.guard for verdict in draft.verdicts):
            return None
        enforced = [entry for entry in self.checkpoint.watching(ANSWER) if entry.enforced]
        past = self._past(attempt)
        keys = [c for c in map(_convention, enforced) if c and c.kind == "key"]
        for _ in range(len(enforced) + 1):
            violated = _violated(self.checkpoint.decide(past, answer))
            found = (_convention(entry) for entry in violated if _is_trusted(entry))
            # A new join may bring in a table that needs its filter, so keys come first.
            if not (curable := sorted(filter(None, found), key=lambda c: c.kind != "key")):
                break
            if _compete(violated):
                return None
            from honed.sql.cures import cured  # The SQL parser is slow to import.

            if (mended := cured(answer, curable[0], keys, self.schema)) is None:
                return None
            answer = mended
        if answer == draft.answer:
            return None
        return replace(draft, answer=answer, by="code", patch="", verdicts=())

    def _past(self, attempt: Attempt) -> Past:
        before = one_turn(attempt.task.text, "", attempt.draft.tool_calls, attempt.instructions)
        return Past(before.messages, self.tools, database=self.schema)


def _verdict(entry: Entry, evidence: str) -> Verdict:
    if not evidence:
        return guard_verdict(entry.id, entry.text)
    return replace(guard_verdict(entry.id, f"{entry.text} {evidence}"), by="model")


def _violated(decision: Decision) -> list[Entry]:
    """The rules that block it by their condition, and not by an error."""
    erred = {firing.id for firing in decision.firings if firing.error}
    return [entry for entry in decision.broken if entry.id not in erred]


def _is_trusted(entry: Entry) -> bool:
    """Whether code may change a query under it: it survived mining's tests, or was approved."""
    return bool(entry.guard and entry.guard.set_by in ("references", "person"))


def _compete(broken: list[Entry]) -> bool:
    """Whether two terms want one column. Adding either would silence the other."""
    wanted = [(c.table, c.column) for c in map(_convention, broken) if c and c.kind == "term"]
    return len(set(wanted)) < len(wanted)


def _convention(entry: Entry) -> Convention | None:
    return entry.guard.convention if entry.guard else None
