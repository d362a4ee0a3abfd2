"""One piece of a job, described so fully that another process could do it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from honed.core.delta import Delta
from honed.core.entry import Variant
from honed.core.feedback import Signal
from honed.core.score import Step
from honed.core.task import Case


@dataclass(frozen=True, kw_only=True)
class Work:
    """Answer a case with a `version` of the playbook, as `variant` changes it, and perhaps learn.

    A `trial` causes no side effect. With `calls`, its answer is a first draft within that many.
    A `recorded` run is not answered again; its user's later turns are read for `corrections`.
    """

    case: Case
    run_id: str
    version: int
    variant: Variant = ()
    hide_own: bool = False
    trial: bool = False
    calls: int | None = None
    teach: bool = False
    reflect: bool = True
    recorded: Signal | None = None
    corrections: bool = False


Outcome = tuple[Step, Delta]
Executor = Callable[[Work], Awaitable[Outcome]]
