"""A capable model's part in reading a wish: it fills in the record."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from honed import InputError, Request
from honed.schedule.clock import OPEN_END, clock
from honed.schedule.files.names import find, folded
from honed.schedule.files.rules import KEYS, RuleReader
from honed.schedule.files.values import a_list
from honed.schedule.week import Week
from honed.schedule.wishes.presets import KINDS, PRESETS
from honed.schedule.wishes.wish import Wish, given, recognised
from honed.support.prompts import closed_object, render, unfence

# Only a person makes a must, or sets a priority. A model gives a window by its two ends.
_RULE = [name for name in KEYS if name not in ("must", "priority", "text", "window")]
_CONDITION = _RULE[: _RULE.index("per")]


def _schema(name: str) -> dict[str, Any]:
    """In the form that every provider's strict mode takes."""
    holds, _, choices = KEYS[name]
    allowed = [choice for choice in choices if choice != "shifts_apart"]
    text: dict[str, Any] = {"type": "string"} | ({"enum": allowed} if allowed else {})
    if holds == "object":
        return _tables(_CONDITION)
    lists: dict[str, Any] = {
        "array": {"type": "array", "items": text},
        "number": {"type": ["number", "null"]},
    }
    return text if holds == "string" else lists.get(holds, {"type": holds})


def _tables(names: Sequence[str]) -> dict[str, Any]:
    return {"type": "array", "items": closed_object(**{name: _schema(name) for name in names})}


_TEXT, _TEXTS = _schema("text"), _schema("who")
SCHEMA = closed_object(
    kind=_TEXT | {"enum": list(KINDS)},
    employees=_TEXTS,
    days=_schema("days"),
    dates=_TEXTS,
    shifts=_TEXTS,
    count=_schema("span"),
    hours=_TEXT,
    rules=_tables(_RULE),
    aside=_TEXTS,
    question=_TEXT,
)


def request(text: str, week: Week, corrected: Sequence[Wish]) -> Request:
    examples = tuple((wish.text, _filled_in(wish)) for wish in corrected)
    system = render("schedule/wishes/reader.md", week=week)
    return Request("generator", system, text, examples=examples, schema=SCHEMA)


def read(reply: str) -> dict[str, Any]:
    record = json.loads(unfence(reply))
    if not isinstance(record, dict) or folded(record.get("kind")) not in map(folded, KINDS):
        raise ValueError("a reading is a JSON object with a kind")
    return record | {"kind": find(record["kind"], KINDS)}


def wish_in(record: Mapping[str, Any], week: Week) -> Wish:
    """Raises `InputError` for a name that the shop doesn't have, or a rule that makes no sense."""
    tables = a_list(record.get("rules") or []) if record["kind"] != "free_text" else []
    rules = tuple(RuleReader(week, "A rule").rule(_table(table, _RULE)) for table in tables)
    if record["kind"] not in PRESETS:
        return recognised(rules) if rules else Wish("")
    table = {key: record.get(key) for key in ("days", "dates", "shifts")}
    table |= {"who": record.get("employees"), "at_least": record.get("count")}
    table |= {"window": record.get("hours") if record["kind"] == "extra_shift" else None}
    wish = Wish.of(record["kind"], **RuleReader(week, "The wish").fields(table))
    return Wish("", rules=wish.rules + rules) if rules and not wish.lacks else wish


def _table(rule: object, fields: Sequence[str]) -> dict[str, Any]:
    """Only the record's own fields, so that no model makes a must or sets a priority."""
    if not isinstance(rule, dict):
        raise InputError("A rule is an object.")
    table = {key: rule[key] for key in fields if key in rule}
    if len(conditions := a_list(table.pop("only_if", None) or [])) > 1:
        raise InputError("A rule takes one condition at most.")
    return table | {"only_if": _table(conditions[0], _CONDITION)} if conditions else table


def _filled_in(wish: Wish) -> str:
    def shown(rule: dict[str, Any]) -> dict[str, Any]:
        start, end = rule.pop("window", (0, OPEN_END))
        rule |= {"after": clock(start)} if start else {}
        rule |= {"before": clock(end)} if end < OPEN_END else {}
        return rule | ({"only_if": [shown(rule["only_if"])]} if "only_if" in rule else {})

    blanks, rules = wish.blanks, wish.rules if wish.kind == "rule" else ()
    fields = {"kind": wish.kind} | {key: blanks[key] for key in ("employees", "days", "shifts")}
    more = {
        "dates": blanks["dates"],
        "count": blanks["count"] > 1 and blanks["count"],
        "hours": blanks["window"] and str(wish.rules[0].window),
        "rules": [shown(given(rule)) for rule in rules],
    }
    return json.dumps(fields | {k: v for k, v in more.items() if v}, ensure_ascii=False)
