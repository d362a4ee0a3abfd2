"""Wires one task through recall and the inner loop, and records the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from honed.core.conversation import one_turn
from honed.core.entry import Recalled, Snapshot
from honed.core.guard import ANSWER, Firing
from honed.core.model import Model, Role
from honed.core.roles import Attempt, Check, Format, Generator, Repairer
from honed.core.run import Run, run_key
from honed.core.task import Task
from honed.core.usage import Budget, is_small
from honed.entries.index import Index
from honed.entries.recall import RecallSetting, withhold
from honed.entries.versions import Memory
from honed.guards.checkpoint import Checkpoint
from honed.guards.facts import Schema
from honed.guards.guards import Guards, Policy
from honed.loop.checks.choices import ChoiceCheck
from honed.loop.checks.guards import GuardCheck
from honed.loop.checks.prose import ProseRules
from honed.loop.engine import Loop
from honed.loop.generator import ModelGenerator
from honed.loop.repairer import repair
from honed.loop.toolbox import Toolbox
from honed.loop.tools import Tool
from honed.models.caller import Caller
from honed.sql.check import SqlCheck
from honed.sql.database import Database
from honed.store.effects import Effects
from honed.store.log import Log
from honed.support import telemetry
from honed.support.functions import call, name_of
from honed.support.identity import now
from honed.support.masking import rewritten


@dataclass(frozen=True, kw_only=True)
class Runner:
    """Where `instructions` or `choices` is None, the playbook's own is used."""

    memory: Memory
    instructions: str | None = None
    choices: tuple[str, ...] | None = None
    checks: Sequence[Check]
    tools: Sequence[Tool] = ()
    generator: Generator
    repairer: Repairer = repair
    models: Mapping[Role, Model]
    budget: Budget
    recall: RecallSetting = "auto"
    recall_tokens: int | None = None
    cache: str | None = None
    exempt: bool = False
    fail_open: bool = False

    async def run(
        self,
        task: Task,
        run_id: str,
        index: Index,
        *,
        hide_own: bool = False,
        teaches: bool = False,
        effects: Effects | None = None,
        withheld: float = 0,
        durable: bool = True,
    ) -> tuple[Run, Attempt]:
        """A run that `teaches` may be learned from later. An evaluation or a trial never is.

        A job's runs need not be `durable`, since the commit of their wave is.
        """
        instructions, choices = self.settings(index.snapshot)
        checks = [*([ChoiceCheck(choices)] if choices else []), *self.checks]
        checks += [ProseRules(list(dict.fromkeys(task.rules)))] if task.rules else []
        fired: list[Firing] = []
        own = () if self.exempt else index.guards_for(task.tenant)
        checkpoint = Checkpoint(own, self.fail_open, keeps_steps=teaches)
        schemas = tuple(tool.schema for tool in self.tools)
        guards = GuardCheck(checkpoint, schemas, self._schema(), fired.extend)
        checks += [guards] if checkpoint.watching(ANSWER) else []
        caller = self.caller(run_id, self.budget, task.tenant)
        policy = Policy(fail_open=self.fail_open, judge=lambda: caller, on_firings=fired.extend)
        opening = one_turn(task.text, "", (), instructions).messages
        toolbox = Toolbox(self.tools, Guards(lambda: own, opening, policy), effects)
        recalled = await call(
            self.recalled, task.text, index, hide_own=hide_own, tenant=task.tenant
        )
        exposed: dict[str, bool] = {}
        if withheld:
            key, untried = run_key(run_id, task.tenant), index.untried(task.tenant)
            recalled, exposed = withhold(recalled, untried, key, withheld)
        shown = tuple(entry.id for entry in recalled.entries)
        attempt = Attempt(
            task=task,
            instructions=instructions,
            format=_format([check._format_for(task.text, recalled) for check in checks]),
            recalled=recalled,
            ask=caller,
            call_tools=toolbox,
        )
        loop = Loop(self.generator, checks, self.repairer, self.budget.rounds, guards.cure)
        with telemetry.run_span(self.memory.name, run_id, task.tenant) as span:
            trail = await loop.run(attempt)
            span.set(telemetry.of_recall(index.snapshot.version, shown))
            span.set({"honed.run.stop": trail.stop, "honed.run.rounds": trail.rounds})
            span.set_text(lambda: telemetry.exchange(task.text, trail.best.answer))
            if trail.stop == "error":
                span.fail("ModelError")
        if trail.stop == "blocked":
            trail.drafts[-1] = replace(trail.drafts[-1], tool_calls=tuple(toolbox.calls))
        best = trail.best
        told = "\n\n".join(filter(None, [instructions, attempt.format.brief]))
        conversation = one_turn(task.text, best.answer, best.tool_calls, told, schemas)
        run = Run(
            id=run_id,
            task=task,
            drafts=tuple(trail.drafts),
            rounds=trail.rounds,
            stop=trail.stop,
            error=trail.error,
            version=index.snapshot.version,
            shown=shown,
            usage=caller.usage,
            conversation=toolbox.marked(conversation),
            time=now(),
            failed_patches=tuple(trail.failed_patches),
            exempt=self.exempt,
        )
        kept, firings = rewritten((run, tuple(fired if teaches else ())), self.memory.store.clean)
        with self.memory.history(write=True, durable=durable) as history:
            history.runs.save(kept, teaches=teaches)
            history.scores.expose(run.key, exposed)
            history.firings.add(firings, run_id, task.tenant)
        return run, attempt

    def recalled(
        self, task: str, index: Index, *, hide_own: bool = False, tenant: str | None = None
    ) -> Recalled:
        _, choices = self.settings(index.snapshot)
        task = self.memory.store.clean(task) if hide_own else task  # As its example has it.
        checked = [] if self.exempt else [ANSWER, *(tool.name for tool in self.tools)]
        index = index.checking(checked)
        return (index.small if self.reads_little else index).recall(
            task, self.recall, choices, hide_own=hide_own, tokens=self.recall_tokens, tenant=tenant
        )

    @property
    def reads_little(self) -> bool:
        """Whether it is a small model that reads the lessons."""
        return isinstance(self.generator, ModelGenerator) and is_small(self.models["generator"])

    @property
    def database(self) -> Database | None:
        return next((check.database for check in self.checks if isinstance(check, SqlCheck)), None)

    def _schema(self) -> Schema:
        return Schema(self.database.tables, self.database.dialect) if self.database else Schema()

    def caller(
        self, run_id: str, budget: Budget | None = None, tenant: str | None = None
    ) -> Caller:
        log = Log(self.memory.store, self.memory.name, tenant)
        return Caller(self.models, log, run_id, budget or Budget(), self.cache)

    def settings(self, snapshot: Snapshot) -> tuple[str, tuple[str, ...]]:
        return (
            snapshot.instructions if self.instructions is None else self.instructions,
            snapshot.choices if self.choices is None else self.choices,
        )

    def identity(self, snapshot: Snapshot) -> list[object]:
        """All that can change an answer. A job resumes only while this stays the same."""
        return [
            self.memory.name,
            self.settings(snapshot),
            [(check.name, check.format.schema) for check in self.checks],
            [tool.signature for tool in self.tools],
            [name_of(self.generator), name_of(self.repairer)],
            {role: model.name for role, model in self.models.items()},
            self.budget,
            self.recall,
            self.recall_tokens,
            self.exempt,
        ]


def _format(forms: Sequence[Format]) -> Format:
    return Format(
        language=next((form.language for form in forms if form.language != "text"), "text"),
        brief="\n\n".join(form.brief for form in forms if form.brief),
        schema=next((form.schema for form in forms if form.schema), None),
        choices=next((form.choices for form in forms if form.choices), ()),
        pattern=next((form.pattern for form in forms if form.pattern), ""),
    )
