"""Loads what conditions need, in a hook's own process, without two imports that go unused.

The CEL library asks for protobuf's message factory, and the shell grammar for the reader of its
highlighting rules. Together those are a quarter of the hook's time.
"""

import sys
from contextlib import suppress
from types import ModuleType

from honed.guards.conditions import check_condition
from honed.guards.shell import commands_in

_UNUSED = {"google.protobuf.message_factory": "GetMessageClass", "importlib.resources": "files"}


def load_quickly() -> None:
    absent = [name for name in _UNUSED if name not in sys.modules]
    for name in absent:
        sys.modules[name] = ModuleType(name)
        setattr(sys.modules[name], _UNUSED[name], None)
    try:
        with suppress(ImportError):  # A later version may need more. It then loads as usual.
            check_condition("Bash", "true")
            commands_in({"command": ""})
    finally:
        for name in absent:
            del sys.modules[name]
