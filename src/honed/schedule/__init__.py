"""Weekly shift scheduling for a shop, built on Honed's loop and playbook."""

from functools import partial
from typing import TYPE_CHECKING

from honed.support.exports import export, exported

if TYPE_CHECKING:
    from honed.schedule.clock import Window as Window
    from honed.schedule.files.rosters import (
        read_absences as read_absences,
        read_roster as read_roster,
    )
    from honed.schedule.files.shop import read_week as read_week
    from honed.schedule.output.writing import save as save
    from honed.schedule.result import Change as Change, Outcome as Outcome, Schedule as Schedule
    from honed.schedule.rules.checker import Breach as Breach
    from honed.schedule.rules.rule import Remedy as Remedy, Rule as Rule
    from honed.schedule.scheduler import Scheduler as Scheduler
    from honed.schedule.solver.program import OutOfTimeError as OutOfTimeError
    from honed.schedule.wages import Payslip as Payslip
    from honed.schedule.week import (
        Absence as Absence,
        Availability as Availability,
        Employee as Employee,
        Leave as Leave,
        Premium as Premium,
        Roster as Roster,
        Seat as Seat,
        Shift as Shift,
        Times as Times,
        UsualShift as UsualShift,
        Week as Week,
    )
    from honed.schedule.wishes.wish import Wish as Wish
else:
    __getattr__, __dir__ = partial(export, __name__), partial(exported, __name__)
