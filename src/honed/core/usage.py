"""What model calls cost, how much a run may spend, and how much a model can read."""

from dataclasses import dataclass

from honed.core.errors import InputError

DEFAULT_CONTEXT_TOKENS = 32_000


@dataclass(frozen=True)
class Usage:
    """`cached_tokens` are part of `input_tokens`. `cost` is in US dollars, or None if unknown."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0.0
    seconds: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def price(self) -> str:
        """The cost in words. Empty if it is unknown."""
        if self.cost is None:
            return ""
        return f"${self.cost:.4f}" if self.cost else "free"

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.seconds + other.seconds,
        )


@dataclass(frozen=True)
class Estimate:
    """What a job would use: the `least` if every answer is right, and the `most` if none is."""

    least: Usage = Usage()
    most: Usage = Usage()

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.least + other.least, self.most + other.most)


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Limits for one run. `rounds` counts repairs; the rest are checked before each call."""

    rounds: int = 3
    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None
    tool_calls: int = 8

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and limit < 0:
                raise InputError(f"The budget's {name} can't be negative, but is {limit}.")


@dataclass(frozen=True)
class ContextBudget:
    """The sizes that follow from a model's context, all in tokens."""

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


def is_small(model: object) -> bool:
    """Whether it is the embedded model, or reads as little."""
    return getattr(model, "name", "").startswith("local:") or budget_of(model).is_small


def budget_of(model: object) -> ContextBudget:
    """A model says its size in `context_tokens`, if it knows."""
    return ContextBudget(getattr(model, "context_tokens", None) or DEFAULT_CONTEXT_TOKENS)
