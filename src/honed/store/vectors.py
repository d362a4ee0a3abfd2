"""Embeddings, kept by embedder and text so that each is computed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from honed.core.identity import digest
from honed.store.database import Store, insert_new
from honed.store.tables import embeddings

Vector = NDArray[np.float32]


@dataclass(frozen=True)
class Vectors:
    store: Store
    embedder: str
    embed: Callable[[Sequence[str]], list[Vector]]

    def __call__(self, texts: Sequence[str]) -> list[Vector]:
        keys = {digest(self.embedder, text): text for text in texts}
        with self.store.transaction() as connection:
            rows = connection.execute(select(embeddings).where(embeddings.c.key.in_(keys)))
            found = {keys.pop(key): np.frombuffer(vector, "<f4") for key, vector in rows}
        if keys:
            found.update(zip(keys.values(), self.embed(list(keys.values())), strict=True))
            new = [{"key": k, "vector": found[t].astype("<f4").tobytes()} for k, t in keys.items()]
            with self.store.transaction(write=True) as connection:
                insert_new(connection, embeddings, new)
        return [found[text] for text in texts]
