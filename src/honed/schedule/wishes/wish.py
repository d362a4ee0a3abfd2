"""A manager's wish: its text, and its rules."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from honed import InputError
from honed.schedule.rules.rule import Rule
from honed.schedule.wishes.presets import PRESETS
from honed.support.prompts import unfence
from honed.support.records import dump, load

_OF_THE_WISH = ("text", "must", "priority", "read_by", "confirmed")


@dataclass(frozen=True)
class Wish:
    """A manager's words, and the `rules` that they mean. With none, only a model can judge it.

    `kind` names the preset that built the rules, if one did. `question` says why it has none.
    Only a person makes a wish a `must`, or gives it a higher `priority`.
    What a small model read is not `confirmed`, and has its likeliest `readings`, the best first.
    """

    text: str
    kind: str = "free_text"
    _: KW_ONLY
    rules: tuple[Rule, ...] = ()
    must: bool = False
    priority: int = 1
    read_by: Literal["model", "person", "playbook"] = "person"
    question: str = ""
    confirmed: bool = True
    readings: tuple["Wish", ...] = ()

    def __post_init__(self) -> None:
        if self.kind != "free_text" and not self.rules:
            raise InputError(f"The wish {self.text!r}: the kind {self.kind} needs a rule.")
        if self.rules and self.kind not in PRESETS:
            object.__setattr__(self, "kind", "rule")
        # Each reading is this very wish, but for its rules.
        own = {name: getattr(self, name) for name in _OF_THE_WISH}
        object.__setattr__(self, "readings", tuple(replace(r, **own) for r in self.readings))

    @classmethod
    def of(cls, kind: str, text: str = "", **blanks: Any) -> "Wish":
        """Built by a preset, from a rule's fields such as `who` and `days`."""
        return cls(text, kind, rules=PRESETS[kind].build(blanks) if kind in PRESETS else ())

    @property
    def lacks(self) -> str:
        return PRESETS[self.kind].lacks(self.rules[0]) if self.kind in PRESETS else ""

    @property
    def reading(self) -> str:
        if self.kind in PRESETS:
            return PRESETS[self.kind].read(self.rules[0])
        return ". ".join(rule.sentence for rule in self.rules) or "nothing that code can check"

    @property
    def blanks(self) -> dict[str, Any]:
        """What its preset was given, as JSON."""
        names = PRESETS[self.kind].blanks if self.kind in PRESETS else ()
        own = {name: dump(self.rules[0])[name] for name in names}
        lists = {name: own.get(name, []) for name in ("days", "shifts", "dates")}
        numbers = {"count": int(own.get("at_least", 1)), "window": own.get("window")}
        return {"employees": own.get("who", []), **lists, **numbers}


def recognised(rules: Sequence[Rule]) -> Wish:
    """A wish for these rules, of the kind that says the same if there is one."""
    first, *others = rules
    blanks = {name: getattr(first, name) for name in ("who", "days", "dates", "shifts")}
    days_off = Rule(**blanks, measure="days_off", at_least=len(first.days or first.dates))
    if not others and replace(first, per="week") in (Rule(**blanks, at_most=0), days_off):
        kinds = ["avoid_shift" if first.shifts else "day_off"]
    elif first.than:
        kinds = []
    else:
        blanks |= {"window": first.window, "at_least": first.at_least}
        kinds = [kind for kind in PRESETS if PRESETS[kind].build(blanks) == tuple(rules)]
    wish = Wish.of(kinds[0], **blanks) if kinds else None
    return wish if wish and not wish.lacks else Wish("", rules=tuple(rules))


def as_answer(wish: Wish) -> str:
    """Its reading as JSON: the answer of a reading run, and of an entry in the playbook."""
    return json.dumps(_record(wish), ensure_ascii=False)


def _record(wish: Wish) -> dict[str, Any]:
    fields = dump(wish, "text", "read_by", "confirmed") | {"rules": list(map(given, wish.rules))}
    fields["readings"] = [_record(reading) | {"text": ""} for reading in wish.readings]
    unconfirmed = {} if wish.confirmed else {"confirmed": False}
    return {key: value for key, value in fields.items() if value} | unconfirmed


def from_answer(text: str, answer: str) -> Wish:
    """Raises `ValueError` for anything that is no reading."""
    fields = json.loads(unfence(answer))
    if not isinstance(fields, dict) or "kind" not in fields:
        raise ValueError("a reading is a JSON object with a kind")
    try:
        return load(Wish, with_rules(fields) | {"text": text})
    except InputError as error:
        raise ValueError(str(error)) from None


def given(rule: Rule) -> dict[str, Any]:
    """As JSON, without the fields that are at their defaults."""
    usual = dump(Rule(at_least=0)) | {"at_least": None}
    fields = {key: value for key, value in dump(rule).items() if value != usual[key]}
    return fields | ({"only_if": given(rule.only_if)} if rule.only_if else {})


def with_rules(record: Mapping[str, Any]) -> dict[str, Any]:
    """Formats 0001 and 0002 saved a preset's blanks in place of its rules."""
    if record["kind"] not in PRESETS or record.get("rules"):
        return dict(record)
    fields = {key: record[key] for key in ("days", "dates", "shifts", "window") if key in record}
    fields |= {"who": record.get("employees", ()), "at_least": record.get("count", 1)}
    rules = PRESETS[record["kind"]].build(vars(load(Rule, fields)))
    return {**record, "rules": list(map(dump, rules))}
