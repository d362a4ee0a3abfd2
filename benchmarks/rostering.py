"""Our penalty on the Shift Scheduling Benchmark at 60 seconds, beside the best known.

    python benchmarks/rostering.py [--plain] DATA/rostering [NUMBER…]

The folder holds best-known.csv and instances/InstanceN.txt. By default, instances 1 to 19.
With --plain, the rosters are those of rostering_plain.py, and Honed only checks them.
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def honed(*arguments):
    command = [sys.executable, "-m", "honed", "schedule", *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout or "{}")


def by_honed(instance):
    return honed("solve", instance, "--seconds", "60")


def by_plain_model(instance):
    with tempfile.TemporaryDirectory() as folder:
        script, roster = Path(__file__).with_name("rostering_plain.py"), Path(folder, "roster.csv")
        subprocess.run([sys.executable, script, instance, roster])
        return honed("check", instance, roster) if roster.exists() else {}


def main(folder, numbers, solve):
    with Path(folder, "best-known.csv").open() as file:
        best = {row["instance"]: int(row["best_known"]) for row in csv.DictReader(file)}
    print("| Instance | Valid | Penalty | Best known | Above it | Seconds |")
    gaps = []
    for number in numbers or map(str, range(1, 20)):
        instance, started = Path(folder, f"instances/Instance{number}.txt"), time.monotonic()
        result, seconds = solve(instance), time.monotonic() - started
        if result.get("valid"):
            gaps.append(result["penalty"] / best[number] - 1)
            found = f"yes | {result['penalty']} | {best[number]} | {gaps[-1]:.1%}"
        else:
            found = f"no | | {best[number]} |"
        print(f"| {number} | {found} | {seconds:.0f} |", flush=True)
    if gaps:
        print(f"The {len(gaps)} valid rosters average {statistics.mean(gaps):.1%} above the best.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder")
    parser.add_argument("numbers", nargs="*")
    parser.add_argument("--plain", action="store_true")
    options = parser.parse_args()
    main(options.folder, options.numbers, by_plain_model if options.plain else by_honed)
