"""Whether a roster keeps a wish, for the kinds that code can check."""

from collections import Counter
from collections.abc import Collection

from honed.schedule.fairness import at_weekends, open_seats, wanted_hours
from honed.schedule.hours import paid_hours
from honed.schedule.week import Seat, Week
from honed.schedule.wishes.wish import Wish
from honed.schedule.words import amount, listed


def misses(week: Week, wish: Wish, roster: Collection[Seat]) -> list[str]:
    """Evidence that the wish is not kept."""
    theirs = sorted(
        seat for seat in set(roster) if seat.employee in wish.employees and wish.is_on(seat.date)
    )
    named = [seat for seat in theirs if wish.is_about(seat.shift)]
    present = Counter((seat.date, seat.shift) for seat in named)
    who = listed(wish.employees)

    def on(seats: list[Seat]) -> list[str]:
        return [f"{seat.employee} is on {week.slot(seat.date, seat.shift)}" for seat in seats]

    match wish.kind:
        case "apart":
            return [
                f"{who} share {week.slot(*slot)}" for slot, n in sorted(present.items()) if n > 1
            ]
        case "together":
            fewest = min(([s for s in named if s.employee == n] for n in wish.employees), key=len)
            alone = [seat for seat in fewest if present[seat[1:]] < len(wish.employees)]
            return [f"{line} alone" for line in on(alone)] if fewest else [f"{who} share no shift"]
        case "day_off" | "avoid_shift":
            return on(named)
        case "prefer_shift":
            without = [name for name in wish.employees if all(s.employee != name for s in theirs)]
            others = [seat for seat in theirs if seat not in named]
            return on(others) + [f"{name} has no such shift" for name in without]
        case "more_hours" | "fewer_hours":
            return [line for name in wish.employees for line in _hours(week, wish, name, roster)]
        case "fair_weekends":
            return _weekends(week, wish, roster)
    return []


def _hours(week: Week, wish: Wish, name: str, roster: Collection[Seat]) -> list[str]:
    hours = paid_hours(week, (seat for seat in roster if seat.employee == name))
    least, most = wanted_hours(week, name, more=wish.kind == "more_hours")
    side = "no more" if hours < least else "no less"
    return (
        []
        if least <= hours <= most
        else [f"{name} has {amount(hours, 'hour')}, {side} than a fair share"]
    )


def _weekends(week: Week, wish: Wish, roster: Collection[Seat]) -> list[str]:
    worked = Counter(seat.employee for seat in at_weekends(roster))
    free = [
        name for name in wish.employees or week.employees if at_weekends(open_seats(week, name))
    ]
    ranked = sorted(free, key=lambda name: worked[name])
    if not ranked or worked[ranked[-1]] - worked[ranked[0]] <= 1:
        return []
    most = amount(worked[ranked[-1]], "weekend shift")
    return [f"{ranked[-1]} has {most}, and {ranked[0]} has {worked[ranked[0]]}"]
