"""Honed's own cost, beside an earlier commit's and ace-framework's, on a scripted model.

    python benchmarks/load.py [PART…] [--before PYTHON] [--peer PYTHON] [--store postgresql://…]

`--before` is the Python of an environment with commit ae0c65c, and `--peer` of one with
ace-framework 0.13.0. Every answer is wrong and teaches a new rule, which is the dearest case.
Tokens are characters over four. The slow parts run only if named: `gated`, which is `parallel`
with the gate, `recall`, `pages` and `embedded`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from honed.models.cache import cache_folder

HERE = Path(__file__).resolve().parent
TASKS = 30


def measured(python, script, *arguments):
    # The earlier commit needs more of the embedder's files than today's downloads.
    own = {} if python == sys.executable else {"HONED_CACHE": str(cache_folder() / "ae0c65c")}
    with tempfile.TemporaryDirectory() as folder:
        command = [python, HERE / script, *arguments]
        output = subprocess.check_output(command, cwd=folder, env=os.environ | own)
    return json.loads(output.splitlines()[-1])


def sides(options, workload, *arguments, together=False):
    """Work that mostly waits, or is measured in CPU time, may run on both sides `together`."""

    def run(python):
        return measured(python, "workloads.py", workload, *map(json.dumps, arguments))

    pythons = {"today": sys.executable} | ({"before": options.before} if options.before else {})
    with ThreadPoolExecutor(len(pythons) if together else 1) as pool:
        return dict(zip(pythons, pool.map(run, pythons.values()), strict=True))


def show(title, found):
    """Beside each other side's figure stands today's, divided by it."""
    (_, today), *others = found.items()
    print(f"\n{title}\n{'':44}{'today':>10}", *(f"{name:>20}" for name, _ in others))
    for name, value in today.items():
        beside = (
            f"{_number(own[name]):>12} ×{value / own[name]:<6.3f}" if name in own else " " * 20
            for _, own in others
        )
        print(f"{name:44}{_number(value):>10}", *beside, flush=True)


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def starting(options):
    show("A process that recalls once, by entries", sides(options, "starting"))


def learning(options):
    found = sides(options, "learning", TASKS)
    if options.peer:
        found["ace-framework"] = measured(options.peer, "peer.py", str(TASKS))
    show("For each learned task, by entries", found)


def parallel(options, gate=False):
    sizes = {"48 tasks in process": (48, False), "192 tasks as a whole command": (192, True)}
    # With the gate, today's side mostly waits, so the two sizes may overlap.
    with ThreadPoolExecutor(1 + gate) as pool:
        runs = {
            name: pool.submit(sides, options, "parallel", *size, gate, together=True)
            for name, size in sizes.items()
        }
    for name, run in runs.items():
        show(f"{name}, gate {'on' if gate else 'off'}", run.result())


def gated(options):
    parallel(options, gate=True)


def scaling(options):
    show("Ten times the tasks", sides(options, "scaling", together=True))


def recording(options):
    show("`honed record` of one file", sides(options, "recording"))


def writers(options):
    show("16 processes that record and give feedback, on SQLite", sides(options, "writers", None))
    if options.store:  # Once today's Honed has set a store up, the earlier one can't open it.
        today = measured(sys.executable, "workloads.py", "writers", json.dumps(options.store))
        show("The same on PostgreSQL", {"today": today})


def main():
    usual = {p.__name__: p for p in (starting, learning, parallel, scaling, recording, writers)}
    others = ("gated", "recall", "pages", "embedded")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join([*usual, *others]))
    parser.add_argument("--before", type=os.path.abspath)
    parser.add_argument("--peer", type=os.path.abspath)
    parser.add_argument("--store")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*usual, *others}:
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    for name in options.parts or usual:
        if name in usual:
            usual[name](options)
        elif name == "gated":
            gated(options)
        else:
            show(name, {"today": measured(sys.executable, "workloads.py", name)})


if __name__ == "__main__":
    main()
