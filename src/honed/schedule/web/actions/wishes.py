"""The forms about wishes and rules: in words, from a short list, or field by field."""

from dataclasses import replace
from typing import Any

from honed import InputError, ModelError
from honed.schedule import Wish
from honed.schedule.clock import clock
from honed.schedule.files.rules import KEYS, RuleReader
from honed.schedule.files.tables import warn
from honed.schedule.planning.plan import Plan
from honed.schedule.rules.rule import Rule
from honed.schedule.web.forms import Done, Form
from honed.schedule.wishes.presets import PRESETS
from honed.schedule.words import short_date
from honed.support.identity import digest

LONGEST_WISH = 500
HIGH = 10
STRENGTHS = {"wish": "A wish", "high": "An important wish", "must": "A must"}


def wish(form: Form) -> Done:
    if not form.rota.is_set_up:
        raise InputError("Add the people and the shifts first.")
    if len(text := form["text"]) > LONGEST_WISH:
        raise InputError(f"A wish may have {LONGEST_WISH} letters. Make it two.")
    try:
        [read] = form.rota.scheduler.read_wishes(form.rota.week, [text])
    except ModelError as error:
        warn("%s", error)
        cause = str(error).partition(". ")[0].rstrip(".")
        raise ModelError(f"{cause}. Try again, or fill in a form, which needs no model.") from None
    read = replace(read, must=read.must and read.confirmed)
    return Done(_with(form, read, text), f"Added the wish “{text}”", "rules")


def confirm(form: Form) -> Done:
    """One of a small model's readings, which is then remembered for that wording."""
    wishes = {wish.text: wish for wish in form.plan.all_wishes}
    text = form.one_of("wish", wishes, "wishes")
    offered = {str(number): one for number, one in enumerate(readings(wishes[text]))}
    chosen = offered[form.one_of("reading", offered, "readings")]
    read = form.rota.scheduler.confirm_wish(form.plan.week, chosen)
    return Done(_with(form, read, text), f"“{text}” means: {read.reading}", "rules")


def readings(wish: Wish) -> tuple[Wish, ...]:
    """The likeliest first."""
    return wish.readings or ((wish,) if wish.rules else ())


def correct(form: Form) -> Done:
    """A wish of one of the common kinds: a new one, or the right reading of one in words."""
    week, text = form.plan.week, form["wish"]
    if (kind := form["kind"]) not in PRESETS and not (text and kind == "free_text"):
        raise InputError("Choose what the wish is about.")
    table = _table(form) | {"who": form.visit.all("employees"), "at_least": form["count"]}
    new = Wish.of(kind, text, **RuleReader(week, "The wish").fields(table))
    if new.lacks:
        raise InputError(f"For that kind of wish, choose {new.lacks}.")
    if text:
        new = form.rota.scheduler.correct_wish(week, new)
    else:
        new = replace(new, text=new.reading[0].upper() + new.reading[1:])
    says = f"{'Corrected' if text else 'Added'} the wish “{new.text}”"
    return Done(_with(form, replace(new, **_strength(form)), text), says, "rules")


def unwish(form: Form) -> Done:
    text = form["wish"]
    return Done(_without(form.plan, text), f"Removed the wish “{text}”", "rules")


def rule(form: Form) -> Done:
    new = rule_in(form)
    if text := form["wish"]:
        read = Wish(text, rules=(replace(new, must=False, priority=1),))
        read = form.rota.scheduler.correct_wish(form.plan.week, read)
        plan = _with(form, replace(read, **_strength(form)), text)
        return Done(plan, f"Corrected the wish “{text}”", "rules")
    plan = _without_rule(form.plan, form["rule"])
    if form["remember"]:
        plan = plan.with_usual(rules=(*plan.usual.rules, new))
    else:
        plan = plan.with_week(rules=(*plan.week.rules, new))
    return Done(plan, f"{'Changed a' if form['rule'] else 'New'} rule: {told_back(form)}", "rules")


def remove_rule(form: Form) -> Done:
    ended, _ = form.pick("rule", rules_by_key(form.plan).values(), "rules")
    plan = _without_rule(form.plan, form["rule"])
    return Done(plan, f"Removed a rule: {ended.sentence}", "rules")


def rules_by_key(plan: Plan) -> dict[str, Rule]:
    return {digest(rule): rule for rule in (*plan.usual.rules, *plan.week.rules)}


def roles_in(plan: Plan) -> list[str]:
    held = (role for person in plan.week.employees.values() for role in person.roles)
    needed = (role for s in plan.week.shifts.values() for role in (*s.roles, *s.seats))
    return sorted({*held, *needed})


def told_back(form: Form) -> str:
    """The form's rule as a sentence, with how strong it is and for which weeks."""
    new, dates = rule_in(form), form.rota.dates
    strength = "It is a must" if new.must else "It is a wish, granted where the musts allow"
    when = f"every week from {short_date(dates.start)}"
    return f"{new.sentence}. {strength}, {when if form['remember'] else f'for {dates.title} only'}"


def rule_in(form: Form) -> Rule:
    if form["within"] == "" and form["at_least"] == form["at_most"] == "":
        raise InputError("Give the fewest, the most, or how far people may differ.")
    if form["measure"] == "sequence" and not form["then"]:
        raise InputError("Choose the shift that follows on the next day.")
    condition = _table(form, "if-") if form["if-measure"] else None
    table = _table(form) | _strength(form) | {"only_if": condition}
    try:
        return RuleReader(form.plan.week, "The rule").rule(table)
    except InputError as error:
        raise InputError(str(error).removeprefix("The rule: ").replace("_", " ")) from None


def _table(form: Form, prefix: str = "") -> dict[str, Any]:
    """The form's fields are named for a rule's keys, but for the two ends of its window."""
    table: dict[str, Any] = {}
    for name, key in KEYS.items():
        is_list = key.holds == "array" and name != "dates"
        typed = [*filter(None, form.visit.all(prefix + name))] if is_list else form[prefix + name]
        table[name] = bool(typed) if key.holds == "boolean" else typed
    hours = form.hours(f"{prefix}from", f"{prefix}to")
    return table | ({"after": clock(hours.start), "before": clock(hours.end)} if hours else {})


def _strength(form: Form) -> dict[str, Any]:
    """A priority that the page doesn't offer is sent back as its number."""
    own = form["strength"]
    priority = int(own) if own.isascii() and own.isdecimal() else HIGH if own == "high" else 1
    return {"must": own == "must", "priority": priority}


def _with(form: Form, new: Wish, old: str) -> Plan:
    plan = form.plan
    was_standing = any(_is(wish, old) for wish in plan.usual.wishes)
    is_standing = form["remember"] or (was_standing and "strength" not in form.visit.form)
    if new.must and not new.rules:
        raise InputError("Only a wish that code can check may be a must.")
    plan = _without(_without(plan, old), new.text)
    if is_standing:
        return plan.with_usual(wishes=(*plan.usual.wishes, new))
    return replace(plan, wishes=(*plan.wishes, new))


def _without(plan: Plan, text: str) -> Plan:
    plan = plan.with_usual(wishes=tuple(w for w in plan.usual.wishes if not _is(w, text)))
    return replace(plan, wishes=tuple(wish for wish in plan.wishes if not _is(wish, text)))


def _without_rule(plan: Plan, key: str) -> Plan:
    plan = plan.with_usual(rules=tuple(r for r in plan.usual.rules if digest(r) != key))
    return plan.with_week(rules=tuple(rule for rule in plan.week.rules if digest(rule) != key))


def _is(wish: Wish, text: str) -> bool:
    return wish.text.casefold() == text.casefold()
