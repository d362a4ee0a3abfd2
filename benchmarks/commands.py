"""How long the everyday commands take as whole processes, and their Python calls by themselves.

    python benchmarks/commands.py [--rounds N] [WORD…]

The small store has 100 rules, 10 enforced guards and 500 runs of two calls, a fifth of them failed.
Its files hold 100 more rules, 500 more runs, feedback on all its runs, and 30 solved queries. The
large one has ten times as much of each, but the same guards. Each round starts from a fresh copy.
The Python calls share one process, which has already embedded their texts; a command has not.
"""

import argparse
import csv
import json
import logging
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from loopback import sentence

import honed
from honed.cli.demo import database

RULES, GUARDS, RUNS, QUERIES = 100, 10, 500, 30
CALLS = {
    "--help": None,
    "playbook show": lambda book: (book.snapshot(), book.votes(), book.evidence()),
    "playbook add Round.": lambda book: book.add("Round."),
    "playbook import more.md": lambda book: book.import_file("more.md"),
    "playbook export out.md": lambda book: book.export_file("out.md"),
    "playbook backtest": lambda book: book.backtest(),
    "playbook mine solved.csv --sql library.db": None,
    "recall refund": lambda book: book.recall("refund"),
    "record more.jsonl": lambda book: book.record_file("more.jsonl"),
    "feedback --file feedback.csv": lambda book: book.feedback_file("feedback.csv"),
    "runs list": lambda book: book.runs(),
    "runs show old-7": lambda book: book.stored_run("old-7"),
    "runs check more.jsonl": lambda book: book.check_file("more.jsonl"),
    "mistakes": lambda book: book.mistakes(),
    "forget --older-than 0 --unlearned": lambda book: book.forget(
        older_than=timedelta(), unlearned=True
    ),
}


def write_runs(path, name, count):
    with Path(path).open("w") as file:
        for n in range(count):
            messages = [{"role": "user", "content": sentence(f"{name} {n}")}]
            for tool, arguments in {"get_order": {"id": n}, "refund": {"sum": n % 100}}.items():
                call = {"id": tool, "function": {"name": tool, "arguments": arguments}}
                result = json.dumps({"paid": 80, "note": sentence(n)})
                messages.append({"role": "assistant", "tool_calls": [call]})
                messages.append({"role": "tool", "tool_call_id": tool, "content": result})
            messages.append({"role": "assistant", "content": "It is done."})
            run = {"id": f"{name}-{n}", "messages": messages, "feedback": {"passed": n % 100 < 80}}
            print(json.dumps(run), file=file)


def write_table(path, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def solved(n):
    kind = random.Random(n).choice(database.KINDS)
    if n % 3 == 0:
        fines = f"SELECT SUM(amount) / 100.0 FROM fines WHERE id > {n}"
        return f"How many dollars of fines come after number {n}?", fines
    events = f"FROM events WHERE kind = '{kind}' AND visitors > {n} AND status != 'cancelled'"
    return f"How many {kind}s drew over {n} visitors?", f"SELECT COUNT(*) {events}"


def make(times):
    """In the present folder."""
    for name in ("old", "more"):
        rules = (f"- {sentence(f'{name} {n}')}\n" for n in range(RULES * times))
        Path(f"{name}.md").write_text("".join(rules))
        write_runs(f"{name}.jsonl", name, RUNS * times)
    notes = ((f"old-{n}", "no", sentence(n)) for n in range(RUNS * times))
    write_table("feedback.csv", [("id", "passed", "note"), *notes])
    write_table("solved.csv", [("question", "answer"), *map(solved, range(QUERIES * times))])
    database.build(Path("library.db"))
    book = honed.Playbook()
    book.import_file("old.md")
    book.record_file("old.jsonl")
    for n in range(GUARDS):
        condition = f"call.arguments.sum > last_result('get_order').paid + {n}"
        book.add(f"Mind what was paid, {n}.", on="refund", block_if=condition, enforce=True)
    book.recall("What is indexed only once is not timed.")
    book.mistakes()


def seconds(source, work):
    with tempfile.TemporaryDirectory() as copy:
        os.chdir(shutil.copytree(source, copy, dirs_exist_ok=True))
        began = time.perf_counter()
        work()
        return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="time only the commands that hold one")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    logging.disable()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
    os.environ["HONED_STORE"] = "store.db"

    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for folder, times in ((small, 1), (large, 10)):
            os.chdir(folder)
            make(times)
        print("| Seconds | Command, small | large | Python, small | large |\n|---|---|---|---|---|")
        for line, call in CALLS.items():
            if options.words and not any(word in line for word in options.words):
                continue
            command = [sys.executable, "-m", "honed", *line.split()]
            works = [lambda own=command: subprocess.run(own, capture_output=True, check=True)]
            works += [lambda call=call: call(honed.Playbook())] if call else []
            medians = [
                statistics.median(seconds(folder, work) for _ in range(options.rounds))
                for work in works
                for folder in (small, large)
            ]
            print(f"| `{line}` |", " | ".join(f"{own:.3f}" for own in medians), "|", flush=True)


if __name__ == "__main__":
    main()
