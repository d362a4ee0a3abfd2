"""Graders of text: by its letters, as JSON, or by a model."""

import json
import unicodedata

from honed.core.grade import Grade, Grader
from honed.core.model import Ask, Request
from honed.support.prompts import Shape, render, unfence


class Exact(Grader):
    name = "exact"

    async def compare(self, task: str, answer: str, reference: str, ask: Ask) -> Grade:
        return Grade(_as_seen(answer) == _as_seen(reference))


class Json(Grader):
    name = "json"

    def objection(self, reference: str) -> str:
        try:
            json.loads(reference)
        except ValueError as error:
            return f"the reference is not JSON ({error}). Correct it, or choose another grader"
        return ""

    async def compare(self, task: str, answer: str, reference: str, ask: Ask) -> Grade:
        try:
            return Grade(_canonical(unfence(answer)) == _canonical(reference))
        except ValueError:
            return Grade(0, "The answer is not JSON.")


class Comparison(Shape):
    explanation: str
    same: bool


class ByModel(Grader):
    name = "judge"

    async def compare(self, task: str, answer: str, reference: str, ask: Ask) -> Grade:
        prompt = render("loop/graders/judge.task.md", task=task, answer=answer, reference=reference)
        schema = Comparison.model_json_schema()
        request = Request("grader", render("loop/graders/judge.md"), prompt, schema=schema)
        found = await ask(request, Comparison.read)
        return Grade(found.same, found.explanation)


def _as_seen(text: str) -> str:
    """Nobody can tell a no-break space from a space, or how an accent is encoded."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().casefold()


def _canonical(text: str) -> str:
    """Key order and the spelling of numbers don't count; `true` and `1` stay apart."""

    def number(digits: str) -> float:
        return int(value) if (value := float(digits)).is_integer() else value

    return json.dumps(json.loads(text, parse_float=number), sort_keys=True)
