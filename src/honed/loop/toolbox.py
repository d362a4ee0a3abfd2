"""Makes the tool calls of one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from honed.core.conversation import ToolCall
from honed.loop.tools import Tool
from honed.store.effects import Effects


@dataclass
class Toolbox:
    """In a job, `effects` keeps a tool with side effects from running again."""

    tools: Sequence[Tool]
    effects: Effects | None

    async def __call__(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        tool = next((tool for tool in self.tools if tool.name == name), None)
        if tool is None:
            known = ", ".join(tool.name for tool in self.tools)
            return ToolCall(name, arguments, f"no such tool; there are {known}", failed=True)
        if tool.side_effects and self.effects:
            return await self.effects.once(name, arguments, partial(tool, arguments))
        return await tool(arguments)
