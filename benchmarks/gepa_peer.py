"""GEPA on a set of SQL questions, with Honed's embedded model, schema brief and grader.

    pip install gepa==0.1.4
    python benchmarks/gepa_peer.py DATA/shop FOLDER

GEPA runs as its README's first example does: the default adapter and settings, `train` to reflect
on, `dev` to choose a prompt, and a budget of metric calls. Its feedback is the reference query and
the database's error. The brief stays in front of the evolving prompt, so that a weak reflection
can't lose the schema. It begins no new round after --minutes of the model's time, and then scores
`test`. Replies are kept in FOLDER, so the same command resumes.
"""

import argparse
import asyncio
import hashlib
import json
import tempfile
from collections import Counter
from pathlib import Path

import gepa
from gepa.adapters.default_adapter.default_adapter import EvaluationResult

import honed

SEED = "You write SQL queries that answer questions about this database."


class KeptModel:
    """The embedded model, with its replies in a file."""

    def __init__(self, path):
        self.model, self.path, self.used = honed.model(), path, Counter()
        lines = path.read_text().splitlines() if path.exists() else []
        self.replies = {reply["key"]: reply for reply in map(json.loads, lines)}

    def __call__(self, role, system, prompt, pattern=""):
        key = hashlib.sha256(json.dumps([self.model.name, system, prompt]).encode()).hexdigest()
        if key not in self.replies:
            request = honed.Request(role, system, prompt, pattern=pattern)
            reply = asyncio.run(self.model.complete(request))
            used = {"tokens": reply.usage.tokens, "seconds": round(reply.usage.seconds)}
            self.replies[key] = {"key": key, "text": reply.text, "used": used}
            with self.path.open("a") as file:
                print(json.dumps(self.replies[key]), file=file)
        self.used.update({f"{role} calls": 1, **self.replies[key]["used"]})
        return self.replies[key]["text"]


def main(data, folder, calls, minutes):
    folder.mkdir(parents=True, exist_ok=True)
    ask, check = KeptModel(folder / "replies.jsonl"), honed.runs_on(*data.glob("*.sqlite"))
    train, dev, test = (honed.read_tasks(data / f"{n}.jsonl") for n in ("train", "dev", "test"))
    scratch = tempfile.TemporaryDirectory()
    playbook = honed.Playbook("empty", f"{scratch.name}/store.db")

    def answer(prompt, question):
        system = f"{check.format.brief}\n\n{prompt}"
        return ask("generator", system, question, check.format.pattern)

    def score(cases, answers):
        agent = honed.Agent(
            generator=lambda task: answers[task],
            checks=[check],
            playbook=playbook,
            budget=honed.Budget(rounds=0),
        )
        return agent.evaluate(cases, fresh=True)

    def evaluator(row, reply):
        (step,) = score([honed.Case(row["input"], row["answer"])], {row["input"]: reply}).steps
        faults = "".join(f" It failed: {found.evidence}." for found in step.run.violations)
        verdict = "The query is right." if step.passed else f"The query is wrong.{faults}"
        return EvaluationResult(float(step.passed), f"{verdict} The reference is: {row['answer']}")

    def rows(cases):
        return [{"input": c.task, "answer": c.reference, "additional_context": {}} for c in cases]

    result = gepa.optimize(
        seed_candidate={"system_prompt": SEED},
        trainset=rows(train),
        valset=rows(dev),
        task_lm=lambda messages: answer(*(message["content"] for message in messages)),
        evaluator=evaluator,
        reflection_lm=lambda prompt: ask("reflector", "", prompt),
        max_metric_calls=calls,
        stop_callbacks=lambda state: ask.used["seconds"] > 60 * minutes,
    )
    best = result.best_candidate["system_prompt"]
    print(f"Best prompt:\n{best}\n\nLearning took {dict(ask.used)}")
    print("On dev, by candidate:", [round(s * len(dev)) for s in result.val_aggregate_scores])
    for name, prompt in (("seed", SEED), ("best", best)):
        ask.used.clear()
        found = score(test, {case.task: answer(prompt, case.task) for case in test})
        low, high = found.interval
        print(f"On test, {name}: {found.passed} of {found.total} ({low:.0%} to {high:.0%})")
        print(" ", dict(ask.used), "".join(str(int(step.passed)) for step in found.steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--calls", type=int, default=150)
    parser.add_argument("--minutes", type=float, default=90)
    main(**vars(parser.parse_args()))
