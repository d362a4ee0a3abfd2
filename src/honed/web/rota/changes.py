"""What each form of a week's page does to it."""

import datetime as dt
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from honed import InputError, ModelError
from honed.schedule import Schedule, Scheduler, Seat, Week, Wish, sick_call
from honed.schedule.rules.checker import Checker
from honed.schedule.wishes.demand import with_extra_shift
from honed.web.pages import Visit
from honed.web.rota.saved import Outcomes, Rota


@dataclass(frozen=True)
class Changes:
    """`week` is the rota's, with last week's close."""

    scheduler: Scheduler
    rota: Rota
    week: Week
    visit: Visit

    def wish(self) -> Rota:
        text, remember = " ".join(self.visit["text"].split()), bool(self.visit["remember"])
        read = self.scheduler.read_wishes(self.week, [text], remember=remember)
        return self._with_wish(text, None if remember else _named(text, read))

    def correct(self) -> Rota:
        visit = self.visit
        kind: Any = visit["kind"]
        people, days, shifts = (tuple(visit.all(n)) for n in ("employees", "days", "shifts"))
        reading = Wish(
            visit["wish"], kind, people, days, shifts, count=visit.number("count", 1) or 1
        )
        wish = self.scheduler.correct_wish(self.week, reading)
        return (
            self._with_wish(wish.text, wish) if _named(wish.text, self.rota.wishes) else self.rota
        )

    def unwish(self) -> Rota:
        self.scheduler.forget_wish(self.visit["wish"])
        return self._with_wish(self.visit["wish"], None)

    def solve(self) -> Rota:
        rota, before = self.rota, self.rota.seats or ()
        since = self._date("since") if self.visit["since"] else self.week.start
        kept = [*rota.pinned, *(seat for seat in before if seat.date < since)]
        result = self.scheduler.solve(self.week, rota.wishes, absent=rota.absent, pinned=kept)
        if since > self.week.start:
            moved = sick_call.changes(Checker(with_extra_shift(result.week)), before, result.seats)
            result = replace(result, changes=tuple(moved))
        solved = self._with_result(result, kept, tell_moves=since > self.week.start)
        return replace(solved, edited=rota.edited and bool(kept))

    def seats(self) -> Rota:
        seats, pinned = [], []
        for row, name in enumerate(self.week.employees):
            for date in self.week.dates:
                own = [Seat(name, date, shift) for shift in self._shifts(f"seat-{row}-{date}")]
                seats += own
                pinned += own if self.visit[f"pin-{row}-{date}"] else []
        self.scheduler.check(self.week, seats, judge=False)  # Refuses a shift that doesn't exist.
        rota = replace(self.rota, seats=tuple(seats), pinned=tuple(pinned))
        if set(seats) == set(self.rota.seats or ()):
            return rota
        return replace(rota, edited=True, outcomes=Outcomes())

    def sick(self) -> Rota:
        first, last = self._date("first"), self._date("last" if self.visit["last"] else "first")
        if last < first:
            raise InputError("The last day of an absence can't come before its first.")
        rota, name = self.rota, self.visit["name"]
        days = [(name, date) for date in self.week.dates if first <= date <= last]
        absent = tuple(dict.fromkeys([*rota.absent, *days]))
        result = self.scheduler.repair(
            self.week, rota.seats or (), rota.wishes, absent=absent, since=first, pinned=rota.pinned
        )
        pinned = [seat for seat in rota.pinned if seat[:2] not in absent]
        return replace(self._with_result(result, pinned, tell_moves=True), absent=absent)

    def back(self) -> Rota:
        others = (absence for absence in self.rota.absent if absence[0] != self.visit["name"])
        return replace(self.rota, absent=tuple(others), outcomes=Outcomes())

    def _with_wish(self, text: str, wish: Wish | None) -> Rota:
        others = tuple(other for other in self.rota.wishes if not _named(text, [other]))
        return replace(self.rota, wishes=(*others, wish) if wish else others)

    def _with_result(self, result: Schedule, kept: list[Seat], tell_moves: bool) -> Rota:
        if result.run and result.run.stop == "error":
            raise ModelError(
                f"{result.run.error} Try again, or remove the wish that needs a model."
            )
        lost = (s for s in kept if s not in result.seats and s[:2] not in self.rota.absent)
        if seat := next(lost, None):
            raise InputError(
                f"Nothing was changed, since {seat.employee} could not stay on "
                f"{self.week.slot(*seat[1:])}. Unpin that shift, or change it. "
                + "; ".join(result.conflicts)
            )
        # The extra seats that a standing wish gave this week are its own, even if the wish ends.
        extras = (o.wish for o in result.wishes if o.wish.kind.startswith("extra_"))
        wishes = (*self.rota.wishes, *(w for w in extras if not _named(w.text, self.rota.wishes)))
        outcomes = Outcomes(
            changes=result.changes if tell_moves else None,
            conflicts=result.conflicts,
            remedies=result.remedies,
            opinions=tuple(outcome for outcome in result.wishes if outcome.judged_by == "model"),
        )
        pinned = tuple(seat for seat in self.rota.pinned if seat in result.seats)
        return replace(
            self.rota, seats=result.seats, pinned=pinned, wishes=wishes, outcomes=outcomes
        )

    def _shifts(self, field: str) -> list[str]:
        try:
            return list(dict.fromkeys(map(str, json.loads(self.visit[field]))))
        except (TypeError, ValueError):
            raise InputError("The grid did not arrive whole. Nothing was changed.") from None

    def _date(self, field: str) -> dt.date:
        if date := {str(date): date for date in self.week.dates}.get(self.visit[field]):
            return date
        raise InputError("Choose a day of this week.")


ACTIONS: dict[str, Callable[[Changes], Rota]] = {
    name: getattr(Changes, name)
    for name in ("wish", "correct", "unwish", "solve", "seats", "sick", "back")
}


def _named(text: str, wishes: Iterable[Wish]) -> Wish | None:
    return next((wish for wish in wishes if wish.text.casefold() == text.casefold()), None)
