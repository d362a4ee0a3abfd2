"""ace-framework's side of `load.py`, which runs this in that library's own environment."""

import json
import os
import sys
import time
import urllib.request
import warnings

from loopback import sentence


def main(url, entries, tasks):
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
    samples = [ace.Sample(sentence(f"task {n}", 60), ground_truth="1") for n in range(tasks + 2)]
    runner.run(samples[:2])
    urllib.request.urlopen(url).read()
    started = time.process_time()
    runner.run(samples[2:])
    cpu = time.process_time() - started
    assert len(book.skills()) == entries + tasks + 2, "it did not learn from every task"
    started = time.perf_counter()
    for number in range(5):
        book.add_skill("context", "Wrong", keywords=["x"], insight=sentence(f"more {number}"))
        book.save_to_file("skillbook.json")
    print(json.dumps({"cpu": cpu / tasks, "commit": (time.perf_counter() - started) / 5}))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
