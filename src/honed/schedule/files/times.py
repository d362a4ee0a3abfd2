"""Times of day and dates, as people write them."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress

from dateutil import parser

from honed.schedule.clock import DAY_NAMES, MINUTES_A_DAY, Window

_TIME = r"(\d{1,2})(?:[:.h]?(\d\d))?(?::00)?\s*(?:([ap])\.?m?\.?)?"
_RANGE = re.compile(rf"(?:from |с )?({_TIME})\s*(?:[-–—]|to|till|until|до)\s*({_TIME})")
_ONE_DATE = re.compile(
    r"(?i)(?:[a-z]+,? )?(?:(?:\d\d?(?:st|nd|rd|th)?[ -][a-z]{3,}|[a-z]{3,} \d\d?(?:st|nd|rd|th)?)"
    r"(?:,?[ -]20\d\d)?|\d\d?[-/.]\d\d?[-/.]20\d\d|20\d\d[-/.]\d\d?[-/.]\d\d?)"
)
_A_SEASON = dt.timedelta(90)
_RUSSIAN_DAYS = (
    "пн понедельник",
    "вт вторник",
    "ср среда",
    "чт четверг",
    "пт пятница",
    "сб суббота",
    "вс воскресенье",
)
_DAY_WORDS = {
    word: number
    for number, (english, russian) in enumerate(zip(DAY_NAMES, _RUSSIAN_DAYS, strict=True))
    for word in (*(english.lower()[:size] for size in range(2, 10)), *russian.split())
} | {"weds": 2}
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
HALF_A_DAY = MINUTES_A_DAY // 2
LONGEST_GUESS = 17 * 60


def minutes(value: object) -> int:
    """From midnight, for `07:00`, `7am`, `700`, or a time from TOML or a workbook."""
    if isinstance(value, dt.time | dt.datetime):
        return value.hour * 60 + value.minute
    if isinstance(value, dt.timedelta):
        return round(value.total_seconds() / 60)
    if match := re.fullmatch(_TIME, str(value).strip().casefold()):
        hour, minute, half = int(match[1]), int(match[2] or 0), match[3]
        if minute < 60 and (1 <= hour <= 12 if half else hour * 60 + minute <= MINUTES_A_DAY):
            return (hour % 12 + 12 * (half == "p") if half else hour) * 60 + minute
    raise ValueError(f"{str(value)!r} is not a time. Write hours and minutes, as in 14:30")


def certain_time(text: str) -> int | None:
    """None unless it is a time that can't be twelve hours off, as `2` can."""
    match = re.fullmatch(_TIME, "12pm" if text in ("noon", "midday") else text)
    if match and (match[3] or int(match[1]) >= 12 or (match[2] and len(match[1]) == 2)):
        return minutes(match[0])
    return None


def window(start: int, end: int) -> Window:
    """An end at or before the start is on the next day."""
    start %= MINUTES_A_DAY
    return Window(start, end if end > start else end + MINUTES_A_DAY)


def readings(text: str) -> list[Window]:
    """What a range may mean: one window for `07:00-15:00`, two for `9-5`, none for other text."""
    match = _RANGE.fullmatch(text)
    if not match:
        return []
    first, last = match[1], match[5]
    if int(match[6]) > 12 or all(
        re.match(r"\d\d[:.]?\d\d", time) and not half
        for time, half in ((first, match[4]), (last, match[8]))
    ):
        return [window(minutes(first), minutes(last))]

    def options(time: str, half: str | None) -> list[int]:
        certain = half or time.startswith("0") or minutes(time) >= HALF_A_DAY + 60
        within = minutes(time) % HALF_A_DAY
        return [minutes(time)] if certain else [within, within + HALF_A_DAY]

    found = [window(a, b) for a in options(first, match[4]) for b in options(last, match[8])]
    found.sort(key=lambda w: w.end - w.start > HALF_A_DAY)
    return [w for w in found if w.end - w.start <= LONGEST_GUESS] or found


def from_serial(text: str) -> dt.datetime | None:
    """A spreadsheet's date that has lost its format is a count of days."""
    is_serial = re.fullmatch(r"[45]\d{4}(\.\d+)?", text)
    return _SPREADSHEET_EPOCH + dt.timedelta(float(text)) if is_serial else None


