"""Does the library's assistant learn its services, and unlearn them when they change?

    python benchmarks/assistant.py --split test

It learns on two branches. `dev` is other weeks of those; `test` is a branch that it has not seen.
Running the same command again resumes it.
"""

import argparse
from pathlib import Path

import honed
from honed.library.assistant import assistant, report, same_report
from honed.library.services import Services

EMPTY_WEEK = 30
TO_LEARN = {
    1: [
        report("Central", 2025, 13),
        report("Riverside", 2024, 10),
        report("Central", 2026, 10, "Ask the services for short responses."),
        report("Riverside", 2025, 12),
        report("Central", 2024, EMPTY_WEEK),
        report("Central", 2024, 15),
    ],
    2: [
        report("Riverside", 2025, 11),
        report("Central", 2024, 13),
        report("Central", 2025, 12),
        report("Riverside", 2024, 13),
    ],
}
TO_SCORE = {
    "dev": [report(b, y, 14) for b in ("Central", "Riverside") for y in (2024, 2025)],
    "test": [
        *(report("Hillcrest", year, week) for year in (2024, 2025) for week in range(10, 16)),
        report("Hillcrest", 2025, EMPTY_WEEK),
    ],
}


def narrate(progress):
    if step := progress.step:
        calls = " ".join(call.tool + "!" * call.failed for call in step.run.best.tool_calls)
        outcome = step.error or ("right" if step.passed else f"wrong, not {step.case.reference}")
        print(
            progress.stage, step.case.task, calls, step.run.answer, outcome, sep=" | ", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--split", choices=list(TO_SCORE), default="dev")
    parser.add_argument("--versions", type=int, nargs="+", choices=[1, 2], default=[1, 2])
    parser.add_argument("--playbook", default="assistant")
    parser.add_argument("--work", type=Path, default=Path(".honed/benchmarks"))
    options = parser.parse_args()
    book = honed.Playbook(options.playbook, options.work / "store.db")
    for version in options.versions:
        agent = assistant(book, Services(version), cache="benchmark")
        learned = agent.learn(
            TO_LEARN[version], test=TO_SCORE[options.split], grader=same_report, on_progress=narrate
        )
        print(learned.diff, *(f for ruling in learned.rulings for f in ruling.findings), sep="\n")
        for name, score in (("before", learned.before), ("after", learned.after)):
            low, high = score.interval
            print(f"v{version}, {name}: {score.passed} of {score.total} ({low:.0%}–{high:.0%})")


if __name__ == "__main__":
    main()
