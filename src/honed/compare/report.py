"""What an experiment found, as tables and plots that a terminal or a page can show."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from honed import Usage
from honed.compare import arms, statistics
from honed.compare.learning import Result
from honed.support.html import templates

Points = Sequence[tuple[float, float]]

MOST_TICKS = 5


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


@dataclass(frozen=True)
class Plot:
    """A line for each series, with a mark at its last point."""

    title: str
    x: str
    y: str
    series: Mapping[str, Points]


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    method: str
    arms: Mapping[str, str]
    tables: Sequence[Table]
    findings: Sequence[str]
    plots: Sequence[Plot]

    def as_page(self) -> str:
        """One that needs no other file."""
        page = templates("honed.compare").get_template("page.html")
        return page.render(report=self, ticks=_ticks)


def _ticks(values: Iterable[float]) -> range:
    """Round numbers, from 0 to the greatest of the values or just past it."""
    top = max([1, *values])
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    step = next(step for step in steps if step * MOST_TICKS >= top)
    return range(0, math.ceil(top / step) * step + 1, step)


def differences(results: Mapping[str, Result]) -> dict[str, statistics.Difference]:
    """Each arm against the first, over the tasks that neither had an error on."""
    first, found = leader(results), {}
    for arm, result in results.items():
        pairs = zip(result.score.steps, results[first].score.steps, strict=True)
        fair = [(a.value, b.value) for a, b in pairs if not (a.error or b.error)]
        if fair and arm != first:
            one, other = zip(*fair, strict=True)
            is_scored = bool({*one, *other} - {0, 1})
            found[arm] = (statistics.of_means if is_scored else statistics.of_shares)(one, other)
    return found


def leader(results: Mapping[str, Result]) -> str:
    def rank(arm: str) -> tuple[float, int]:
        scored = [step.value for step in results[arm].score.steps if not step.error]
        return sum(scored) / max(1, len(scored)), -results[arm].score.usage.tokens

    return max(results, key=rank)


def of_learning(results: Mapping[str, Result], model: str, tested: bool) -> Report:
    scores, costs, curves = [], [], {}
    for arm, result in results.items():
        score, (low, high) = result.score, result.score.interval
        broke = f"{result.broke} of {result.retried}" if result.retried else "–"
        right = [f"{score.passed} of {score.total}", f"{score.share:.0%} ({low:.0%}–{high:.0%})"]
        right[1] += f", mean score {score.mean:.2f}" * (score.mean != score.share)
        kept = [broke, str(len(result.lost)), f"{result.sizes[-1]:,}"]
        scores.append([arm, *right, str(score.errors), *kept])
        steps = sum(len(s.run.drafts) + len(s.run.best.tool_calls) for s in score.steps)
        costs.append([arm, f"{steps / score.total:.1f}", *spending(score.usage)])
        if result.series:
            curves[arm] = list(enumerate([0, *accumulate(s.passed for s in result.series)]))
    first = leader(results)
    findings = [
        f"{arm} against {first}: {in_words(gap, 100, 'points', ('behind', 'ahead'))}."
        for arm, gap in differences(results).items()
    ]
    sizes = {arm: list(enumerate(result.sizes)) for arm, result in results.items()}
    bought = {arm: [(r.score.usage.tokens, 100 * r.score.mean)] for arm, r in results.items()}
    scored = "on the test tasks, after learning"
    if not tested:
        scored = "on each task before learning from it"
    return Report(
        title="Ways of learning, compared",
        method=f"Answers by {model}, scored {scored}. Intervals are 95%.",
        arms={arm: arms.ARMS[arm].about for arm in results},
        tables=[
            Table(
                "Quality",
                ["arm", "right", "share", "errors", "later broke", "details lost", "size"],
                scores,
                "Later broke: early successes that fail with the last playbook. Details lost: "
                "values and names that a rule once held. Size: its tokens at the end.",
            ),
            Table(
                "Price",
                ["arm", "steps", *SPENDING],
                costs,
                "Steps: drafts and tool calls for each task. The rest covers learning too.",
            ),
        ],
        findings=findings,
        plots=[
            Plot("Learning curves", "tasks met", "right so far", curves),
            Plot("Playbook size", "tasks met", "tokens", sizes),
            Plot("Score against tokens", "tokens in all", "% right", bought),
        ],
    )


SPENDING = ("calls", "tokens", "cached", "cost", "seconds")


def spending(usage: Usage) -> list[str]:
    return [
        f"{usage.calls:,}",
        f"{usage.tokens:,}",
        f"{usage.cached_tokens / usage.input_tokens:.0%}" if usage.input_tokens else "–",
        usage.price or "unknown",
        seconds(usage),
    ]


def seconds(usage: Usage) -> str:
    return f"{usage.seconds:,.{int(usage.seconds < 10)}f}"


def in_words(gap: statistics.Difference, scale: int, unit: str, ways: tuple[str, str]) -> str:
    size, low, high = (scale * value for value in (gap.estimate, gap.low, gap.high))
    verdict = f"clearly {ways[size > 0]}" if gap.is_clear else "no clear difference"
    interval = f"{low:+.0f} to {high:+.0f}" if high < float("inf") else "too few for an interval"
    return f"{verdict} ({size:+.0f} {unit}; {interval})"
