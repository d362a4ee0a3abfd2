"""The reflector: a model that names the wrong assumption behind a failure, and the lesson in it."""

import json

from honed.core.conversation import ToolCall
from honed.core.model import Request
from honed.core.prompts import Shape, render
from honed.core.roles import Experience, Reflection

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
_SALES = (
    "For orders, count only the records whose type is 'sale'. "
    "For total, add up net over only the records whose type is 'sale'."
)
_WORKED_WITH_TOOLS = (
    (
        "Task: Where is Acme's order?\n"
        'Tool call: search({"client": "Acme"}) returned: ["K7"]\n'
        "Agent's answer: K7\nRight answer: Leeds\n"
        "Clue: search returns only ids: call search first, then pass its ids to track.",
        Finding(
            assumption="search returns the details.",
            evidence='["K7"]',
            lesson="search returns only ids: call search first, then pass its ids to track.",
            helpful=[],
            harmful=[],
        ),
    ),
    (
        "Known rules:\n[e0] For a total, add up price.\n\n"
        "Task: What did Acme spend in May?\n"
        'Tool call: invoice({"month": "May"}) returned: '
        '[{"price":9,"net":7,"type":"sale"},{"price":5,"net":4,"type":"sample"}]\n'
        "Agent's answer: orders 2, total 14\nRight answer: orders 1, total 7\n"
        f"Clue: {_SALES}",
        Finding(
            assumption="The price of every record counts.",
            evidence="net, where type is sale",
            lesson=_SALES,
            helpful=[],
            harmful=["e0"],
        ),
    ),
)


async def reflect(experience: Experience) -> Reflection:
    wrong = experience.wrong
    calls = _around_the_failure(wrong.tool_calls)
    prompt = render(
        "learning/reflector.task.md",
        rules=[entry for entry in experience.recalled.entries if entry.kind == "rule"],
        task=experience.run.task.text,
        tool_calls=calls,
        left_out=len(wrong.tool_calls) - len(calls),
        note=experience.note,
        wrong=wrong.answer,
        violations=wrong.violations[:MAX_VIOLATIONS],
        right=experience.right,
    )
    worked = _WORKED_WITH_TOOLS if calls or experience.tools else _WORKED
    request = Request(
        "reflector",
        render("learning/reflector.md"),
        prompt,
        examples=tuple((task, _spaced(finding)) for task, finding in worked),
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


def _around_the_failure(calls: tuple[ToolCall, ...]) -> list[ToolCall]:
    """Those nearest to the first and last failures and to the end, in their order."""
    failures = [at for at, call in enumerate(calls) if call.failed]
    anchors = [*failures[:1], *failures[-1:], len(calls) - 1]
    nearest = sorted(range(len(calls)), key=lambda at: min(abs(at - a) for a in anchors))
    return [calls[at] for at in sorted(nearest[:MAX_TOOL_CALLS])]


def _spaced(finding: Finding) -> str:
    return json.dumps(finding.model_dump())
