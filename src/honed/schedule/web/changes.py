"""An edit with all that follows from it, in its own week and in the others that it reaches."""

from dataclasses import dataclass, replace

from honed import InputError
from honed.schedule import Seat
from honed.schedule.hours import paid_minutes, span
from honed.schedule.planning.facts import ONWARD, changed_facts, named_as
from honed.schedule.planning.history import RotaEdit
from honed.schedule.planning.plan import Plan, next_start
from honed.schedule.planning.settling import settled, without_latecomers
from honed.schedule.wages import cents
from honed.schedule.web.saved import Rota, Weeks
from honed.schedule.wishes.demand import EXTRA_SHIFT
from honed.schedule.words import short_date


@dataclass(frozen=True)
class Rewrite:
    """`last` is the latest week whose past would change, and `seat` one that would."""

    last: Rota
    seat: Seat

    @property
    def error(self) -> InputError:
        name, date, shift = self.seat
        return InputError(
            "That would also change shifts that have been worked, "
            f"such as {name}'s {shift} on {short_date(date)}. Nothing was saved yet."
        )

    @property
    def next_start(self) -> str:
        return short_date(next_start(self.last.plan.week))


@dataclass(frozen=True)
class Change:
    """`weeks` are those that the edit reaches, in order, each before it and after."""

    edit: RotaEdit
    weeks: list[tuple[Rota, Rota]]

    @classmethod
    def of(cls, edit: RotaEdit, rota: Rota, weeks: Weeks, by_hand: bool = False) -> "Change":
        """Only an edit `by_hand` may change who has worked, and only in its own week."""
        plan = rota.then(edit).plan
        if facts := changed_facts(plan, settled(rota.plan, plan, rota.now, by_hand)):
            edit = replace(edit, facts=tuple((dict(edit.facts) | facts).items()))
            edit = rota.history.with_details(edit)
        others = weeks.reached_from(rota) if edit.is_lasting else []
        for other in others:
            edit = _followed(edit, other)
        reached = sorted([rota, *others], key=lambda week: week.dates.start)
        return cls(edit, [(week, week.then(edit)) for week in reached])

    @property
    def rewrite(self) -> Rewrite | None:
        """A week holds one version of each shift and wage, so a new one would alter its past."""
        for before, after in reversed(self.weeks):
            old, new = named_as(before.plan, after.plan), after.plan
            worked = {*old.begun(before.now), *({*new.begun(before.now)} & {*old.seats})}
            if old.told is None:  # A first draft may fill days from before the shop was made.
                worked -= {*old.begun(before.edits[0].at)}
            for seat in sorted(worked):
                if _is_rewritten(seat, old, new):
                    return Rewrite(before, seat)
        return None

    @property
    def republished(self) -> list[tuple[Rota, Rota]]:
        """The weeks in which people's links would show something else."""
        published = ((old, new) for old, new in self.weeks if old.plan.told is not None)
        return [(old, new) for old, new in published if _shown(old.plan) != _shown(new.plan)]


def _followed(edit: RotaEdit, other: Rota) -> RotaEdit:
    after = other.then(edit)
    plan = without_latecomers(other.plan, after.plan)
    facts = changed_facts(after.plan, settled(other.plan, plan, other.now))
    elsewhere = (*edit.elsewhere, *((other.dates.id, *fact) for fact in facts.items()))
    onward = ((key, value) for key, value in edit.facts if key[0] in ONWARD)
    if other.dates.start > edit.start and any(after.history.facts.get(k) != v for k, v in onward):
        kept = f"The week from {short_date(other.dates.start)} keeps what was set for it"
        edit = replace(edit, details=(*edit.details, kept))
    return replace(edit, elsewhere=elsewhere)


def _is_rewritten(seat: Seat, old: Plan, new: Plan) -> bool:
    """A seat that has gone, or has new times of its own, was changed by hand."""
    if seat.employee not in new.week.employees or seat.shift not in (*new.week.shifts, EXTRA_SHIFT):
        return True
    if seat not in new.seats or old.own_times.get(seat) != new.own_times.get(seat):
        return False
    was, now = old.real_week, new.real_week
    return any(term(was, seat) != term(now, seat) for term in (span, paid_minutes, cents))


def _shown(plan: Plan) -> object:
    if plan.told is None:
        return None
    return {(*plan.keys_of(seat), span(plan.real_week, seat)) for seat in plan.seats}
