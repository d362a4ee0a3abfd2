"""Feedback as people give it: in a call, in a run's line, or in a file of its own."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from honed.core.errors import InputError
from honed.core.feedback import Feedback
from honed.runs.formats.parts import as_text
from honed.support.json_values import read_values
from honed.support.tables import is_table, read_table

_FIELDS = ("passed", "note", "correction", "score")
_VERDICTS = {
    **dict.fromkeys(("true", "yes", "y", "1", "pass", "passed"), True),
    **dict.fromkeys(("false", "no", "n", "0", "fail", "failed"), False),
}


def as_feedback(
    passed: object,
    note: str = "",
    correction: str | None = None,
    score: object = None,
    end_user: object = False,
) -> Feedback:
    """With only a `score`, full marks pass."""
    if isinstance(score, str):  # As a person types it.
        with suppress(ValueError):
            number = float(score.strip().removesuffix("%").replace(",", "."))
            score = number / 100 if "%" in score else number
    if score is not None:
        if isinstance(score, bool) or not isinstance(score, int | float) or not 0 <= score <= 1:
            raise InputError(f"A score is a number from 0 to 1, not {score!r}.")
        passed, score = score == 1 if passed is None else passed, float(score)
    if passed is None:
        raise InputError("Feedback needs 'passed', true or false, or a 'score' from 0 to 1.")
    if not isinstance(passed, bool):
        raise InputError(f"passed is True or False, not {passed!r}.")
    if not isinstance(end_user, bool):
        raise InputError(f"end_user is true or false, not {end_user!r}.")
    right = correction if correction and correction.strip() else None
    if passed and right:
        raise InputError("An answer that passed needs no correction. Fail it, or give a note.")
    return Feedback(passed, (note or "").strip(), right, score=score, end_user=end_user)


def read_feedback(record: object) -> Feedback | None:
    """From JSON or a table's cells. None if it says nothing."""
    if not isinstance(record, dict):
        raise InputError("Feedback is an object with 'passed', 'note', 'correction' or 'score'.")
    passed, note, correction, score = (_cell(record.get(name)) for name in _FIELDS)
    if (passed, note, correction, score) == (None,) * 4:
        return None
    flags = (passed, _cell(record.get("end_user")) or False)
    verdict, end_user = (_VERDICTS.get(str(flag).strip().lower(), flag) for flag in flags)
    return as_feedback(verdict, as_text(note), as_text(correction), score, end_user)


def feedback_rows(path: Path) -> list[tuple[int, Any]]:
    """The rows of a table or of JSON Lines, each with its line."""
    if not is_table(path):
        return list(read_values(path))
    rows = read_table(path, _is_header)
    if rows and not _is_header(rows[0][1]):
        raise InputError(f"{path} needs a header row, with the columns id and passed or score.")
    return [(line, row | {"id": as_text(row["id"]).strip()}) for line, row in rows]


def _is_header(names: Collection[str]) -> bool:
    return "id" in names and any(name in names for name in _FIELDS)


def _cell(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value
