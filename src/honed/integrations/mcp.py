"""A playbook as MCP tools."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from honed import HonedError, Playbook

OPEN_RECALLS = 1000


def server(book: Playbook, tenant: str | None = None) -> MCPServer:
    """The tenant is the server's, since a model must not choose whose lessons it reads."""
    tools = MCPServer(
        "honed",
        instructions="Call recall before a task, check before a step that changes anything, "
        "and record once the task is answered.",
    )
    # What was recalled, by the id that it got, and by its task for a client with ids of its own.
    recalled: dict[str, str] = {}

    @tools.tool()
    def recall(task: str) -> dict[str, str]:
        """Get the lessons that earlier runs hold for a task, and an id to record it under."""
        lessons = book.recall(task, id=(id := uuid.uuid4().hex), tenant=tenant)
        recalled.pop(task, None)
        recalled.update({id: lessons, task: lessons})
        for oldest in list(recalled)[:-OPEN_RECALLS]:
            recalled.pop(oldest, None)
        return {"id": id, "lessons": lessons}

    @tools.tool()
    def check(
        tool: str,
        arguments: dict[str, Any],
        messages: list[dict[str, Any]] | None = None,
        id: str = "",
    ) -> dict[str, Any]:
        """Ask whether a tool call may be made. Give the conversation so far as messages.

        To ask about your answer, give the tool "answer" and the arguments {"text": …}.
        """
        guards = book.guards(id=id, tenant=tenant)
        with _told_to_the_client():
            if tool == "answer":
                reason = guards.check_answer(str(arguments.get("text", "")), messages)
            else:
                reason = guards.check(tool, arguments, messages)
        return {"blocked": bool(reason), "reason": reason}

    @tools.tool()
    def record(id: str, task: str, answer: str) -> dict[str, str]:
        """Keep a task, worded as for recall, with its answer, so that it can get feedback."""
        with _told_to_the_client():
            lessons = recalled.get(id, recalled.get(task, ""))
            book.record(id, answer, task=task, lessons=lessons, tenant=tenant)
        return {"id": id}

    @tools.tool()
    def feedback(id: str, passed: bool, note: str = "", correction: str = "") -> dict[str, str]:
        """Say whether a recorded answer was right; if not, what was wrong, or the right answer."""
        with _told_to_the_client():
            book.feedback(id, passed=passed, note=note, correction=correction)
        return {"id": id}

    return tools


@contextmanager
def _told_to_the_client() -> Iterator[None]:
    try:
        yield
    except HonedError as error:
        raise ToolError(str(error)) from None
