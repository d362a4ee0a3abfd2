"""The part of `Playbook` that reads entries, and changes them by hand."""

import copy
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from honed.core.delta import undo
from honed.core.entry import Entry, Scope, Snapshot, Votes
from honed.core.errors import InputError, StaleError
from honed.core.evidence import Evidence
from honed.core.journal import Edit, Explanation, Version
from honed.entries.guards import GuardChange, reworded, with_guard
from honed.entries.review import approved, dismissed, displaced
from honed.entries.versions import Memory
from honed.guards.vetting import KnownTools
from honed.store import journal
from honed.store.history import History
from honed.support.files import FilePath
from honed.support.identity import as_tenant, now

if TYPE_CHECKING:  # A process that only recalls and records loads no file formats.
    from honed.entries.formats.files import FileFormat


class Editor:
    _memory: Memory
    _seen: int | None = None

    @property
    def version(self) -> int:
        """The newest version. A playbook that nothing was written to is at 0."""
        with self._memory.history() as history:
            return history.head()

    def snapshot(self, version: int | None = None) -> Snapshot:
        """The instructions, choices and entries of a version, retired ones included."""
        return self._memory.snapshot(version)

    def votes(self, ids: Collection[str] | None = None) -> dict[str, Votes]:
        """Opinions, by entry id. They belong to no version."""
        with self._memory.history() as history:
            return history.scores.votes(ids)

    def evidence(self, ids: Collection[str] | None = None) -> dict[str, Evidence]:
        """Trials with and without an entry, by its id. They belong to no version."""
        with self._memory.history() as history:
            return history.scores.evidence(ids)

    def log(self, *, limit: int | None = None, before: int | None = None) -> tuple[Version, ...]:
        """The versions, newest first, with what each changed and why."""
        with self._memory.history() as history:
            return journal.log(history, limit, before)

    def diff(self, old: int | None = None, new: int | None = None) -> tuple[Edit, ...]:
        """By default, `new` is the newest version and `old` the one before it."""
        with self._memory.history() as history:
            new = history.head() if new is None else new
            return journal.diff(history, max(0, new - 1) if old is None else old, new)

    def why(self, id: str) -> Explanation:
        """An entry's source, history, trials and votes."""
        with self._memory.history() as history:
            return journal.explain(history, id)

    def as_seen(self, version: int) -> Self:
        """Its changes raise `StaleError` where they touch what has changed since `version`."""
        seen = copy.copy(self)
        seen._seen = version
        return seen

    def add(
        self,
        text: str,
        *,
        answer: str | None = None,
        section: str | None = None,
        scope: Scope | None = None,
        link: str | None = None,
        pinned: bool = False,
        on: str | None = None,
        block_if: str | None = None,
        enforce: bool | None = None,
        blocks: Iterable[object] | None = None,
        allows: Iterable[object] | None = None,
        new_tool: bool = False,
        judge: bool | None = None,
        ask: bool | None = None,
        tenant: object = None,
    ) -> Entry:
        """Add a rule, shown always, or with `answer` an example, shown for similar tasks.

        `on` and `block_if` give a rule a guard, which only watches unless you `enforce` it. It
        must block the steps in `blocks`, and allow those in `allows`: each a call's arguments. It
        is refused if it names a tool that no recorded run has, unless that is a `new_tool`.
        With `judge`, a model decides by the rule's text. With `ask`, a coding agent's user does.
        """
        guard = GuardChange(on, block_if, enforce, blocks, allows, new_tool, judge, ask)
        with self._memory.history(write=True) as history:
            entry = Entry(
                id=next(history.new_ids()),
                text=text,
                answer=answer,
                section=section or ("general" if answer is None else "examples"),
                scope=scope or ("always" if answer is None else "similar"),
                link=link or None,
                pinned=pinned,
                created=now(),
                tenant=as_tenant(tenant),
            )
            history.write([entry := _vetted(entry, guard, history)], "added by hand")
        self._memory.wrote(1)
        return entry

    def edit(
        self,
        id: str,
        text: str | None = None,
        *,
        answer: str | None = None,
        section: str | None = None,
        scope: Scope | None = None,
        link: str | None = None,
        on: str | None = None,
        block_if: str | None = None,
        enforce: bool | None = None,
        blocks: Iterable[object] | None = None,
        allows: Iterable[object] | None = None,
        new_tool: bool = False,
        judge: bool | None = None,
        ask: bool | None = None,
    ) -> Entry:
        """Change what is given, and keep the rest. An empty `link` or `block_if` removes it.

        `blocks` and `allows` join the guard's tests, and an empty list clears them.
        """
        guard = GuardChange(on, block_if, enforce, blocks, allows, new_tool, judge, ask)

        def edited(entry: Entry, history: History) -> list[Entry]:
            new = replace(
                entry if text is None else reworded(entry, text),
                answer=entry.answer if answer is None else answer,
                working=entry.working if answer in (None, entry.answer) else "",
                section=section or entry.section,
                scope=scope or entry.scope,
                link=entry.link if link is None else link or None,
            )
            new = replace(new, edited=entry.edited or new.wording != entry.wording)
            return [_vetted(new, guard, history)]

        return self._change(id, "edited by hand", edited)

    def approve(self, id: str, *, replacing: Collection[str] = (), enforce: bool = True) -> Entry:
        """Make any entry active, `enforce` its guard, and retire its rivals.

        A rival that a person has edited must be named in `replacing`.
        """

        def with_rivals(entry: Entry, history: History) -> list[Entry]:
            rivals = displaced(entry, history.snapshot().entries)
            if kept := next((r for r in rivals if r.edited and r.id not in replacing), None):
                raise InputError(
                    f"Approving {id} would retire {kept.id}, which a person has edited to read "
                    f"{kept.text!r}. If that is meant, retire {kept.id} first."
                )
            return approved(entry, rivals, enforce)

        return self._change(id, "approved by hand", with_rivals)

    def share(self, id: str) -> Entry:
        """Let every tenant be shown an entry that one taught. Erasing that one still erases it."""

        def shared(entry: Entry, _: History) -> list[Entry]:
            return [replace(entry, tenant=None, shared_by=entry.tenant or entry.shared_by)]

        return self._change(id, "shared by hand", shared)

    def retire(self, id: str) -> Entry:
        """Stop showing an entry, or reject a proposed one. It is not learned again."""
        return self._change(id, "retired by hand", lambda entry, _: [dismissed(entry)])

    def pin(self, id: str, pinned: bool = True) -> Entry:
        """Nothing automatic changes a pinned entry."""
        reason = "pinned by hand" if pinned else "unpinned by hand"
        return self._change(id, reason, lambda entry, _: [replace(entry, pinned=pinned)])

    def rollback(self, version: int) -> int:
        """Make a new version that reads as an earlier one did, and return its number."""
        with self._memory.history(write=True) as history:
            entries = undo(history.snapshot(), history.snapshot(version))
            if self._seen not in (None, head := history.head()):
                if entries or history.settings(version) != history.settings(head):
                    raise StaleError("The playbook has changed meanwhile.")
                return head  # The same request, sent twice.
            reason = f"rolled back to version {version}"
            new = history.write(entries, reason, settings=history.settings(version))
        self._memory.wrote(len(entries))
        return new

    def export_file(
        self,
        path: FilePath,
        *,
        format: "FileFormat | None" = None,
        version: int | None = None,
        tenant: object = None,
    ) -> None:
        """The name's ending gives the format: .json, .md, .txt, .skillbook.json or SKILL.md.

        In AGENTS.md, or any Markdown that people wrote, only a marked block is written.
        With `tenant`, the file holds that tenant's entries and the shared ones.
        """
        from honed.entries.transfer import export_file

        export_file(self._memory, Path(path), format, version, as_tenant(tenant))

    def import_file(self, path: FilePath, *, approve: bool = False) -> tuple[Edit, ...]:
        """Add another playbook's entries, or bring this one into line with its own export.

        Its proposals stay proposed, unless a reviewer has marked them there, or you `approve` all.
        """
        from honed.entries.transfer import import_file

        return import_file(self._memory, Path(path), approve)

    def _change(
        self,
        id: str,
        reason: str,
        change: Callable[[Entry, History], list[Entry]],
        run_id: str | None = None,
    ) -> Entry:
        with self._memory.history(write=True) as history:
            entry = history.entry(id)
            if entry.is_erased:
                raise InputError(f"{id} was erased, and can't be changed.")
            if (written := change(entry, history)) == [entry]:
                return entry  # As when a request is sent twice.
            if self._seen is not None and history.changed_since(self._seen, id):
                raise StaleError(f"{id} has changed meanwhile.")
            history.write(written, reason, run_id=run_id)
        self._memory.wrote(len(written))
        return written[0]


def _vetted(entry: Entry, guard: GuardChange, history: History) -> Entry:
    """With its guard changed so. Raises `InputError` if the entry or the guard is no good."""
    if not entry.text.strip():
        raise InputError("An entry needs text. Nothing was changed.")
    if entry.scope not in ("always", "similar", "never"):
        raise InputError(f"Unknown scope {entry.scope!r}. Use 'always', 'similar' or 'never'.")
    tools = KnownTools(*history.runs.tools()) if guard.on or guard.block_if else None
    return with_guard(entry, guard, tools)
