"""The failures that Honed reports. Each message names the cause and, where known, the cure."""


class HonedError(Exception):
    """Base of every error that Honed raises on purpose."""


class InputError(HonedError):
    """A file, option or argument is wrong; the user can put it right."""


class StaleError(InputError):
    """What was to be changed has changed since it was read."""


class IncompleteError(InputError):
    """A conversation is in a known format, but what was said in it makes no whole run."""


class DamageError(Exception):
    """A playbook's file is wrong at this line. Whoever knows the file makes it an `InputError`."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class ModelError(HonedError):
    """A model gave no usable reply: unreachable, cut off, refused or malformed."""


class StoreError(HonedError):
    """The store could not be read or written."""


class BlockedError(HonedError):
    """An agent kept breaking a guard, so its run must end. `rules` holds their texts by id."""

    def __init__(self, message: str, rules: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.rules = rules or {}


class BudgetSpentError(HonedError):
    """A run has used up its tokens or its cost, so no further call is made."""
