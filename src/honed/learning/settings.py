"""How a job learns."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from honed.core.errors import InputError
from honed.core.task import Case


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`gate_calls` is the gate's budget; by default, a few calls for each mistake."""

    mode: Literal["offline", "online"] = "offline"
    epochs: int = 1
    batch: int = 1
    concurrency: int = 1
    gate: bool = True
    gate_calls: int | None = None
    review: bool = False
    corrections: bool = True
    keep_reflecting: bool = False
    guards: bool = True
    dev: Sequence[Case] = ()
    protected: Sequence[Case] = ()

    def __post_init__(self) -> None:
        if self.mode not in ("offline", "online"):
            raise InputError(f"Unknown mode {self.mode!r}. Use 'offline' or 'online'.")
        if min(self.epochs, self.batch, self.concurrency) < 1:
            raise InputError("epochs, batch and concurrency must be at least 1.")
        if self.mode == "online" and (self.epochs > 1 or self.dev):
            raise InputError(
                "Online learning meets each task once. For epochs or dev, learn offline."
            )
        if not isinstance(self.gate, bool):  # The flag's "off" would count as true.
            raise InputError(f"gate is True or False, not {self.gate!r}.")
        if self.gate_calls is not None and self.gate_calls < 0:
            raise InputError(f"The gate's budget can't be negative, but is {self.gate_calls}.")
        if self.protected and not self.gate:
            raise InputError("It is the gate that protects cases. Turn it on, or protect none.")

    def warn_of_idle_concurrency(self) -> None:
        if self.concurrency > self.batch:
            logging.getLogger("honed").warning(
                "Learning runs at most --batch tasks at once. Raise it to use --concurrency %d.",
                self.concurrency,
            )
