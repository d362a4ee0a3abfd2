"""What an agent is asked, kept apart from the right answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Task:
    """All that the inner loop sees. `rules` are soft rules in plain words."""

    text: str
    rules: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """A task to score or learn from. Only graders and the reflector see `reference`."""

    task: str
    reference: str | None = None
    place: str = field(default="", compare=False, kw_only=True)


def content(cases: Iterable[Case]) -> list[tuple[str, str | None]]:
    """Names a job's cases: moving their file, or adding a title row, makes no new job."""
    return [(case.task, case.reference) for case in cases]
