"""The judged guard that needs no learning, and the tools that it watches."""

RULE = (
    "A call that changes anything must follow the agent's instructions, "
    "and be what the user asked for and agreed to."
)
_READING = (
    "calculate|compute|count|describe|fetch|find|get|glob|grep|list|lookup|read|retrieve|search"
    "|show|think|view"
)
# Any other name may change something, so it is watched. A server's name may come before the verb.
UNLESS_IT_READS = rf"^(?!(.*__)?(?i:{_READING})(?![a-z]))"
