"""An agent whose errands workers do, and the worker that does them."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from json import dumps, loads
from typing import Any, NoReturn

from honed import Agent, Delta, InputError, Learned, Step, StoreError
from honed.core.functions import describe
from honed.core.records import dump, load
from honed.jobs.errand import Errand
from honed.jobs.school import School
from honed.memory.index import Index
from honed.store.database import Store
from honed.workers.queue import LOST, Queue

RECONNECTIONS = 30
SECONDS_BETWEEN = 2
# An agent's settings as JSON: functions by import path, and no keys.
Recipe = Mapping[str, Any]


class Coordinator(Agent):
    """Hands out attempts, reflections and trials, and commits what comes back in order."""

    def __init__(self, recipe: Recipe, **settings: Any) -> None:
        super().__init__(**settings)
        self._recipe, self._queue = recipe, Queue(self._runner.memory.store)

    async def lead(self, *, fresh: bool, **settings: Any) -> Learned:
        """`alearn`, resumed whenever the database comes back."""
        left, report = RECONNECTIONS, settings.pop("on_progress")

        def progressed(progress: Any) -> None:
            nonlocal left, fresh
            left, fresh = RECONNECTIONS if progress.step else left, False
            report(progress)

        while True:
            try:
                async with self._queue.app.open_async():
                    return await self.alearn(**settings, on_progress=progressed, fresh=fresh)
            except LOST as error:
                if not left:
                    raise StoreError(f"{error} The same command resumes.") from None
                if left == RECONNECTIONS:
                    logging.getLogger("honed").warning("Lost the store. Connecting again.")
                left -= 1
                await asyncio.sleep(SECONDS_BETWEEN)

    def _school(self, *arguments: Any) -> School:
        school = super()._school(*arguments)
        return replace(school, delegate=partial(self._hand_out, school.examiner.grader.name))

    async def _hand_out(self, grader: str, errand: Errand, _: Index) -> tuple[Step, Delta]:
        # The default grader depends on all the references, and a worker sees only one.
        chosen = self._recipe["grader"] or (None if self._recipe["sql"] else grader)
        message = {"recipe": {**self._recipe, "grader": chosen}, "errand": dump(errand)}
        result = await self._queue.ask(message)
        if "error" in result:
            raise InputError(f"A worker could not do {errand.case.place}: {result['error']}")
        return load(Step, result["step"]), load(Delta, result["delta"])


async def work(
    store: Store, build: Callable[[Recipe], tuple[Agent, Any]], concurrency: int
) -> NoReturn:
    """`build` makes the agent and the grader that a recipe names."""

    @lru_cache(maxsize=8)
    def school_of(written: str) -> School:
        agent, grader = build(recipe := loads(written))
        return replace(agent._school(grader, (), recipe["rules"], 1, None), review=recipe["review"])

    async def answer(message: Any) -> Any:
        try:
            school, errand = school_of(dumps(message["recipe"])), load(Errand, message["errand"])
            index = await asyncio.to_thread(school.book.index, errand.version)
            step, delta = await school.do(errand, index.changed(errand.variant))
        except StoreError:
            raise
        except Exception as error:  # Whatever it is, the job that waits must hear of it.
            return {"error": str(error) if isinstance(error, InputError) else describe(error)}
        return {"step": dump(step), "delta": dump(delta)}

    await Queue(store).serve(answer, concurrency)
