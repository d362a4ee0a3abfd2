"""Runs and their scores, for people and as JSON."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import honed
from honed.cli.output import BLANK, Exit, Row, say, show
from honed.core.words import counted

SHORTENED_TO = 400
FAILURES_LISTED = 5
_COLOURS = {"failed": "red", "passed": "green"}


def run_json(run: honed.Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "answer": run.answer,
        "cured": run.cured,
        "passed": run.passed,
        "violations": [asdict(violation) for violation in run.violations],
        "verdicts": [
            {"rule": v.rule, "status": v.status, "hard": v.hard, "by": v.by, "note": v.unchecked}
            for v in run.best.verdicts
        ],
        "drafts": [{"answer": draft.answer, "by": draft.by} for draft in run.drafts],
        "rounds": run.rounds,
        "stop": run.stop,
        "error": run.error or None,
        "version": run.version,
        "shown": run.shown,
        "usage": asdict(run.usage),
    }


def score_json(score: honed.Score) -> dict[str, Any]:
    return {
        "total": score.total,
        "passed": score.passed,
        "errors": score.errors,
        "grader": score.grader or None,
        "mean": score.mean,
        "interval": score.interval,
        "usage": asdict(score.usage),
        "tasks": [
            {
                "task": step.case.task,
                "answer": step.run.answer,
                "cured": step.run.cured,
                "passed": step.passed,
                "score": step.value,
                "feedback": step.feedback or None,
                "error": step.error or None,
                "run": step.run.id,
            }
            for step in score.steps
        ],
    }


def summary_json(stored: honed.StoredRun) -> dict[str, Any]:
    run = stored.run
    return {
        "id": run.id,
        "task": run.task.text,
        "answer": run.answer,
        "cured": run.cured,
        "time": run.time or stored.created,
        "tenant": run.tenant,
        "failed": stored.failed,
        "feedback": stored.feedback and _feedback_json(stored.feedback),
        "grade": stored.grade,
        "reference": stored.reference,
    }


def _feedback_json(feedback: honed.Feedback) -> dict[str, Any]:
    """As a line for `record` would hold it."""
    return {name: v for name, v in asdict(feedback).items() if v or name != "end_user"}


def whole_json(stored: honed.StoredRun) -> dict[str, Any]:
    """A call's `after` is the number of messages that came before it."""
    messages: list[dict[str, Any]] = []
    calls = []
    for message in stored.run.conversation.messages:
        stopped = {"interrupted": True} if message.interrupted else {}
        if call := message.call:
            made = {"name": call.tool, "arguments": call.arguments, "result": call.result}
            calls.append(made | {"failed": call.failed, "after": len(messages)} | stopped)
        else:
            messages.append({"role": message.role, "text": message.text} | stopped)
    tools = list(map(asdict, stored.run.conversation.tools))
    conversation = {"messages": messages, "calls": calls, "tools": tools}
    return run_json(stored.run) | summary_json(stored) | conversation


def story(run: honed.Run) -> Iterator[Row]:
    """Each draft, with what was found wrong in it."""
    for call in run.drafts[0].tool_calls if run.drafts else ():
        yield "tool", f"{call.tool}({call.arguments}): {call.result}", "red" if call.failed else ""
    for number, draft in enumerate(run.drafts):
        label = "cure (code)" if draft.by == "code" else "repair" if number else "draft"
        yield label, draft.patch or draft.answer, ""
        for verdict in draft.verdicts:
            judged = " (the model's opinion)" if verdict.by == "model" else ""
            for found in verdict.violations:
                line = f"{found.rule}, in {found.where}: {found.evidence}{judged}"
                if verdict.guard:
                    yield "blocked", f"[{verdict.guard}] {found.evidence}", "red"
                else:
                    yield "violation", line, "red" if found.hard else "yellow"
            if verdict.unchecked:
                yield "unchecked", f"{verdict.rule}: {verdict.unchecked}", "yellow"


def step_rows(step: honed.Step) -> Iterator[Row]:
    """A task from its first draft to what it taught."""
    yield "task", step.case.task, "bold"
    yield from story(step.run)
    if step.error:
        yield "error", step.error, "red"
    elif step.passed:
        yield "result", "right", "green"
    else:
        reference = f"; the reference is {step.case.reference}" if step.case.reference else ""
        yield "result", f"wrong{reference}", "red"
    if step.score is not None:
        yield "score", f"{step.score:.3g}", ""
    if step.feedback and not step.passed:
        yield "feedback", step.feedback, ""
    for entry in (entry for entry in step.learned.written if entry.kind == "rule"):
        label = "enforced" if entry.enforced else "untried" if entry.in_use else entry.status
        yield label, f"[{entry.id}] {entry.text}", "cyan" if entry.enforced else "dim"
        if entry.guard and entry.enforced:
            yield "evidence", entry.guard.evidence, ""
    yield from (("refused", reason, "dim") for reason in step.learned.refused)
    yield BLANK


