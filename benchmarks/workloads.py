"""What `load.py` measures, each in a new process.

python benchmarks/workloads.py NAME
"""

import json
import multiprocessing
import statistics
import subprocess
import sys
import time
import uuid
from functools import partial
from pathlib import Path

import numpy as np
from loopback import JOBS, SLOW_SECONDS, cost, prompts, sentence, serving, tasks

import honed
from honed.models.embedder import EMBEDDER
from honed.store.database import Store, insert_new
from honed.store.tables import embeddings
from honed.support.identity import digest

HONED = [sys.executable, "-m", "honed"]
STATUS = Path("/proc/self/status")
TASKS = 30


def playbook(entries, store=None):
    """Rules of 120 characters. Past the first thousand their vectors are random, to save time."""
    book, texts = honed.Playbook(uuid.uuid4().hex, store), list(map(sentence, range(entries)))
    dice = np.random.default_rng(0)
    for start in range(1000, entries, 1000):
        vectors = dice.standard_normal((1000, 384), "float32") / 384**0.5
        pairs = zip(texts[start : start + 1000], vectors, strict=False)
        rows = [{"key": digest(EMBEDDER, t), "vector": v.tobytes()} for t, v in pairs]
        with Store(store).transaction(write=True) as connection:
            insert_new(connection, embeddings, rows)
    if entries:
        Path("seed.txt").write_text("\n".join(f"[x-{n}] {text}" for n, text in enumerate(texts)))
        book.import_file("seed.txt", approve=True)
    return book


def agent(url, book, model="fast", **settings):
    model = honed.model(f"compatible:{model}", base_url=f"{url}/v1")
    return honed.Agent(playbook=book, model=model, **settings)


def seconds(work, clock=time.perf_counter):
    started = clock()
    work()
    return clock() - started


def milliseconds(work, times=30):
    return 1000 * statistics.median(seconds(lambda n=n: work(n)) for n in range(times))


def peak_megabytes(status):
    """Unlike `getrusage`, this leaves out the process that started this one."""
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def process(program, *arguments):
    """The seconds and peak megabytes of a whole Python process."""
    program = f"import atexit; atexit.register(lambda: print(open('{STATUS}').read()))\n{program}"
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    return time.perf_counter() - started, peak_megabytes(output)


def starting():
    found = {}
    for entries in (10, 1000):
        started, book = time.perf_counter(), playbook(entries)
        found[f"importing {entries}, s"] = time.perf_counter() - started
        book.export_file(file := f"{entries}.json")
        for kind, opened in (
            ("an export", f"ExportedPlaybook({file!r})"),
            ("a store", f"Playbook({book.name!r})"),
        ):
            program = f"import honed; assert honed.{opened}.recall('Check the refund')"
            first, *later = (process(program) for _ in range(4))
            name, (spent, size) = f"{kind} of {entries}", sorted(later)[1]
            found |= {f"{name}, s": spent, f"{name}, MB": size}
            found[f"{name}, the first start, s"] = first[0]
    return found


def learning():
    """A recall of 4 is the nearest four entries. The default fills 4,000 tokens."""
    arms = [(1000, job, recall, True) for job in JOBS for recall in (4, "auto")]
    arms += [(1000, "all wrong", 4, False), (10_000, "all wrong", 4, True)]
    found = {}
    with serving() as url:
        for entries, job, recall, gate in arms:
            name = f"{entries:,}, {job}, recall {recall}{'' if gate else ', gate off'}"
            learner = agent(url, playbook(entries), recall=recall)
            learner.learn(tasks(2, "warm"), gate=gate)
            own = tasks(TASKS, name, JOBS[job])  # New words, so that no vector is at hand.
            found |= cost(url, name, partial(learner.learn, own, gate=gate), TASKS)
            adding = milliseconds(lambda n, b=learner.playbook: b.add(sentence(f"more {n}")))
            found[f"{entries:,}: committing an entry, ms"] = adding
    return found


def parallel(count=192):
    """One at a time is run on the instant model, and then charged the slow one's wait per call."""

    def learn(model, at_once):
        book = playbook(0)
        command = [*HONED, "learn", "tasks.jsonl", "--playbook", book.name, "--batch", "16"]
        command += ["--model", f"compatible:{model}", "--base-url", f"{url}/v1", "--json"]
        command += ["--concurrency", str(at_once)]
        spent = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        return spent, len(prompts(url)), [(e.text, e.status) for e in book.snapshot().entries]

    found = {}
    with serving() as url:
        for job, wrong in JOBS.items():
            rows = ({"task": task, "reference": right} for task, right in tasks(count, job, wrong))
            Path("tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
            (many, *same), (one, calls, entries) = learn("slow", 16), learn("fast", 1)
            assert same == [calls, entries], "concurrency changed what was learned"
            found[f"{job}: calls"], found[f"{job}: 16 at once, s"] = calls, many
            found[f"{job}: times faster than one"] = (one + calls * SLOW_SECONDS) / many
    return found


def scaling():
    found = {}
    with serving() as url:
        agent(url, playbook(0)).learn(tasks(2, "warm"))
        for count in (100, 1000):
            learner, own = agent(url, playbook(0)), tasks(count, count)
            cpu = seconds(partial(learner.learn, own, keep_reflecting=True), time.process_time)
            found |= {
                f"{count:,} tasks, CPU s": cpu,
                f"{count:,} tasks, MB": peak_megabytes(STATUS.read_text()),
            }
    return found | {"times the time": found["1,000 tasks, CPU s"] / found["100 tasks, CPU s"]}


def _line(number):
    function = {"name": "look_up", "arguments": json.dumps({"query": sentence(number, 40)})}
    messages = [
        {"role": "user", "content": sentence(-number)},
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c", "content": sentence(number, 400)},
        {"role": "assistant", "content": sentence(number + 1, 400)},
    ]
    return json.dumps({"id": f"run {number}", "messages": messages})


def recording():
    found = {}
    for count in (2_000, 20_000):
        Path("runs.jsonl").write_text("\n".join(map(_line, range(count))))
        program = "import runpy; runpy.run_module('honed', run_name='__main__')"
        spent, size = process(program, "record", "runs.jsonl", "--store", f"{count}.db")
        assert honed.Playbook(store=f"{count}.db").stored_run(f"run {count - 1}").run
        found |= {f"{count:,} runs, a second": count / spent, f"{count:,} runs, MB": size}
    return found


def _write(name, store, writer):
    book = honed.Playbook(name, store)
    for number in range(100):
        book.record(f"{writer} {number}", sentence(number, 400), task=sentence(-number))
        book.feedback(f"{writer} {number}", passed=True)


def writers(store=None):
    book = playbook(0, store)
    assert not book.runs()
    with multiprocessing.get_context("fork").Pool(16) as pool:
        spent = seconds(lambda: pool.starmap(_write, [(book.name, store, n) for n in range(16)]))
    assert sum(bool(stored.feedback) for stored in book.runs(limit=1600)) == 1600, "runs were lost"
    return {"runs a second": 1600 / spent}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
