"""Refuses a job's bad cases before the first call is paid for."""

import logging
from collections.abc import Sequence

from honed.core.errors import InputError
from honed.core.task import Case
from honed.loop.tools import Tool


def warn_of_reruns(tools: Sequence[Tool]) -> None:
    if unmarked := [tool.name for tool in tools if tool.side_effects is None]:
        logging.getLogger("honed").warning(
            "This job may run %s several times for one task. Mark a tool that changes anything "
            "with @honed.tool(side_effects=True), and any other with side_effects=False.",
            ", ".join(unmarked),
        )


def check_choices(choices: tuple[str, ...], cases: Sequence[Case]) -> None:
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
