"""An Agent Skills file: the entries in use, for an agent that loads skills. It is not read back."""

import json
import re

from honed.core.journal import Copy
from honed.core.lessons import as_lessons

FILE = "SKILL.md"
LONGEST_DESCRIPTION = 1024


def is_valid_name(name: str) -> bool:
    return len(name) <= 64 and bool(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name))


def write(copy: Copy, name: str) -> str:
    snapshot = copy.snapshot
    work = " ".join(snapshot.instructions.split()) or f"{name.replace('-', ' ')} tasks."
    description = f"Lessons learned from earlier mistakes. Use for this work: {work}"
    quoted = json.dumps(description[:LONGEST_DESCRIPTION], ensure_ascii=False)
    lessons = as_lessons([entry for entry in snapshot.entries if entry.in_use])
    return f"---\nname: {name}\ndescription: {quoted}\n---\n\n{lessons}\n"
