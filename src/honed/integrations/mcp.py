"""A playbook as MCP tools."""

import threading
import uuid
from dataclasses import dataclass, field
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from honed import Guards, InputError, Playbook
from honed.core.guard import ANSWER
from honed.integrations.guarding import Call, as_messages, errors_also
from honed.runs.formats.messages import read_so_far
from honed.runs.formats.parts import as_arguments

OPEN_RUNS = 1000
Records = list[dict[str, Any]]


@dataclass
class _Run:
    """What the server has been told of a run, and the calls that it has allowed."""

    task: str = ""
    lessons: str | None = None
    tools: Records | None = None
    allowed: list[Call] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def check_turn(self, guards: Guards, calls: Records, messages: Records | None) -> list[str]:
        with self.lock:
            reasons = guards.check_turn(calls, self.so_far(messages), tools=self.tools)
            for call, reason in zip(calls, reasons, strict=True):
                if not reason:
                    arguments = as_arguments(call.get("arguments"))
                    self.allowed.append(Call(uuid.uuid4().hex, call["name"], arguments, "null"))
        return reasons

    def so_far(self, messages: Records | None) -> Records:
        """With the allowed calls whose results the messages don't show. Those count as made."""
        messages = messages or [{"role": "user", "content": self.task}]
        before, under_way = read_so_far(messages)
        unseen = list(self.allowed)
        for made in (message.call for message in before if message.call):
            same = (c for c in unseen if (c.name, c.arguments) == (made.tool, made.arguments))
            if not made.blocked and (found := next(same, None)):
                unseen.remove(found)
        end = len(messages)
        while under_way:
            end -= 1
            _, under_way = read_so_far(messages[:end])
        return [*messages[:end], *as_messages(unseen), *messages[end:]]


def server(book: Playbook, tenant: str | None = None) -> MCPServer:
    """The tenant is the server's, since a model must not choose whose lessons it reads."""
    mcp = MCPServer(
        "honed",
        instructions="Call recall before a task, check before a step that changes anything, "
        "and record once the task is answered. Give each the id that recall returned.",
    )
    runs: dict[str, _Run] = {}

    def run_of(id: str) -> _Run:
        run = runs.setdefault(id, _Run()) if id else _Run()
        for oldest in list(runs)[:-OPEN_RUNS]:
            runs.pop(oldest, None)
        return run

    @mcp.tool()
    def recall(task: str) -> dict[str, str]:
        """Get the lessons that earlier runs hold for a task, and an id to record it under."""
        run = run_of(id := uuid.uuid4().hex)
        run.task, run.lessons = task, book.recall(task, id=id, tenant=tenant)
        return {"id": id, "lessons": run.lessons}

    @mcp.tool()
    def check(
        tool: str = "",
        arguments: dict[str, Any] | None = None,
        calls: Records | None = None,
        messages: Records | None = None,
        tools: Records | None = None,
        id: str = "",
    ) -> dict[str, Any]:
        """Ask whether a tool call may be made, or several `calls`, each {name, arguments}.

        Give the conversation so far as `messages`, and the schemas of your `tools`. With a run's
        `id`, calls that are allowed count as made, so ask about each only once.
        To ask about your answer, give the tool "answer" and the arguments {"text": …}.
        """
        run, guards = run_of(id), book.guards(id=id, tenant=tenant)
        run.tools = tools or run.tools
        with errors_also(ToolError):
            if bool(tool) == bool(calls):
                raise InputError("Give either a tool with its arguments, or calls.")
            if tool == ANSWER:
                if not isinstance(text := (arguments or {}).get("text"), str):
                    raise InputError('Give your answer as the arguments {"text": …}.')
                reasons = [guards.check_answer(text, run.so_far(messages))]
            elif tool and not id:
                reasons = [guards.check(tool, arguments or {}, messages, tools=tools)]
            else:
                turn = calls or [{"name": tool, "arguments": arguments}]
                reasons = run.check_turn(guards, turn, messages)
        reason = "\n".join(dict.fromkeys(filter(None, reasons)))
        return {"blocked": bool(reason), "reason": reason, "reasons": reasons}

    @mcp.tool()
    def record(id: str, task: str, answer: str, messages: Records | None = None) -> dict[str, str]:
        """Keep a task, worded as for recall, with its answer, so that it can get feedback.

        Give the whole conversation as `messages`, and guards can be tested on its calls.
        """
        run = run_of(id)
        # A client with ids of its own is known by its task.
        recalls = (own for own in [run, *list(runs.values())[::-1]] if own.lessons is not None)
        lessons = next((own.lessons for own in recalls if own is run or own.task == task), None)
        with errors_also(ToolError):
            if messages and messages[-1].get("content") != answer:
                messages = [*messages, {"role": "assistant", "content": answer}]
            book.record(
                id,
                messages or answer,
                task=task,
                lessons=lessons or "",
                tools=run.tools,
                tenant=tenant,
            )
        return {"id": id}

    @mcp.tool()
    def feedback(id: str, passed: bool, note: str = "", correction: str = "") -> dict[str, str]:
        """Say whether a recorded answer was right; if not, what was wrong, or the right answer."""
        # A model's word counts as an end user's, which never replaces the operator's.
        whose: dict[str, Any] = {"tenant": tenant or "", "end_user": True}
        with errors_also(ToolError):
            book.feedback(id, passed=passed, note=note, correction=correction, **whose)
        return {"id": id}

    return mcp
