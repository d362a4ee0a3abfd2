"""Loads a package's names on first use, so that a process pays only for what it needs."""

import sys
from functools import cache
from importlib import import_module


def export(package: str, name: str) -> object:
    """For a package's `__getattr__`. Its names are those that it imports for the type checker."""
    if name == "__all__":
        return exported(package)
    if name not in _homes(package):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return getattr(import_module(_homes(package)[name]), name)


def exported(package: str) -> list[str]:
    return sorted(_homes(package))


@cache
def _homes(package: str) -> dict[str, str]:
    import ast

    tree = ast.parse(sys.modules[package].__loader__.get_source(package))  # type: ignore[union-attr]
    block = next(node for node in tree.body if isinstance(node, ast.If))
    imports = (line for line in block.body if isinstance(line, ast.ImportFrom))
    return {alias.name: str(line.module) for line in imports for alias in line.names}