def weekday(text: str) -> int | None:
    return _DAY_WORDS.get(text.strip(" .,").casefold())


def dates_meant(value: object, among: Sequence[dt.date]) -> list[dt.date]:
    """The dates that a cell names: all the Mondays of `among` for `Mon`, or one date, or none.

    Whether `04/01` is in January or April is settled by which of the two is in `among`.
    """
    if isinstance(value, dt.date):
        return [value.date() if isinstance(value, dt.datetime) else value]
    text = re.sub(r"^.*\[(.*)\]$", r"\1", str(value).strip())  # A form's "Availability [Monday]".
    if serial := from_serial(text):
        return [serial.date()]
    first, _, rest = text.replace("\n", " ").partition(" ")
    named, text = (weekday(first), rest) if weekday(first) is not None else (None, text)
    if not text.strip():
        return [date for date in among if date.weekday() == named]
    if named is not None and (day := re.fullmatch(r"\s*(\d\d?)(st|nd|rd|th)?", text)):
        return [date for date in among if (date.weekday(), date.day) == (named, int(day[1]))]
    found = _calendar_dates(text, among)
    fitting = {date for date in found if date in among and named in (None, date.weekday())}
    if len(fitting) > 1:
        raise ValueError(
            f"{str(value)!r} could be {min(fitting)} or {max(fitting)}. Write it that way"
        )
    if named is not None and not fitting and set(found) & set(among):
        raise ValueError(
            f"{str(value)!r}: that date is not a {DAY_NAMES[named]}. Correct one of them"
        )
    return list(fitting) or sorted(found, key=lambda date: abs(date - among[0]))[:1]


def _calendar_dates(text: str, among: Sequence[dt.date]) -> list[dt.date]:
    """Each way to read it: day or month first, and in the years around `among`."""
    if _RANGE.fullmatch(text.casefold()) or not re.search(r"\d.*[-/. ].*\w|\w.*[-/. ].*\d", text):
        return []
    if len(re.findall(r"\d+", re.sub(r"(?i)\d\d?(:\d\d|\s*[ap]m).*", "", text))) > 3:
        return []  # dateutil would take the end of a range of dates for a time of day.
    year_first, found = bool(re.match(r"\s*\d{4}", text)), []
    text = re.sub(r"^\s*(\d\d?)\.(\d\d?)\.?$", r"\1/\2", text)
    for year in dict.fromkeys(
        (among[0].year, among[-1].year, among[0].year - 1, among[-1].year + 1)
    ):
        for day_first in (False,) if year_first else (True, False):
            with suppress(ValueError, OverflowError):
                default = dt.datetime(year, 1, 1)
                found.append(
                    parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date()
                )
    return found


def certain_date(text: str, near: Sequence[dt.date]) -> dt.date | None:
    """One that can be read only one way: `Mon 4 Jan 2027`, or `4 Jan` if that is `near`."""
    if not _ONE_DATE.fullmatch(text):  # A parser would take `15-17 Feb 2027` for a day in 2015.
        return None
    if year := re.search(r"\d{4}", text):
        found = set(_calendar_dates(text, [dt.date(int(year[0]), 1, 1)]))
    else:
        found = {d for d in near and _calendar_dates(text, near) if abs(d - near[0]) <= _A_SEASON}
    named = weekday(text.split()[0])
    fitting = [date for date in found if named in (None, date.weekday())]
    if found and not fitting:
        raise ValueError(
            f"{text!r}: that date is not a {DAY_NAMES[named or 0]}. Correct one of them"
        )
    return fitting[0] if len(fitting) == 1 else None


def one_date(value: object, among: Sequence[dt.date]) -> dt.date:
    found = dates_meant(value, among)
    if len(found) != 1:
        raise ValueError(f"{str(value)!r} is not one date. Write it as {among[0]}")
    if found[0] not in among:
        raise ValueError(
            f"{found[0]} is outside {among[0]} to {among[-1]}. Check the date and the file"
        )
    return found[0]
