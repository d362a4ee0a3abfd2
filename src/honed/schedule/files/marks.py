"""What a manager has said that a sheet's marks mean, and the question when they haven't."""

import shlex
from collections.abc import Mapping, Sequence

from honed import InputError
from honed.schedule.files.names import folded

BLANK = "blank"
LIST = "list"
DATES = "dates"


class UnclearMarkError(InputError):
    """A sheet could mean that someone can work or that they can't, or else one of `readings`.

    `mark` is a cell's text, or `blank`, or `dates`, or `list` for the sheet as a whole.
    """

    def __init__(
        self, doubt: str, mark: str, can: str = "any", readings: Sequence[str] = ()
    ) -> None:
        answers = (shlex.quote(f"{mark}={answer}") for answer in readings or (can, "off"))
        super().__init__(f"{doubt}, or say which with --means {' or --means '.join(answers)}.")
        self.doubt, self.mark, self.can, self.readings = doubt, mark, can, readings


def folded_marks(meanings: Mapping[str, str]) -> dict[str, str]:
    return {folded(mark): folded(meaning) for mark, meaning in meanings.items()}
