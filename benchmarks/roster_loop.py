"""Does the model pick better repairs than a greedy or a random pick among the same moves?

    python benchmarks/roster_loop.py WEEK.toml…

All three start from the model's draft.
"""

import random
import re
import sys
import tempfile
import time
from pathlib import Path

import honed
from honed.schedule import Scheduler, read_week


def greedy(request):
    left = [int(number) for number in re.findall(r"leaves (\d+) broken", request.prompt)]
    return request.choices[left.index(min(left))]


def solve(path, book, picker, **models):
    started = time.monotonic()
    result = Scheduler(playbook=book, models=models).solve(
        read_week(path), engine="loop", edits="scored"
    )
    first = result.run.drafts[0]
    spent = f"{result.usage.tokens:,} | {time.monotonic() - started:.0f}" if not models else "|"
    print(
        f"| {Path(path).stem} | {picker} | {len(first.violations)} | {len(result.violations)} "
        f"| {result.run.rounds} | {spent} |",
        flush=True,
    )
    return first.answer


def main(paths):
    print("| Week | Picks by | Violations in the draft | Left | Rounds | Tokens | Seconds |")
    with tempfile.TemporaryDirectory() as folder:
        book, dice = honed.Playbook(store=Path(folder, "store.db")), random.Random(0)
        for path in paths:
            draft = solve(path, book, "model")
            same_draft = honed.ScriptedModel(lambda _, draft=draft: draft)
            for name, pick in {
                "greedy": greedy,
                "random": lambda r: dice.choice(r.choices),
            }.items():
                solve(path, book, name, generator=same_draft, repairer=honed.ScriptedModel(pick))


if __name__ == "__main__":
    main(sys.argv[1:])
