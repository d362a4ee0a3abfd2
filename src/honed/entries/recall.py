"""Chooses the entries that a task is shown, in two tiers, each under its own token cap."""

import itertools
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from honed.core.entry import Entry, Recalled
from honed.entries.cues import without_shared

RecallSetting = Literal["auto", "all"] | int
# Entries with their scores, nearest first. Asking for the first one starts the search.
Ranked = Iterable[tuple[float, Entry]]
# The room for rules: of most readers, and of a small model.
RULE_TOKENS = 4000
FEW_RULE_TOKENS = 800
SIMILAR_TOKENS = 1200
NEAREST = 4
FLOOR = 0.2
# With fixed choices, an example much farther than the nearest mostly votes for a wrong one.
CHOICE_MARGIN = 0.08
# A name from code, a number, a quoted value, or what is compared.
_EXACT = re.compile(r"(?i)\w+_\w+|\d[\d.]*|(?<!\w)'[^']+'|\w+(?= ?(?:[=<>!]|is (?:not )?null))")
_EXCEPTIONS = {"unless", "except", "but"}


def nearest(
    task: str,
    ranked: Ranked,
    setting: Literal["auto"] | int,
    has_choices: bool,
    none_fits: Callable[[Entry], None],
) -> tuple[Entry, ...]:
    """The similar tier. The nearest comes last, so that it stands beside the task."""
    near: list[Entry] = []
    too_long: list[Entry] = []
    floor = FLOOR if setting == "auto" else -1.0
    for score, entry in ranked if setting else ():
        if score < floor or len(near) == (NEAREST if setting == "auto" else setting):
            break
        if (entry := beside(task, entry)).tokens > SIMILAR_TOKENS:
            too_long.append(entry)
            continue
        near.append(entry)
        if setting == "auto" and has_choices and entry.kind == "example":
            floor = max(floor, score - CHOICE_MARGIN)
    if too_long and not near:
        none_fits(too_long[0])
    return tuple(_within(SIMILAR_TOKENS, near))[::-1]


def further_rules(ranked: Ranked, shown: tuple[Entry, ...]) -> tuple[Entry, ...]:
    """The next nearest rules, for the room that those `shown` leave. The nearest comes last."""
    room = RULE_TOKENS - sum(entry.tokens for entry in shown if entry.kind == "rule")
    further, taken = [], {entry.id for entry in shown}
    for score, rule in (found for found in ranked if found[1].id not in taken):
        if score < FLOOR or (room := room - rule.tokens) < 0:
            break
        further.append(rule)
    return tuple(reversed(further))


def covered(entries: Iterable[Entry], guarded: Sequence[Entry]) -> Iterator[Entry]:
    """The learned rules that need not be shown beside these, since they say nothing more.

    Such a rule names what a mined guard checks, and no other name, value or exception.
    """
    mined = [(e, e.guard.convention) for e in guarded if e.guard and e.guard.convention]
    checks = [(e, _terms(f"{own.column} {own.value[0]}")) for e, own in mined if own.value]
    for rule in entries if checks else ():
        if rule.kind == "rule" and rule.source_run and not (rule.guard or rule.edited):
            terms = _terms(rule.text)
            said = _terms(" ".join(e.text for e, checked in checks if checked <= terms))
            exact = _terms(" ".join(_EXACT.findall(rule.text)))
            if said and exact <= said and not (rule.pinned or terms & _EXCEPTIONS):
                yield rule


def _terms(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"(?<=\d)\.0\b", "", text).casefold()))


def filled(
    tokens: int,
    always: tuple[Entry, ...],
    pool: tuple[Entry, ...],
    ranked: Ranked,
    setting: RecallSetting,
) -> Recalled:
    """All that fits in so many tokens, which take the place of both caps and of the floor."""
    count = setting if isinstance(setting, int) else len(pool)
    if count >= len(pool) and sum(entry.tokens for entry in always + pool) <= tokens:
        return Recalled(always + pool)
    share = tokens * FEW_RULE_TOKENS // (FEW_RULE_TOKENS + SIMILAR_TOKENS) if pool else tokens
    always = tuple(_within(share, always))
    near = (entry for _, entry in itertools.islice(ranked, count))
    return Recalled(
        always, tuple(_within(tokens - sum(entry.tokens for entry in always), near))[::-1]
    )


def withhold(
    recalled: Recalled, untried: tuple[Entry, ...], run_id: str, share: float
) -> tuple[Recalled, dict[str, bool]]:
    """Makes a live run a trial. Returns what is left, and whether each rule on trial is shown.

    The draw depends on the run's id alone, so recalling again for that run changes nothing.
    """
    recalled = replace(recalled, always=recalled.always + untried)
    shown = {
        rule.id: random.Random(f"{run_id} {rule.id}").random() >= share
        for rule in recalled.entries
        if rule.is_on_trial or rule.awaits_trial
    }
    always, similar = (
        tuple(entry for entry in tier if shown.get(entry.id, True))
        for tier in (recalled.always, recalled.similar)
    )
    return replace(recalled, always=always, similar=similar), shown


def shortlist(
    choices: tuple[str, ...], shown: tuple[Entry, ...], with_examples: set[str]
) -> tuple[str, ...]:
    """The choices, less those whose examples are all far from this task."""
    near = {entry.answer.casefold() for entry in shown if entry.answer}
    trusted = " ".join(e.text for e in shown if e.kind == "rule" and e.status == "active")
    far = with_examples - near if near else set()
    return tuple(c for c in choices if c.casefold() not in far or c in trusted)


def fit_the_prefix(entries: Iterable[Entry]) -> bool:
    return sum(entry.tokens for entry in entries) <= RULE_TOKENS


def left_out(entries: Iterable[Entry]) -> str:
    """Says which readers are not shown all of these rules, if any."""
    rules = [e for e in entries if e.kind == "rule" and (e.in_prompts or e.enforced)]
    tokens = sum(rule.tokens for rule in rules)
    if tokens <= FEW_RULE_TOKENS:
        return ""
    small = f"A small model, such as the embedded one, is shown {FEW_RULE_TOKENS:,} at most"
    size = f"The playbook's {len(rules):,} rules take {tokens:,} tokens."
    if tokens > RULE_TOKENS:
        size += f" A task is shown about {RULE_TOKENS:,}, and the rest are left out."
    return f"{size} {small}, and the {NEAREST} nearest entries. --recall-tokens gives more room."


def _within(tokens: int, entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        if entry.tokens <= tokens:
            tokens -= entry.tokens
            yield entry


def beside(task: str, entry: Entry) -> Entry:
    """An example as it is shown beside this task."""
    text = without_shared(entry.text, task) if entry.kind == "example" else entry.text
    return entry if text == entry.text else replace(entry, text=text)
