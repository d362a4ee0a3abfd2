"""A capable model writes guards for rules, sees their backtests, and may mend them once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from honed.core.conversation import Conversation, ToolCall, ToolSchema
from honed.core.entry import Entry, Status, ids
from honed.core.errors import InputError
from honed.core.feedback import StoredRun
from honed.core.guard import Backtest, Guard
from honed.core.model import Ask, Request
from honed.core.run import Run, run_key
from honed.core.tools import action_of
from honed.entries.guards import as_test, in_mode
from honed.entries.versions import Memory
from honed.guards.backtest import backtest, finding, outcome_of, replay_run
from honed.guards.conditions import MAX_CHARACTERS
from honed.guards.vetting import KnownTools, vet
from honed.learning.written import WrittenGuard, WrittenGuards, one_for_each_rule
from honed.runs.transcript import described, transcript
from honed.support.identity import now
from honed.support.masking import is_masked, mask
from honed.support.prompts import clip, render

RULES_AT_ONCE = 12
RUNS_SAMPLED = 200
BLOCKED_PASSES_SHOWN = 3
_NOT_JUDGED = "A model must judge it: `honed playbook backtest --model M` tries that."


@dataclass(frozen=True)
class _Tested:
    """`entry` has the guard, unless it is `refused`."""

    written: WrittenGuard
    entry: Entry | None
    result: Backtest | None = None
    refused: str = ""


@dataclass(frozen=True)
class GuardWriter:
    """With `held_out` false, runs that only scored a version are no evidence.

    The model is shown no run of another `tenant`.
    """

    memory: Memory
    ask: Ask
    held_out: bool = True
    tenant: str | None = None

    def batches(self, rules: Sequence[Entry]) -> list[Sequence[Entry]]:
        size = batch_size(self._tokens)
        return [rules[at : at + size] for at in range(0, len(rules), size)]

    async def write(self, rules: Sequence[Entry]) -> tuple[list[Entry], list[str]]:
        """The entries to write, of which new ones have no id, and what became of each guard."""
        tested = self._tested(await self._ask(rules, []), rules)
        if any(self._faults(one) for one in tested):
            tested = self._tested(await self._ask(rules, tested), rules)
        entries, findings = [], []
        for one in tested:
            if one.entry and one.result:
                id = one.entry.id if one.entry.id == one.written.rule else ""
                entries.append(replace(in_mode(one.entry, one.result), id=id))
                state = "enforced" if one.result.mode == "enforce" else "watches"
                found = _NOT_JUDGED if one.written.judged else finding(one.result)
                findings.append(f"{one.entry.text} ({state}) {found}")
            else:
                findings.append(f"A guard for {one.written.rule} was left out. {one.refused}")
        covered = {one.written.rule for one in tested if one.entry}
        if plain := [rule for rule in rules if rule.id not in covered]:
            findings.append(f"No guard, so only advice: {ids(plain)}.")
        return entries, findings

    async def _ask(self, rules: Sequence[Entry], tested: list[_Tested]) -> list[WrittenGuard]:
        tokens, agent = self._tokens, self._agent
        samples = self._samples
        prompt = render(
            "learning/guard_writer.task.md",
            instructions=clip(agent.instructions, tokens // 6),
            tools=described(agent.tools, tokens // 4),
            samples=samples,
            longest=min(500, tokens // 12 // max(1, len(samples))),
            rules=rules,
            mistakes=list(self._mistakes(rules, tokens // 3)),
            tested=[(one.written.model_dump(), self._told(one)) for one in tested],
        )
        is_coding = any(map(action_of, self._tools.names))
        system = render("learning/guard_writer.md", characters=MAX_CHARACTERS, is_coding=is_coding)
        request = Request("curator", system, prompt, schema=WrittenGuards.model_json_schema())
        return one_for_each_rule((await self.ask(request, WrittenGuards.read)).guards)

    def _tested(self, written: list[WrittenGuard], rules: Sequence[Entry]) -> list[_Tested]:
        free, drafts = {rule.id: rule for rule in rules}, []
        for at, one in enumerate(written):
            shared = sum(other.rule == one.rule for other in written) > 1
            try:
                drafts.append(_Tested(one, self._entry(one, free, f"#{at}", shared)))
            except InputError as error:
                drafts.append(_Tested(one, None, refused=str(error)))
        entries = [draft.entry for draft in drafts if draft.entry]
        results = backtest(entries, self.memory.runs(self.held_out))
        by_id = {result.id: result for result in results}
        return [replace(one, result=by_id[one.entry.id]) if one.entry else one for one in drafts]

    def _entry(self, one: WrittenGuard, rules: dict[str, Entry], name: str, shared: bool) -> Entry:
        """A guard that checks all of a rule joins it. Any other is a new entry beside it."""
        if not (rule := rules.get(one.rule)):
            raise InputError(f"{one.rule} is not one of the rules.")
        guard = Guard(one.on, mask(one.block_if, rule.text), judged=one.judged)
        if not one.judged:
            blocks = tuple(mask(as_test(test), rule.text) for test in one.blocks)
            allows = tuple(mask(as_test(test), rule.text) for test in one.allows)
            guard = replace(guard, blocks=blocks, allows=allows)
        text = mask(one.text.strip(), rule.text) or rule.text
        if is_masked(guard.block_if):
            raise InputError(
                "It needs an e-mail address or a secret, and those are masked in what is "
                "learned. Only a person can add such a guard."
            )
        vet(guard, self._tools)
        if text == rule.text and not shared:
            return replace(rule, guard=guard)
        part = replace(rule, id=name, text=text, guard=guard, contradicts=(), merges=())
        # Its text may come from what a coding agent read, and so needs a person's review.
        read = [*self._runs, *(stored.run for stored in filter(None, [self._source(rule)]))]
        new: Status = "proposed" if any(run.client for run in read) else "provisional"
        return replace(part, status=new if rule.in_use else rule.status, created=now())

    def _told(self, one: _Tested) -> list[str]:
        return [*([finding(one.result)] if one.result else []), *self._faults(one)]

    def _faults(self, one: _Tested) -> list[str]:
        if not (one.entry and (result := one.result)):
            return [one.refused]
        if one.written.judged:
            return []
        faults = [f"It erred on {len(result.unchecked)}: {result.error}"] if result.error else []
        if not (one.written.blocks and one.written.allows):
            faults.append("It lacks tests. Give it a step to block, and a near miss to allow.")
        source = self._source(one.entry)
        fired = (*result.failed, *result.passed, *result.unjudged, *result.stopped)
        if source and source.run.id not in fired:
            faults.append("It did not fire on the mistake that taught its rule.")
        faults += islice(self._firings(one.entry, result.passed, "passed"), BLOCKED_PASSES_SHOWN)
        if result.passed:  # To tell the two kinds apart by.
            faults += islice(self._firings(one.entry, result.failed, "failed"), 1)
        return faults

    def _firings(self, entry: Entry, ids: Sequence[str], outcome: str) -> Iterator[str]:
        """An id may be that of another tenant's run, which is not looked at."""
        for key in (run_key(id, self.tenant) for id in dict.fromkeys(ids)):
            with self.memory.history() as history:
                stored = history.runs.stored(key) if history.runs.has(key) else None
            if not stored or outcome_of(stored) != outcome:
                continue
            fired = (own.firing.what for own in replay_run([entry], stored) if not own.stopped)
            for what in islice(fired, 1):
                steps = transcript(_bare(stored.run.conversation), self._tokens // 24, what).steps
                yield f"It would have blocked {clip(what)} here, which {outcome}:\n{steps}"

    def _mistakes(self, rules: Sequence[Entry], tokens: int) -> Iterator[tuple[str, str]]:
        taught: dict[str, tuple[StoredRun, list[Entry]]] = {}
        for rule in rules:
            if source := self._source(rule):
                taught.setdefault(source.run.key, (source, []))[1].append(rule)
        for stored, own in taught.values():
            note = stored.feedback.note if stored.feedback else ""
            about = " ".join([note, *(rule.text for rule in own)])
            steps = transcript(_bare(stored.run.conversation), tokens // len(taught), about).steps
            yield ids(own), f"{steps}\nFeedback: {clip(note, 300)!r}" if note else steps

    def _source(self, rule: Entry) -> StoredRun | None:
        with self.memory.history() as history:
            stored = history.runs.source_of(rule)
        return stored if stored and self._may_see(stored) else None

    def _may_see(self, stored: StoredRun) -> bool:
        return stored.run.tenant in (None, self.tenant)

    @cached_property
    def _tokens(self) -> int:
        return self.ask.budget_for("curator").reading

    @cached_property
    def _latest(self) -> list[StoredRun]:
        with self.memory.history() as history:
            own = history.runs.latest(RUNS_SAMPLED, 0, tenant=self.tenant) if self.tenant else []
            return own + history.runs.latest(RUNS_SAMPLED, 0)

    @cached_property
    def _runs(self) -> list[Run]:
        return [stored.run for stored in filter(self._may_see, self._latest)]

    @cached_property
    def _recent(self) -> list[Conversation]:
        return [run.conversation for run in self._runs]

    @cached_property
    def _agent(self) -> Conversation:
        """The latest instructions, and every tool. Of another tenant's, only the name."""
        told = next((c for c in self._recent if c.instructions), Conversation())
        named = (tool.name for stored in self._latest for tool in stored.run.conversation.tools)
        tools = {name: ToolSchema(name) for name in named}
        tools |= {tool.name: tool for own in reversed(self._recent) for tool in own.tools}
        return Conversation(told.messages, tuple(tools.values()))

    @cached_property
    def _tools(self) -> KnownTools:
        """The model is shown only these, so any other is its own invention."""
        called = {call.tool: ToolSchema(call.tool) for call in self._calls}
        with self.memory.history() as history:
            listed, _ = history.runs.tools()
        return KnownTools(called | listed)

    @cached_property
    def _calls(self) -> list[ToolCall]:
        return [call for conversation in self._recent for call in conversation.calls]

    @cached_property
    def _samples(self) -> list[ToolCall]:
        """For each tool, the call of middling length: it shows the shape of the results."""
        by_tool = defaultdict(list)
        for call in sorted((c for c in self._calls if not c.failed), key=lambda c: len(c.result)):
            by_tool[call.tool].append(call)
        return [own[len(own) // 2] for _, own in sorted(by_tool.items())]


def batch_size(tokens: int) -> int:
    return max(1, min(RULES_AT_ONCE, tokens // 3_000))


def _bare(conversation: Conversation) -> Conversation:
    return Conversation(tuple(m for m in conversation.messages if m.role != "system"))
