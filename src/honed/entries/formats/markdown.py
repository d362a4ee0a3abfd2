"""Markdown for people and pull requests: stable ids and order, and no counters."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from honed.core.entry import Entry
from honed.core.errors import DamageError
from honed.core.guard import Guard
from honed.core.journal import Copy
from honed.entries.formats.native import Header, as_record, checked, header_of, identity, read_entry

END = "<!-- end -->"
_ITEM = re.compile(r"[-*+][ \xa0]+(?:\[(e[1-9]\d{0,8})\][ \xa0]?)?(.*)", re.DOTALL)
_COMMENT = re.compile(r"<!--(.*)-->\s*")
_EXPORT = re.compile(rf'(^# Playbook\s+)?^<!-- \{{"honed": .*?^{END}(\r?\n)?', re.M | re.S)
_GUARD, _MORE = "```guard", " " * 4
_LABELS = {
    "on": "on",
    "mode": "mode",
    "judged": "judged",
    "asks": "asks",
    "block if": "block_if",
    "blocks": "blocks",
    "allows": "allows",
}
_HOW_TO_APPROVE = '<!-- To approve an entry, change its "proposed" to "active". -->'
_CONTROL = re.compile(r"[\0-\b\v-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_CODE = r"(?<![`\\])`[^`\n]+`(?!`)"
_FLAGS = {"judged": "by a model", "asks": "a person"}
_IN_THE_TEXT = ("id", "text", "answer", "section")


def write(copy: Copy) -> str:
    header = header_of(copy)
    lines = ["# Playbook", "", _comment(header.model_dump(exclude={"instructions"}))]
    if header.instructions:
        lines += ["", *_quoted(header.instructions)]
    entries = [entry for entry in copy.snapshot.entries if entry.is_open]
    if any(entry.status == "proposed" for entry in entries):
        lines += ["", _HOW_TO_APPROVE]
    entries.sort(key=lambda entry: (entry.section == "examples", entry.section))
    for section, own in itertools.groupby(entries, key=lambda entry: entry.section):
        lines += ["", f"## {inert(_literal(section, one_line=True))}", ""]
        for entry in own:
            first, *rest = inert(_literal(entry.text)).split("\n")
            rest += [] if entry.answer is None else _quoted(entry.answer)
            rest += _guard_lines(entry.guard) if entry.guard else []
            rest += [_comment(details)] if (details := _details(entry)) else []
            lines += [f"- [{entry.id}] {first}", *(f"  {line}".rstrip() for line in rest)]
    return _without_controls("\n".join([*lines, "", END, ""]))


def inert(text: str) -> str:
    """So that an agent's client takes no `@path` in it for a file to import."""
    return _without_controls(_at_signs(text, lambda slashes: 2 * slashes + 1))


def _at_signs(text: str, slashes: Callable[[int], int]) -> str:
    """Changes the number of backslashes before each @ that begins a word, outside plain code."""
    code = "" if re.search("[`<]", re.sub(_CODE, "", text)) else f"{_CODE}|"
    return re.sub(
        rf"{code}(?:(?<!\\)(\\++)|(?<![^\W_]))(@)",
        lambda found: "\\" * slashes(len(found[1] or "")) + "@" if found[2] else found[0],
        text,
    )


def _without_controls(text: str) -> str:
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def own_part(text: str) -> re.Match[str] | None:
    """Where a file holds a whole export."""
    return _EXPORT.search(text)


def is_marked(text: str) -> bool:
    """Whether it has Honed's header or ids, so that what doesn't fit is damage."""
    return bool(re.search(r"^(<!-- \{|[-*+]\s+\[e\d+\])", text, re.MULTILINE))


