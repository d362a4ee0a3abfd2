"""A named playbook. `Editor` has its entries and `Recorder` its runs; here is what needs both."""

import logging
import math
import uuid
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from honed.core.entry import Entry, as_lessons
from honed.core.errors import InputError
from honed.core.guard import Backtest, Firing
from honed.core.journal import OVERRULED, Erased
from honed.core.model import Model, Role
from honed.core.run import run_key
from honed.core.score import Learned, OnProgress, Ruling
from honed.core.usage import Estimate
from honed.entries.editing import Editor
from honed.entries.guards import overrule
from honed.entries.mistakes import Mistake, count_mistakes
from honed.entries.versions import LOAD_SECONDS, LiveMemory, Memory, Wanted
from honed.guards.auditing import audit
from honed.guards.checkpoint import fails_open
from honed.guards.guards import Guards
from honed.models.judging import Judge
from honed.request import Recording, Requests
from honed.runs.outbox import Outbox
from honed.runs.recorder import Recorder
from honed.store.database import Store
from honed.store.erasure import erase
from honed.support import telemetry
from honed.support.background import Deadline
from honed.support.concurrency import blocking
from honed.support.files import FilePath
from honed.support.identity import as_id, as_tenant

if TYPE_CHECKING:  # A process that only recalls and records doesn't load the learning.
    from honed.loop.adapters import CheckLike
    from honed.loop.graders.choosing import GraderLike

logging.getLogger("honed").addFilter(telemetry.mask_log)


