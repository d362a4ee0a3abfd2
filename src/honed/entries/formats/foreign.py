"""Other projects' playbooks: the ACE paper's text, and ace-framework's skillbook.

Neither has examples or statuses, so only entries in use are written, and an example as one text.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pydantic

from honed.core.entry import Entry, Snapshot, Votes, number_of
from honed.core.errors import DamageError
from honed.core.journal import Copy
from honed.entries.formats.native import checked, read_entry

BULLET = re.compile(r"\[[A-Za-z_&-]*-\d+\](.*)")
_COUNTS = re.compile(r"helpful=(\d{1,9})\sharmful=(\d{1,9})\s::\s?(.*)")
_Found = tuple[int, dict[str, Any], Votes]


class _Skill(pydantic.BaseModel):
    """Older files have `content` and `status`; newer ones `issue`, `insight` and `active`."""

    section: str = "general"
    content: str | None = None
    issue: str | None = None
    insight: str | None = None
    status: str = "active"
    active: bool = True
    helpful: pydantic.NonNegativeInt = pydantic.Field(0, alias="helpful_count")
    harmful: pydantic.NonNegativeInt = pydantic.Field(0, alias="harmful_count")
    created_at: str = ""
    model_config = pydantic.ConfigDict(populate_by_name=True)


def read_paper(text: str) -> Copy:
    found: list[_Found] = []
    section, lines, fields = "general", text.split("\n"), None
    for number, line in enumerate(lines, start=1):
        if bullet := BULLET.fullmatch(line):
            counts = _COUNTS.fullmatch(rest := bullet[1].strip())
            if not counts and rest.startswith(("helpful=", "harmful=")):
                raise DamageError(number, "write the counters as 'helpful=N harmful=N :: '")
            fields = {"text": counts[3] if counts else rest, "section": section}
            votes = Votes(int(counts[1]), int(counts[2])) if counts else Votes()
            found.append((number, fields, votes))
        elif line.startswith("## ") and (not fields or _heads_a_section(lines[number:])):
            section, fields = line[3:].strip(), None
        elif re.match(r"\[[A-Za-z]+-\d+ helpful=", line):
            raise DamageError(number, "close this id with ']'")
        elif fields:
            fields["text"] += f"\n{line}"
        elif line.strip():
            raise DamageError(number, "this belongs to no entry; start it with an id, [abc-00001]")
    return _copy([(n, f | {"text": f["text"].strip()}, votes) for n, f, votes in found])


def write_paper(copy: Copy) -> str:
    sections = defaultdict(list)
    for entry, text, votes in _in_use(copy):
        counts = f"helpful={votes.helpful} harmful={votes.harmful}"
        text = re.sub(r"\n(?=\[|## )", "\n ", text)  # So that no line poses as an entry.
        sections[" ".join(entry.section.split())].append(
            f"[e-{number_of(entry.id):05}] {counts} :: {text}\n"
        )
    return "\n".join(f"## {name}\n{''.join(bullets)}" for name, bullets in sections.items())


def read_skillbook(skills: dict[str, Any], lines: Iterator[int]) -> Copy:
    found: list[_Found] = []
    for record, line in zip(skills.values(), lines, strict=False):
        skill = checked(_Skill, record, line)
        text = skill.insight or skill.content or skill.issue or ""
        fields = {
            "text": text,
            "section": skill.section,
            "status": "active" if skill.active and skill.status == "active" else "retired",
            "source_task": skill.issue if skill.issue != text else None,
            "created": skill.created_at,
        }
        found.append((line, fields, Votes(skill.helpful, skill.harmful)))
    return _copy(found)


def write_skillbook(copy: Copy) -> str:
    skills = {
        (id := f"context-{number_of(entry.id):05}"): {
            "id": id,
            "section": "context",
            "keywords": [entry.section],
            "issue": entry.source_task or text,
            "insight": text,
            "occurrences": [],
            "active": True,
            "used_count": votes.helpful + votes.harmful,
            "helpful_count": votes.helpful,
            "harmful_count": votes.harmful,
            "neutral_count": 0,
            "created_at": entry.created,
            "updated_at": entry.created,
        }
        for entry, text, votes in _in_use(copy)
    }
    book = {
        "schema_version": "2",
        "skills": skills,
        "sections": {"context": list(skills)},
        "next_id": copy.last_entry,
        "similarity_decisions": {},
    }
    return json.dumps(book, ensure_ascii=False, indent=2) + "\n"


def _heads_a_section(after: list[str]) -> bool:
    """In a code sample, `## ` starts a comment, and code follows."""
    following = next((line for line in after if line.strip()), "## ")
    return bool(following.startswith("## ") or BULLET.fullmatch(following))


def _in_use(copy: Copy) -> Iterator[tuple[Entry, str, Votes]]:
    for entry in copy.snapshot.entries:
        if entry.in_use:
            text = entry.text if entry.answer is None else f"{entry.text}\nAnswer: {entry.answer}"
            yield entry, text, copy.votes.get(entry.id, Votes())


def _copy(found: list[_Found]) -> Copy:
    entries = [read_entry(f | {"id": f"#{at}"}, line) for at, (line, f, _) in enumerate(found)]
    votes = {entry.id: count for entry, (_, _, count) in zip(entries, found, strict=True)}
    return Copy(snapshot=Snapshot(entries=tuple(entries)), votes=votes)
