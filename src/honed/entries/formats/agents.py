"""A coding agent's instructions, such as AGENTS.md: people's own Markdown, and Honed's block."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from honed.core.entry import Entry, Snapshot
from honed.core.errors import DamageError
from honed.core.journal import Copy
from honed.entries.formats import block, markdown
from honed.support.identity import plain

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

NAMES = ("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md")
_KINDS = {"fence": "code", "code_block": "code", "table": "a table", "html_block": "HTML"}
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---$", re.DOTALL)
_IMPORT = re.compile(r"@\S+")

_NO_BREAK = re.compile(r"(?m)^( *(?:[-*+]|#+|\d+\.))\xa0")  # As text from a web page has it.
# Without such a heading, the bullets under it would say the opposite.
_LEADING = re.compile(r".*(:$|\b(never|not|don['’]ts?|avoid|forbidden)\b)", re.IGNORECASE)


def write(copy: Copy, text: str, known: Collection[str]) -> str:
    """The agent reads this file, so it gets no proposals, and no rule that it already has.

    `known` are all the texts that the playbook has ever held.
    """
    before, inside, after = block.split(text.replace("\r\n", "\n"))
    if inside is not None:
        for entry in _read_block(before, inside).snapshot.entries:
            if plain(entry.text) not in known:
                line = before.count("\n") + 1
                news = f"this block holds {entry.text[:60]!r}, which the playbook doesn't"
                raise DamageError(line, f"{news}; import the file first, or delete that entry")
    written = {plain(entry.text) for entry in _read_prose(f"{before}\n\n{after}")[0]}
    entries = (
        replace(entry, source_run=None, source_task=None)  # They name a private chat.
        for entry in copy.snapshot.entries
        if entry.in_use and (plain(entry.text) not in written or _is_more_than_text(entry))
    )
    shared = replace(copy, snapshot=replace(copy.snapshot, entries=tuple(entries)))
    return block.with_block(text, markdown.write(shared).removesuffix(f"{markdown.END}\n"))


def read(text: str) -> tuple[Copy, list[str]]:
    """The block's entries and the rules around it, with what was left out."""
    before, inside, after = block.split(text)
    copy = Copy(snapshot=Snapshot()) if inside is None else _read_block(before, inside)
    rules, left_out = _read_prose(before + "\n" * (inside or "").count("\n") + after)
    entries = (*copy.snapshot.entries, *rules)
    return replace(copy, snapshot=replace(copy.snapshot, entries=entries)), left_out


def _is_more_than_text(entry: Entry) -> bool:
    return entry.answer is not None or entry.guard is not None


def _read_block(before: str, inside: str) -> Copy:
    return markdown.read("\n" * before.count("\n") + inside + markdown.END)


def _read_prose(text: str) -> tuple[list[Entry], list[str]]:
    """A rule is a bullet, a paragraph or a list of steps, with the words that lead into it."""
    rules, left_out, section, heading, lead = [], [], "general", "", ""
    if front := _FRONT_MATTER.match(text):
        left_out.append("line 1, front matter")
        text = "\n" * front[0].count("\n") + text[front.end() :]
    text = _NO_BREAK.sub(r"\1 ", text)
    lines = text.split("\n")
    from markdown_it import MarkdownIt  # Slow to import, and an export is read without it.
    from markdown_it.tree import SyntaxTreeNode

    nodes = SyntaxTreeNode(MarkdownIt().enable("table").parse(text)).children

    def source(node: SyntaxTreeNode) -> str:
        return "\n".join(lines[slice(*node.map or (0, 0))]).strip()

    for at, node in enumerate(nodes):
        own, place = source(node), f"line {(node.map or [0])[0] + 1}"
        if node.type == "heading":
            heading = node.children[0].content.strip()
            section = "general" if node.tag == "h1" else heading.rstrip(":") or section
        elif node.type == "paragraph" and all(map(_IMPORT.fullmatch, own.split())):
            left_out.append(f"{place}, {' '.join(own.split())}, which names another file")
        elif _is_introduction(nodes, at) and not own.endswith(":"):
            left_out.append(f"{place}, the introduction")
        elif node.type == "paragraph" and own.endswith(":") and _leads_on(nodes, at):
            lead += f"{own}\n"
        elif lead or node.type in ("paragraph", "blockquote", "bullet_list", "ordered_list"):
            found = [lead + own] if lead else _rules(node, heading, source)
            rules += [Entry(text=rule, section=section) for rule in found if rule.strip()]
            lead = ""
        elif node.type != "hr":
            left_out.append(f"{place}, {_KINDS.get(node.type, node.type)}")
    return rules, left_out


def _rules(
    node: "SyntaxTreeNode", heading: str, source: Callable[["SyntaxTreeNode"], str]
) -> Iterator[str]:
    title = f"{heading.rstrip(':')}:"
    if node.type == "ordered_list":
        yield f"{title}\n{source(node)}" if heading else source(node)
    elif node.type == "bullet_list":
        for item in node.children:
            text = re.sub(r"(?m)^  ", "", re.sub(r"\A[-*+]\s*", "", source(item)))
            yield f"{title} {text}" if text and _LEADING.match(heading) else text
    else:
        yield source(node)


def _is_introduction(nodes: list["SyntaxTreeNode"], at: int) -> bool:
    """The lone paragraph between a file's title and its first section."""
    around = [node.tag for node in nodes[max(0, at - 1) : at + 2]]
    return around == ["h1", "p", "h2"]


def _leads_on(nodes: list["SyntaxTreeNode"], at: int) -> bool:
    return at + 1 < len(nodes) and nodes[at + 1].type not in ("heading", "hr", "paragraph")
