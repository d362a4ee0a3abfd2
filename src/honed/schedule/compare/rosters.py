"""The loop article's experiment: the same weeks, rostered in different ways, scored by code."""

import itertools
import json
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from honed import (
    Agent,
    Attempt,
    Budget,
    Check,
    Draft,
    Model,
    Playbook,
    Progress,
    Request,
    Usage,
    Verdict,
    Violation,
)
from honed.schedule import Scheduler, Week
from honed.schedule.engines.board import Board, RosterCheck
from honed.schedule.engines.roles import ModelRoles, briefing, roster_schema
from honed.schedule.files.tables import warn
from honed.support.identity import digest
from honed.support.prompts import Shape, closed_object, render, unfence

ARMS = {
    "light": "a simple prompt; light model",
    "strong": "the same prompt; strong model",
    "thinking": "the same prompt; strong model, thinking first",
    "guided": "a prompt that says how to reason and to check; light model",
    "loop-model": "the loop, with a model as evaluator; light model",
    "loop-code": "the loop, with code as evaluator; light model",
    "resample": "fresh drafts for the tokens of loop-code, keeping the best; light model",
    "loop-scored": "the loop, picking among moves scored by code; light model",
    "solver": "CP-SAT, with no model",
}
MOST_FINDINGS = 6
ENOUGH_WEEKS = 5


@dataclass(frozen=True)
class Played:
    """`violations` is None where there is no roster. `error` says why, or why the loop stopped."""

    violations: int | None
    rounds: int
    usage: Usage
    error: str = ""

    @property
    def cut_off(self) -> bool:
        return "was cut off" in self.error


class _Finding(Shape):
    rule: str
    where: str
    evidence: str


class _Findings(Shape):
    violations: list[_Finding]


class ModelEvaluator(Check):
    """The article's evaluator. It drives repair; the score is still the checker's."""

    def __init__(self, board: Board) -> None:
        self._board = board

    async def evaluate(self, attempt: Attempt) -> Sequence[Verdict]:
        prompt = render(
            "schedule/compare/inspector.md", roster=attempt.draft.answer, most=MOST_FINDINGS
        )
        schema = _Findings.model_json_schema()
        schema["properties"]["violations"]["maxItems"] = MOST_FINDINGS
        request = Request("evaluator", briefing(self._board), prompt, schema=schema)
        found = (await attempt.ask(request, _Findings.read)).violations
        violations = tuple(Violation(f.rule, f.evidence, f.where) for f in found)
        return [Verdict("hard rules", violations, by="model")]


@dataclass(frozen=True, kw_only=True)
class Contest:
    """`models` are named light, strong and thinking. Arms share their calls through `cache`."""

    weeks: Mapping[str, Week]
    models: Mapping[str, Model]
    playbook: Playbook
    rounds: int
    cache: str

    def calls(self, arm: str) -> tuple[int, int]:
        most = {
            "loop-model": 2 + 2 * self.rounds,
            "loop-code": 1 + self.rounds,
            "resample": 2 + 2 * self.rounds,
            "loop-scored": 1 + ModelRoles.rounds,
            "solver": 0,
        }.get(arm, 1)
        return min(1, most) * len(self.weeks), most * len(self.weeks)

    def run(
        self, arms: Sequence[str], on_progress: Callable[[Progress], object]
    ) -> dict[str, dict[str, Played]]:
        if len(self.weeks) < ENOUGH_WEEKS:
            warn("Under %d weeks are too few to judge by.", ENOUGH_WEEKS)
        results: dict[str, dict[str, Played]] = {arm: {} for arm in arms}
        for arm, (done, name) in itertools.product(arms, enumerate(self.weeks)):
            on_progress(Progress(stage=arm, done=done, total=len(self.weeks)))
            results[arm][name] = self._play(arm, Board(self.weeks[name]))
        return results

    def _play(self, arm: str, board: Board) -> Played:
        if arm == "solver":
            started = time.monotonic()
            solved = Scheduler(playbook=self.playbook).solve(board.week)
            return Played(len(solved.violations), 0, Usage(seconds=time.monotonic() - started))
        model = self.models.get(arm, self.models["light"])
        agent = Agent(
            playbook=self.playbook, model=model, cache=self.cache, **self._roles(arm, board)
        )
        [step] = agent.evaluate([f"{arm}, week {digest(briefing(board))}"]).steps
        run = step.run
        broken = len(board.checker.breaches(board.read(run.answer))) if run.drafts else None
        return Played(broken, run.rounds, step.usage, step.error)

    def _roles(self, arm: str, board: Board) -> dict[str, Any]:
        roles = ModelRoles(board, scored=arm == "loop-scored")
        rounds = {"loop-model": self.rounds, "loop-code": self.rounds, "loop-scored": roles.rounds}
        settings = {
            "generator": partial(_draft_with_care, board) if arm == "guided" else roles.generate,
            "checks": [ModelEvaluator(board) if arm == "loop-model" else RosterCheck(board)],
            "repairer": roles.repair,
            "budget": Budget(rounds=rounds.get(arm, 0)),
        }
        if arm == "resample":
            tokens = self._play("loop-code", board).usage.tokens
            settings["repairer"] = partial(_draft_anew, board, random.Random(0))
            settings["budget"] = Budget(rounds=roles.rounds, tokens=tokens or None)
        return settings


async def _draft_with_care(board: Board, attempt: Attempt) -> Draft:
    def read(reply: str) -> str:
        parts = json.loads(unfence(reply))
        return board.write(board.read(json.dumps(isinstance(parts, dict) and parts.get("roster"))))

    schema = closed_object(notes={"type": "string"}, roster=roster_schema(board))
    prompt = render("schedule/compare/planner.md")
    request = Request("generator", briefing(board), prompt, schema=schema)
    return Draft(await attempt.ask(request, read))


async def _draft_anew(board: Board, dice: random.Random, attempt: Attempt) -> Draft:
    """With the people in another order, since the same prompt would give the same draft."""
    people = list(board.week.employees.items())
    dice.shuffle(people)
    shuffled = Board(replace(board.week, employees=dict(people)))
    return await ModelRoles(shuffled, scored=False).generate(attempt)
