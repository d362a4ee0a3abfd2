"""The public face of both loops."""

import logging
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any, Literal

import pydantic

from honed.core.errors import InputError, ModelError
from honed.core.model import Model, Role
from honed.core.roles import Curator, Generator, OwnTeacher, Reflector, Repairer
from honed.core.run import Run
from honed.core.score import Learned, OnProgress, Ruling, Score
from honed.core.task import Case, Task, content
from honed.core.usage import Budget, Estimate
from honed.entries.recall import RecallSetting
from honed.learning import estimate
from honed.learning.curator import curate
from honed.learning.dedupe import dedupe
from honed.learning.evaluation import evaluate
from honed.learning.executor import OUTCOME, Executor, Order, Send
from honed.learning.from_tasks import learn_from_tasks
from honed.learning.gate.trials import Trials
from honed.learning.gate.undo import retire_stale
from honed.learning.reflector import reflect
from honed.learning.trainer import Settings
from honed.loop.adapters import CheckLike, as_check, as_generator
from honed.loop.checks.choices import check_choices, choices_in
from honed.loop.generator import ModelGenerator
from honed.loop.graders.choosing import GraderLike, checked_grader
from honed.loop.repairer import repair
from honed.loop.runner import Runner
from honed.loop.tools import Tool
from honed.models.caller import as_models
from honed.playbook import Playbook
from honed.store.effects import MARK_IT
from honed.store.jobs import Job
from honed.support.concurrency import blocking
from honed.support.fingerprints import fingerprints
from honed.support.functions import name_of
from honed.support.identity import as_tenant, digest
from honed.support.records import is_model_type
from honed.tasks.files import Cases, as_cases
from honed.tasks.text import TaskLike, as_task

RECHECK_CALLS_PER_TASK, FEWEST_RECHECK_CALLS = 10, 100


