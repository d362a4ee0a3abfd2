"""The public face of both loops."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from honed.checks.choices import choices_in
from honed.core.concurrency import blocking
from honed.core.errors import InputError, ModelError
from honed.core.functions import name_of
from honed.core.identity import digest
from honed.core.model import Model, Role
from honed.core.roles import Curator, Generator, Reflector, Repairer, Teacher
from honed.core.run import Run
from honed.core.score import Learned, OnProgress, Ruling, Score
from honed.core.task import Case, Task, content
from honed.core.usage import Budget
from honed.jobs.casting import CheckLike, as_check, as_generator, as_models
from honed.jobs.examiner import Examiner
from honed.jobs.job import Course, Job
from honed.jobs.school import School
from honed.jobs.tending import merge_repeats, retire_stale
from honed.jobs.vetting import GraderLike, vet_choices, vet_gate, vet_schedule, vetted_grader
from honed.learning.curator import curate
from honed.learning.reflector import reflect
from honed.loop.generator import ModelGenerator
from honed.loop.repairer import repair
from honed.loop.runner import Runner
from honed.loop.tools import Tool
from honed.memory.index import RecallSetting
from honed.playbook import Playbook
from honed.store.jobs import Ledger
from honed.tasks.files import Cases, as_cases


class Agent:
    """Answers tasks, checks and repairs its answers, and learns into a playbook.

    `instructions` and `choices` default to those saved in the playbook. `models` overrides `model`
    for single roles. Any function can fill a role; with `reflector=None`, only examples are kept.
    Agents that name the same `cache`, in one store, ask a model the same thing only once.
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
        generator: Generator | Callable[..., Any] | None = None,
        repairer: Repairer = repair,
        reflector: Reflector | None = reflect,
        curator: Curator = curate,
        teacher: Teacher | None = None,
        cache: str | None = None,
    ) -> None:
        if recall not in ("auto", "all") and not (isinstance(recall, int) and recall >= 0):
            raise InputError(
                f"recall must be 'auto', 'all' or a number of entries, not {recall!r}."
            )
        if isinstance(choices, str) and choices != "auto":
            raise InputError("choices must be a list of strings, or 'auto'.")
        self.playbook = Playbook(playbook) if isinstance(playbook, str) else playbook
        self._reflector, self._curator, self._teacher = reflector, curator, teacher
        self._find_choices = choices == "auto"
        budget, toolbox = budget or Budget(), [Tool(function) for function in tools]
        self._runner = Runner(
            memory=self.playbook._memory,
            instructions=instructions,
            choices=None if choices is None or choices == "auto" else tuple(choices),
            checks=[as_check(check) for check in checks],
            tools=toolbox,
            generator=as_generator(generator or ModelGenerator(toolbox, budget.tool_calls)),
            repairer=repairer,
            models=as_models(model, models or {}),
            budget=budget,
            recall=recall,
            cache=cache,
        )

    async def arun(self, task: str, *, rules: Iterable[str] = (), teaches: bool = True) -> Run:
        """Answer one task. Raises `ModelError` if not even a first draft could be had.

        If a run that `teaches` fails a check, `Playbook.learn` will learn from it.
        """
        if not task.strip():
            raise InputError("The task is empty. Say what the agent should do.")
        work, index = Task(task, _as_rules(rules)), self._runner.memory.index()
        run, _ = await self._runner.run(work, uuid.uuid4().hex, index, teaches=teaches)
        if not run.drafts and run.stop == "error":
            raise ModelError(run.error)
        return run

    async def aevaluate(
        self,
        tasks: Cases,
        *,
        version: int | None = None,
        own_examples: bool = True,
        grader: GraderLike = None,
        rules: Iterable[str] = (),
        concurrency: int = 1,
        fresh: bool = False,
        on_progress: OnProgress = None,
    ) -> Score:
        """Score a version of the playbook, and learn nothing. Only an unfinished one resumes.

        Without `own_examples`, a task that was learned from is not shown its own answer.
        """
        cases, snapshot = as_cases(tasks), self.playbook.snapshot(version)
        school = self._school(grader, cases, rules, concurrency, on_progress)
        ledger = self._ledger(school, [content(cases), snapshot.version, own_examples], fresh)
        score = await Job(school, ledger).evaluate("eval", cases, snapshot.version, own_examples)
        if not score.errors:
            ledger.finish()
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
        fresh: bool = False,
        on_progress: OnProgress = None,
    ) -> Learned:
        """Learn from tasks. The same call resumes, unless `fresh`.

        The `gate` tries new rules, within `gate_calls` an epoch, and undoes lessons that break a
        case of `protect`. With `review`, lessons stay proposed. An epoch that lowers the score on
        `dev` is undone. `test` is scored before and after. `batch` tasks read one version of the
        playbook; `concurrency` sets only the speed.
        """
        vet_schedule(mode, epochs, batch, concurrency, dev is not None)
        vet_gate(gate, gate_calls, protect is not None)
        cases, dev, test, protect = (
            [] if c is None else as_cases(c) for c in (tasks, dev, test, protect)
        )
        school = replace(
            self._school(grader, [*cases, *dev, *test, *protect], rules, concurrency, on_progress),
            gate=gate,
            gate_calls=gate_calls,
            protected=protect,
            review=review,
        )
        school = self._configured(school, cases)
        roles = list(map(name_of, (self._reflector, self._curator, self._teacher)))
        name = [*map(content, (cases, dev, protect)), mode, batch, roles, gate, gate_calls, review]
        course = Course(
            cases=cases, dev=dev, test=test, epochs=epochs, batch=batch, online=mode == "online"
        )
        return await Job(school, self._ledger(school, name, fresh)).learn(course)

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
        school = self._school(grader, cases, rules, concurrency, on_progress)
        ledger = self._ledger(school, ["recheck", content(cases)], fresh)
        return await retire_stale(replace(school, gate_calls=calls), ledger, cases)

    async def adedupe(self, *, grader: GraderLike = None, on_progress: OnProgress = None) -> Ruling:
        """Merge entries that say the same, if the tasks that taught them then still pass."""
        with self._runner.memory.history() as history:
            cases = [case for case in history.runs.sources() if case.reference is not None]
        return await merge_repeats(self._school(grader, cases, (), 1, on_progress))

    run = blocking(arun)
    evaluate = blocking(aevaluate)
    learn = blocking(alearn)
    recheck = blocking(arecheck)
    dedupe = blocking(adedupe)

    def _school(
        self,
        grader: GraderLike,
        cases: Sequence[Case],
        rules: Iterable[str],
        concurrency: int,
        on_progress: OnProgress,
    ) -> School:
        if concurrency < 1:
            raise InputError(f"concurrency must be at least 1, not {concurrency}.")
        chosen = vetted_grader(grader, cases, self._runner.checks)
        return School(
            examiner=Examiner(self._runner, chosen, _as_rules(rules)),
            reflector=self._reflector,
            curator=self._curator,
            teacher=self._teacher,
            concurrency=concurrency,
            on_progress=on_progress or (lambda _: None),
        )

    def _configured(self, school: School, cases: Sequence[Case]) -> School:
        """Settle the instructions and choices, and save them with the playbook."""
        runner, snapshot = self._runner, self.playbook.snapshot()
        if self._find_choices:
            runner = replace(runner, choices=choices_in(cases, snapshot.choices))
        instructions, choices = runner.settings(snapshot)
        vet_choices(choices, cases)
        with runner.memory.history(write=True) as history:
            history.configure(instructions, choices)
        return replace(school, examiner=replace(school.examiner, runner=runner))

    def _ledger(self, school: School, name: Sequence[object], fresh: bool) -> Ledger:
        examiner, book = school.examiner, school.book
        settings = examiner.runner.identity(book.snapshot()), examiner.grader.name, examiner.rules
        return Ledger.open(book.store, book.name, digest(name, settings), fresh=fresh)


def _as_rules(rules: Iterable[str]) -> tuple[str, ...]:
    return tuple(rule for rule in ([rules] if isinstance(rules, str) else rules) if rule.strip())
