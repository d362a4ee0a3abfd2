"""How near a text is to each of some entries, by meaning and by shared words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Embed = Callable[[Sequence[str]], NDArray[np.float32]]
WORD_SHARE = 0.2


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


class Similarity:
    """Word match carries names, and the languages that the embedder doesn't know."""

    def __init__(self, texts: Sequence[str], embed: Embed) -> None:
        self._embed = embed
        self._vectors = embed(texts)
        bags = [dict.fromkeys(words(text)) for text in texts]
        self._counts = Counter(word for bag in bags for word in bag)
        self._lengths = np.array([self._length(bag) for bag in bags])
        self._holders = defaultdict(list)
        for position, bag in enumerate(bags):
            for word in bag:
                self._holders[word].append(position)

    def to(self, text: str) -> NDArray[np.float64]:
        """A score of at most 1 for each of the texts."""
        bag = dict.fromkeys(words(text))
        shared = np.zeros(len(self._vectors))
        for word in bag:
            shared[self._holders.get(word, [])] += self._weight(word)
        by_words = shared / (self._lengths * self._length(bag))
        by_meaning = self._vectors @ self._embed([text])[0]
        return np.asarray((1 - WORD_SHARE) * by_meaning + WORD_SHARE * by_words)

    def _weight(self, word: str) -> float:
        return math.log(1 + len(self._vectors) / (1 + self._counts[word])) ** 2

    def _length(self, bag: dict[str, None]) -> float:
        return math.sqrt(sum(map(self._weight, bag))) or 1
