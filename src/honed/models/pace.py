"""Retries for one hosted model. An SDK's own would leave the other calls hammering on."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic_ai import exceptions

T = TypeVar("T")
FAILURES_BEFORE_GIVING_UP = 3
LONGEST_WAIT = 120
WAIT_WORTH_SHOWING = 5
_TOLD_TO_SLOW_DOWN = (exceptions.ModelRateLimitError, exceptions.ModelOverloadedError)
_PASSING = (
    *_TOLD_TO_SLOW_DOWN,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelEmptyResponseError,
    exceptions.ModelConnectionError,
    exceptions.ModelRequestTimeout,
)


@dataclass
class Pace:
    model: str
    _failures_in_a_row: int = 0
    _quiet_until: float = 0

    async def patiently(self, send: Callable[[], Awaitable[T]], retries: int) -> T:
        # A server that is down gets one try a call until it answers, so a long job ends soon.
        left = 0 if self._failures_in_a_row >= FAILURES_BEFORE_GIVING_UP else retries
        backoff = 0.5
        while True:
            while (quiet := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(quiet * random.uniform(1, 1.25))
            try:
                result = await send()
            except _PASSING as error:
                asked = error.retry_after
                wait = backoff * random.uniform(1, 1.25) if asked is None else asked
                together = isinstance(error, _TOLD_TO_SLOW_DOWN) and wait <= LONGEST_WAIT
                if together:
                    self._quiet_until = max(self._quiet_until, time.monotonic() + wait)
                if not left or wait > LONGEST_WAIT:
                    self._failures_in_a_row += 1
                    raise
                if wait >= WAIT_WORTH_SHOWING:
                    cause = "asks for a pause" if together else "failed"
                    logging.getLogger("honed").warning(
                        "%s %s. Trying again in %.0f s.", self.model, cause, wait
                    )
                left, backoff = left - 1, min(2 * backoff, 16)
                await asyncio.sleep(0 if together else wait)
            else:
                self._failures_in_a_row = 0
                return result
