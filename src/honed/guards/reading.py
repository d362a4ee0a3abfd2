"""Finds which fields a condition reads, from its text.

Handing data to CEL costs far more than evaluating it, so a condition is given only those fields.
The same list shows a field that is misspelt.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

# From a fact down to a value that is read whole, such as ("calls", EACH, "result", "paid").
Path = tuple[str, ...]
# The paths by their first step. None reads all of a value, and {} only that it is there.
Tree = dict[str, "Tree"] | None
EACH, NOTHING = "*", ""
VARIABLES = ("call", "calls", "messages", "task", "answer", "now", "query", "branch")
OF_ACTIONS = ("changed", "succeeded", "succeeded_since_change")
FUNCTIONS = ("last_result", "sql", *OF_ACTIONS)

STRING = r'''[rR](?:""".*?"""|\'\'\'.*?\'\'\'|"[^"]*"|'[^']*')|("""|\'\'\'|"|')(?:\\.|.)*?\1'''
LOOP = re.compile(r"\s*\.\s*(all|exists|exists_one|filter|map)\s*\(\s*(\w+)\s*,")
_NOT_CODE = re.compile(rf"{STRING}|//[^\n]*", re.DOTALL)
_FIELD = re.compile(r"\s*\.\s*(\w+)\b(?!\s*\()")
_INDEX = re.compile(r"\s*\[")
_SIZE = re.compile(r"\s*\.\s*size\s*\(\s*\)")
_NULL_TEST = re.compile(r"\s*[!=]=\s*null\b")


@lru_cache(4096)
def code_of(condition: str) -> str:
    """With strings and comments blanked, so that places stay."""
    return _NOT_CODE.sub(lambda found: " " * len(found[0]), condition)


@lru_cache(4096)
def paths_in(condition: str) -> frozenset[Path]:
    return _paths_in(" ".join(code_of(condition).split()))


@lru_cache(4096)
def _paths_in(code: str) -> frozenset[Path]:
    """Many conditions differ only in their texts, and so are read once."""
    paths = {(name, *path) for name in VARIABLES if name in code for path in _uses(code, name)}
    for name in filter(code.__contains__, FUNCTIONS):
        for call in re.finditer(rf"(?<![\w.]){name}\s*\(", code):
            after = _closing(code, call.end()) + 1
            paths |= {(name, *path) for path in _follow(code, after, counted=False)}
    return frozenset(paths)


@lru_cache(4096)
def facts_in(condition: str) -> frozenset[str]:
    return frozenset(path[0] for path in paths_in(condition))


def looks_back(condition: str) -> bool:
    """Whether it reads anything that came before its step."""
    past = {"calls", "messages", "task", "last_result", *OF_ACTIONS}
    return bool(past & facts_in(condition)) or ("call", "turn") in paths_in(condition)


@lru_cache(4096)
def follows_actions(condition: str) -> bool:
    """Whether it reads what each command of a line may change for the next."""
    names = ("branch", *OF_ACTIONS)
    return any(map(condition.__contains__, names)) and not facts_in(condition).isdisjoint(names)


@lru_cache(1024)
def read_by(conditions: tuple[str, ...]) -> dict[str, Tree]:
    """All that any of them reads, by the name of the fact."""
    return _tree(path for condition in conditions for path in paths_in(condition)) or {}


def _tree(paths: Iterable[Path]) -> Tree:
    below = defaultdict(list)
    for path in paths:
        if not path:
            return None
        below[path[0]].append(path[1:])
    return {name: _tree(rest) for name, rest in below.items() if name != NOTHING}


def _uses(code: str, name: str) -> Iterator[Path]:
    shadowed = [
        range(loop.start(2), _closing(code, loop.end()))
        for loop in LOOP.finditer(code)
        if loop[2] == name
    ]
    for use in re.finditer(rf"(?<![\w.]){name}\b(?!\s*\()", code):
        if not any(use.start() in span for span in shadowed):
            yield from _follow(code, use.end(), counted=code[: use.start()].endswith("size("))


def _follow(code: str, at: int, counted: bool) -> Iterator[Path]:
    """What is read of the value that ends here. If it is `counted`, it began after `size(`."""
    if field := _FIELD.match(code, at):
        yield from ((field[1], *path) for path in _follow(code, field.end(), counted))
    elif index := _INDEX.match(code, at):
        after = _closing(code, index.end()) + 1
        yield from ((EACH, *path) for path in _follow(code, after, counted))
    elif loop := LOOP.match(code, at):
        end = _closing(code, loop.end())
        yield EACH, NOTHING
        yield from ((EACH, *path) for path in _uses(code[loop.end() : end], loop[2]))
        if loop[1] == "filter":
            yield from _follow(code, end + 1, counted)
    elif _SIZE.match(code, at) or (counted and code.startswith(")", at)):
        yield EACH, NOTHING
    elif _NULL_TEST.match(code, at):
        yield (NOTHING,)
    else:
        yield ()


def _closing(code: str, inside: int) -> int:
    """The place of the bracket that closes the one just before `inside`."""
    depth = 1
    for bracket in re.finditer(r"[][()]", code[inside:]):
        depth += 1 if bracket[0] in "([" else -1
        if not depth:
            return inside + bracket.start()
    return len(code)
