"""Chooses the entries that a task is shown, in two tiers, each under its own token cap."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from honed.core.entry import Entry, Recalled, Snapshot, plain
from honed.core.masking import mask
from honed.core.prompts import CHARACTERS_PER_TOKEN
from honed.recall.similarity import Embed, Similarity
from honed.recall.slots import Slots

RecallSetting = Literal["auto", "all"] | int
ALWAYS_TOKENS = 800
SIMILAR_TOKENS = 1200
NEAREST = 4
FLOOR = 0.2
# With fixed choices, an example much farther than the nearest mostly votes for a wrong one.
CHOICE_MARGIN = 0.08
RIVALS = 4


class Index:
    """One version of a playbook, ready to be searched."""

    def __init__(self, snapshot: Snapshot, embed: Embed) -> None:
        self.snapshot, self._embed = snapshot, embed
        self.entries = [entry for entry in snapshot.entries if entry.in_use]
        self.rules = [entry for entry in self.entries if entry.kind == "rule"]
        # Oldest first, so a new rule leaves the cached prefix before it whole.
        general = (entry for entry in self.entries if entry.scope == "always")
        ranked = sorted(general, key=lambda entry: entry.status != "active")
        self._always = dict.fromkeys(_within(ALWAYS_TOKENS, ranked))
        self._pool = [entry for entry in self.entries if entry not in self._always]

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
        return self._by_text.get((kind, plain(mask(text))))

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
    def _by_text(self) -> dict[tuple[str, str], Entry]:
        ranked = sorted(self.snapshot.entries, key=lambda e: (e.in_use, e.is_open, e.pinned))
        return {(entry.kind, plain(entry.text)): entry for entry in ranked}

    @cached_property
    def _answers(self) -> set[str]:
        return {entry.answer.casefold() for entry in self.entries if entry.answer}

    @cached_property
    def _slots(self) -> Slots:
        return Slots(self._pool)

    @cached_property
    def _pool_similarity(self) -> Similarity:
        """Two texts for each entry: its own, and that of the task it came from."""
        cues = (text for e in self._pool for text in (e.text, e.source_task or e.text))
        return Similarity([self._slots.remove(cue) for cue in cues], self._embed)

    @cached_property
    def _rule_similarity(self) -> Similarity:
        return Similarity([rule.text for rule in self.rules], self._embed)


def fit_the_prefix(entries: Iterable[Entry]) -> bool:
    return sum(map(_tokens, entries)) <= ALWAYS_TOKENS


def _tokens(entry: Entry) -> int:
    """Counted in bytes, since text outside ASCII takes more tokens too."""
    return len(f"{entry.text}{entry.answer or ''}".encode()) // CHARACTERS_PER_TOKEN + 4


def _within(tokens: int, entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        if _tokens(entry) <= tokens:
            tokens -= _tokens(entry)
            yield entry
