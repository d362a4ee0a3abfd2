"""The public face of both loops."""

import logging
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pydantic

from honed.checks.function import FunctionCheck
from honed.checks.graders import Grader, choose_grader
from honed.checks.sql import SqlCheck
from honed.core.concurrency import blocking
from honed.core.errors import InputError, ModelError
from honed.core.functions import name_of
from honed.core.identity import digest
from honed.core.model import ROLES, Model, Role
from honed.core.roles import Check, Curator, Generator, Reflector, Repairer
from honed.core.run import Run
from honed.core.score import Learned, Progress, Score
from honed.core.task import Case, Task, content
from honed.core.usage import Budget
from honed.formats.tasks import Cases, as_cases
from honed.job import Job
from honed.learning.curator import curate
from honed.learning.reflector import reflect
from honed.loop.generator import ModelGenerator
from honed.loop.repairer import repair
from honed.loop.tools import Tool
from honed.models.naming import model as named_model
from honed.playbook import Playbook
from honed.recall.index import RecallSetting
from honed.runner import Runner
from honed.store.history import History
from honed.store.ledger import Ledger

CheckLike = Check | type[pydantic.BaseModel] | dict[str, Any] | Callable[..., Any]
GraderLike = str | Callable[..., Any] | None
OnProgress = Callable[[Progress], object] | None


class Agent:
    """Answers tasks, checks and repairs its answers, and learns into a playbook.

    `instructions` and `choices` default to those saved in the playbook. `models` overrides `model`
    for single roles. Any function can fill a role; with `reflector=None`, only examples are kept.
    """

    def __init__(
        self,
        instructions: str | None = None,
        *,
        checks: Iterable[CheckLike] = (),
        tools: Iterable[Callable[..., Any]] = (),
        choices: Sequence[str] | Literal["auto"] | None = None,
        playbook: Playbook | str = "default",
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
        budget: Budget | None = None,
        recall: RecallSetting = "auto",
        generator: Generator | None = None,
        repairer: Repairer = repair,
        reflector: Reflector | None = reflect,
        curator: Curator = curate,
    ) -> None:
        if recall not in ("auto", "all") and not (isinstance(recall, int) and recall >= 0):
            raise InputError(
                f"recall must be 'auto', 'all' or a number of entries, not {recall!r}."
            )
        if isinstance(choices, str) and choices != "auto":
            raise InputError("choices must be a list of strings, or 'auto'.")
        self.playbook = Playbook(playbook) if isinstance(playbook, str) else playbook
        self._reflector, self._curator, self._find_choices = reflector, curator, choices == "auto"
        budget, toolbox = budget or Budget(), [Tool(function) for function in tools]
        self._runner = Runner(
            playbook=self.playbook,
            instructions=instructions,
            choices=None if choices is None or choices == "auto" else tuple(choices),
            checks=[_as_check(check) for check in checks],
            tool_signatures=[tool.signature for tool in toolbox],
            generator=generator or ModelGenerator(toolbox, budget.tool_calls),
            repairer=repairer,
            models=_cast(model, models or {}),
            budget=budget,
            recall=recall,
        )

    async def arun(self, task: str, *, rules: Iterable[str] = ()) -> Run:
        """Answer one task. Raises `ModelError` if not even a first draft could be had."""
        if not task.strip():
            raise InputError("The task is empty. Say what the agent should do.")
        index = self.playbook._index()
        run, _ = await self._runner.run(Task(task, _as_rules(rules)), uuid.uuid4().hex, index)
        if not run.drafts and run.stop == "error":
            raise ModelError(run.error)
        return run

    async def aevaluate(
        self,
        tasks: Cases,
        *,
        version: int | None = None,
        grader: GraderLike = None,
        rules: Iterable[str] = (),
        concurrency: int = 1,
        fresh: bool = False,
        on_progress: OnProgress = None,
    ) -> Score:
        """Score a version of the playbook, and learn nothing. Only an unfinished one resumes."""
        cases, snapshot = as_cases(tasks), self.playbook.snapshot(version)
        job = self._job(
            self._runner,
            [content(cases), snapshot.version, self._runner.identity(snapshot)],
            self._grader(grader, cases),
            rules,
            concurrency,
            on_progress,
            fresh,
        )
        score = await job.evaluate("eval", cases, snapshot.version)
        if not score.errors:
            job.ledger.finish()
        return score

    async def alearn(
        self,
        tasks: Cases,
        *,
        dev: Cases | None = None,
        test: Cases | None = None,
        grader: GraderLike = None,
        rules: Iterable[str] = (),
        mode: Literal["offline", "online"] = "offline",
        epochs: int = 1,
        batch: int = 1,
        concurrency: int = 1,
        fresh: bool = False,
        on_progress: OnProgress = None,
    ) -> Learned:
        """Learn from tasks. The same call resumes, unless `fresh`.

        An epoch that lowers the score on `dev` is undone. `test` is scored before and after.
        `batch` tasks read one version of the playbook; `concurrency` sets only the speed.
        """
        _vet_schedule(mode, epochs, batch, concurrency, dev is not None)
        cases = as_cases(tasks)
        dev_cases, test_cases = ([] if part is None else as_cases(part) for part in (dev, test))
        chosen = self._grader(grader, [*cases, *dev_cases, *test_cases])
        runner, snapshot = self._runner, self.playbook.snapshot()
        if self._find_choices:
            found = {*snapshot.choices, *(case.reference or "" for case in cases)} - {""}
            runner = replace(runner, choices=tuple(sorted(found)))
        instructions, choices = runner.settings(snapshot)
        _vet_choices(choices, cases)
        with self.playbook._store.transaction(write=True) as connection:
            History(connection, self.playbook.name).configure(instructions, choices)
        roles = [name_of(self._reflector), name_of(self._curator)]
        name = [content(cases), content(dev_cases), mode, batch, roles, runner.identity(snapshot)]
        job = self._job(runner, name, chosen, rules, concurrency, on_progress, fresh)
        return await job.learn(cases, dev_cases, test_cases, epochs, batch)

    run = blocking(arun)
    evaluate = blocking(aevaluate)
    learn = blocking(alearn)

    def _job(
        self,
        runner: Runner,
        name: Sequence[object],
        grader: Grader,
        rules: Iterable[str],
        concurrency: int,
        on_progress: OnProgress,
        fresh: bool,
    ) -> Job:
        if concurrency < 1:
            raise InputError(f"concurrency must be at least 1, not {concurrency}.")
        rules = _as_rules(rules)
        store, playbook = self.playbook._store, self.playbook.name
        return Job(
            runner=runner,
            ledger=Ledger.open(store, playbook, digest(name, grader.name, rules), fresh=fresh),
            grader=grader,
            reflector=self._reflector,
            curator=self._curator,
            rules=rules,
            concurrency=concurrency,
            on_progress=on_progress or (lambda _: None),
        )

    def _grader(self, wanted: GraderLike, cases: Sequence[Case]) -> Grader:
        """Every reference is vetted before the first call is paid for."""
        checks = self._runner.checks
        database = next((check.database for check in checks if isinstance(check, SqlCheck)), None)
        references = [case.reference for case in cases if case.reference is not None]
        grader = choose_grader(wanted, references, database)
        for case in cases:
            if case.reference is None and not checks:
                raise InputError(
                    f"{case.place} has no reference, and there is no check, so nothing can tell "
                    "right from wrong. Add an 'answer' column, --reference-column or a check."
                )
            if case.reference is not None and (objection := grader.objection(case.reference)):
                raise InputError(f"{case.place}: {objection}.")
        return grader


