"""A job with every part that goes into its id. `unfinished/` holds it as a release left it.

For each new format, from the tests folder: python -m release.unfinished_job FILE
"""

import json
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

from support import cast, finding, whole

from honed import Agent, Budget, Playbook

RULE = "Amounts are in cents, so divide them by 100."
CASES = [(f"How much is fine {name}?", "2.5") for name in "BCDE"]
DONE = 2


def fine(name: str) -> int:
    """A fine's amount."""
    return 250


def is_short(answer):
    return len(answer) < 10


def model():
    def generator(request):
        return json.dumps({"next": {"answer": "2.5" if RULE in whole(request) else "250"}})

    return cast(generator=generator, reflector=finding(RULE))


def learn(store, model, on_progress=None):
    agent = Agent(
        "Be brief.",
        tools=[fine],
        checks=[is_short],
        budget=Budget(rounds=1),
        playbook=Playbook("fines", store),
        model=model,
    )
    return agent.learn(CASES, dev=[("How much is fine Z?", "2.5")], on_progress=on_progress)


def make(store):
    def stop(progress):
        if (progress.stage, progress.done) == ("epoch 1", DONE):
            raise InterruptedError

    with suppress(InterruptedError):
        learn(store, model(), stop)
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
    Path(f"{store}.lock").unlink()


if __name__ == "__main__":
    make(sys.argv[1])
