"""A workbook's cell as its writer sees it, where the bare value would say something else."""

import datetime as dt
import re
from decimal import Decimal
from typing import Any


def as_shown(cell: Any) -> Any:
    """Leading zeros, percentages and times. Nothing is rounded, and dates stay dates."""
    value = cell.value
    if isinstance(value, str | bool):
        return value
    pattern = cell.number_format.split(";")[0].lower()
    if isinstance(value, dt.timedelta):
        return _duration(value, pattern)
    if isinstance(value, dt.time) and not (value.second or value.microsecond or "s" in pattern):
        return f"{value:%H:%M}"
    if not isinstance(value, int | float):
        return value
    if re.fullmatch(r"[#0,.]+ ?%", pattern):
        return f"{Decimal(f'{value * 100:.15g}'):f}%"
    pattern = re.sub(r'[\\"]', "", pattern)
    if re.fullmatch(r"0[-0 ]*0", pattern) and value >= 0 and value == int(value):
        digits = list(str(int(value)).zfill(pattern.count("0")))
        shown = [digits.pop() if mark == "0" else mark for mark in reversed(pattern)]
        return "".join([*digits, *reversed(shown)])
    return value


def _duration(value: dt.timedelta, pattern: str) -> str:
    sign = "-" if value < dt.timedelta() else ""
    minutes, seconds = divmod(abs(value).total_seconds(), 60)
    tail = f":{seconds:06.3f}".removesuffix(".000")
    if "[m" in pattern:
        return f"{sign}{minutes:.0f}{tail}"
    tail = tail if seconds or "s" in pattern else ""
    return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}{tail}"
