"""ace-framework's side of `load.py`, which runs this in that library's own environment."""

import json
import os
import time
import warnings

from loopback import JOBS, cost, sentence, serving, tasks

TASKS = 30


def measure(url, entries, job):
    os.environ.update(OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY="none")
    import ace

    warnings.simplefilter("ignore")

    book, model = ace.Skillbook(), "openai-chat:fast"
    for number in range(entries):
        book.add_skill("context", "Wrong", keywords=["x"], insight=sentence(number))
    runner = ace.ACE.from_roles(
        agent=ace.Agent(model),
        reflector=ace.Reflector(model),
        skill_manager=ace.SkillManager(model),
        environment=ace.SimpleEnvironment(),
        skillbook=book,
    )

    def samples(*wanted):
        return [ace.Sample(task, ground_truth=right) for task, right in tasks(*wanted)]

    runner.run(samples(2, "warm"))
    own = samples(TASKS, job, JOBS[job])
    found = cost(url, f"{entries:,}, {job}", lambda: runner.run(own), TASKS)
    assert len(book.skills()) == entries + TASKS + 2, "it did not learn from every task"
    started = time.perf_counter()
    for number in range(5):
        book.add_skill("context", "Wrong", keywords=["x"], insight=sentence(f"more {number}"))
        book.save_to_file("skillbook.json")
    adding = 1000 * (time.perf_counter() - started) / 5
    return found | {f"{entries:,}: committing an entry, ms": adding}


if __name__ == "__main__":
    with serving() as url:
        found = measure(url, 1000, "all wrong") | measure(url, 1000, "half wrong")
        print(json.dumps(found | measure(url, 10_000, "all wrong")))
