"""What one cell, heading or title says of who, when and what, wherever it stands."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from honed.schedule.files.date_words import tidy
from honed.schedule.files.dates import Calendar
from honed.schedule.files.names import find, folded
from honed.schedule.files.tables import is_blank
from honed.schedule.files.times import readings
from honed.schedule.files.week_titles import speaks_of_a_week
from honed.schedule.week import Week

CLOCK = re.compile(r"\d\d?(?::\d\d){1,2}(?: ?[ap]m)?|\d\d? ?[ap]m")
_PARTS_OF_A_DAY = ("am", "pm", "morning", "afternoon", "evening", "night", "утро", "вечер")
_LONGEST = 300  # Letters. A longer cell is a note.
Sense = Literal["can", "cannot", "leave"]

TOTAL = re.compile(r"(?:grand |sub-?)?totals?\b.*|.* totals?:?|итого:?|всего:?")
COUNTS = re.compile(r"\b(?:\w*count|cover\w*|required|needed|hours|hrs|breaks?|staff|total)\b")
NOTES = ("note", "notes", "remark", "remarks", "comment", "comments", "примечание")
_LEAVE = (
    r"\bleave\b|holidays?|vacations?|time[ -]off|\bpto\b|\bal\b|\ba/l\b|\bsick\w*|\babsen\w+"
    r"|maternity|paternity|отпуск\w*|больничн\w+|отгул\w*"
)
_CANNOT = (
    r"\b(?:un|non-?|not )availab\w+|\b(?:can ?not|can[’']?t|unable to|not able to|not)(?: work\w*)"
    r"|\bcan ?not\b|\bcan[’']?t\b|\bcan you not\b|\bunable\b|\bnot free\b|\bbusy\b|\baway\b"
    r"|\b(?:days?|dates?|hours|times|requests?|requested|booked)[ -]off\b"
    r"|\boff[ -](?:days?|dates?|duty|requests?)|^off$|\boff\?|\bblack ?out\b|\bblocked\b"
    r"|не мо[гж]\w+|недоступ\w+|выходн\w+|занят\w*|отсутств\w+"
)
_CAN = r"\bavailab\w+|\bcan (?:you |i )?(?:work|do)\b|\bable to\b|\bfree\b|\bмо[гж]\w+|доступ\w+"
# `Leave blank if you can't work` and `Bank holiday week` may stand over either kind of sheet.
_ASIDE = r"\b(?:if|blank|empty|means|rota|roster|schedule|bank|public|holiday (?:week|season))\b|="

# The first that fits names a column, so `Last name` is no end and `Start date` no day.
COLUMNS = {
    "sent": r"timestamp|submi\w+|sent|completion time|updated|modified|created|date requested|"
    r"request(?:ed)? (?:on|date)|(?:date )?approved (?:on|date)|отметка времени",
    "week": r"^(?:w/?[cbe]|wk|week(?: (?:no|number|of|comm\w*|start\w*|begin\w*|end\w*).*)?)$|"
    r"which week",
    "note": "|".join([*NOTES, "^(?:key|legend):?$"]),
    "plain": r"e-?mail|phone|mobile|role|id|department|manager|supervisor|approver|approved by",
    "name": r"name|employee|person|staff|who|worker|colleague|member|сотрудник|имя|фио",
    "start": r"from|starts?|starting|begins?|first|in|с|начало",
    "end": r"to|ends?|ending|finish|until|till|last|through|out|до|по|конец|окончание",
    "reason": r"reason|причина",
    "status": r"type|status|^approved\W*$|kind|category|тип|статус",
    "day": r"(?:week)?days?|dates?|when|день|дни|дата|даты",
    "hours": r"hours|times?|shifts?|slot|period|session|availability|(?:un)?available|смена|время",
}
_LONGEST_END = 3  # Words. In a longer heading, `to` and `in` are only English.


class Clue(NamedTuple):
    """`days` are texts that all hold, as `Mon` above `4 Jan` does.

    `part` is a shift, some hours or a part of the day. `edge` is `start` or `end`. `hours` are
    those of a range's first or last day.
    """

    name: str = ""
    days: tuple[str, ...] = ()
    part: str = ""
    edge: str = ""
    sense: Sense | None = None
    hours: str = ""

    def plus(self, other: "Clue") -> "Clue":
        merged: list[Any] = [ours or theirs for ours, theirs in zip(self, other, strict=True)]
        return Clue(*merged)._replace(days=self.days + other.days)


class Clues:
    """Reads the cells of a sheet about this week."""

    def __init__(self, week: Week) -> None:
        self.week, self._calendar = week, Calendar(week.dates)
        self._cached = cache(self._read)

    def cell(self, value: object) -> Clue:
        """For a cell that holds nothing else, such as `Ana`, `Mon 9:00` or `Late start`."""
        return Clue() if is_blank(value) else self._cached(folded(value)[:_LONGEST])

    def heading(self, value: object) -> Clue:
        """The same, or what a form's question asks about."""
        text, clue = folded(value)[:_LONGEST], self.cell(value)
        is_question = senses(text) or column_kind(text) == "hours" or re.search(r"\bwork|\[", text)
        if not is_question or (any(clue) and "[" not in text):
            return clue
        if bracket := re.fullmatch(r"(.*)[\[(](.*)[\])]", text):
            text, clue = bracket[1], self.cell(bracket[2])
        days = [] if speaks_of_a_week(text) or clue.days else self._calendar.find(text)
        if len(days) == 1 and len(days[0].days + days[0].dates) == 1:
            clue = clue.plus(Clue(days=(text[days[0].start : days[0].end],)))
        words = [word for word in re.findall(r"\w{3,}", text) if not column_kind(word)]
        parts = [part for word in words if any(part := self._part(word))]
        return clue.plus(parts[0] if len(parts) == 1 else self._part(text))

    def names(self, value: object) -> list[str]:
        """A cell may list several people."""
        if is_blank(value) or self.cell(value).name:
            return [] if is_blank(value) else [str(value)]
        return [name for name in re.split(r"[,;/&+\n]| and ", str(value)) if name.strip()]

    def is_people(self, value: object) -> bool:
        return any(self.cell(name).name for name in self.names(value))

    def _read(self, text: str) -> Clue:
        name = find(text, self.week.employees)
        if name and "(" not in text:
            return Clue(name)
        is_day = not name and self._calendar.has_days(text)
        if is_day and not CLOCK.search(text.removesuffix("00:00:00")) and "[" not in text:
            return Clue(days=(tidy(text),))
        if any(part := self._part(text)):
            return part
        for word, rest in _halves(text):
            if any(part := self._part(word)) and any(other := self._cached(rest)):
                is_bare = re.fullmatch(r"\d+-\d+", word)  # `Mon 4-1` may be a date.
                if other.name or other.edge or part.edge or (other.days and not is_bare):
                    return part.plus(other)
        return Clue(name or "", (tidy(text),) if is_day else ())

    def _part(self, text: str) -> Clue:
        if find(text, self.week.shifts):
            return Clue(part=text)
        word = text.strip(" .,:()[]")
        if word.replace(".", "") in _PARTS_OF_A_DAY:
            return Clue(part=word.replace(".", ""))
        if find(word, self.week.shifts) or CLOCK.fullmatch(word) or is_hours(word):
            return Clue(part=word)
        edges = (e for e in ("start", "end") if re.fullmatch(rf"(?:{COLUMNS[e]})(?: time)?", word))
        return Clue(edge=next(edges, ""))


