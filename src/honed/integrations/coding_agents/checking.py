"""Asks the checkpoint about a coding agent's next call, or about its stopping."""

import sys
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from honed.core.conversation import ToolCall
from honed.core.entry import Entry
from honed.core.guard import BLOCKED
from honed.core.tools import ANSWER, action_of
from honed.guards.checkpoint import Checkpoint, Decision, fails_open
from honed.guards.conditions import compiled
from honed.guards.facts import Past
from honed.guards.steps import read_events
from honed.integrations.coding_agents import asking
from honed.integrations.coding_agents.project import Event, Project, allow_more_time, checksum

MOST_RETURNS = 3
# A guard may be wrong, and must not trap the agent. Its user is there to ask.
WAY_OUT = "Don't work around this. If the task needs that very call, stop and ask the user."
_NOT_READ = "the earlier steps were not read"


def before_a_call(project: Project, event: Event, rules: list[Entry]) -> Event | None:
    """A denial, a question for the person, or nothing."""
    try:
        return _ruling(project, event, ToolCall(event["tool_name"], event["tool_input"], ""), rules)
    except Exception as error:
        return asking.deny(f"{BLOCKED}s: the user could not be asked about this step ({error}).")


def _ruling(project: Project, event: Event, call: ToolCall, rules: list[Entry]) -> Event | None:
    questions = [rule for rule in rules if rule.guard and rule.guard.asks]
    # No person is asked about a step that is forbidden anyway.
    decision = _checked(project, event, call, [rule for rule in rules if rule not in questions])
    if not decision.reason:
        decision = _checked(project, event, call, questions)
        if decision.broken and not any(f.error for f in decision.firings if f.blocked):
            asked = (f"Guard {rule.id} asks first: {rule.text}" for rule in decision.broken)
            return asking.ask(project, event, "\n".join([*asked, asking.concern(project, call)]))
    if decision.reason:
        return asking.deny(f"{decision.reason}\n{WAY_OUT}")
    return asking.about_honed(project, event, call) if action_of(call.tool) else None


def reason_to_go_on(project: Project, event: Event) -> str:
    """Why the agent must not stop yet. It is sent back only so often, or it could loop for ever."""
    if not (rules := project.rules(ANSWER)):
        return ""
    reason = _checked(project, event, event.get("last_assistant_message") or "", rules).reason
    if "honed_test" in event:
        return reason
    note = f"returns-{checksum([event.get('session_id'), event.get('agent_id')])}"
    is_again = bool(event.get("stop_hook_active"))
    returns = (project.recall(note) or 0) if is_again else 0
    is_counted = project.keep(note, returns + 1 if reason else 0)
    if reason and (returns >= MOST_RETURNS or (is_again and not is_counted)):
        project.notices.append(f"The agent was sent back, and stopped all the same. {reason}")
        return ""
    return reason


def _checked(project: Project, event: Event, step: ToolCall | str, rules: list[Entry]) -> Decision:
    if not rules:
        return Decision("")
    try:
        decision = _decide(project, event, step, rules)
    except Exception as error:
        decision = Decision("")
        for rule in rules:
            blocks = rule.enforced and not fails_open()
            decision = decision.with_firing(rule, blocks, error=str(error) or repr(error))
        return decision
    try:
        if decision.firings and "honed_test" not in event:
            project.note(decision.firings, str(event.get("session_id", "")))
    except Exception as error:  # The guard holds all the same.
        print(f"A guard fired, which was not recorded: {error!r}", file=sys.stderr)
    return decision


def _decide(project: Project, event: Event, step: ToolCall | str, rules: list[Entry]) -> Decision:
    _load_cel()
    checkpoint = Checkpoint(rules, fails_open(), keeps_steps=True)
    if "honed_test" in event:  # `honed doctor` sends a guard's test with its own past.
        return checkpoint.decide(read_events(event["honed_test"], project.root)[0], step)
    # The transcript is slow to read, so it is read only if the decision hangs on it.
    past = Past(unknown=_NOT_READ)
    past.place = project.place
    decision = checkpoint.decide(past, step)
    if decision.needs_a_judge or any(firing.error == _NOT_READ for firing in decision.firings):
        from honed.integrations.coding_agents.history import before

        past, turn = before(event, step)
        past.place = project.place
        decision = checkpoint.decide(past, step, turn)
    if not decision.needs_a_judge:
        return decision
    from honed.guards.judge import judged
    from honed.models.judging import Judge
    from honed.support.concurrency import wait_for

    allow_more_time()
    judge = Judge(project.options.get("--judge")).ask()
    [decision] = wait_for(judged(checkpoint, past, [decision], judge))
    if decision.failure:
        project.notices.append("A guard could not be judged, so it blocks. Run honed doctor.")
    return decision


def _load_cel() -> None:
    """It asks for protobuf's message factory, which no condition uses: a third of a hook's time."""
    unused = "google.protobuf.message_factory"
    if unused not in sys.modules:
        stand_in: Any = SimpleNamespace(GetMessageClass=None)
        sys.modules[unused] = stand_in
        with suppress(Exception):  # A version that needs the real one then loads it as usual.
            compiled("true")
        del sys.modules[unused]