def _as_check(check: CheckLike) -> Check:
    if isinstance(check, Check):
        return check
    if isinstance(check, dict) or (
        isinstance(check, type) and issubclass(check, pydantic.BaseModel)
    ):
        from honed.checks.schema import SchemaCheck  # Slow to import.

        return SchemaCheck(check)
    if not callable(check):
        raise InputError(f"{check!r} is not a check. Give rules in plain words as run(rules=[…]).")
    return FunctionCheck(check)


def _as_rules(rules: Iterable[str]) -> tuple[str, ...]:
    return tuple(rule for rule in ([rules] if isinstance(rules, str) else rules) if rule.strip())


def _cast(default: Model | str | None, own: Mapping[Role, Model | str]) -> dict[Role, Model]:
    def load(model: Model | str | None) -> Model:
        return named_model(model) if model is None or isinstance(model, str) else model

    if unknown := set(own) - set(ROLES):
        raise InputError(f"Unknown role {unknown.pop()!r}. The roles are {', '.join(ROLES)}.")
    return dict.fromkeys(ROLES, load(default)) | {role: load(model) for role, model in own.items()}


def _vet_schedule(mode: str, epochs: int, batch: int, concurrency: int, has_dev: bool) -> None:
    if mode not in ("offline", "online"):
        raise InputError(f"Unknown mode {mode!r}. Use 'offline' or 'online'.")
    if min(epochs, batch) < 1:
        raise InputError("epochs and batch must be at least 1.")
    if mode == "online" and (epochs > 1 or has_dev):
        raise InputError("Online learning meets each task once. For epochs or dev, learn offline.")
    if concurrency > batch:
        logging.getLogger("honed").warning(
            "Learning runs at most --batch tasks at once. Raise it to use --concurrency %d.",
            concurrency,
        )


def _vet_choices(choices: tuple[str, ...], cases: Sequence[Case]) -> None:
    known = {choice.casefold() for choice in choices}
    for case in cases:
        if known and case.reference is not None and case.reference.casefold() not in known:
            raise InputError(
                f"{case.place}: {case.reference!r} is not one of the choices. "
                "Correct it, or give --choices again."
            )
