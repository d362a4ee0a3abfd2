"""Finds the values that tasks merely hand on to their answers.

"The rivers of Texas" is best helped by "the rivers of Ohio", not by "the area of Texas".
So such values are left out when tasks are compared.
"""

import re
from collections.abc import Iterable

from honed.core.entry import Entry
from honed.recall.similarity import words

_QUOTED = re.compile(r"""'([^'\n]+)'|"([^"\n]+)\"""")
MAX_WORDS = 4


class Slots:
    def __init__(self, entries: Iterable[Entry]) -> None:
        copied: set[str] = set()
        implied: set[str] = set()
        for entry in entries:
            task = f" {' '.join(words(entry.text))} "
            for match in _QUOTED.finditer(entry.answer or ""):
                value = " ".join(words(match[0]))
                (copied if value and f" {value} " in task else implied).add(value)
        # A value that some answer needs without being asked for it says what kind of task this is.
        self._values = copied - implied

    def remove(self, text: str) -> str:
        spans = [match.span() for match in re.finditer(r"\w+", text)] if self._values else []
        hidden: set[int] = set()
        for first, (start, _) in enumerate(spans):
            for _, end in spans[first : first + MAX_WORDS]:
                if " ".join(words(text[start:end])) in self._values:
                    hidden.update(range(start, end))
        rest = "".join(character for at, character in enumerate(text) if at not in hidden)
        return " ".join(rest.split()) or text
