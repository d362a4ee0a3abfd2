"""What code can tell about two rules from their words. It can keep them apart, never join them."""

import re

from honed.core.entry import plain

_NUMBER_WORDS = {
    word: str(value)
    for value, words in enumerate(
        (
            "zero ноль",
            "one once один одна одно",
            "two twice два две дважды",
            "three thrice три трижды",
            "four четыре",
            "five пять",
            "six шесть",
            "seven семь",
            "eight восемь",
            "nine девять",
            "ten десять",
        )
    )
    for word in words.split()
}
_NEGATION = re.compile(
    r"not?|never|cannot|without|out|nor|neither|\w+n['’]t|(?:exclud|ignor|skip|omit|avoid|forbid)\w*"
    r"|не|нет|никогда|нельзя|без|(?:исключ|игнор|пропус|избег)\w+"
)
_OPPOSITES = [
    tuple(re.compile(side) for side in pair.split(" / "))
    for pair in (
        r"before|earl\w+|до|раньше / after|late\w*|после|позже",
        r"above|over|more|most|greater|higher|max\w*|больше / below|under|less|least|fewer|lower"
        r"|min|minim\w+|меньше",
        r"up|asc|ascending|increas\w+|вверх / down|desc|descending|decreas\w+|вниз",
        r"first|oldest|перв\w+ / last|newest|последн\w+",
        r"multipl\w+|умнож\w+ / divid\w+|дели\w*|раздел\w+",
        r"add|adds|plus / subtract\w*|minus",
    )
]
_CONDITIONS = [
    re.compile(words)
    for words in ("if|when|whenever|если|когда", "unless|except|кроме", "only|только", "until|пока")
]
_FILLER = re.compile(r"an?|the|is|are|be|do|does|must|should|always|please|that|you|всегда")
_WORD = re.compile(r"\d+(?:[.,:]\d+)+|\w+(?:['’]t)?|[<>=!]=?|[%$€£*/+]|(?<!\w)-(?=\d)")
_NAME = re.compile(
    r"(?<!\w)'([^'\n]+)'(?!\w)|[\"`«]([^\"`»\n]+)[\"`»]"
    r"|(\w+_\w+|\w+\.[^\W\d]\w+|\b[a-z]+[A-Z]\w*|\b[A-Z]{2,}\b|(?<=[\w,] )[A-ZА-ЯЁ]\w+)"
)
_OPENING_CONDITION = re.compile(r"(?:if|when|for|in|on|from|если|для|в)\b[^,:]*")


def difference(one: str, other: str) -> str:
    """What two rules differ in, if their words show it. Empty means that they may be the same."""
    if plain(one) == plain(other):
        return ""
    a, b = _words(one), _words(other)
    if _numbers(a) != _numbers(b):
        return "a number"
    if not (_names(one) <= set(b) and _names(other) <= set(a)):
        return "a name"
    if _negations(a) != _negations(b):
        return "a negation"
    if _point_apart(a, b):
        return "a direction"
    if any(_has(a, marker) != _has(b, marker) for marker in _CONDITIONS):
        return "a condition"
    # A paraphrase changes many words. Where nearly all stay, the few that change are the point.
    only_a, only_b = _topic(a) - _topic(b), _topic(b) - _topic(a)
    if (only_a or only_b) and min(len(only_a), len(only_b)) <= 1 < len(_topic(a) & _topic(b)):
        return "a condition" if not (only_a and only_b) else "a word"
    return ""


def contradict(one: str, other: str) -> bool:
    """Whether two rules speak of the same case in the same words, and say otherwise."""
    a, b = _words(one), _words(other)
    if _topic(a) != _topic(b) or _case(one) != _case(other):
        return False
    flips = (_negations(a) + _negations(b) + _point_apart(a, b)) % 2
    return bool(flips) or _numbers(a) != _numbers(b)


def _words(text: str) -> list[str]:
    words = (_NUMBER_WORDS.get(word, word) for word in _WORD.findall(text.casefold()))
    return [word for word in words if not _FILLER.fullmatch(word)]


def _numbers(words: list[str]) -> list[str]:
    """With signs and symbols, since `> 5` is not `< 5`."""
    return [word for word in words if re.search(r"\d|^\W", word)]


def _names(text: str) -> set[str]:
    return {word for groups in _NAME.findall(text) for word in _words("".join(groups))}


def _negations(words: list[str]) -> int:
    return sum(bool(_NEGATION.fullmatch(word)) for word in words)


def _has(words: list[str], kind: re.Pattern[str]) -> bool:
    return any(map(kind.fullmatch, words))


def _point_apart(a: list[str], b: list[str]) -> bool:
    for forth, back in _OPPOSITES:
        ways = {(_has(words, forth), _has(words, back)) for words in (a, b)}
        if ways == {(True, False), (False, True)}:
            return True
    # "A before B" and "B before A": some words have changed sides, in both directions.
    pivots = {"to", "into", "before", "after", "than", "by", "over", "then", "в", "до", "после"}
    for pivot in pivots & set(a) & set(b):
        (left_a, right_a), (left_b, right_b) = (
            (set(words[: words.index(pivot)]), set(words[words.index(pivot) :])) for words in (a, b)
        )
        if (left_a - right_a) & (right_b - left_b) and (right_a - left_a) & (left_b - right_b):
            return True
    return False


def _topic(words: list[str]) -> set[str]:
    """The words that are left once all that can be turned around is taken out."""
    turning = [_NEGATION, *(side for pair in _OPPOSITES for side in pair)]
    plain_words = (w for w in words if not (w[0].isdigit() or _has_any(w, turning)))
    return {word.removesuffix("s") for word in plain_words if word[0] not in "<>"}


def _has_any(word: str, kinds: list[re.Pattern[str]]) -> bool:
    return any(kind.fullmatch(word) for kind in kinds)


def _case(text: str) -> list[str]:
    """The condition that a rule opens with: "In 2024, …" doesn't contradict "In 2025, …"."""
    match = _OPENING_CONDITION.match(text.strip().casefold())
    return _words(match[0]) if match else []
