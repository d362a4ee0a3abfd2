"""What model calls cost, and how much a run may spend."""

from dataclasses import dataclass

from honed.core.errors import InputError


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
