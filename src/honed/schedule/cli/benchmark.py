"""`honed schedule solve` and `check` on the Shift Scheduling Benchmark's files."""

from collections.abc import Sequence

import click

from honed import InputError
from honed.cli.options import Options
from honed.cli.output import Exit, emit, printable
from honed.schedule import benchmark
from honed.schedule.output.writing import as_csv
from honed.schedule.rules.checker import breaches
from honed.schedule.week import Seat, Week
from honed.support.files import write_whole


def run(options: Options) -> Exit:
    """Check the roster if there is one, and otherwise solve."""
    of_a_shop = ["wishes", "musts", "remember", "availability", "means", "previous", "start_from"]
    of_a_shop += ["absent", "hours", "habits_off"]
    if options.get("engine") == "loop" or any(map(options.get, of_a_shop)):
        raise InputError(
            "A benchmark instance takes none of a shop's options, such as --wish or --absent."
        )
    if any(path.suffix.lower() != ".csv" for path in options["outputs"]):
        raise InputError("A benchmark's roster is saved only as .csv.")
    week = benchmark.read_instance(options["shop_file"])
    if "roster" in options:
        return _report(week, list(benchmark.read_seats(options["roster"], week)), options)
    seats = benchmark.solve(week, options["seconds"])
    conflicts = ["The instance's hard rules can't all hold."] if seats is None else []
    return _report(week, sorted(seats or []), options, conflicts)


def _report(week: Week, seats: list[Seat], options: Options, conflicts: Sequence[str] = ()) -> Exit:
    found, penalty = breaches(week, seats), benchmark.penalty(week, seats)
    shifts = {seat.day: seat.shift for seat in seats}
    rows = [
        [name, *(shifts.get((name, date), "") for date in week.dates)] for name in week.employees
    ]
    for path in options["outputs"]:
        write_whole(path, as_csv(rows))
    if options["as_json"]:
        numbered = [seat._asdict() | {"date": (seat.date - week.start).days} for seat in seats]
        violations = [{"rule": b.rule, "evidence": b.evidence} for b in found]
        result = {"valid": not found, "penalty": penalty, "assignments": numbered}
        emit(result | {"violations": violations, "wishes": [], "conflicts": conflicts})
    else:
        width = max(map(len, [*week.shifts, *week.employees]))
        lines = [" ".join((value or "·").ljust(width) for value in row) for row in rows]
        lines += [*conflicts, *(f"{b.evidence} ({b.rule})" for b in found)]
        lines.append(f"{'Not valid' if found else 'Valid'}. Penalty: {penalty}")
        click.echo(printable("\n".join(lines)))
    return Exit.CHECKS_FAILED if found else Exit.DONE
