"""A named playbook: the public face of its entries, its runs and its files."""

import copy
import os
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from honed.core.concurrency import blocking
from honed.core.delta import undo
from honed.core.entry import Entry, Scope, Snapshot, Votes
from honed.core.errors import InputError, StaleError
from honed.core.evidence import Evidence
from honed.core.feedback import StoredRun
from honed.core.guard import Backtest, Firing
from honed.core.identity import ago, now
from honed.core.journal import Edit, Explanation, Version
from honed.core.lessons import as_lessons, ids_in
from honed.core.model import Model, Role
from honed.core.run import Run
from honed.core.score import Learned, OnProgress, Ruling
from honed.core.usage import Budget, Estimate
from honed.graders.choosing import GraderLike, checked_grader
from honed.guards.guards import Guards
from honed.learning import estimate
from honed.learning.executor import LocalExecutor
from honed.learning.from_runs import learn_from_runs, replayable
from honed.learning.guarding import compile_rules
from honed.learning.scorer import Scorer
from honed.learning.settings import Settings
from honed.learning.teacher import Roles
from honed.learning.trainer import Trainer
from honed.loop.adapters import CheckLike, OwnAgent, as_check, as_models
from honed.loop.generator import ModelGenerator
from honed.loop.runner import Runner
from honed.memory.formats.files import FileFormat, read_copy, write_copy
from honed.memory.guarding import check_file, guarded, settled, with_guard
from honed.memory.index import Index
from honed.memory.logs import give_feedback, record_files, run_filter
from honed.memory.recording import Recorder, Recording
from honed.memory.review import approved, dismissed
from honed.memory.similarity import Corpus
from honed.memory.transfer import copy_of, scoped, take, texts_ever_held
from honed.memory.versions import Memory
from honed.models.embedder import embed
from honed.store import journal
from honed.store.database import Store
from honed.store.history import History
from honed.traces.feedback import as_feedback
from honed.traces.messages import read_trace

FilePath = str | os.PathLike[str]


