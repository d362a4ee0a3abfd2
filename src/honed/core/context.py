"""How much a model can read, and every size that follows from it."""

from dataclasses import dataclass

DEFAULT_CONTEXT_TOKENS = 32_000


@dataclass(frozen=True)
class ContextBudget:
    """All sizes are in tokens."""

    tokens: int = DEFAULT_CONTEXT_TOKENS

    @property
    def is_small(self) -> bool:
        """Such a model is given worked examples to copy, and is asked for no guards."""
        return self.tokens < 16_000

    @property
    def reading(self) -> int:
        """Of one run. The rest is for the reply, and for text that is denser in tokens."""
        return max((self.tokens - 8_000) // 2, self.tokens // 6)

    @property
    def tool_result(self) -> int:
        return self.tokens // 12

    @property
    def lessons(self) -> int:
        """How many one run may give."""
        return min(4, 1 + self.tokens // 16_000)

    @property
    def lesson(self) -> int:
        return 150 if self.is_small else 400


def budget_of(model: object) -> ContextBudget:
    """A model says its size in `context_tokens`, if it knows."""
    return ContextBudget(getattr(model, "context_tokens", None) or DEFAULT_CONTEXT_TOKENS)
