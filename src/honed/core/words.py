"""Small things about words: counting in them, and comparing texts by them alone."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_WORD = re.compile(r"\w\w+")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def to_the_minute(time: str) -> str:
    return time[:16].replace("T", " ")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def shared_words(query: str, texts: Sequence[str]) -> list[float]:
    """A score for each text. A word counts for more, the fewer of them have it."""
    asked = set(words_of(query))
    shared = [asked.intersection(words_of(text)) for text in texts]
    spread = Counter(word for words in shared for word in words)
    return [math.fsum(math.log(1 + len(texts) / spread[w]) for w in words) for words in shared]