class Playbook(Editor, Recorder):
    """Versioned rules and examples. `store` defaults to `HONED_STORE`, then `.honed/store.db`.

    Each change is a new version. `redact` rewrites each text of a run or its feedback
    before it is stored. Each provisional rule is withheld from the share `withhold` of live runs,
    so that `learn` can judge it by their feedback. A request waits `deadline` seconds at most.

    The model `judge`, by default `HONED_MODEL`, decides for judged guards. Those that only watch
    are asked about the share `judge_sample` of their steps.
    A step that its guards can't check is blocked, unless `fail_open` or `HONED_FAIL_OPEN` is set.
    """

    def __init__(
        self,
        name: str = "default",
        store: FilePath | None = None,
        *,
        redact: Callable[[str], str] | None = None,
        withhold: float = 0,
        deadline: float | None = 1,
        judge: Model | str | None = None,
        judge_sample: float = 0,
        fail_open: bool | None = None,
    ) -> None:
        if not name.strip():
            raise InputError("A playbook needs a name.")
        if not 0 <= withhold < 1:
            raise InputError(f"withhold is a share of the runs, such as 0.2, not {withhold!r}.")
        if not 0 <= judge_sample <= 1:
            raise InputError(f"judge_sample is a share, such as 0.1, not {judge_sample!r}.")
        if deadline is not None and not 0 < deadline < math.inf:
            raise InputError(f"deadline is a number of seconds, or None, not {deadline!r}.")
        self.name, self._store = name, Store(store, redact)
        self._memory = Memory(name, self._store)
        self._outbox = Outbox(self._store, name, deadline)
        self._requests = Requests(
            memory=self._memory,
            live=LiveMemory(self._memory),
            outbox=self._outbox,
            deadline=deadline,
            withhold=withhold,
            fail_open=fails_open(fail_open),
            sample=judge_sample,
            judge=Judge(judge),
        )

    def warm_up(self, *, tokens: int | None = None) -> None:
        """Load now what the first recall with these `tokens` would wait for. It may raise."""
        self._requests.live.warm_up(tokens)

    def recall(
        self,
        task: str,
        *,
        tokens: int | None = None,
        id: object = None,
        guarded: bool = False,
        tenant: object = None,
    ) -> str:
        """The lessons for a task, as text for a prompt. If the store is down, the last known.

        With `tokens`, it holds as many entries as fit in that many, the nearest first. If your
        agent is `guarded`, rules that guards enforce are left out. Rules on trial are withheld
        only from a run whose `id` is given.
        """
        run_id = "" if id is None else as_id(id)
        wanted = Wanted(task, tokens, guarded, as_tenant(tenant))
        # The deadline limits the read of the store, not the search.
        deadlines = Deadline(self._requests.deadline), Deadline(LOAD_SECONDS)
        _, entries = self._requests.recall(wanted, run_id, *deadlines)
        return as_lessons(entries)

    def guards(self, task: str = "", *, id: object = "", tenant: object = None) -> Guards:
        """The guards as they stand now, for one conversation. `id` names its run."""
        return self._requests.guards(task, as_id(id), as_tenant(tenant))

    def run(
        self,
        task: str,
        *,
        id: object = None,
        tokens: int | None = None,
        guarded: bool = False,
        tenant: object = None,
    ) -> Recording:
        """Recall and record around your own agent: `with book.run(task) as run:`.

        What a `tenant`'s run teaches is recalled only for that tenant, until you `share` it.
        """
        id = uuid.uuid4().hex if id is None else id
        wanted = Wanted(task, tokens, guarded, as_tenant(tenant))
        return Recording(self._requests, as_id(id), wanted)

    def mistakes(self) -> list[Mistake]:
        """For each lesson, how many runs made its mistake before it, were stopped, and got through.

        The most frequent comes first. Failed runs that no lesson explains are one more row.
        """
        entries = self.snapshot().entries
        with self._history(listed=True) as history:
            return count_mistakes(history, entries)

    def erase(self, *ids: object, tenant: object = None) -> Erased:
        """Delete runs, and the text of all that they taught, from every version. Scores stay.

        With no ids, the `tenant` is erased from every playbook in the store. Nothing can undo it.
        """
        self._outbox.catch_up()
        return erase(self._memory.vectors, self.name, list(map(as_id, ids)), tenant)

    async def alearn(
        self,
        *,
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
        replay: Callable[..., Any] | None = None,
        checks: Iterable["CheckLike"] = (),
        grader: "GraderLike" = None,
        gate_calls: int | None = None,
        review: bool = False,
        share_examples: bool = False,
        corrections: bool = True,
        guards: bool = True,
        batch: int = 1,
        concurrency: int = 1,
        on_progress: OnProgress = None,
    ) -> Learned:
        """Learn once from each run that has feedback, a failed check or a tool error.

        With `corrections`, a model also looks for them in the later turns of each conversation.
        Your agent is rerun only through `replay(task, lessons)`, whose answers `checks` and
        `grader` judge. Without it, lessons stay provisional. With `guards`, a capable model writes
        a guard for each lesson that code can check. An example from a run with no tenant would show
        that run's words to everyone, so it is only proposed, unless you `share_examples`.
        """
        from honed.learning.from_runs import learn_from_runs
        from honed.learning.trainer import Settings

        settings = Settings(
            gate=replay is not None,
            on_progress=on_progress,
            batch=batch,
            concurrency=concurrency,
            gate_calls=gate_calls,
            review=review,
            share_examples=share_examples,
            corrections=corrections,
            guards=guards,
        )
        cast = self._learning(model, models)
        async with self._memory.store.in_turn(self.name):
            return await learn_from_runs(self._memory, cast, settings, replay, list(checks), grader)

    def estimate(
        self,
        *,
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
        corrections: bool = True,
    ) -> Estimate:
        """What `learn` would use, apart from replays of your agent. It calls no model."""
        from honed.learning.estimate import of_runs

        return of_runs(self._memory, self._learning(model, models), corrections)

    async def acompile(
        self,
        *ids: str,
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
    ) -> Ruling:
        """Have the curator write guards for these rules, or for all that have none."""
        from honed.learning.compiling import compile_rules

        return await compile_rules(self._memory, self._learning(model, models), ids)

    learn = blocking(alearn)
    compile = blocking(acompile)

    def backtest(
        self, *ids: str, apply: bool = True, model: Model | str | None = None, sample: int = 40
    ) -> list[Backtest]:
        """Replay guards over all recorded runs and, with `apply`, set the modes they earned.

        Judged guards are replayed only if you give a `model`, on a `sample` of the runs.
        """
        from honed.learning.backtesting import backtest_playbook

        self._outbox.catch_up()
        return backtest_playbook(self._memory, ids, apply, model, sample)

    def estimate_backtest(self, *ids: str, model: Model | str, sample: int = 40) -> Estimate:
        """What `backtest` would use with this model. It calls none."""
        from honed.learning.backtesting import estimate_backtest

        self._outbox.catch_up()
        return estimate_backtest(self._memory, ids, model, sample)

    def check_file(self, path: FilePath) -> dict[str, list[Firing]]:
        """What the enforced guards would have done in each run of a file. It stores nothing."""

        return audit(self._memory.index().guards, [Path(path)]).firings

    def overrule(self, id: str, firing: str | None = None) -> Entry:
        """Say that a step was fine: the guard then watches, and must allow that step.

        `firing` is the `key` of one of its `firings`, and by default its latest block.
        """
        with self._history() as history:
            latest = history.firings.latest(id, 1, blocked=True)
            step = history.firings.named(id, firing) if firing else next(iter(latest), None)
        # The version names the firing's run, so that erasing that run finds the test.
        run = run_key(step.run_id, step.tenant) if step else None
        return self._change(id, OVERRULED, partial(overrule, step), run)

    def _learning(
        self, model: Model | str | None, models: Mapping[Role, Model | str] | None
    ) -> dict[Role, Model]:
        """Wait for the runs that are queued, and give each role its model."""
        from honed.models.caller import as_models

        self._outbox.catch_up()
        return as_models(model, models or {})
