"""Refuses a job's bad settings and cases before the first call is paid for."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from honed.checks.sql import SqlCheck
from honed.core.errors import InputError
from honed.core.roles import Check
from honed.core.task import Case
from honed.graders.graders import Grader, choose_grader

GraderLike = str | Callable[..., Any] | None


def vetted_grader(wanted: GraderLike, cases: Sequence[Case], checks: Sequence[Check]) -> Grader:
    database = next((check.database for check in checks if isinstance(check, SqlCheck)), None)
    references = [case.reference for case in cases if case.reference is not None]
    grader = choose_grader(wanted, references, database)
    for case in cases:
        if case.reference is None and not checks:
            raise InputError(
                f"{case.place} has no reference, and there is no check, so nothing can tell "
                "right from wrong. Add an 'answer' column, --reference-column or a check."
            )
        if case.reference is not None and (objection := grader.objection(case.reference)):
            raise InputError(f"{case.place}: {objection}.")
    return grader


def vet_gate(gate: bool, calls: int | None, protects: bool) -> None:
    if not isinstance(gate, bool):
        raise InputError(f"gate is True or False, not {gate!r}.")
    if calls is not None and calls < 0:
        raise InputError(f"The gate's budget can't be negative, but is {calls}.")
    if protects and not gate:
        raise InputError("It is the gate that protects cases. Turn it on, or protect none.")


def vet_schedule(mode: str, epochs: int, batch: int, concurrency: int, has_dev: bool) -> None:
    if mode not in ("offline", "online"):
        raise InputError(f"Unknown mode {mode!r}. Use 'offline' or 'online'.")
    if min(epochs, batch, concurrency) < 1:
        raise InputError("epochs, batch and concurrency must be at least 1.")
    if mode == "online" and (epochs > 1 or has_dev):
        raise InputError("Online learning meets each task once. For epochs or dev, learn offline.")
    if concurrency > batch:
        logging.getLogger("honed").warning(
            "Learning runs at most --batch tasks at once. Raise it to use --concurrency %d.",
            concurrency,
        )


def vet_choices(choices: tuple[str, ...], cases: Sequence[Case]) -> None:
    known = {choice.casefold() for choice in choices}
    seen: dict[str, tuple[str, str]] = {}
    for case in cases:
        if not known or case.reference is None:
            continue
        if case.reference.casefold() not in known:
            raise InputError(
                f"{case.place}: {case.reference!r} is not one of the choices. "
                "Correct it, or give --choices again."
            )
        place, answer = seen.setdefault(case.task, (case.place, case.reference))
        if answer.casefold() != case.reference.casefold():
            logging.getLogger("honed").warning(
                "%s has the task of %s, with another answer. Correct one.", case.place, place
            )
