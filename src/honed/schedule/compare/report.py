"""What the experiment on rosters found, as tables and a plot."""

from collections.abc import Mapping
from dataclasses import asdict

from honed import Usage
from honed.compare import statistics
from honed.compare.report import SPENDING, Plot, Report, Table, in_words, seconds, spending
from honed.schedule.compare.rosters import ARMS, Played

_STARRED = "* A later reply failed; this is the best draft."


def of_rosters(results: Mapping[str, Mapping[str, Played]], models: str) -> Report:
    weeks = list(next(iter(results.values())))
    usage = {arm: _usage(own) for arm, own in results.items()}
    valid = {arm: _passed(own) for arm, own in results.items()}
    left = {
        arm: {week: o.violations for week, o in own.items() if o.violations is not None}
        for arm, own in results.items()
    }
    means = {arm: sum(own.values()) / len(own) for arm, own in left.items() if own}
    first, findings = min(results, key=lambda a: (-valid[a], means.get(a, 1e9), a != "solver")), []
    for arm in results:
        if arm != first and (both := [week for week in left[arm] if week in left[first]]):
            gap = statistics.of_means(*([left[a][week] for week in both] for a in (arm, first)))
            findings.append(
                f"{arm} against {first}: {in_words(gap, 1, 'violations', ('better', 'worse'))}."
            )

    def by_week(title: str, cell: str, note: str = "") -> Table:
        rows = [[arm, *(_cells(o)[cell] for o in own.values())] for arm, own in results.items()]
        return Table(title, ["arm", *weeks], rows, note)

    totals = []
    for arm, own in results.items():
        cut_off = sum(outcome.cut_off for outcome in own.values())
        totals.append([arm, f"{valid[arm]} of {len(own)}", str(cut_off), *spending(usage[arm])])
    starred = any(results[arm][week].error for arm, weeks in left.items() for week in weeks)
    bought = {arm: [(usage[arm].tokens / len(weeks), mean)] for arm, mean in means.items()}
    return Report(
        title="Ways of making a roster, compared",
        method=f"{models} Code counts the violations of every arm. Intervals are 95%.",
        arms={arm: ARMS[arm] for arm in results},
        tables=[
            Table("In all", ["arm", "valid", "cut off", *SPENDING], totals),
            by_week("Violations", "violations", _STARRED if starred else ""),
            by_week("Tokens / seconds", "spent"),
        ],
        findings=findings,
        plots=[Plot("Violations against tokens", "tokens a week", "violations", bought)],
    )


def as_json(weeks: Mapping[str, Played]) -> dict[str, object]:
    return {
        "total": len(weeks),
        "passed": _passed(weeks),
        "errors": sum(bool(outcome.error) for outcome in weeks.values()),
        "usage": asdict(_usage(weeks)),
        "weeks": {week: asdict(o) | {"cut_off": o.cut_off} for week, o in weeks.items()},
    }


def _usage(weeks: Mapping[str, Played]) -> Usage:
    return sum((outcome.usage for outcome in weeks.values()), Usage())


def _passed(weeks: Mapping[str, Played]) -> int:
    return sum(outcome.violations == 0 for outcome in weeks.values())


def _cells(outcome: Played) -> dict[str, str]:
    violations = f"{outcome.violations}{'*' * bool(outcome.error)}"
    if outcome.violations is None:
        violations = "cut off" if outcome.cut_off else "error"
    spent = f"{outcome.usage.tokens:,} / {seconds(outcome.usage)}"
    return {"violations": violations, "spent": spent}
