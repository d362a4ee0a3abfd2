"""Our penalty on the Shift Scheduling Benchmark at 60 seconds, beside the best known.

    python benchmarks/rostering.py DATA/rostering [NUMBER…]

The folder holds best-known.csv and instances/InstanceN.txt. By default, instances 1 to 12.
"""

import csv
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path


def main(folder, *numbers):
    with Path(folder, "best-known.csv").open() as file:
        best = {row["instance"]: int(row["best_known"]) for row in csv.DictReader(file)}
    print("| Instance | Valid | Penalty | Best known | Above it | Seconds |")
    gaps = []
    for number in numbers or map(str, range(1, 13)):
        instance, started = Path(folder, f"instances/Instance{number}.txt"), time.monotonic()
        command = ["-m", "honed", "schedule", "solve", instance, "--seconds", "60", "--json"]
        printed = subprocess.run([sys.executable, *command], stdout=subprocess.PIPE).stdout
        result, seconds = json.loads(printed or "{}"), time.monotonic() - started
        if result.get("valid"):
            gaps.append(result["penalty"] / best[number] - 1)
            found = f"yes | {result['penalty']} | {best[number]} | {gaps[-1]:.1%}"
        else:
            found = f"no | | {best[number]} |"
        print(f"| {number} | {found} | {seconds:.0f} |", flush=True)
    if gaps:
        print(f"The {len(gaps)} valid rosters average {statistics.mean(gaps):.1%} above the best.")


if __name__ == "__main__":
    main(*sys.argv[1:])
