"""A week as the manager has left it."""

import datetime as dt
import uuid
from dataclasses import dataclass, replace

from starlette.exceptions import HTTPException

from honed.core.records import dump, load
from honed.schedule import Change, Outcome, Seat, Week, Wish
from honed.schedule.sequel import carried_over
from honed.store.rotas import Rotas, Saved

WEEKS_LISTED = 60


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """What the last solve or repair said. It holds only until a seat is changed by hand."""

    changes: tuple[Change, ...] | None = None
    conflicts: tuple[str, ...] = ()
    remedies: tuple[str, ...] = ()
    opinions: tuple[Outcome, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Rota:
    """`notes` are about how its files were read. `seats` is None until it is first solved."""

    id: str = ""
    revision: int = 0
    source: str
    follows: str = ""
    week: Week
    notes: tuple[str, ...] = ()
    wishes: tuple[Wish, ...] = ()
    seats: tuple[Seat, ...] | None = None
    pinned: tuple[Seat, ...] = ()
    absent: tuple[tuple[str, dt.date], ...] = ()
    edited: bool = False
    outcomes: Outcomes = Outcomes()

    @property
    def url(self) -> str:
        return f"/rota/{self.id}"


@dataclass(frozen=True)
class Weeks:
    rotas: Rotas

    def find(self, id: str) -> Rota:
        if saved := self.rotas.find(id):
            return _as_rota(saved)
        raise HTTPException(404, "There is no such week. It may have been deleted.")

    def latest(self) -> list[Rota]:
        return list(map(_as_rota, self.rotas.latest(WEEKS_LISTED)))

    def save(self, rota: Rota) -> Rota:
        rota = replace(rota, id=rota.id or uuid.uuid4().hex[:10])
        self.rotas.save(rota.id, rota.revision, str(rota.week.start), dump(rota, "id", "revision"))
        return rota

    def before(self, rota: Rota) -> Rota | None:
        """The solved week that ends just before this one."""
        if (parent := self.rotas.find(rota.follows)) and (last := _as_rota(parent)).seats:
            return last
        start = rota.week.start
        earlier = map(_as_rota, self.rotas.latest(WEEKS_LISTED // 10, before=str(start)))
        touching = (r for r in earlier if 0 < (start - r.week.dates[-1]).days <= 3)
        return next((other for other in touching if other.seats), None)

    def week_of(self, rota: Rota) -> Week:
        """With last week's close as it stands now, so that a late change there counts here."""
        last = self.before(rota)
        return carried_over(rota.week, last.week, last.seats or ()) if last else rota.week


def _as_rota(saved: Saved) -> Rota:
    return load(Rota, {**saved.record, "id": saved.id, "revision": saved.revision})
