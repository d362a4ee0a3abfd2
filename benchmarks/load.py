"""Honed's own cost, beside ace-framework's, on a scripted model.

    python benchmarks/load.py [PART…] [--peer PYTHON] [--store postgresql://…]

`--peer` is the Python of an environment with ace-framework 0.13.0. Each wrong answer teaches a new
rule, and no rule changes an answer. Tokens are characters over four.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PARTS = ("starting", "learning", "parallel", "scaling", "recording", "writers")


def measured(python, script, *arguments):
    """In a new process, and an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output([python, HERE / script, *arguments], cwd=folder)
    return json.loads(output.splitlines()[-1])


def show(title, figures):
    print(f"\n{title}")
    for name, value in figures.items():
        print(f"{name:70}{value:>12{',.0f' if value >= 100 else '.3g'}}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--peer", type=os.path.abspath)
    parser.add_argument("--store")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    for part in options.parts or PARTS:
        store = [options.store] if options.store and part == "writers" else []
        show(part, measured(sys.executable, "workloads.py", part, *store))
        if part == "learning" and options.peer:
            show("learning, by ace-framework", measured(options.peer, "peer.py"))


if __name__ == "__main__":
    main()
