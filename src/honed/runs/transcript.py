"""A run as text for a model, cut to a size. What tells most about the mistake is cut last."""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from honed.core.conversation import Conversation, Message, ToolSchema
from honed.support.prompts import CHARACTERS_PER_TOKEN, as_data, clip

# A step that is cut shorter than this says nothing, so it is left out instead.
SHORTEST_STEP = 60
GAP = "[…]"


@dataclass(frozen=True)
class Transcript:
    instructions: str
    tools: str
    steps: str


def transcript(
    conversation: Conversation,
    tokens: int,
    feedback: str = "",
    corrections: Sequence[int] = (),
    *,
    goes_on: bool = False,
) -> Transcript:
    """In order of worth: the steps at fault, the instructions, the other steps, the tools.

    If it `goes_on`, its last words are not its answer.
    """
    steps = _steps(conversation, feedback, corrections, goes_on)
    telling = sorted((s for s in steps if s.worth), key=lambda step: (-step.worth, -step.place))
    shown = _fit(telling, tokens // 2)

    about = " ".join([feedback, *shown.values()])
    left = tokens - sum(map(_size, shown.values()))
    others = [step for step in steps if not step.worth]
    needed = sum(_size(step.text()) for step in others)
    instructions = _about(conversation.instructions, about, max(left * 2 // 3, left - needed))
    left -= _size(instructions)

    others.sort(key=lambda step: min(abs(step.place - key.place) for key in telling))
    shown |= (more := _fit(others, left))
    left -= sum(map(_size, more.values()))
    if left > 0:  # There is room, so nothing that tells need be cut.
        whole = _fit(telling, left + sum(_size(shown.get(step, "")) for step in telling))
        left -= sum(_size(text) - _size(shown.get(step, "")) for step, text in whole.items())
        shown |= whole

    lines = []
    for is_shown, group in groupby(steps, shown.__contains__):
        own = [shown.get(step, "") for step in group]
        lines += own if is_shown else [f"({len(own)} steps are left out.)"]
    return Transcript(instructions, described(conversation.tools, left), "\n".join(lines))


def described(tools: Sequence[ToolSchema], tokens: int) -> str:
    """With their parameters if there is room, else briefly, else not at all."""
    brief = [f"- {tool.name}: {' '.join(tool.description.split())}" for tool in tools]
    full = [f"{line} {_json(tool.parameters)}" for line, tool in zip(brief, tools, strict=True)]
    return next((text for text in map("\n".join, (full, brief)) if _size(text) <= tokens), "")


@dataclass(frozen=True)
class _Step:
    place: int
    label: str
    message: Message
    times: int
    worth: int

    def text(self, tokens: int = 10**9) -> str:
        stopped = "\n(Here the user stopped the agent.)" if self.message.interrupted else ""
        if not (call := self.message.call):
            return f"{self.label}: {as_data(clip(self.message.text, tokens))}{stopped}"
        arguments = clip(_json(call.arguments), max(tokens // 2, tokens - _size(call.result)))
        result = clip(call.result, max(tokens // 2, tokens - _size(arguments)))
        again = f", {self.times} times," if self.times > 1 else ""
        outcome = "failed" if call.failed else "returned"
        made = f"Tool call: {as_data(call.tool)}({arguments}){again}"
        return f"{made} {outcome}: {as_data(result)}{stopped}"


def _steps(
    conversation: Conversation, feedback: str, corrections: Sequence[int], goes_on: bool
) -> list[_Step]:
    """Calls that repeat one after another are folded."""
    turns = [(at, m) for at, m in enumerate(conversation.messages) if m.role != "system"]
    last_call = max((at for at, message in turns if message.call), default=-1)
    named, one_turn = set(_words(feedback)), not (goes_on or conversation.follow_ups)
    steps = []
    for message, group in groupby(turns, lambda turn: turn[1]):
        places = [at for at, _ in group]
        at, call = places[-1], message.call
        first, last = places[0] == turns[0][0], at == turns[-1][0]
        label = "User" if message.role == "user" else "Agent"
        if one_turn and (first or last):
            label = "Task" if message.role == "user" else "Agent's answer"
        if at in corrections:
            label, worth = "User, correcting the agent", 3
        elif message.interrupted or (call and (call.failed or call.tool.casefold() in named)):
            worth = 4
        elif first or (last and (one_turn or goes_on)):
            worth = 5
        else:
            worth = 2 if at + 1 in corrections else 1 if at == last_call else 0
        steps.append(_Step(at, label, message, len(places), worth))
    return steps


def _fit(steps: Sequence[_Step], tokens: int) -> dict[_Step, str]:
    """As many of the first steps as fit. The longest are cut, all to the same length."""
    kept: list[_Step] = []
    least = 0
    for step in steps:
        if (least := least + _size(step.text(SHORTEST_STEP))) > tokens:
            break
        kept.append(step)

    def total(cap: int) -> int:
        return sum(_size(step.text(cap)) for step in kept)

    cap = max(SHORTEST_STEP, bisect_right(range(max(0, tokens) + 1), tokens, key=total) - 1)
    return {step: step.text(cap) for step in kept}


def _about(instructions: str, subject: str, tokens: int) -> str:
    """All of them if they fit, else the lines that share the rarest words with `subject`."""
    if _size(instructions) <= tokens:
        return instructions
    lines = [clip(line, tokens // 2) for line in instructions.splitlines() if line.strip()]
    words = [set(_words(line.replace("_", " "))) for line in lines]
    spread = Counter(word for own in words for word in own)
    wanted, kept = set(_words(subject.replace("_", " "))), set()
    rarity = [sum(1 / spread[word] for word in own & wanted) for own in words]
    for at in sorted(range(len(lines)), key=lambda at: -rarity[at]):
        if _size(lines[at]) + 2 <= tokens:
            tokens -= _size(lines[at]) + 2
            kept.add(at)
    marked = (line if at in kept else GAP for at, line in enumerate(lines))
    return "\n".join(line for line, _ in groupby(marked))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _size(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