class Agent:
    """Answers tasks, checks and repairs its answers, and learns into a playbook.

    `instructions` and `choices` default to those saved in the playbook. `models` overrides `model`
    for single roles. Any function can fill a role; with `reflector=None`, only examples are kept.
    With `recall_tokens`, a task is shown as many entries as fit in that many, the nearest first.
    Agents that name the same `cache`, in one store, ask a model the same thing only once.
    With an `output` type, answers are repaired to fit it, and a run's `output` is an instance.
    An agent that is `exempt` meets none of the playbook's guards, and backtests skip its runs.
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
        recall_tokens: int | None = None,
        generator: Generator | Callable[..., Any] | None = None,
        repairer: Repairer = repair,
        reflector: Reflector | None = reflect,
        curator: Curator = curate,
        teacher: OwnTeacher | None = None,
        cache: str | None = None,
        output: type[pydantic.BaseModel] | None = None,
        exempt: bool = False,
    ) -> None:
        if recall not in ("auto", "all") and not (isinstance(recall, int) and recall >= 0):
            raise InputError(f"recall must be 'auto', 'all' or a number, not {recall!r}.")
        if isinstance(choices, str) and choices != "auto":
            raise InputError("choices must be a list of strings, or 'auto'.")
        if output is not None and not is_model_type(output):
            raise InputError(f"output must be a subclass of pydantic.BaseModel, not {output!r}.")
        self._output, checks = output, list(checks)
        self._code = [output, *checks, generator, repairer]
        self.playbook = Playbook(playbook) if isinstance(playbook, str) else playbook
        self._reflector, self._curator, self._teacher = reflector, curator, teacher
        self._find_choices = choices == "auto"
        budget, toolbox = budget or Budget(), [Tool(function) for function in tools]
        cast = as_models(model, models or {})
        native = getattr(cast["generator"], "native_tools", False)
        self._runner = Runner(
            memory=self.playbook._memory,
            instructions=instructions,
            choices=None if choices is None or choices == "auto" else tuple(choices),
            checks=[as_check(check, output) for check in (*filter(None, [output]), *checks)],
            tools=toolbox,
            generator=as_generator(generator or ModelGenerator(toolbox, budget.tool_calls, native)),
            repairer=repairer,
            models=cast,
            budget=budget,
            recall=recall,
            recall_tokens=recall_tokens,
            cache=cache,
            exempt=exempt,
            fail_open=self.playbook._requests.fail_open,
        )

    async def arun(
        self,
        task: TaskLike,
        *,
        rules: Iterable[str] = (),
        teaches: bool = True,
        tenant: object = None,
    ) -> Run:
        """Answer one task. Raises `ModelError` if not even a first draft could be had.

        If a run that `teaches` fails a check, `Playbook.learn` will learn from it, for its
        `tenant` alone if it has one.
        """
        if not (text := as_task(task)).strip():
            raise InputError("The task is empty. Say what the agent should do.")
        work = Task(text, _as_rules(rules), tenant=as_tenant(tenant))
        index = self._runner.memory.index()
        id, share = uuid.uuid4().hex, self.playbook._requests.withhold
        run, _ = await self._runner.run(work, id, index, teaches=teaches, withheld=share)
        if not run.drafts and run.stop == "error":
            raise ModelError(run.error)
        if self._output:
            with suppress(pydantic.ValidationError):
                return replace(run, output=self._output.model_validate_json(run.answer))
        return run

    async def aevaluate(
        self,
        tasks: Cases,
        *,
        version: int | None = None,
        own_examples: bool = False,
        grader: GraderLike = None,
        rules: Iterable[str] = (),
        concurrency: int = 1,
        fresh: bool = False,
        on_progress: OnProgress = None,
    ) -> Score:
        """Score a version of the playbook, and learn nothing. Only an unfinished one resumes.

        A task that was learned from is shown its own answer only with `own_examples`.
        """
        cases, snapshot = as_cases(tasks), self.playbook.snapshot(version)
        executor = self._executor(grader, cases, rules)
        self._warn_of_reruns()
        settings = Settings(concurrency=concurrency, on_progress=on_progress)
        job = self._job(executor, grader, fresh, content(cases), snapshot.version, own_examples)
        score = await evaluate(
            executor, settings, job, "eval", cases, snapshot.version, not own_examples
        )
        if not score.errors:
            job.finish()
        return score

    async def alearn(
        self,
        tasks: Cases,
        *,
        dev: Cases | None = None,
        test: Cases | None = None,
        protect: Cases | None = None,
        grader: GraderLike = None,
        rules: Iterable[str] = (),
        mode: Literal["offline", "online"] = "offline",
        epochs: int = 1,
        batch: int = 1,
        concurrency: int = 1,
        gate: bool = True,
        gate_calls: int | None = None,
        review: bool = False,
        keep_reflecting: bool = False,
        guards: bool = True,
        executor: Send | None = None,
        fresh: bool = False,
        on_progress: OnProgress = None,
    ) -> Learned:
        """Learn from tasks. The same call resumes, unless `fresh`.

        The `gate` tries new rules, within `gate_calls` an epoch, and undoes lessons that break a
        case of `protect`. With `review`, lessons stay proposed. An epoch that lowers the score on
        `dev` is undone. `test` is scored before and after. `batch` tasks read one version of the
        playbook; `concurrency` sets only the speed. An `executor` is sent each piece of work as
        text, and returns what `execute` makes of it in some other process. With `guards`, code
        mines the conventions of reference queries, and a capable model writes guards on tools.
        """
        cases, dev, test, protect = _as_sets(tasks, dev, test, protect)
        settings = Settings(
            mode=mode,
            epochs=epochs,
            batch=batch,
            concurrency=concurrency,
            gate=gate,
            gate_calls=gate_calls,
            review=review,
            keep_reflecting=keep_reflecting,
            guards=guards,
            dev=dev,
            protected=protect,
            on_progress=on_progress,
        )
        local = self._executor(grader, [*cases, *dev, *test, *protect], rules)
        self._warn_of_reruns()
        chosen = replace(local, runner=self._configured(cases), review=review, send=executor)
        roles = list(map(name_of, (self._reflector, self._curator, self._teacher)))
        how = mode, batch, gate, gate_calls, review, keep_reflecting, guards
        job = self._job(chosen, grader, fresh, *map(content, (cases, dev, protect)), roles, how)
        # Workers' queue already does each piece once, and needs all of a small pool's connections.
        async with nullcontext() if executor else self._runner.memory.store.in_turn(job.name):
            return await learn_from_tasks(chosen, settings, job, cases, test)

    def estimate(
        self,
        tasks: Cases,
        *,
        learn: bool = True,
        dev: Cases | None = None,
        test: Cases | None = None,
        protect: Cases | None = None,
        grader: GraderLike = None,
        rules: Iterable[str] = (),
        mode: Literal["offline", "online"] = "offline",
        epochs: int = 1,
        gate: bool = True,
        gate_calls: int | None = None,
    ) -> Estimate:
        """What all of `learn`, or else `evaluate`, would use. It calls no model."""
        cases, dev, test, protect = _as_sets(tasks, dev, test, protect)
        executor = self._executor(grader, [*cases, *dev, *test, *protect], rules)
        if not learn:
            return estimate.of_scoring(executor, cases)
        settings = Settings(
            mode=mode, epochs=epochs, gate=gate, gate_calls=gate_calls, dev=dev, protected=protect
        )
        executor = replace(executor, runner=self._with_choices(cases))
        return estimate.of_learning(executor, cases, test, settings)

    async def aexecute(self, work: str, *, grader: GraderLike = None) -> str:
        """Do what `learn` sent to its `executor`. This agent must be made like the one that learns.

        Give the `grader` too, if it is a function.
        """
        order = Order.model_validate_json(work)
        executor = self._executor(grader or order.grader, (), order.rules)
        return OUTCOME.dump_json(await replace(executor, review=order.review)(order.work)).decode()

    async def arecheck(
        self,
        tasks: Cases,
        *,
        grader: GraderLike = None,
        rules: Iterable[str] = (),
        calls: int | None = None,
        concurrency: int = 1,
        fresh: bool = False,
        on_progress: OnProgress = None,
    ) -> Ruling:
        """Try the entries against today's tasks, within `calls`, and retire those that do harm."""
        cases = as_cases(tasks)
        executor = self._executor(grader, cases, rules)
        self._warn_of_reruns()
        settings = Settings(concurrency=concurrency, gate_calls=calls, on_progress=on_progress)
        job = self._job(executor, grader, fresh, "recheck", content(cases))
        calls = calls or max(FEWEST_RECHECK_CALLS, RECHECK_CALLS_PER_TASK * len(cases))
        ruling = await retire_stale(Trials(executor, settings, "recheck", job.id, calls), cases)
        if not ruling.failures:
            job.finish()
        return ruling

    async def adedupe(self, *, grader: GraderLike = None, on_progress: OnProgress = None) -> Ruling:
        """Merge entries that say the same, if the tasks that taught them then still pass."""
        rules = [entry for entry in self.playbook.snapshot().entries if entry.kind == "rule"]
        with self._runner.memory.history() as history:
            cases = [c for c in map(history.runs.case_of, rules) if c and c.reference is not None]
        executor = self._executor(grader, cases, ())
        self._warn_of_reruns()
        return await dedupe(executor, Settings(on_progress=on_progress))

    run = blocking(arun)
    evaluate = blocking(aevaluate)
    learn = blocking(alearn)
    execute = blocking(aexecute)
    recheck = blocking(arecheck)
    dedupe = blocking(adedupe)

    def _executor(
        self, grader: GraderLike, cases: Sequence[Case], rules: Iterable[str]
    ) -> Executor:
        return Executor(
            runner=self._runner,
            grader=checked_grader(grader, cases, self._runner.checks),
            rules=_as_rules(rules),
            reflector=self._reflector,
            curator=self._curator,
            teacher=self._teacher,
        )

    def _warn_of_reruns(self) -> None:
        if unmarked := [tool.name for tool in self._runner.tools if tool.side_effects is None]:
            logging.getLogger("honed").warning(
                "%s may have side effects, so no job runs it twice for a task. %s",
                ", ".join(unmarked),
                MARK_IT,
            )

    def _configured(self, cases: Sequence[Case]) -> Runner:
        """Settle the instructions and choices, and save them with the playbook."""
        runner = self._with_choices(cases)
        instructions, choices = runner.settings(self.playbook.snapshot())
        check_choices(choices, cases)
        with runner.memory.history(write=True) as history:
            history.configure(instructions, choices)
        return runner

    def _with_choices(self, cases: Sequence[Case]) -> Runner:
        if not self._find_choices:
            return self._runner
        return replace(self._runner, choices=choices_in(cases, self.playbook.snapshot().choices))

    def _job(self, executor: Executor, grader: GraderLike, fresh: bool, *name: object) -> Job:
        """Open the job that has this name, and all the same settings and code."""
        memory = executor.runner.memory
        settings = executor.runner.identity(memory.snapshot()), executor.grader.name, executor.rules
        id = digest(name, settings, *fingerprints([*self._code, grader]))
        return Job.open(memory.store, memory.name, id, fresh=fresh)


def _as_sets(*sets: Cases | None) -> list[list[Case]]:
    return [[] if cases is None else as_cases(cases) for cases in sets]


def _as_rules(rules: Iterable[str]) -> tuple[str, ...]:
    return tuple(rule for rule in ([rules] if isinstance(rules, str) else rules) if rule.strip())
