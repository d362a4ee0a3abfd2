"""Where downloaded models are kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "honed"
    return Path(os.environ.get("HONED_CACHE") or default)


def folder_of(repository: str) -> Path:
    return cache_folder() / repository.replace("/", "--")


def gguf_of(repository: str) -> Path:
    return Path(f"{folder_of(repository)}.Q4_0.gguf")
