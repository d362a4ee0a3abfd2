"""promptfoo's CSV tests: each plain column is a variable, and each `__expected…` an assertion."""

import re
from collections.abc import Sequence
from typing import Any

from honed.core.errors import InputError
from honed.core.task import Case
from honed.tasks.columns import Record, cell_text, columns_of, filled, say_unused
from honed.tasks.text import as_text

# Its assertion types. A cell that opens with any other word is the expected text itself.
_KINDS = (
    r"i?contains(-[a-z]+)?|is-[a-z-]+|equals|regex|starts-with|javascript|python|ruby|fn|eval|file"
    r"|grade|llm-rubric|g-eval|similar(:[a-z]+)?|levenshtein|rouge-n|bleu|gleu|meteor|factuality"
    r"|model-graded-[a-z]+|(answer|context|conversation)-(relevance|faithfulness|recall)|classifier"
    r"|moderation|guardrails|cost|latency|perplexity(-score)?|webhook|finish-reason|word-count|pi"
    r"|select-best|max-score|search-rubric|tool-call-f1|trace-[a-z-]+|trajectory|skill-used"
)
_ASSERTION = re.compile(rf"(?s)(not-)?({_KINDS})(\([\d.]+\))?(:.*)?")


def fits(columns: Sequence[str]) -> bool:
    return any(name.startswith("__expected") for name in columns)


def read(source: str, records: Sequence[Record]) -> list[Case]:
    columns = columns_of(records)
    if not (variables := [name for name in columns if not name.startswith("__")]):
        raise InputError(f"{source} has no column with a task. Add one, such as 'question'.")
    used = (*variables, "__prefix", "__suffix")
    unused = [name for name in columns if name not in used and not name.startswith("__expected")]
    say_unused(source, unused, "Read as promptfoo's tests")
    return [_case(place, row, variables) for place, row in records]


def _case(place: str, row: dict[str, Any], variables: list[str]) -> Case:
    values = {name: text for name in variables if (text := cell_text(place, row.get(name)))}
    lines = [f"{name}: {text}" if variables[1:] else text for name, text in values.items()]
    task = filled(place, variables[0], "\n".join(lines))
    parts = as_text(row.get("__prefix")), task, as_text(row.get("__suffix"))
    task = " ".join(filter(None, parts))
    cells = filter(None, (as_text(v) for name, v in row.items() if name.startswith("__expected")))
    assertions = [cell if _ASSERTION.fullmatch(cell) else f"equals: {cell}" for cell in cells]
    texts = [a.removeprefix("equals:").strip() for a in assertions if a.startswith("equals:")]
    others = (a for a in assertions if not a.startswith("equals:") or len(set(texts)) > 1)
    return Case(task, texts[0] if texts else None, assertions=tuple(others), place=place)