def read(text: str) -> Copy:
    header, section, ended = Header(), "general", False

    def said(lines: list[str]) -> str:
        text = "\n".join(lines)  # Format 1 escaped no @.
        return _meant([_at_signs(text, lambda n: n // 2 if n % 2 and header.honed > 1 else n)])

    instructions: list[str] = []
    entries: list[tuple[int, Entry]] = []
    for number, first, rest in _blocks(text):
        if item := _ITEM.fullmatch(first):
            entry = _entry(number, item[1] or "", section, [item[2], *rest], said)
            entries.append((number, entry))
        elif heading := re.fullmatch(r"(#+) +(.*)", first):
            section = said([heading[2]]) if len(heading[1]) > 1 else section
        elif first == END:
            ended = True
        elif first.startswith("<!-- {") and not entries:
            header = checked(Header, _fields(number, first), number)
        elif first.startswith(">") and not entries:
            instructions.append(first[2:] if first[1:2] == " " else first[1:])
        elif not _COMMENT.fullmatch(first):
            raise DamageError(number, "this is no heading or entry; start an entry with '- '")
        if rest and not item:
            raise DamageError(number + 1, "this indented text belongs to no entry; delete it too")
    if header.origin and not ended:
        raise DamageError(text.count("\n") + 1, f"the file is cut short; it should end with {END}")
    header.instructions = said(instructions)
    return Copy(**identity(header, entries))


def _blocks(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each line that starts at the margin, with the indented ones after it."""
    number = 1
    for block in re.split(r"\n(?=[^\s])", text):
        first, *rest = block.rstrip().split("\n")
        if first.strip() or rest:
            yield number, first.rstrip(), [re.sub(r"^( {1,2}|\t)", "", x).rstrip() for x in rest]
        number += block.count("\n") + 1


def _entry(
    number: int, id: str, section: str, lines: list[str], said: Callable[[list[str]], str]
) -> Entry:
    details: dict[str, Any] = {}
    text, answer = lines[:1], []
    guard: dict[str, Any] = {}
    numbered = enumerate(lines[1:], start=number + 1)
    for at, line in numbered:
        if line == _GUARD:
            guard = _read_guard(at, numbered)
        elif details and line.startswith(("<!--", ">")):
            raise DamageError(at, "this is left over from a deleted entry; delete it too")
        elif line.startswith("<!--"):
            details = _fields(at, line)
        elif line.startswith(">"):
            answer.append(line[2:] if line[1:2] == " " else line[1:])
        elif line and (answer or details or guard):
            raise DamageError(at, "an entry's text goes before its answer, guard and comment")
        elif not (answer or details or guard):
            text.append(line)
    details |= _with_guard(guard, details.pop("guard", None))
    content = {"text": said(text), "answer": said(answer) if answer else None}
    scope = "similar" if answer else "always"
    return read_entry({"scope": scope, **details, **content, "id": id, "section": section}, number)


def _details(entry: Entry) -> dict[str, Any]:
    usual = asdict(Entry(text="", scope="always" if entry.answer is None else "similar"))
    details = {k: v for k, v in as_record(entry).items() if k not in _IN_THE_TEXT and v != usual[k]}
    if guard := details.get("guard"):
        details["guard"] = {k: v for k, v in guard.items() if v and k not in _LABELS.values()}
    return details


def _guard_lines(guard: Guard) -> list[str]:
    """As code that a reviewer sees. A value's later lines are indented."""
    lines = []
    for label, field in _LABELS.items():
        values = getattr(guard, field)
        if not isinstance(values, tuple):
            values = (_FLAGS.get(field, values),) if values else ()
        for value in values:
            text = _literal(value) if field == "block_if" else value
            lines += f"{label}: {text}".replace("\n", f"\n{_MORE}").split("\n")
    return [_GUARD, *lines, "```"]


def _read_guard(number: int, lines: Iterator[tuple[int, str]]) -> dict[str, Any]:
    values: list[list[str]] = []
    for at, line in lines:
        label, _, value = line.partition(":")
        if line == "```":
            break
        if label in _LABELS:
            values.append([_LABELS[label], value.strip()])
        elif values and (line[:1].isspace() or not line):
            values[-1].append(line.removeprefix(_MORE))
        else:
            raise DamageError(at, f"a guard's lines begin with one of {', '.join(_LABELS)}")
    else:
        raise DamageError(number, "this guard doesn't end; close it with ```")
    guard: dict[str, Any] = {"block_if": "", "blocks": [], "allows": []}
    for field, *text in values:
        if field in ("blocks", "allows"):
            guard[field].append("\n".join(text).strip())
        else:
            guard[field] = field in _FLAGS or _meant(text)
    return guard


def _with_guard(shown: dict[str, Any], hidden: object) -> dict[str, Any]:
    """Format 1 has all of a guard in the comment. In format 2, deleting its code removes it."""
    hidden = hidden if isinstance(hidden, dict) else {}
    if shown:
        chosen = {"set_by": "person"} if shown.get("mode") == "enforce" and not hidden else {}
        return {"guard": chosen | hidden | shown}
    return {"guard": hidden} if "block_if" in hidden else {}


def _comment(fields: dict[str, Any]) -> str:
    text = json.dumps(fields, ensure_ascii=False).replace(">", r"\u003e").replace("@", r"\u0040")
    return f"<!-- {text} -->"


def _fields(number: int, line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if (match := _COMMENT.fullmatch(line)) and isinstance(found := json.loads(match[1]), dict):
            return found
    raise DamageError(number, "this comment should hold one JSON object; restore or delete it")


def _quoted(text: str) -> list[str]:
    return [f"> {line}".rstrip() for line in inert(_literal(text)).split("\n")]


def _literal(text: str, one_line: bool = False) -> str:
    """A text that Markdown or an editor would change is written as a JSON string."""
    lines = text.split("\n")
    fragile = any(
        x != x.rstrip() or x.startswith((">", "<!--", _GUARD)) or _CONTROL.search(x) for x in lines
    )
    if fragile or not text or _meant(lines) != text or (one_line and lines[1:]):
        return json.dumps(text, ensure_ascii=False)
    return text


def _meant(lines: list[str]) -> str:
    text = "\n".join(lines).strip()
    with suppress(ValueError):
        return str(json.loads(text)) if text.startswith('"') else text
    return text
