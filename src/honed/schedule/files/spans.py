"""The days that a list's row covers: one, several, or a range."""

import datetime as dt
import re
from collections.abc import Sequence

from honed.schedule.files.tables import is_blank
from honed.schedule.files.times import dates_meant, weekday

_NUMERIC = re.compile(r"(\d\d?)([-/.])(\d\d?)(?:\2(\d{4}|\d\d))?(?!\d)")
_LONGEST = 2 * 366
_TO = (
    r"\s+(?:[-–—]|to|until|till|through|по)\s+|\s*[–—]\s*"
    r"|(?<=[^\W\d])-|(?<=[/.]\d\d)-|(?<=[/.]\d{4})-"
)
_TIME_OF_DAY = re.compile(r"(?i)[ T]+(\d\d?:\d\d(?::\d\d)?\s*(?:[ap]m)?)$")


def time_of(value: object) -> object:
    """The time of day in a cell that holds a date too, if it has one."""
    if isinstance(value, dt.datetime):
        return value.time() if value.time() != dt.time() else None
    match = _TIME_OF_DAY.search(str(value).strip())
    return match[1] if match and re.search("[1-9]", match[1]) else None


def is_day(value: object, among: Sequence[dt.date]) -> bool:
    try:
        return not is_blank(value) and bool(days_in(value, among, [True, False])[1])
    except ValueError:
        return bool(re.search(r"\d[-/.]\d+[-/.]\d", str(value)))


def days_in(
    value: object, among: Sequence[dt.date], orders: Sequence[bool]
) -> tuple[list[dt.date], bool]:
    """The days that a cell names, from the first of `among`, and whether it names any at all."""
    text = str(value).strip()
    if short := re.fullmatch(r"(\d\d?)\w{0,2}\s*(?:[-–—]|to)\s*(\d\d?\w{0,2}( [^\W\d].*))", text):
        return days_between(short[1] + short[3], short[2], among, orders), True
    if short := re.fullmatch(r"([^\W\d]{3,} )(\d\d?)\s*[-–—]\s*(\d\d?)(,? \d{4})?", text):
        first, last = (f"{short[1]}{short[n]}{short[4] or ''}" for n in (2, 3))
        return days_between(first, last, among, orders), True
    ends = re.split(_TO, text) if isinstance(value, str) else []
    if len(ends) == 2 and all(_dates(end, among, orders) for end in ends):
        return days_between(ends[0], ends[1], among, orders), True
    if dates := _dates(value, among, orders):
        is_certain = len({tuple(_dates(value, among, [order])) for order in orders}) == 1
        return [date for date in dates if date in among or (is_certain and date > among[0])], True
    parts = [part for part in re.split(r"[,;\n&]| and | и |(?<=[a-z])/", text) if part.strip()]
    found = [days_in(part, among, orders) for part in parts] if len(parts) > 1 else [([], False)]
    return sorted({d for dates, _ in found for d in dates}), all(named for _, named in found)


def days_between(
    first: object, last: object, among: Sequence[dt.date], orders: Sequence[bool]
) -> list[dt.date]:
    """Both ends count."""
    if None not in (ends := (weekday(str(first)), weekday(str(last)))):
        start, end = (number or 0 for number in ends)
        return [date for date in among if (date.weekday() - start) % 7 <= (end - start) % 7]
    spans = set()
    for order in orders:
        starts, finishes = (_dates(value, among, [order]) for value in (first, last))
        if starts and finishes and starts[0] <= finishes[-1]:
            spans.add((starts[0], finishes[-1]))
    if not spans:
        raise ValueError(
            f"{str(first)!r} to {str(last)!r} is not a range of dates. Write each as {among[0]}"
        )
    # As with one date, the reading that falls in the week is the one meant.
    spans = {span for span in spans if set(span) & set(among)} or spans
    covered = {tuple(date for date in among if a <= date <= b) for a, b in spans}
    if len(covered) > 1:
        one, other = (f"{a} to {b}" for a, b in sorted(spans))
        raise ValueError(f"these dates could be {one} or {other}. Write them that way")
    if len(spans) > 1:
        return list(covered.pop())
    since, until = max(spans)
    since = max(since, among[0])
    return [since + dt.timedelta(n) for n in range(min((until - since).days + 1, _LONGEST))]


def _dates(value: object, among: Sequence[dt.date], orders: Sequence[bool]) -> list[dt.date]:
    if not isinstance(value, str):
        return dates_meant(value, among)
    text = _TIME_OF_DAY.sub("", value.strip())
    if len(orders) == 1 and (match := _NUMERIC.fullmatch(text)) and (match[4] or match[2] != "-"):
        day, month = (match[1], match[3]) if orders[0] else (match[3], match[1])
        if not 1 <= int(month) <= 12:
            return []
        text = f"{day} {dt.date(2000, int(month), 1):%b} {match[4] or ''}"
    # `15, 16 March` is two days, though a parser would make it one in 2016.
    dates = dates_meant(text, among)
    far = dates and abs(dates[0] - among[0]).days > 366 and not re.search(r"\d{4}", text)
    return [] if far and not _NUMERIC.fullmatch(value.strip()) else dates
