"""What an agent is asked, kept apart from the right answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Task:
    """All that the inner loop sees. `rules` are soft rules in plain words.

    What it teaches is recalled only for its `tenant`, if it has one.
    """

    text: str
    rules: tuple[str, ...] = ()
    tenant: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Case:
    """A task to score or learn from. Only graders and the reflector see the rest.

    An answer must match `reference` or one of `also_right`, and meet all the `assertions`, which
    are written as promptfoo's are: `icontains: refund`.
    """

    task: str
    reference: str | None = None
    place: str = field(default="", compare=False, kw_only=True)
    also_right: tuple[str, ...] = field(default=(), kw_only=True)
    assertions: tuple[str, ...] = field(default=(), kw_only=True)
    tenant: str | None = field(default=None, kw_only=True)

    @property
    def references(self) -> tuple[str, ...]:
        return () if self.reference is None else (self.reference, *self.also_right)


def content(cases: Iterable[Case]) -> list[tuple[str | None, ...]]:
    """Names a job's cases: moving their file, or adding a title row, makes no new job."""
    named: list[tuple[str | None, ...]] = []
    for case in cases:
        tenant = [case.tenant] if case.tenant else []
        named.append((case.task, case.reference, *case.also_right, *case.assertions, *tenant))
    return named
