"""How a person sets a rule's guard, and how recorded runs settle its mode."""

import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from honed.core.entry import Entry
from honed.core.errors import InputError
from honed.core.guard import Backtest, Firing, Guard
from honed.core.run import run_key
from honed.core.score import Ruling
from honed.guards.backtest import finding, turns_in
from honed.guards.vetting import KnownTools, failed_tests, may_mix_numbers, vet
from honed.store.firings import TOKENS_KEPT
from honed.store.history import History
from honed.support.prompts import clip
from honed.support.records import is_json

_DOES = {"enforce": "is enforced", "watch": "only watches"}
_log = logging.getLogger("honed")


@dataclass(frozen=True)
class GuardChange:
    """What a person gave. None leaves a part as it is, and an empty condition removes it all."""

    on: str | None = None
    block_if: str | None = None
    enforce: bool | None = None
    blocks: Iterable[object] | None = None
    allows: Iterable[object] | None = None
    new_tool: bool = False
    judge: bool | None = None
    ask: bool | None = None


def as_test(step: object) -> str:
    """It is given as data, or as its JSON."""
    if isinstance(step, str) and (not step or is_json(step)):
        return step.strip()
    return json.dumps(step, ensure_ascii=False, default=str)


def with_guard(entry: Entry, change: GuardChange, tools: KnownTools | None = None) -> Entry:
    """A changed condition watches again, and must pass the tests that the guard has."""
    old = entry.guard or Guard("", "")
    on = change.on or old.on
    block_if = old.block_if if change.block_if is None else change.block_if
    judged = old.judged if change.judge is None else change.judge
    if change.block_if == "" and not judged:
        return replace(entry, guard=None)
    if not (block_if or judged or change.on or change.enforce or change.ask):
        return replace(entry, guard=None)
    if not (on and (block_if or judged)):
        raise InputError(
            "A guard needs what it watches (--on), and a condition (--block-if) or --judge."
        )
    if entry.kind == "example":
        raise InputError("Only a rule can have a guard, and this is an example.")
    is_new = old.condition != (on, block_if, judged)
    guard = replace(
        Guard(on, block_if, judged=judged) if is_new else old,
        blocks=_tests(change.blocks, old.blocks),
        allows=_tests(change.allows, old.allows),
        asks=old.asks and not change.enforce if change.ask is None else change.ask,
    )
    if is_new or change.blocks is not None or change.allows is not None:
        vet(guard, tools if is_new and not change.new_tool else None)
    if is_new and may_mix_numbers(block_if):
        _log.warning(
            "This condition errs, and so blocks, where it mixes a whole number with a decimal. "
            "If it may, write each value as double(value)."
        )
    if guard.asks and judged:
        raise InputError("A guard asks either a person (--ask) or a model (--judge).")
    if change.enforce is False:
        guard = watching(guard)
    elif change.enforce or change.ask:
        guard = enforced(guard)
    return replace(entry, guard=guard)


def reworded(entry: Entry, text: str) -> Entry:
    """A judged guard's text is its condition, so a new one watches again."""
    guard = entry.guard
    if guard and guard.judged and text != entry.text:
        guard = Guard(guard.on, guard.block_if, judged=True)
    return replace(entry, text=text, guard=guard)


def _tests(steps: Iterable[object] | None, old: tuple[str, ...]) -> tuple[str, ...]:
    """New tests join the old. An empty one clears them first."""
    if steps is None:
        return old
    given = list(map(as_test, [steps] if isinstance(steps, str | dict) else steps))
    kept = () if "" in given or not given else old
    return tuple(dict.fromkeys((*kept, *filter(None, given))))


def enforced(guard: Guard) -> Guard:
    """As a person chose. That takes back their word that one of its blocks was wrong."""
    overruled = failed_tests(guard).keys() & set(guard.allows)
    for test in overruled:
        _log.warning("The guard blocks %s again, so that is no test of it now.", clip(test, 50))
    allows = tuple(test for test in guard.allows if test not in overruled)
    return replace(guard, mode="enforce", set_by="person", allows=allows)


def watching(guard: Guard) -> Guard:
    return replace(guard, mode="watch", set_by="person")


def overrule(firing: Firing | None, entry: Entry, history: History) -> list[Entry]:
    """The entry, with a guard that only watches, and that must allow the step of this firing."""
    [entry] = guarded([entry], [entry.id])
    assert entry.guard
    guard = watching(entry.guard)
    if firing:
        history.firings.overrule(firing)
    if firing and not guard.judged:
        step = firing.step or _replayed_step(firing, entry, history)
        if step and firing.tenant == entry.tenant:
            blocks = tuple(test for test in guard.blocks if test != step)
            guard = replace(guard, blocks=blocks, allows=_tests((step,), guard.allows))
        else:
            cause = "was a tenant's" if step else "was not kept whole"
            cure = "Add one like it with --allows."
            _log.warning("The blocked step %s, so it is no test. %s", cause, cure)
    return [replace(entry, guard=guard)]


def _replayed_step(firing: Firing, entry: Entry, history: History) -> str:
    """A guard that only watched kept no step, so its run is replayed as if it had blocked."""
    guard = entry.guard and replace(entry.guard, mode="enforce")
    enforcing = [replace(entry, status="active", guard=guard)]
    for stored in history.runs.named([run_key(firing.run_id, firing.tenant)]):
        for turn in turns_in(stored, enforcing, keeps_steps=True):
            for again, _, _ in turn.replayed({}):
                if clip(again.what, TOKENS_KEPT) == firing.what:
                    return again.step
    return ""


def guarded(entries: Iterable[Entry], chosen: Sequence[str] = ()) -> list[Entry]:
    """The open entries that have a guard, or those that are `chosen`, which must."""
    own = [e for e in entries if e.guard and (e.id in chosen if chosen else e.is_open)]
    if others := sorted(set(chosen) - {entry.id for entry in own}):
        raise InputError(
            f"There is no guard in {', '.join(others)}. `honed playbook show` lists the guards."
        )
    return own


def assign_earned_modes(
    entries: Sequence[Entry], results: Sequence[Backtest], version: int
) -> Ruling:
    moved = [
        (entry, result)
        for entry, result in zip(entries, results, strict=True)
        if entry.guard and entry.guard.mode != result.mode
    ]
    findings = (f"{e.id} {_DOES[result.mode]} now. {finding(result)}" for e, result in moved)
    changed = tuple(in_mode(entry, result) for entry, result in moved)
    return Ruling(version=version, changed=changed, findings=tuple(findings))


def in_mode(entry: Entry, result: Backtest) -> Entry:
    """A rule whose guard has earned enforcement needs no other trial."""
    assert entry.guard
    if result.mode == "watch":
        return replace(entry, guard=replace(entry.guard, mode="watch"))
    evidence = f"{entry.guard.evidence} {finding(result)}" if entry.guard.convention else ""
    guard = replace(entry.guard, mode="enforce", evidence=evidence or finding(result))
    status = "active" if entry.status == "provisional" else entry.status
    return replace(entry, guard=guard, status=status)
