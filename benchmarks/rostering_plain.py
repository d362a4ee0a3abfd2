"""The Shift Scheduling Benchmark as a plain CP-SAT model: 2 workers, 60 seconds, no tuning.

    python benchmarks/rostering_plain.py INSTANCE.txt ROSTER.csv

It follows the integer program of Curtois and Qu (2014), and uses nothing of Honed's.
"""

import csv
import itertools
import sys
from collections import defaultdict
from pathlib import Path

from ortools.sat.python import cp_model


def read(path):
    sections, section = defaultdict(list), None
    for line in Path(path).read_text().splitlines():
        if line.startswith("SECTION_"):
            section = line.strip().removeprefix("SECTION_")
        elif line.strip() and not line.startswith("#"):
            sections[section].append(line.strip().split(","))
    return sections


def forbid_short_runs(model, days, shortest):
    """A run that touches either end of the horizon may be short."""
    for length in range(1, shortest):
        for first in range(1, len(days) - length):
            run = days[first : first + length]
            model.add_bool_or([days[first - 1], *(~day for day in run), days[first + length]])


def add_person(model, shifts, horizon, maxima, *limits):
    """Returns a variable for each day and shift."""
    most, least, max_run, min_run, min_days_off, max_weekends = map(int, limits)
    days = [{shift: model.new_bool_var("") for shift, _, _ in shifts} for _ in range(horizon)]
    works = [model.new_bool_var("") for _ in days]
    for day, is_working in zip(days, works, strict=True):
        model.add_exactly_one([*day.values(), ~is_working])
    for shift, _, cannot_follow in shifts:
        if cannot_follow:
            for day, then in itertools.pairwise(days):
                model.add_at_most_one([day[shift], *(then[s] for s in cannot_follow.split("|"))])
    for shift, count in (pair.split("=") for pair in maxima.split("|")):
        model.add(sum(day[shift] for day in days) <= int(count))
    minutes = sum(int(length) * day[shift] for day in days for shift, length, _ in shifts)
    model.add_linear_constraint(minutes, least, most)
    for first in range(horizon - max_run):
        model.add(sum(works[first : first + max_run + 1]) <= max_run)
    forbid_short_runs(model, works, min_run)
    forbid_short_runs(model, [~day for day in works], min_days_off)
    weekends = [model.new_bool_var("") for _ in range(horizon // 7)]
    for week, weekend in enumerate(weekends):
        model.add_max_equality(weekend, works[7 * week + 5 : 7 * week + 7])
    model.add(sum(weekends) <= max_weekends)
    return days


def main(instance, output):
    data, model = read(instance), cp_model.CpModel()
    horizon = int(data["HORIZON"][0][0])
    x = {name: add_person(model, data["SHIFTS"], horizon, *rest) for name, *rest in data["STAFF"]}
    for name, *days in data["DAYS_OFF"]:
        model.add_bool_and([~seat for day in days for seat in x[name][int(day)].values()])
    costs = [int(w) * (1 - x[n][int(day)][s]) for n, day, s, w in data["SHIFT_ON_REQUESTS"]]
    costs += [int(w) * x[n][int(day)][s] for n, day, s, w in data["SHIFT_OFF_REQUESTS"]]
    for day, shift, need, under_weight, over_weight in data["COVER"]:
        under, over = model.new_int_var(0, int(need), ""), model.new_int_var(0, len(x), "")
        model.add(sum(days[int(day)][shift] for days in x.values()) + under - over == int(need))
        costs += [int(under_weight) * under, int(over_weight) * over]
    model.minimize(sum(costs))

    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 2, 60
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        sys.exit("No roster was found.")
    with Path(output).open("w", newline="") as file:
        for name, days in x.items():
            row = [next((s for s, seat in day.items() if solver.value(seat)), "") for day in days]
            csv.writer(file).writerow([name, *row])


if __name__ == "__main__":
    main(*sys.argv[1:])
