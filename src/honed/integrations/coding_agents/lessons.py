"""Gives each lesson once to each context. Recall is by words: a hook can't wait for an embedder."""

import os
from collections.abc import Sequence

from honed.core.entry import Entry, as_lessons
from honed.core.words import shared_words
from honed.integrations.coding_agents.project import Event, Project, checksum, text_of

# In characters. Past 10,000 with the note on proposing, Claude Code shows only a preview.
AT_THE_START = 7_000
WITH_A_PROMPT = 3_000
NEAREST = 4


def new_lessons(project: Project, event: Event) -> str:
    """At the start, those always shown. With a prompt, its nearest, and any new ones."""
    rules, prompt = [rule for rule in project.rules() if rule.scope != "never"], event.get("prompt")
    note = f"given-{checksum([event.get('session_id'), event.get('agent_id')])}"
    is_fresh = prompt is None and event.get("source") != "resume"
    given = set() if is_fresh else set(project.recall(note) or ())
    always = (rule for rule in reversed(rules) if rule.scope == "always")
    standing = sorted(always, key=lambda rule: not rule.pinned)
    first = _within(standing, AT_THE_START)
    wanted = first if prompt is None else [*_nearest(rules, prompt), *first]
    new = {rule.text: rule for rule in wanted if checksum(rule.text) not in given}
    chosen = _within(list(new.values()), AT_THE_START if prompt is None else WITH_A_PROMPT)
    if rules:
        project.keep(note, [*given, *(checksum(rule.text) for rule in chosen)])
    parts = [as_lessons(chosen)]
    if is_fresh and (rest := len(standing) - len(first)):
        parts.append(f"({rest:,} more did not fit. `honed playbook show` lists them.)")
    if is_fresh and not event.get("agent_id") and (project.has_store or project.by_plugin):
        files = ("proposing.md", "../../guards/actions.md")
        parts.insert(0, "".join(text_of(f"{os.path.dirname(__file__)}/{name}") for name in files))
    return "\n".join(parts).strip()


def _nearest(rules: Sequence[Entry], prompt: str) -> list[Entry]:
    scores = shared_words(prompt, [rule.text for rule in rules])
    ranked = sorted((at for at, score in enumerate(scores) if score), key=lambda at: -scores[at])
    return [rules[at] for at in ranked[:NEAREST]]


def _within(rules: Sequence[Entry], size: int) -> list[Entry]:
    kept = []
    for rule in rules:
        if (needed := len(rule.text) + 2 * rule.text.count("\n") + len(rule.id) + 8) <= size:
            kept.append(rule)
            size -= needed
    return kept