def is_hours(value: object) -> bool:
    try:
        return bool(readings(folded(value)))
    except ValueError:
        return False


def is_number(value: object) -> bool:
    """A count or a time of day, which look alike."""
    return bool(re.fullmatch(r"\d[\d:., ]*(?:[ap]\.?m?\.?|h|hrs?)?", folded(value)))


def _halves(text: str) -> Iterator[tuple[str, str]]:
    """Each way to cut it in two, both ways round."""
    for gap in re.finditer(r"\s*(?:[-–/]|:(?!\d))\s*|\s*(?=[(\[])|\s+", text):
        before, after = text[: gap.start()], text[gap.end() :]
        if before and after:
            yield from ((after, before), (before, after))


def senses(text: object) -> set[Sense]:
    """Whether a title speaks of times that people can work, of times they can't, or of leave."""
    found: set[Sense] = set()
    words = folded(text)
    if re.search(_LEAVE, words):
        found.add("leave")
    words, denials = re.subn(_CANNOT, "", words)
    if denials:
        found.add("cannot")
    if re.search(_CAN, words) or (found and re.search(_ASIDE, words)):
        found.add("can")
    return found


def one_sense(found: set[Sense]) -> Sense | None:
    """None if they are none, or at odds. Leave is a kind of can't."""
    if "can" in found:
        return "can" if len(found) == 1 else None
    return "leave" if "leave" in found else next(iter(found), None)


def column_kind(heading: object) -> str:
    """A key of `COLUMNS`, or nothing."""
    text = folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(heading)))
    for kind, words in COLUMNS.items():
        wordy = kind in ("start", "end") and len(text.split()) > _LONGEST_END
        if not wordy and re.search(rf"\b(?:{words})\b", text):
            return kind
    return "plain" if text in ("#", "no", "no.", "№") else ""
