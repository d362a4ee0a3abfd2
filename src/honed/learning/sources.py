"""The steps of a run that a lesson most likely came from, for a person who must judge it.

It is a guess by shared words, and decides nothing.
"""

import json
from dataclasses import dataclass, replace

from honed.core.conversation import Conversation, Message
from honed.core.words import shared_words

CALLS_SHOWN = 2
# A step that shares less than this, against the nearest, shares only common words.
NEAR = 0.5


@dataclass(frozen=True)
class Source:
    """A user's turn and some calls, in order. Each result is cut to its nearest line.

    `is_a_result` says that such a line is nearer to the lesson than anything that the user said.
    """

    messages: tuple[Message, ...]
    is_a_result: bool


def source_of(lesson: str, conversation: Conversation) -> Source:
    messages = conversation.messages
    parts = [(at, "user", m.text) for at, m in enumerate(messages) if m.role == "user"]
    for at, message in enumerate(messages):
        if call := message.call:
            parts.append(
                (at, "call", json.dumps(list(call.arguments.values()), ensure_ascii=False))
            )
            lines = [] if message.interrupted else call.result.splitlines()
            parts += [(at, "result", line) for line in lines]
    scores = shared_words(lesson, [text for _, _, text in parts])
    # Among equals, the later: a correction follows its mistake.
    ranked = sorted(zip(scores, parts, strict=True), reverse=True)
    best = {kind: (score, at) for score, (at, kind, _) in reversed(ranked)}
    lines_of = {at: text for _, (at, kind, text) in reversed(ranked) if kind == "result"}
    near = (at for score, (at, kind, _) in ranked if kind != "user" and score > NEAR * ranked[0][0])
    places = set(list(dict.fromkeys(near))[:CALLS_SHOWN])

    said, turn = best.get("user", (0, 0))
    if said:
        places |= {turn, *(at for at in [turn - 1] if at > 0 and messages[at].interrupted)}
    is_a_result = best.get("result", (0, 0))[0] > said
    places |= {best["result"][1]} if is_a_result else set()
    chosen = ((at, messages[at]) for at in sorted(places))
    cut = (
        replace(m, call=replace(m.call, result=lines_of.get(at, ""))) if m.call else m
        for at, m in chosen
        if m.role != "assistant"
    )
    return Source(tuple(cut), is_a_result)
