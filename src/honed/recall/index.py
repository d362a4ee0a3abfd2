"""Chooses the entries that a task is shown, in two tiers, each under its own token cap."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from honed.core.entry import IN_USE, Entry, Recalled, Snapshot, plain
from honed.core.masking import mask
from honed.core.prompts import CHARACTERS_PER_TOKEN
from honed.recall.similarity import Corpus, Similarity
from honed.recall.slots import Slots

RecallSetting = Literal["auto", "all"] | int
ALWAYS_TOKENS = 800
SIMILAR_TOKENS = 1200
NEAREST = 4
FLOOR = 0.2
# With fixed choices, an example much farther than the nearest mostly votes for a wrong one.
CHOICE_MARGIN = 0.08
RIVALS = 4


@dataclass(frozen=True, eq=False)
class Index:
    """One version of a playbook, ready to be searched. The next is made from it by `changed`."""

    corpus: Corpus
    snapshot: Snapshot = field(default_factory=Snapshot)
    by_id: dict[str, Entry] = field(default_factory=dict)
    _ids_by_text: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)
    _slots: Slots = field(default_factory=Slots)
    # Texts without the slots' values, shared with other versions while those stay the same.
    _cues: dict[str, str] = field(default_factory=dict)

    def changed(self, entries: Iterable[Entry], header: Snapshot | None = None) -> "Index":
        """With these entries added or replaced, and with the version and settings of `header`."""
        new = {entry.id: entry for entry in entries}
        old = [self.by_id[id] for id in new if id in self.by_id]
        by_id, by_text = self.by_id | new, dict(self._ids_by_text)
        for entry in new.values():
            known = self.by_id.get(entry.id)
            if not (known and (known.text, known.kind) == (entry.text, entry.kind)):
                key = (entry.kind, plain(entry.text))
                by_text[key] = (*by_text.get(key, ()), entry.id)
        slots, cues = self._slots.changed(_searched(old), _searched(new.values())), self._cues
        if slots is not self._slots and (moved := slots.values ^ self._slots.values):
            stale = re.compile("|".join(re.escape(value.split()[0]) for value in moved)).search
            cues = {text: cue for text, cue in list(cues.items()) if not stale(text.casefold())}
        snapshot = replace(header or self.snapshot, entries=tuple(by_id.values()))
        return Index(self.corpus, snapshot, by_id, by_text, slots, cues)

    def recall(
        self, task: str, setting: RecallSetting, choices: tuple[str, ...], *, hide_own: bool = False
    ) -> Recalled:
        """`hide_own` leaves out the task's own example, which holds its answer."""

        def allowed(entry: Entry) -> bool:
            return not (entry.kind == "example" and own and plain(entry.text) == own)

        own = plain(mask(task)) if hide_own else ""
        always = tuple(filter(allowed, self._always))
        if setting == "all":
            return Recalled(always + tuple(filter(allowed, self._pool)))
        near: list[Entry] = []
        floor = FLOOR if setting == "auto" else -1.0
        for score, entry in self._ranked(task) if setting else ():
            if score < floor or len(near) == (NEAREST if setting == "auto" else setting):
                break
            if allowed(entry) and _tokens(entry) <= SIMILAR_TOKENS:
                near.append(entry)
                if setting == "auto" and choices and entry.kind == "example":
                    floor = max(floor, score - CHOICE_MARGIN)
        similar = tuple(_within(SIMILAR_TOKENS, near))[::-1]
        return Recalled(
            always, similar, self._shortlist(choices, always + similar) if setting == "auto" else ()
        )

    def find(self, kind: str, text: str) -> Entry | None:
        """The entry that says just this, whatever its status. An open one comes first."""
        key = (kind, plain(mask(text)))
        once = (self.by_id[id] for id in reversed(self._ids_by_text.get(key, ())))
        still = (entry for entry in once if (entry.kind, plain(entry.text)) == key)
        return max(still, key=lambda e: (e.in_use, e.is_open, e.pinned), default=None)

    def rules_like(self, text: str, floor: float) -> tuple[Entry, ...]:
        """The rules that may say the same as `text`, or contradict it."""
        if not self.rules:
            return ()
        scores = self._rule_similarity.to(text)
        best = np.argsort(-scores, kind="stable")[:RIVALS]
        return tuple(self.rules[at] for at in best if scores[at] >= floor)

    def _shortlist(self, choices: tuple[str, ...], shown: tuple[Entry, ...]) -> tuple[str, ...]:
        """The choices, less those whose examples are all far from this task."""
        near = {entry.answer.casefold() for entry in shown if entry.answer}
        trusted = " ".join(e.text for e in shown if e.kind == "rule" and e.status == "active")
        far = self._answers - near if near else set()
        return tuple(c for c in choices if c.casefold() not in far or c in trusted)

    def _ranked(self, task: str) -> Iterator[tuple[float, Entry]]:
        if self._pool:
            scores = self._pool_similarity.to(self._slots.remove(task)).reshape(-1, 2).max(axis=1)
            yield from ((scores[at], self._pool[at]) for at in np.argsort(-scores, kind="stable"))

    @cached_property
    def rules(self) -> list[Entry]:
        return [entry for entry in self._in_use if entry.answer is None]

    @cached_property
    def _in_use(self) -> list[Entry]:
        return [entry for entry in self.snapshot.entries if entry.status in IN_USE]

    @cached_property
    def _always(self) -> list[Entry]:
        """Oldest first, so a new rule leaves the cached prefix before it whole."""
        general = (entry for entry in self._in_use if entry.scope == "always")
        return list(_within(ALWAYS_TOKENS, sorted(general, key=lambda e: e.status != "active")))

    @cached_property
    def _pool(self) -> list[Entry]:
        shown = {entry.id for entry in self._always}
        return [entry for entry in self._in_use if entry.id not in shown]

    @cached_property
    def _answers(self) -> set[str]:
        return {entry.answer.casefold() for entry in self._in_use if entry.answer}

    @cached_property
    def _pool_similarity(self) -> Similarity:
        """Two texts for each entry: its own, and that of the task it came from."""
        texts = [text for e in self._pool for text in (e.text, e.source_task or e.text)]
        cues, remove = self._cues, self._slots.remove
        return self.corpus.similarity([cues.get(t) or cues.setdefault(t, remove(t)) for t in texts])

    @cached_property
    def _rule_similarity(self) -> Similarity:
        return self.corpus.similarity([rule.text for rule in self.rules])


def _searched(entries: Iterable[Entry]) -> Iterator[Entry]:
    return (entry for entry in entries if entry.in_use and entry.scope == "similar")


def fit_the_prefix(entries: Iterable[Entry]) -> bool:
    return sum(map(_tokens, entries)) <= ALWAYS_TOKENS


def _tokens(entry: Entry) -> int:
    """Counted in bytes, since text outside ASCII takes more tokens too."""
    calls = "".join(f"{c.tool}{c.arguments}{c.result}" for c in entry.tool_calls)
    return len(f"{entry.text}{calls}{entry.answer or ''}".encode()) // CHARACTERS_PER_TOKEN + 4


def _within(tokens: int, entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        if len(entry.text) // CHARACTERS_PER_TOKEN < tokens and _tokens(entry) <= tokens:
            tokens -= _tokens(entry)
            yield entry
