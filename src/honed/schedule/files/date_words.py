"""The words and figures that make a date, in English and Russian."""

import datetime as dt
import re

from honed.schedule.clock import DAY_NAMES, WEEKDAYS
from honed.schedule.files.names import folded

_DAYS = (
    r"mon(?:day)?s?|понедельник\w*|пн",
    r"tue(?:s|sdays?)?|вторник\w*|вт",
    r"wed(?:s|n|nes|nesdays?)?|сред(?:[аеуы]|ам|ой)|ср",
    r"th(?:u|urs?|rs|ursdays?)|четверг\w*|чт",
    r"fri(?:day)?s?|пятниц\w+|пт",
    r"sat(?:urday)?s?|суббот\w+|сб",
    r"sun(?:day)?s?|воскресень\w+|вс",
)
_MONTHS = (
    r"jan(?:uary)?|январ\w",
    r"feb(?:ruary)?|феврал\w",
    r"mar(?:ch)?|марта?",
    r"apr(?:il)?|апрел\w",
    r"may|мая",
    r"june?|июн\w",
    r"july?|июл\w",
    r"aug(?:ust)?|августа?",
    r"sep(?:t|tember)?|сентябр\w",
    r"oct(?:ober)?|октябр\w",
    r"nov(?:ember)?|ноябр\w",
    r"dec(?:ember)?|декабр\w",
)
DAY_SETS: dict[str, tuple[str, ...]] = {
    **{words: (day,) for words, day in zip(_DAYS, WEEKDAYS, strict=True)},
    r"week-?ends?|wke?nds?|выходны[ехм]": WEEKDAYS[5:],
    r"week ?days?|wkdays?|weeknights?|during the week|in the week|будн\w+": WEEKDAYS[:5],
    r"all week|the whole week|the week(?= off)|всю неделю": WEEKDAYS,
}
TH = r"(?:st|nd|rd|th|-?го)"
RANGE = r"\s*(?:[-–—]|\.\.+|to|until|till|through|thru|по|до)\s*"
_DAY, _MONTH = f"(?:{'|'.join(_DAYS)})", f"(?:{'|'.join(_MONTHS)})"
_JOINT = rf"(?:{RANGE}|\s*(?:,|&|and|or|и)\s*)(?:the )?"
_AMOUNT = r"[:.]\d| ?(?:[ap]\.?m\b|shift|person|day|week|hour|time)"
_NUMBER = rf"(?<!\d[:.])\d\d?{TH}?(?:\b|(?={_MONTH}))(?!{_AMOUNT})"
_FIGURES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?!24/7\b)\d\d?/\d\d?(?:/(?:\d{4}|\d\d))?"
    r"|\d\d?(?P<mark>[-.])\d\d?(?P=mark)(?:\d{4}|\d\d(?![.:]\d))"
)
_GAP = r"[-./ ]{0,2}"
_YEAR = rf"20\d\d|(?<=[-/])\d\d(?!{TH}?{_GAP}{_MONTH})"
DATES = re.compile(
    rf"\b(?:(?P<weekday>{_DAY}),? (?:the )?)?(?:(?P<figures>{_FIGURES})"
    rf"|(?:(?P<before>{_MONTH}){_GAP}(?:the )?)?(?P<numbers>{_NUMBER}(?:{_JOINT}{_NUMBER})*)"
    rf"(?(before)|(?:{_GAP}(?:of )?(?P<after>{_MONTH}))?)(?:[.,]?[-./ ](?P<year>{_YEAR}))?)\b"
)
_TIME_OF_DAY = re.compile(r"(?i)[ T]+(\d\d?:\d\d(?::\d\d)?\s*(?:[ap]m)?|\d\d? ?[ap]m)[-+\d:.z]*$")
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)


def weekday(text: str) -> int | None:
    """From 0, for `Mo`, `Tues.` or `среда`."""
    word = text.strip(" .,").casefold()
    for number, (name, words) in enumerate(zip(DAY_NAMES, _DAYS, strict=True)):
        if (len(word) > 1 and name.casefold().startswith(word)) or re.fullmatch(words, word):
            return number
    return None


def month(word: str) -> int | None:
    return next((n for n, words in enumerate(_MONTHS, 1) if re.fullmatch(words, word)), None)


def from_serial(text: str) -> dt.datetime | None:
    """A spreadsheet's date that has lost its format is a count of days."""
    is_serial = re.fullmatch(r"[45]\d{4}(\.\d+)?", text)
    return _SPREADSHEET_EPOCH + dt.timedelta(float(text)) if is_serial else None


def time_of(value: object) -> str | None:
    """The time of day in a cell that holds a date too, if it has one."""
    match = _TIME_OF_DAY.search(str(value).strip())
    return match[1] if match and re.search("[1-9]", match[1]) else None


def tidy(value: object) -> str:
    """A cell, with the short forms that would be unclear in a sentence spelled out."""
    text = folded(from_serial(str(value).strip()) or value)
    text = re.sub(r"^.*\[(.*)\]$", r"\1", text)  # A form's "Availability [Monday]".
    text = re.sub(r"\b[^\W\d]+", _as_weekday, _TIME_OF_DAY.sub("", text))
    text = re.sub(rf"^([^,]*\d[^,]*?)[ ,(]+(?<![-–—] )({_DAY})\)?$", r"\2 \1", text)
    text = re.sub(rf"^({_DAY})\W+(\d[^()]*|{_MONTH}[^()]*)\)?$", r"\1 \2", text)
    text = re.sub(rf"^(\d{{4}}){_GAP}({_MONTH}){_GAP}(\d\d?)$", r"\3 \2 \1", text)
    text = re.sub(r"^(\d\d?) (\d\d?) (\d{4})$", r"\1/\2/\3", text)
    text = re.sub(rf"^({_DAY} \d\d?)$", r"\1th", text)
    text = re.sub(rf"(\d{TH}?{_GAP}{_MONTH}|{_MONTH} \d+{TH}?),? (\d\d)$", r"\1 20\2", text)
    if re.fullmatch(r"(?:\d\d?\.\d\d?(?!\.?\d)|\D)+", text):  # Only alone is `9.05` no time.
        text = re.sub(r"(\d)\.(\d\d?)\.?", r"\1/\2", text)
    return text


def _as_weekday(word: re.Match[str]) -> str:
    number = weekday(word[0])
    return word[0] if number is None else WEEKDAYS[number]
