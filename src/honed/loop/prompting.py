"""The part of a prompt that the generator and the repairer have in common.

Stable text comes first, recalled entries next and the task last. A repair's prompt is fresh, but
opens like its draft's, so a model that caches prefixes reads little more than the violations.
"""

import json
import re
from collections.abc import Sequence
from functools import partial

from honed.core.conversation import ToolCall
from honed.core.entry import Entry
from honed.core.model import Request, Role
from honed.core.roles import Attempt, Format
from honed.loop.tools import Tool
from honed.support.prompts import render, unfence

MAX_REMINDERS = 3


def question(
    role: Role,
    attempt: Attempt,
    tools: Sequence[Tool] = (),
    tool_calls: Sequence[ToolCall] = (),
    *,
    native: bool = False,
) -> Request:
    """`tools` are those to be called by JSON replies. With `native` ones, examples are notes."""
    recalled, form = attempt.recalled, attempt.format
    longest = attempt.ask.budget_for(role).tool_result
    # Shown as earlier turns, examples set the reply's form. With tools, that form is calls.
    examples = [e for e in recalled.entries if e.kind == "example" and (e.tool_calls or not tools)]
    examples = [] if native else examples
    rules = [entry for entry in recalled.always if entry.kind == "rule"]
    placed = {*examples, *rules}
    notes = [entry for entry in recalled.entries if entry not in placed]
    context = partial(render, "loop/context.md", instructions=attempt.instructions, format=form)
    listed = () if tools else tool_calls
    prompt = render(
        "loop/generator.md", notes=notes, task=attempt.task, tool_calls=listed, longest=longest
    )
    turns = [(example.text, example.answer or "") for example in examples]
    if tools:
        turns = []
        for example in examples:
            earlier, last = _as_turns(example.text, example.tool_calls, (), longest)
            turns += [*earlier, (last, _move(working=example.working, answer=example.answer))]
        known = [entry for entry in recalled.entries if entry.kind == "rule"]
        earlier, prompt = _as_turns(prompt, tool_calls, known, longest)
        turns += earlier
    return Request(
        role,
        context(tools=tools, rules=rules),
        prompt,
        examples=tuple(turns),
        schema=form.schema,
        choices=form.choices,
        pattern="|".join(map(_literally, recalled.shortlist)) or form.pattern,
    )


def _as_turns(
    task: str, calls: Sequence[ToolCall], rules: Sequence[Entry], longest: int
) -> tuple[list[tuple[str, str]], str]:
    """Each call as a reply, and its result as the next prompt, which the last one still awaits."""
    results = (
        render("loop/result.md", call=c, reminders=_about(c, rules), longest=longest) for c in calls
    )
    prompts = [task, *results]
    replies = (_move(tool=call.tool, arguments=call.arguments) for call in calls)
    return list(zip(prompts, replies, strict=False)), prompts[-1]


def _about(call: ToolCall, rules: Sequence[Entry]) -> list[Entry]:
    """The rules that name a field of the result. Some turns on, a small model has lost them."""
    fields = set(re.findall(r'"(\w+)":', call.result))
    return [rule for rule in rules if fields & set(re.findall(r"\w+", rule.text))][:MAX_REMINDERS]


def _move(**move: object) -> str:
    return json.dumps({"next": move}, ensure_ascii=False)


def _literally(text: str) -> str:
    """Unlike `re.escape`, this escapes only what every dialect of regular expressions accepts."""
    return re.sub(r"[\\.+*?()|\[\]{}^$&~]", r"\\\g<0>", text)


def read_answer(form: Format, reply: str) -> str:
    answer = reply if form.language == "text" else unfence(reply, form.language)
    spelling = {choice.casefold(): choice for choice in form.choices}
    if answer in form.choices:
        return answer
    return spelling.get(answer.strip("\"'`. ").casefold(), answer)
