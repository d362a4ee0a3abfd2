"""The benchmark's hard rules and penalty. It shares no logic with the benchmark's solver."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator

from honed.schedule.benchmark.instance import Duty, Instance
from honed.schedule.rules.checker import Breach


def penalty(instance: Instance, duties: Collection[Duty]) -> int:
    worked = set(duties)
    present = Counter((duty.date, duty.shift) for duty in worked)
    total = sum(weight for duty, weight in instance.on_requests if duty not in worked)
    total += sum(weight for duty, weight in instance.off_requests if duty in worked)
    for cover in instance.cover:
        surplus = present[cover.date, cover.shift] - cover.need
        total += surplus * cover.over_weight if surplus > 0 else -surplus * cover.under_weight
    return total


def breaches(instance: Instance, duties: Collection[Duty]) -> list[Breach]:
    return [
        Breach(rule, f"{name} {evidence}", name)
        for name in instance.staff
        for rule, evidence in _faults(
            instance, name, sorted(d for d in duties if d.employee == name)
        )
    ]


def _faults(instance: Instance, name: str, own: list[Duty]) -> Iterator[tuple[str, str]]:
    contract, dates = instance.staff[name], Counter(duty.date for duty in own)
    for date, count in dates.items():
        if count > 1:
            yield "shifts_per_day", f"has {count} shifts on day {date}"
        if date in instance.days_off.get(name, ()):
            yield "day_off", f"works on day {date}, a day off"
    for first, then in itertools.pairwise(own):
        if then.date == first.date + 1 and then.shift in instance.cannot_follow[first.shift]:
            yield "succession", f"has {then.shift} on day {then.date}, right after {first.shift}"
    for shift, count in Counter(duty.shift for duty in own).items():
        if count > contract.max_shifts.get(shift, count):
            yield "max_shifts", f"has {shift} {count} times, {contract.max_shifts[shift]} allowed"
    minutes = sum(instance.minutes[duty.shift] for duty in own)
    if minutes > contract.max_minutes:
        yield "max_minutes", f"works {minutes} minutes, {contract.max_minutes} allowed"
    if minutes < contract.min_minutes:
        yield "min_minutes", f"works {minutes} minutes, {contract.min_minutes} needed"
    weekends = len({date // 7 for date in dates if date % 7 >= 5})
    if weekends > contract.max_weekends:
        yield "max_weekends", f"works {weekends} weekends, {contract.max_weekends} allowed"

    for working, group in itertools.groupby(range(instance.days), key=dates.__contains__):
        run = list(group)
        days, inside = f"days {run[0]} to {run[-1]}", run[0] > 0 and run[-1] < instance.days - 1
        if working and len(run) > contract.max_run:
            yield "max_consecutive_shifts", f"works {days}, {contract.max_run} in a row allowed"
        if working and inside and len(run) < contract.min_run:
            yield "min_consecutive_shifts", f"works only {days}, {contract.min_run} in a row needed"
        if not working and inside and len(run) < contract.min_days_off:
            yield "min_consecutive_days_off", f"is off only {days}, {contract.min_days_off} needed"
