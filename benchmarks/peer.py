"""ace-framework's side of `load.py`, which runs this in that library's own environment."""

import json
import os
import sys
import time
import warnings

from loopback import prompts, sentence, serving


def measure(url, entries, tasks):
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
    prompts(url)
    started = time.process_time()
    runner.run(samples[2:])
    cpu, sent = time.process_time() - started, prompts(url)
    assert len(book.skills()) == entries + tasks + 2, "it did not learn from every task"
    started = time.perf_counter()
    for number in range(5):
        book.add_skill("context", "Wrong", keywords=["x"], insight=sentence(f"more {number}"))
        book.save_to_file("skillbook.json")
    found = {f"{entries:,}: committing an entry, ms": 1000 * (time.perf_counter() - started) / 5}
    for name in (f"{entries:,}", f"{entries:,}, gate off"):
        found[f"{name}: calls"] = len(sent) / tasks
        found[f"{name}: prompt tokens"] = sum(sent) / 4 / tasks
        found[f"{name}: CPU, ms"] = 1000 * cpu / tasks
    return found


if __name__ == "__main__":
    with serving() as url:
        tasks = int(sys.argv[1])
        print(json.dumps(measure(url, 1000, tasks) | measure(url, 10_000, tasks)))
