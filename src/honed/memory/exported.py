"""A playbook that is only a file."""

import os
from dataclasses import replace
from pathlib import Path

from honed.core.lessons import as_lessons
from honed.core.masking import well_formed
from honed.core.task import as_tenant
from honed.guards.guards import Guards
from honed.memory.formats.files import read_copy
from honed.memory.index import Index
from honed.memory.similarity import Corpus
from honed.memory.transfer import scoped
from honed.models.embedder import embed


class ExportedPlaybook:
    """Recalls from an exported file alone. It needs no store, and records nothing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        entries = scoped(*read_copy(Path(path))).snapshot.entries
        replaced = {id for entry in entries if entry.in_use for id in entry.rivals}
        kept = (entry for entry in entries if entry.id not in replaced)
        numbered = (replace(e, id=e.id or f"#{at}") for at, e in enumerate(kept))
        self._index = Index(Corpus(embed)).changed(numbered)

    def recall(
        self, task: str, *, tokens: int | None = None, guarded: bool = False, tenant: object = None
    ) -> str:
        """The lessons for a task, as text for a prompt; if `guarded`, without enforced rules."""
        index = self._index if guarded else self._index.checking(())
        found = index.recall(well_formed(task), "auto", (), tokens=tokens, tenant=as_tenant(tenant))
        return as_lessons(found.entries)

    def guards(self, task: str = "", *, tenant: object = None) -> Guards:
        """The file's guards, for one conversation."""
        return Guards(self._index.guards_for(as_tenant(tenant)), task)
