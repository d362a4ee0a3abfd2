"""The revision of each model that Honed names, so that a later upload changes nobody's results."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from honed.core.errors import ModelError


@dataclass(frozen=True)
class Pin:
    """With `hashes`, a mirror that lacks the commit may still supply the same files."""

    revision: str | None = None
    hashes: dict[str, str] = field(default_factory=dict)

    def check(self, repository: str, folder: Path, patterns: list[str]) -> None:
        for name, expected in self.hashes.items():
            if any(map(Path(name).match, patterns)) and _sha256(folder / name) != expected:
                (folder / name).unlink(missing_ok=True)
                raise ModelError(
                    f"{name} of {repository} is not that of revision {self.revision}. Try again, "
                    f"or name another revision, as in local:{repository}@main."
                )


_PINS = {
    "Xenova/all-MiniLM-L6-v2": Pin("751bff37182d3f1213fa05d7196b954e230abad9"),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Pin("12fd25f77366fa6b3b4b768ec3050bf629380bac"),
    "HuggingFaceTB/SmolLM3-3B": Pin(
        "a07cc9a04f16550a088caea529712d1d335b0ac1",
        {
            "config.json": "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
            "tokenizer.json": "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
            "model-00001-of-00002.safetensors": (
                "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd"
            ),
            "model-00002-of-00002.safetensors": (
                "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43"
            ),
        },
    ),
}


def pinned(source: str) -> tuple[str, Pin]:
    """`source` is a repository, or `REPOSITORY@REVISION`."""
    repository, _, revision = source.partition("@")
    return repository, Pin(revision) if revision else _PINS.get(repository, Pin())


def _sha256(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
