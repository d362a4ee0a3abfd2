"""Work on other threads, so that whoever asked for it can stop waiting."""

import asyncio
import contextvars
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
IDLE_SECONDS = 5


class Worker:
    """Begins its jobs in order, on threads that end when there are none.

    Unlike the standard library's executors, one that hangs doesn't keep the process from ending.
    """

    def __init__(self, name: str, threads: int = 1) -> None:
        self._name, self._most, self._process = name, threads, os.getpid()
        self._jobs: dict[Callable[[], Any], Future[Any]] = {}
        self._news, self._threads, self._busy = threading.Condition(), 0, 0
        self._began: float | None = None

    def submit(self, job: Callable[[], T]) -> Future[T]:
        """A job that is already waiting for its turn is done once, for all who asked."""
        if self._process != os.getpid():  # A thread doesn't survive a fork.
            Worker.__init__(self, self._name, self._most)
        with self._news:
            future = self._jobs.setdefault(job, Future())
            if self._threads < min(self._most, self._busy + len(self._jobs)):
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
                self._threads += 1
            self._news.notify()
            return future

    def withdraw(self, job: Callable[[], object]) -> None:
        with self._news:
            self._jobs.pop(job, None)

    def result(self, job: Callable[[], T], seconds: float | None) -> T:
        """Raises `TimeoutError` after so long, less the time that the running job has taken."""
        future = self.submit(job)
        if seconds is not None and (began := self._began) is not None:
            seconds = max(0, seconds - (time.monotonic() - began))
        return future.result(seconds)

    def _work(self) -> None:
        while True:
            with self._news:
                if not self._news.wait_for(lambda: self._jobs, IDLE_SECONDS):
                    self._threads -= 1
                    return
                future = self._jobs.pop(job := next(iter(self._jobs)))
                self._began, self._busy = time.monotonic(), self._busy + 1
            _settle(future, job)
            with self._news:
                self._began, self._busy = None, self._busy - 1


class Deadline:
    """The time that one request may still spend waiting, in all. None is no limit."""

    # The rest is for waking up, on a machine that is busy.
    SHARE = 0.9

    def __init__(self, seconds: float | None) -> None:
        self._left = seconds and seconds * self.SHARE
        self._since: float | None = None

    def left(self, share: float = 1) -> float | None:
        if self._left is None:
            return None
        spent = 0 if self._since is None else time.monotonic() - self._since
        return share * max(0, self._left - spent)

    @contextmanager
    def counting(self, counts: bool = True) -> Iterator[None]:
        was_counting = self._since is not None
        self._left, self._since = self.left(), time.monotonic() if counts else None
        try:
            yield
        finally:
            self._left, self._since = self.left(), time.monotonic() if was_counting else None


def start(job: Callable[[], T], *, daemon: bool = False) -> Future[T]:
    """On a thread of its own. It goes on, even if whoever waits for it is cancelled."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    run = partial(contextvars.copy_context().run, _settle, future, job)
    threading.Thread(target=run, name="honed", daemon=daemon).start()
    return future


async def in_own_thread(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """The event loop's own threads are few, and the application may be using them all."""
    return await asyncio.wrap_future(start(partial(job, *args, **kwargs)))


def _settle(future: Future[T], job: Callable[[], T]) -> None:
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