class Playbook:
    """Versioned rules and examples. `store` defaults to `HONED_STORE`, then `.honed/store.db`.

    Each change is a new version. `redact` rewrites each text of a recorded run or its feedback
    before it is stored. Each provisional rule is withheld from the share `withhold` of live runs,
    so that `learn` can judge it by their feedback.
    """

    def __init__(
        self,
        name: str = "default",
        store: FilePath | None = None,
        *,
        redact: Callable[[str], str] | None = None,
        withhold: float = 0,
    ) -> None:
        if not name.strip():
            raise InputError("A playbook needs a name.")
        if not 0 <= withhold < 1:
            raise InputError(f"withhold is a share of the runs, such as 0.2, not {withhold!r}.")
        self.name = name
        self._memory = Memory(name, Store(store))
        self._recorder = Recorder(self._memory, redact, withhold)
        self._seen: int | None = None

    def recall(
        self, task: str, *, tokens: int | None = None, id: object = None, guarded: bool = False
    ) -> str:
        """The lessons for a task, as text for a prompt. Empty if the store is down.

        With `tokens`, it holds as many entries as fit in that many, the nearest first. If your
        agent is `guarded`, rules that guards enforce are left out. Rules on trial are withheld
        only from a run whose `id` is given.
        """
        run_id = "" if id is None else str(id)
        return as_lessons(self._recorder.recall(task, tokens, run_id, guarded)[1])

    def guards(self, task: str = "", *, id: object = "") -> Guards:
        """The guards as they stand now, for one conversation. `id` names its run."""
        return self._recorder.guards(task, str(id))

    def run(
        self, task: str, *, id: object = None, tokens: int | None = None, guarded: bool = False
    ) -> Recording:
        """Recall and record around your own agent: `with book.run(task) as run:`."""
        id = uuid.uuid4().hex if id is None else id
        return Recording(self._recorder, task, str(id), tokens, guarded)

    def record(
        self,
        id: object,
        messages: object,
        *,
        task: str | None = None,
        lessons: str = "",
        tools: object = None,
    ) -> None:
        """Keep a run. Give the `lessons` that it was shown, unless its messages hold them."""
        trace = read_trace(messages, task, tools)
        trace = replace(trace, id=str(id), shown=ids_in(lessons) or trace.shown)
        if self._recorder.record([self._recorder.as_run(trace)]):
            raise InputError(f"Another run has the id {str(id)!r}. Give each its own.")

    def record_file(
        self, path: FilePath, *, tools: object = None, skip_bad: bool = False
    ) -> list[str]:
        """Keep each run in a file of traces, and return their ids."""
        return record_files(self._recorder, [Path(path)], tools, skip_bad).ids

    def feedback(
        self,
        id: object,
        *,
        passed: bool | None = None,
        note: str = "",
        correction: str | None = None,
        score: float | None = None,
    ) -> None:
        """Say how a run went. Giving it again replaces it, and what it taught."""
        self._recorder.feedback([(str(id), as_feedback(passed, note, correction, score))])

    def feedback_file(self, path: FilePath) -> list[str]:
        """Give the feedback in JSON Lines or CSV, and return the ids of its runs."""
        return give_feedback(self._recorder, Path(path))

    def find_run(self, id: object) -> Run:
        return self.stored_run(id).run

    def stored_run(self, id: object) -> StoredRun:
        """A run with its feedback and grade."""
        with self._memory.history() as history:
            return history.runs.stored(str(id))

    def runs(
        self, *, limit: int = 50, skip: int = 0, failed: bool = False, search: str = ""
    ) -> list[StoredRun]:
        """The newest first. With `search`, those that hold each of its words."""
        with self._memory.history() as history:
            return history.runs.latest(limit, skip, run_filter(failed, search))

    def forget(self, *ids: object, older_than: timedelta | None = None) -> int:
        """Delete runs, by id or by age, and return how many. Entries that they taught stay."""
        if bool(ids) == (older_than is not None):
            raise InputError("Say which runs to forget: by their ids, or by their age.")
        with self._memory.history(write=True) as history:
            before = None if older_than is None else ago(older_than)
            return history.runs.forget(list(map(str, ids)), before)

    async def alearn(
        self,
        *,
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
        replay: Callable[..., Any] | None = None,
        checks: Iterable[CheckLike] = (),
        grader: GraderLike = None,
        gate_calls: int | None = None,
        review: bool = False,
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
        a guard for each lesson that code can check.
        """
        settings = Settings(
            batch=batch,
            concurrency=concurrency,
            gate=replay is not None,
            gate_calls=gate_calls,
            review=review,
            corrections=corrections,
            guards=guards,
        )
        settings.warn_of_idle_concurrency()
        runner = Runner(
            memory=self._memory,
            checks=list(map(as_check, checks)),
            generator=OwnAgent(replay, self._recorder.cleaned) if replay else ModelGenerator(),
            models=as_models(model, models or {}),
            budget=Budget(rounds=0),
        )
        cases = replayable(self._memory, bool(runner.checks)) if replay else []
        scorer = Scorer(runner, checked_grader(grader, cases, runner.checks), ())
        executor = LocalExecutor(scorer, Roles(), review)
        return await learn_from_runs(Trainer(runner, executor, settings, on_progress), cases)

    def estimate(
        self,
        *,
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
        corrections: bool = True,
    ) -> Estimate:
        """What `learn` would use, apart from replays of your agent. It calls no model."""
        return estimate.of_runs(self._memory, as_models(model, models or {}), corrections)

    async def acompile(
        self,
        *ids: str,
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
    ) -> Ruling:
        """Have the curator write guards for these rules, or for all that have none."""
        cast = as_models(model, models or {})
        runner = Runner(
            memory=self._memory, checks=(), generator=ModelGenerator(), models=cast, budget=Budget()
        )
        return await compile_rules(runner, ids)

    learn = blocking(alearn)
    compile = blocking(acompile)

    def backtest(self, *ids: str, apply: bool = True) -> list[Backtest]:
        """Replay guards over all recorded runs and, with `apply`, set the modes they earned."""
        snapshot = self.snapshot()
        results, ruling = settled(self._memory, snapshot.version, guarded(snapshot.entries, ids))
        if apply and ruling.changed:
            self._memory.enact(ruling, "backtest")
        return results

    def check_file(self, path: FilePath) -> dict[str, list[Firing]]:
        """What the enforced guards would have done in each run of a file. It stores nothing."""
        return check_file(self._memory.index().guards, Path(path))

    def firings(self, id: str, *, limit: int = 20) -> list[Firing]:
        """The latest times that an entry's guard fired, or erred, in real work."""
        with self._memory.history() as history:
            return history.firings.latest(id, limit)

    def times_fired(self) -> dict[str, int]:
        """How often each guard has fired in real work, by entry id."""
        with self._memory.history() as history:
            return history.firings.counts()

    @property
    def version(self) -> int:
        """The newest version. A playbook that nothing was written to is at 0."""
        with self._memory.history() as history:
            return history.head()

    def snapshot(self, version: int | None = None) -> Snapshot:
        """The instructions, choices and entries of a version, retired ones included."""
        return self._memory.snapshot(version)

    def votes(self, ids: Collection[str] | None = None) -> dict[str, Votes]:
        """Opinions, by entry id. They belong to no version."""
        with self._memory.history() as history:
            return history.scores.votes(ids)

    def evidence(self, ids: Collection[str] | None = None) -> dict[str, Evidence]:
        """Trials with and without an entry, by its id. They belong to no version."""
        with self._memory.history() as history:
            return history.scores.evidence(ids)

    def log(self, *, limit: int | None = None, before: int | None = None) -> tuple[Version, ...]:
        """The versions, newest first, with what each changed and why."""
        with self._memory.history() as history:
            return journal.log(history, limit, before)

    def diff(self, old: int | None = None, new: int | None = None) -> tuple[Edit, ...]:
        """By default, `new` is the newest version and `old` the one before it."""
        with self._memory.history() as history:
            new = history.head() if new is None else new
            return journal.diff(history, max(0, new - 1) if old is None else old, new)

    def as_seen(self, version: int) -> Self:
        """Its changes raise `StaleError` where they touch what has changed since `version`."""
        seen = copy.copy(self)
        seen._seen = version
        return seen

    def why(self, id: str) -> Explanation:
        """An entry's source, history, trials and votes."""
        with self._memory.history() as history:
            return journal.explain(history, id)

    def add(
        self,
        text: str,
        *,
        answer: str | None = None,
        section: str | None = None,
        scope: Scope | None = None,
        link: str | None = None,
        pinned: bool = False,
        on: str | None = None,
        block_if: str | None = None,
        enforce: bool | None = None,
    ) -> Entry:
        """Add a rule, shown always, or with `answer` an example, shown for similar tasks.

        `on` and `block_if` give a rule a guard, which only watches unless you `enforce` it.
        """
        with self._memory.history(write=True) as history:
            entry = Entry(
                id=next(history.new_ids()),
                text=text,
                answer=answer,
                section=section or ("general" if answer is None else "examples"),
                scope=scope or ("always" if answer is None else "similar"),
                link=link or None,
                pinned=pinned,
                created=now(),
            )
            entry = with_guard(entry, on, block_if, enforce)
            history.write([_vetted(entry)], "added by hand")
        return entry

    def edit(
        self,
        id: str,
        text: str | None = None,
        *,
        answer: str | None = None,
        section: str | None = None,
        scope: Scope | None = None,
        link: str | None = None,
        on: str | None = None,
        block_if: str | None = None,
        enforce: bool | None = None,
    ) -> Entry:
        """Change what is given, and keep the rest. An empty `link` or `block_if` removes it."""

        def edited(entry: Entry) -> Entry:
            return replace(
                with_guard(entry, on, block_if, enforce),
                text=entry.text if text is None else text,
                answer=entry.answer if answer is None else answer,
                working=entry.working if answer in (None, entry.answer) else "",
                section=section or entry.section,
                scope=scope or entry.scope,
                link=entry.link if link is None else link or None,
            )

        return self._change(id, "edited by hand", lambda entry, _: [_vetted(edited(entry))])

    def approve(self, id: str) -> Entry:
        """Make an entry active and enforce its guard. Those it contradicts or merges retire."""

        def with_rivals(entry: Entry, history: History) -> list[Entry]:
            return approved(entry, history.snapshot().entries)

        return self._change(id, "approved by hand", with_rivals)

    def overrule(self, id: str) -> Entry:
        """Say that a guard blocked what was fine. It only watches, until a person approves it."""

        def watching(entry: Entry, _: History) -> list[Entry]:
            return [with_guard(guarded([entry], [id])[0], None, None, enforce=False)]

        return self._change(id, "overruled by hand", watching)

    def retire(self, id: str) -> Entry:
        """Stop showing an entry, or reject a proposed one. It is not learned again."""
        return self._change(id, "retired by hand", lambda entry, _: [dismissed(entry)])

    def pin(self, id: str, pinned: bool = True) -> Entry:
        """Nothing automatic changes a pinned entry."""
        reason = "pinned by hand" if pinned else "unpinned by hand"
        return self._change(id, reason, lambda entry, _: [replace(entry, pinned=pinned)])

    def rollback(self, version: int) -> int:
        """Make a new version that reads as an earlier one did, and return its number."""
        with self._memory.history(write=True) as history:
            if self._seen not in (None, history.head()):
                raise StaleError("The playbook has changed meanwhile.")
            entries = undo(history.snapshot(), history.snapshot(version))
            reason = f"rolled back to version {version}"
            return history.write(entries, reason, settings=history.settings(version))

    def export_file(
        self, path: FilePath, *, format: FileFormat | None = None, version: int | None = None
    ) -> None:
        """The name's ending gives the format: .json, .md, .txt, .skillbook.json or SKILL.md.

        In AGENTS.md, or any Markdown that people wrote, only a marked block is written.
        """
        with self._memory.history() as history:
            if not history.head() and Path(path).exists():
                raise InputError(f"{history.emptiness()} {path} is left as it was.")
            content, known = copy_of(history, version), texts_ever_held(history)
        write_copy(content, Path(path), format, known)

    def import_file(self, path: FilePath) -> tuple[Edit, ...]:
        """Add another playbook's entries, or bring this one into line with its own export."""
        content, format = read_copy(Path(path))
        with self._memory.history(write=True) as history:
            return take(history, content, format, Path(path).name)

    def _change(
        self, id: str, reason: str, change: Callable[[Entry, History], list[Entry]]
    ) -> Entry:
        with self._memory.history(write=True) as history:
            entry = history.entry(id)
            if self._seen is not None and history.changed_since(self._seen, id):
                raise StaleError(f"{id} has changed meanwhile.")
            if (written := change(entry, history)) != [entry]:
                history.write(written, reason)
        return written[0]


class ExportedPlaybook:
    """Recalls from an exported file alone. It needs no store, and records nothing."""

    def __init__(self, path: FilePath) -> None:
        entries = scoped(*read_copy(Path(path))).snapshot.entries
        replaced = {id for entry in entries if entry.in_use for id in entry.rivals}
        kept = (entry for entry in entries if entry.id not in replaced)
        numbered = (replace(e, id=e.id or f"#{at}") for at, e in enumerate(kept))
        self._index = Index(Corpus(embed)).changed(numbered)

    def recall(self, task: str, *, tokens: int | None = None, guarded: bool = False) -> str:
        """The lessons for a task, as text for a prompt; if `guarded`, without enforced rules."""
        index = self._index if guarded else self._index.checking(())
        return as_lessons(index.recall(task, "auto", (), tokens=tokens).entries)

    def guards(self, task: str = "") -> Guards:
        """The file's guards, for one conversation."""
        return Guards(self._index.guards, task)


def _vetted(entry: Entry) -> Entry:
    if not entry.text.strip():
        raise InputError("An entry needs text. Nothing was changed.")
    if entry.scope not in ("always", "similar"):
        raise InputError(f"Unknown scope {entry.scope!r}. Use 'always' or 'similar'.")
    return entry
