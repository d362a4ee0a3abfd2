"""Embeddings, kept by embedder and text so that each is computed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from honed.core.identity import digest
from honed.store.database import Store, insert_new
from honed.store.tables import embeddings

Vector = NDArray[np.float32]
KEYS_AT_A_TIME = 500


@dataclass(frozen=True)
class Vectors:
    store: Store
    embedder: str
    embed: Callable[[Sequence[str]], list[Vector]]
    _known: dict[str, Vector] = field(default_factory=dict)

    def __call__(self, texts: Sequence[str]) -> Vector:
        missing = [text for text in dict.fromkeys(texts) if text not in self._known]
        for start in range(0, len(missing), KEYS_AT_A_TIME):
            self._fetch(missing[start : start + KEYS_AT_A_TIME])
        return np.stack([self._known[text] for text in texts])

    def _fetch(self, texts: list[str]) -> None:
        wanted = {digest(self.embedder, text): text for text in texts}
        query = select(embeddings).where(embeddings.c.key.in_(wanted))
        with self.store.transaction() as connection:
            for key, vector in connection.execute(query):
                self._known[wanted.pop(key)] = np.frombuffer(vector, dtype="<f4")
        if not wanted:
            return
        self._known.update(zip(wanted.values(), self.embed(list(wanted.values())), strict=True))
        rows = [
            {"key": k, "vector": self._known[t].astype("<f4").tobytes()} for k, t in wanted.items()
        ]
        with self.store.transaction(write=True) as connection:
            connection.execute(insert_new(embeddings), rows)
