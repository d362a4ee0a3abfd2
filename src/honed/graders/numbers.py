"""Grades an answer that ends in a number, as models and data sets write them."""

import math
import re
from fractions import Fraction
from itertools import product

from honed.core.grade import Grade
from honed.core.model import Ask
from honed.graders.grader import Grader

_DIGITS = r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)])-)?[$€£]?(?:(?P<whole>\d+) (?=\d+/\d))?"
    rf"(?P<digits>{_DIGITS})(?:\s?/\s?(?P<below>{_DIGITS}))?\s?(?P<percent>%)?"
)
# LaTeX and typography, in the order in which they are made plain.
_SPELLINGS = (
    (r"\u2212", "-"),
    (r"\{,\}|(?<=\d)(?:,\\!|\\,|[\u2009\u202f])(?=\d{3})", ","),
    (r"\\(?=[%$])|\\[()[\]!]", ""),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac\s*(?:\{([^{}]*)\}|(\d))\s*(?:\{([^{}]*)\}|(\d))", r"\1\2/\3\4"),
    (r"(?<=\d)\s*(?:\\times|\\cdot|[×x*])\s*10\^[{(]?([-+]?\d+)[})]?", r"e\1"),
    (r"(?<=[^\W\d_])(\}?)\^(?:\{-?\d\}|-?\d)", r"\1"),  # A unit's power, as in m^2.
    (r"\^\{?\\circ\}?", ""),
)
# What makes a number only a part of a value: 2^3 is not 3, nor is 2\sqrt{3}.
_PART_BEFORE = re.compile(r"(?:\^|\\?sqrt|√|/)[{(]?$")
_PART_AFTER = re.compile(r"\s?(?:\\pi|π|\\sqrt|√)")
_UNIT = re.compile(r"\\(?:text|mbox|mathrm)\{[^{}\d]*\}")
LONGEST_NUMBER = 300


class Number(Grader):
    """Compares the number that is boxed, or else the last one."""

    name = "number"

    def objection(self, reference: str) -> str:
        if _NUMBER.fullmatch(_UNIT.sub("", _plain(final_part(reference))).strip("$ ")):
            return ""
        return f"{reference!r} is not a number. Correct it, or choose another grader"

    async def compare(self, task: str, answer: str, reference: str, ask: Ask) -> Grade:
        found, wanted = _last(answer), _last(reference)
        if not found:
            return Grade(0, "The answer does not end in a plain number.")
        # Where only one has a percent sign, 12.5% is both 12.5 and 0.125.
        pairs = (
            zip(found, wanted[:1], strict=False)
            if len(found) == len(wanted)
            else product(found, wanted)
        )
        return Grade(any(same_value(*pair) for pair in pairs))


def final_part(text: str) -> str:
    """A worked solution's result: its last line after `####` (GSM8K), or its last box (MATH)."""
    if marked := re.search(r"(?m)^####[ \t]*(.+)\Z", text.strip()):
        return marked[1]
    _, box, rest = text.rpartition("\\boxed{")
    depth = 1
    for at, character in enumerate(rest if box else ""):
        if not (depth := depth + (character == "{") - (character == "}")):
            return rest[:at]
    return text


def same_value(one: object, other: object) -> bool:
    """Numbers agree if one is the other, rounded to two decimals or more."""
    if not (isinstance(one, int | float) and isinstance(other, int | float)):
        return one == other
    if one % 1 == other % 1 == 0:
        return one == other
    return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-12) or any(
        short == round(short, places) != 0 and abs(short - long) <= 0.5000001 / 10**places
        for short, long in ((one, other), (other, one))
        for places in range(2, 10)
    )


def _plain(text: str) -> str:
    for spelling, plain in _SPELLINGS:
        text = re.sub(spelling, plain, text)
    return text


def _last(text: str) -> list[float]:
    """Its value and, for a percentage, its share of 1 too. Empty if there is none."""
    text = _plain(final_part(text))
    *_, found = None, *_NUMBER.finditer(text)
    if not found or len(found[0]) > LONGEST_NUMBER:
        return []
    if _PART_BEFORE.search(text[: found.start()]) or _PART_AFTER.match(text, found.end()):
        return []
    try:
        value = _value(found["digits"]) / _value(found["below"] or "1") + int(found["whole"] or 0)
        value *= -1 if found["sign"] else 1
        values = [value, value / 100] if found["percent"] else [value]
        return [int(v) if float(v).is_integer() else float(v) for v in values]
    except ArithmeticError:
        return []


def _value(digits: str) -> Fraction:
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits)
    return Fraction(digits.replace(",", "" if is_grouped else "."))
