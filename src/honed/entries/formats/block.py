"""The one marked block that Honed owns in a file that people write."""

import re

from honed.core.errors import DamageError

BEGIN = "<!-- honed:begin (`honed playbook export` rewrites this block) -->"
END = "<!-- honed:end -->"
_MARK = re.compile(r"^\ufeff?(<!-- honed:(begin|end)\b.*?-->)", re.MULTILINE)


def split(text: str) -> tuple[str, str | None, str]:
    """What is before the block, in it and after it. The marks themselves are in none of these."""
    marks = list(_MARK.finditer(text))
    if not marks:
        return text, None, ""
    if [mark[2] for mark in marks] != ["begin", "end"]:
        line = text.count("\n", 0, marks[-1].start()) + 1
        raise DamageError(line, f"there should be one honed:begin mark, and then one {END}")
    begin, end = marks
    return text[: begin.start(1)], text[begin.end() : end.start()], text[end.end() :]


def with_block(text: str, content: str) -> str:
    """Every other character stays as it is."""
    before, old, after = split(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    if old is None:
        while before and not before.endswith(newline * 2):
            before += newline
        after = newline
    return before + f"{BEGIN}\n{content.strip()}\n{END}".replace("\n", newline) + after
