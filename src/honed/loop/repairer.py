"""The repairer: a model that is shown a draft's violations, and patches those places."""

import json
from dataclasses import replace
from functools import partial
from typing import Literal

import jsonpatch
import jsonpointer

from honed.core.roles import Attempt, PatchError
from honed.core.run import Draft
from honed.loop.prompting import question, read_answer
from honed.runs.formats.parts import decoded
from honed.support.prompts import Shape, render
from honed.support.records import is_json

# Below this, a patch would be as long as the answer itself.
SHORT_ANSWER_CHARACTERS = 400
MAX_VIOLATIONS = 20


class TextEdit(Shape):
    find: str
    replace: str


class TextPatch(Shape):
    edits: list[TextEdit]

    def apply(self, draft: str) -> str:
        for edit in self.edits:
            count = draft.count(edit.find) if edit.find else 0
            if count != 1:
                raise PatchError(f"{edit.find!r} occurs {count} times in the draft, not once")
            draft = draft.replace(edit.find, edit.replace)
        return draft


class JsonEdit(Shape):
    op: Literal["add", "replace", "remove"]
    path: str
    value: str  # JSON as text, since strict schemas have no "any value". Its quotes may be missing.


class JsonPatch(Shape):
    edits: list[JsonEdit]

    def apply(self, draft: str) -> str:
        steps = [{"op": e.op, "path": e.path, "value": decoded(e.value)} for e in self.edits]
        try:
            patched = jsonpatch.apply_patch(json.loads(draft), steps)
        except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError) as error:
            raise PatchError(str(error)) from None
        return json.dumps(patched, ensure_ascii=False) if self.edits else draft


async def repair(attempt: Attempt) -> Draft:
    draft = attempt.draft
    kind = _patch_kind(attempt)
    request = question("repairer", attempt, tool_calls=draft.tool_calls)
    prompt = render(
        "loop/repairer.md",
        question=request.prompt,
        draft=draft,
        violations=sorted(draft.violations, key=lambda v: not v.hard)[:MAX_VIOLATIONS],
        rules=attempt.task.rules,
        setbacks=attempt.setbacks,
        patch=kind,
    )
    request = replace(request, prompt=prompt, pattern=attempt.format.pattern)
    if kind == "redo":
        answer = await attempt.ask(request, partial(read_answer, attempt.format))
        return Draft(answer, tool_calls=draft.tool_calls)
    shape = JsonPatch if kind == "json" else TextPatch
    schema = shape.model_json_schema()
    request = replace(request, schema=schema, choices=(), pattern="", examples=())
    patch: JsonPatch | TextPatch = await attempt.ask(request, shape.read)
    try:
        answer = patch.apply(draft.answer)
    except PatchError as error:
        error.patch = patch.model_dump_json()
        raise
    return Draft(answer, patch=patch.model_dump_json(), tool_calls=draft.tool_calls)


def _patch_kind(attempt: Attempt) -> str:
    answer = attempt.draft.answer
    if len(answer) <= SHORT_ANSWER_CHARACTERS or attempt.format.choices:
        return "redo"
    if attempt.format.language != "json":
        return "text"
    return "json" if is_json(answer) else "redo"
