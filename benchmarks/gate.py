"""How often does the gate decide rightly? A scripted model has rules with planted effects.

    python benchmarks/gate.py                          # the gate alone, at several budgets
    python benchmarks/gate.py --agent --runs 20        # all of `learn`, by the public API alone
    python benchmarks/gate.py --live                   # no replay: feedback on live runs

There are 120 tasks, which pass half the time, and 12 new rules: one is worth +40 points, three -20
each, and eight nothing. Any change of prompt rolls the dice anew, which is the noisiest case.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import honed

EFFECTS = {
    f"Mind point {name}.": effect
    for name, effect in zip(
        "ABCDEFGHIJKL", [0, -0.2, 0, 0, 0.4, 0, -0.2, 0, 0, 0, -0.2, 0], strict=True
    )
}
CASES = [honed.Case(f"Task {number}", "right") for number in range(120)]
BUDGETS = (30, 120, 360, 2000)
OUTCOMES = {
    "+40 kept": (0.4, ("active", "provisional")),
    "+40 active": (0.4, ("active",)),
    "−20 removed": (-0.2, ("rejected",)),
    "0 active": (0, ("active",)),
    "0 removed": (0, ("rejected",)),
}


def passes(seed, task, rules):
    return random.Random(f"{seed} {task} {sorted(rules)}").random() < 0.5 + sum(
        map(EFFECTS.get, rules)
    )


class Playbook:
    """Stands in for the store and recall, so that only the gate takes time."""

    def __init__(self, entries):
        self.by_id = {entry.id: entry for entry in entries}
        self.memory, self.guards = self, ()

    def snapshot(self):
        return honed.Snapshot(entries=tuple(self.by_id.values()))

    def index(self, version, variant):
        return Playbook([*self.by_id.values(), *variant])

    def find(self, *wanted):
        return None

    def history(self):
        scores = SimpleNamespace(evidence=lambda ids: {})
        runs = SimpleNamespace(case_of=lambda entry: honed.Case(entry.source_task, "right"))
        return nullcontext(SimpleNamespace(scores=scores, runs=runs))

    def recalled(self, task, index, **settings):
        shown = [entry for entry in index.by_id.values() if entry.in_use]
        return SimpleNamespace(always=shown, similar=(), shortlist=())


def gate_alone(seed, calls):
    from honed.learning.gate.gate import Gate
    from honed.learning.gate.trials import Trials
    from honed.learning.trainer import Settings

    book = Playbook(
        honed.Entry(id=f"e{n}", text=text, status="provisional", source_task=CASES[n].task)
        for n, text in enumerate(EFFECTS, 1)
    )

    async def answer(work):
        shown = book.recalled("", book.index(0, work.variant)).always
        task = SimpleNamespace(text=work.case.task)
        run = SimpleNamespace(id=work.run_id, task=task, shown={entry.id for entry in shown})
        passed = passes(seed, work.case.task, [entry.text for entry in shown])
        return honed.Step(case=work.case, run=run, passed=passed, usage=honed.Usage(calls=1)), None

    answer.runner = book
    trials = Trials(answer, Settings(), "gate", str(seed), calls)
    asyncio.run(Gate(trials, honed.Snapshot(), (), CASES).judge())
    return {e.text: e.status for e in trials.entries.values()}, trials.ruling().usage.calls


def scripted(seed):
    def reply(request):
        shown = [text for text in EFFECTS if text in request.system + request.prompt]
        return "right" if passes(seed, request.prompt, shown) else "wrong"

    return honed.ScriptedModel(reply)


def whole_agent(seed, calls):
    """The first twelve tasks each teach one of the rules."""
    lessons = dict(zip((case.task for case in CASES), EFFECTS, strict=False))

    def teacher(occasion):
        lesson = lessons.get(occasion.step.case.task)
        return honed.Delta((honed.Add(honed.Entry(text=lesson)),) if lesson else ())

    with tempfile.TemporaryDirectory() as folder:
        book = honed.Playbook("simulation", f"{folder}/store.db")
        agent = honed.Agent(model=scripted(seed), teacher=teacher, playbook=book)
        learned = agent.learn(CASES, gate_calls=calls)
        spent = sum(ruling.usage.calls for ruling in learned.rulings)
        return {entry.text: entry.status for entry in book.snapshot().entries}, spent


def live(seed, share, every=50, most=5000):
    """Decides after each 50 runs, until the four rules that matter are sorted."""
    from honed.learning.gate.live import live_ruling

    rules = [
        honed.Entry(id=f"e{n}", text=text, status="provisional")
        for n, text in enumerate(EFFECTS, 1)
    ]
    dice, entries = random.Random(seed), {rule.id: rule for rule in rules}
    scores = {id: ([], []) for id in entries}
    for number in range(1, most + 1):
        on_trial = [e for e in entries.values() if e.status == "provisional"]
        withheld = {e.id for e in on_trial if dice.random() < share}
        passed = passes(
            seed, number, [e.text for e in entries.values() if e.in_use and e.id not in withheld]
        )
        for entry in on_trial:
            scores[entry.id][entry.id in withheld].append(passed)
        if number % every == 0:
            evidence = {id: honed.Evidence(shown=a, withheld=b) for id, (a, b) in scores.items()}
            ruling = live_ruling(honed.Snapshot(entries=tuple(entries.values())), evidence)
            entries |= {entry.id: entry for entry in ruling.changed}
            if not any(EFFECTS[e.text] and e.status == "provisional" for e in entries.values()):
                break
    return {entry.text: entry.status for entry in entries.values()}, number


def measure(label, simulate, runs, *arguments, unit="calls"):
    right, total, spent, started = Counter(), Counter(), [], time.process_time()
    for seed in range(runs):
        statuses, cost = simulate(seed, *arguments)
        spent.append(cost)
        for name, (effect, wanted) in OUTCOMES.items():
            own = [statuses[text] in wanted for text in EFFECTS if EFFECTS[text] == effect]
            right[name] += sum(own)
            total[name] += len(own)
    rates = ", ".join(f"{name} {right[name]} of {total[name]}" for name in OUTCOMES)
    speed = sum(spent) / (time.process_time() - started)
    cost = f"median {statistics.median(spent):.0f} {unit}, most {max(spent)}"
    print(f"{label}: {rates}; {cost} ({speed:,.0f} a second)", flush=True)
    return {name: right[name] / total[name] for name in OUTCOMES}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--agent", action="store_true")
    parser.add_argument("--live", action="store_true")
    options = parser.parse_args()
    if options.agent:
        for calls in (None, 2000):
            measure(calls or "default", whole_agent, options.runs, calls)
    elif options.live:
        for share in (0.5, 0.2):
            measure(f"{share:.0%} withheld", live, options.runs, share, unit="runs")
    else:
        for calls in BUDGETS:
            measure(calls, gate_alone, options.runs, calls)