def score_line(score: honed.Score) -> str:
    low, high = score.interval
    errors = f", {counted(score.errors, 'error')}" if score.errors else ""
    share = f"{score.share:.0%}; 95% interval {low:.0%}–{high:.0%}"
    mean = f"; mean score {score.mean:.2f}" if score.mean != score.share else ""
    grader = f"; grader: {score.grader}" if score.grader else ""
    cured = sum(step.run.cured for step in score.steps)
    changed = f"; code changed {counted(cured, 'answer')}" if cured else ""
    return f"{score.passed} of {score.total} right{errors} ({share}){mean}{grader}{changed}"


def exit_if_failed(steps: Iterable[honed.Step]) -> None:
    """Names the errors that these steps ended in, if any, and ends the command."""
    failed = [step for step in steps if step.error]
    first = {step.error: step.case.place for step in reversed(failed)}
    for error, times in Counter(step.error for step in failed).most_common(FAILURES_LISTED):
        more = f" and {times - 1} more" if times > 1 else ""
        say(f"Error: {first[error]}{more}: {error}", "red", err=True)
    if failed:
        say(
            f"{counted(len(failed), 'task')} failed. Run the same command again to retry.", err=True
        )
        sys.exit(Exit.SERVICE_FAILED)


def show_list(found: Sequence[honed.StoredRun]) -> None:
    from rich.table import Table

    from honed.cli.display import out, text

    table = Table("id", "time", "outcome", "calls", box=None, pad_edge=False, expand=True)
    table.add_column("task", ratio=1, no_wrap=True, min_width=10)
    table.columns[0].overflow = "fold"  # An id must be there whole, to be copied.
    for stored in found:
        run, colour = stored.run, _COLOURS.get(stored.outcome, "")
        table.add_row(
            text(run.id),
            text((run.time or stored.created)[:10]),
            text(stored.outcome if colour else "", colour),
            str(len(run.conversation.calls)),
            text(" ".join(run.task.text[:500].split())),
        )
    out.print(table)


def show_run(stored: honed.StoredRun, full: bool) -> None:
    run, feedback = stored.run, stored.feedback
    rows = [("run", f"{run.id}, {run.time or stored.created}", "")]
    rows.append(("tenant", run.tenant or "", ""))
    if run.shown:
        rows.append(("shown", ", ".join(run.shown), ""))
    rows += (row for message in run.conversation.messages for row in _rows(message, full))
    if run.drafts[1:] or run.best.verdicts:
        rows += (row for row in story(run) if row[0] != "tool")
    if run.error:
        rows.append(("error", run.error, "red"))
    if stored.grade is not None:
        rows.append(("grade", *(("right", "green") if stored.grade else ("wrong", "red"))))
    if feedback:
        verdict, colour = ("passed", "green") if feedback.passed else ("failed", "red")
        score = "" if feedback.score is None else f", score {feedback.score:g}"
        source = ", from an end user" if feedback.end_user else ""
        rows.append(("feedback", verdict + score + source, colour))
        rows += [("note", feedback.note, ""), ("correction", feedback.correction or "", "")]
    rows.append(("reference", stored.reference or "", ""))
    show(row for row in rows if row[1])


def _rows(message: honed.Message, full: bool) -> Iterator[Row]:
    def short(content: str) -> str:
        rest = len(content) - SHORTENED_TO
        return content if full or rest < 100 else f"{content[:-rest]}… [--full shows {rest:,} more]"

    if call := message.call:
        yield "call", f"{call.tool} {short(json.dumps(call.arguments, ensure_ascii=False))}", "cyan"
        label = ("rejected" if message.interrupted else "failed") if call.failed else "result"
        yield label, short(call.result) or "(empty)", "red" if call.failed else "dim"
    elif message.role == "system":
        yield "system", short(message.text), "dim"
    elif message.role == "user":
        yield "user", message.text, "bold"
    else:
        yield "agent", message.text, ""
    if message.interrupted and not (call and call.failed):
        yield "", "The user interrupted.", "yellow"
