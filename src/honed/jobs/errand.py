"""One piece of a job, described so fully that another process could do it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from honed.core.delta import Delta
from honed.core.entry import Entry
from honed.core.score import Step
from honed.core.task import Case
from honed.memory.index import Index


@dataclass(frozen=True, kw_only=True)
class Errand:
    """Answer a case with a `version` of the playbook, as `variant` changes it, and perhaps learn.

    With `trial_calls`, the answer is a first draft within that many calls.
    """

    case: Case
    run_id: str
    version: int
    hide_own: bool
    variant: tuple[Entry, ...] = ()
    trial_calls: int | None = None
    teach: bool = False


# The index is the errand's version and variant, for a doer who would otherwise build it.
Doer = Callable[[Errand, Index], Awaitable[tuple[Step, Delta]]]
