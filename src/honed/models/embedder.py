"""The small embedding model that recall measures similarity with."""

import os
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fastembed import TextEmbedding

EMBEDDER = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = "onnx/model.onnx"
_FILES = [
    _WEIGHTS,
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
]
_turn = threading.Lock()


def embed(texts: Sequence[str]) -> list[NDArray[np.float32]]:
    """Unit vectors. One text at a time, so that a vector never depends on its batch's padding."""
    return list(map(_embed_one, texts))


@lru_cache(maxsize=2000)  # A task is looked up, kept as an example, and then tried again.
def _embed_one(text: str) -> NDArray[np.float32]:
    with _turn:  # The model loads once, and its tokenizer is not for several threads.
        [vector] = _load().embed([text])
    return vector.astype(np.float32)


@cache
def _load() -> "TextEmbedding":
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    from honed.models.weights import cache_folder, repository_folder

    folder = repository_folder(EMBEDDER, _FILES)
    name = f"honed/{EMBEDDER}"
    TextEmbedding.add_custom_model(
        name, PoolingType.MEAN, True, ModelSource(hf=EMBEDDER), dim=384, model_file=_WEIGHTS
    )
    return TextEmbedding(name, str(cache_folder()), threads=1, specific_model_path=str(folder))
