"""The reflector: a model that names the wrong assumption behind a failure, and the lesson in it."""

import json

from honed.core.model import Request
from honed.core.prompts import Shape, render
from honed.core.roles import Experience, Reflection
from honed.learning.terms import missed_terms

MAX_VIOLATIONS = 5
MAX_TOOL_CALLS = 8


class Finding(Shape):
    assumption: str
    evidence: str
    lesson: str
    helpful: list[str]
    harmful: list[str]


# A small model copies the form of these far better than it follows a description of it.
_WORKED = (
    (
        "Task: How many orders did Acme place?\n"
        "Agent's answer: SELECT COUNT(*) FROM orders WHERE client = 'Acme'\n"
        "Right answer: SELECT COUNT(*) FROM orders WHERE client = 'Acme' AND is_test = 0\n"
        "The agent missed: is_test, 0",
        Finding(
            assumption="Every order is real.",
            evidence="is_test = 0",
            lesson="Test orders don't count: add is_test = 0 to every query on orders.",
            helpful=[],
            harmful=[],
        ),
    ),
    (
        "Known rules:\n[e0] Weights are in kilograms.\n\n"
        "Task: How many kilograms is parcel 12?\n"
        'Tool call: parcel({"id": 12}) returned: {"weight": 2500}\n'
        "Agent's answer: 2500\nRight answer: 2.5",
        Finding(
            assumption="weight is in kilograms.",
            evidence="2500 became 2.5",
            lesson="A parcel's weight is in grams: for kilograms, divide weight by 1000.",
            helpful=[],
            harmful=["e0"],
        ),
    ),
)


async def reflect(experience: Experience) -> Reflection:
    wrong = experience.wrong
    calls = sorted(enumerate(wrong.tool_calls), key=lambda pair: not pair[1].failed)
    prompt = render(
        "learning/reflector.task.md",
        rules=[entry for entry in experience.recalled.entries if entry.kind == "rule"],
        task=experience.run.task.text,
        tool_calls=[call for _, call in sorted(calls[:MAX_TOOL_CALLS], key=lambda pair: pair[0])],
        wrong=wrong.answer,
        violations=wrong.violations[:MAX_VIOLATIONS],
        right=experience.right,
        missed=[] if experience.format.choices else missed_terms(experience),
    )
    request = Request(
        "reflector",
        render("learning/reflector.md"),
        prompt,
        examples=tuple((task, _spaced(finding)) for task, finding in _WORKED),
        schema=Finding.model_json_schema(),
    )
    found = await experience.ask(request, Finding.read)
    return Reflection(
        assumption=found.assumption,
        evidence=found.evidence,
        lesson=found.lesson.strip(),
        helpful=tuple(found.helpful),
        harmful=tuple(found.harmful),
    )


def _spaced(finding: Finding) -> str:
    return json.dumps(finding.model_dump())
