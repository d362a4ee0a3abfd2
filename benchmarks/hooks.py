"""The time of a coding agent's hooks against a bare Python start, and a large transcript's memory.

python benchmarks/hooks.py
"""

import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENTRIES, GUARDS, REPEATS = 1000, 50, 60
MEGABYTES = (5, 50)
HONED = [sys.executable, "-m", "honed"]
# Apart, since a child's peak memory would count that of the process that started it.
FILL = f"""
import honed, random
book, dice = honed.Playbook(), random.Random(1)
for n in range({ENTRIES - GUARDS}):
    words = " ".join(f"word{{dice.randrange(3000)}}" for _ in range(10))
    scope = dice.choice(["always", "similar"])
    book.add(f"When you change the package {{n}}, mind {{words}}.", scope=scope)
for n in range({GUARDS}):
    condition = f'call.commands.exists(c, c.name == "tool{{n}}" && "install" in c.arguments)'
    book.add(f"Don't install with tool{{n}}.", on="Bash", block_if=condition, enforce=True)
"""


def before(tool, **arguments):
    return {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}


# Each with what its reply must hold, so that a hook which gave up is not timed as a quick one.
EVENTS = {
    "Before a call that no guard watches": (before("Read", file_path="a.py"), ""),
    "Before a command that passes all 50": (before("Bash", command="cd web && pnpm install"), ""),
    "Before a command that is denied": (before("Bash", command="cd web && tool7 install"), "deny"),
    "On a prompt": ({"hook_event_name": "UserPromptSubmit", "prompt": "Fix word12."}, "word12"),
    "At the start": ({"hook_event_name": "SessionStart"}, "tool49"),
}


def timed(command, event, expected):
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    seconds = time.perf_counter() - started
    assert expected in done.stdout and bool(expected) == bool(done.stdout) and not done.stderr, done
    return seconds * 1000


def hooks():
    subprocess.run([*HONED, "init", "claude-code", "--no-transcripts"], capture_output=True)
    subprocess.run([sys.executable, "-c", FILL], check=True)
    settings = json.loads(Path(".claude/settings.local.json").read_text())
    hook = shlex.split(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"])
    trials = {"A bare Python start": ([sys.executable, "-c", "pass"], {}, "")}
    trials |= {name: (hook, *trial) for name, trial in EVENTS.items()}
    rounds = [[timed(*trial) for trial in trials.values()] for _ in range(REPEATS + 1)][1:]
    print("| Hook | Median ms | Quartiles | Times a bare start |")
    bare = statistics.median(times[0] for times in rounds)
    for name, times in zip(trials, zip(*rounds, strict=True), strict=True):
        low, median, high = statistics.quantiles(times)
        print(f"| {name} | {median:.0f} | {low:.0f}–{high:.0f} | {median / bare:.1f} |")


def write_transcript(path, megabytes):
    dice = random.Random(1)
    with path.open("w") as file:
        while (at := file.tell()) < megabytes * 1e6:
            call = {"type": "tool_use", "id": f"c{at}", "name": "Bash", "input": {"command": "ls"}}
            output = "\n".join(f"src/file{dice.random()}.py" for _ in range(dice.randrange(400)))
            result = {"type": "tool_result", "tool_use_id": f"c{at}", "content": output}
            turns = [("user", f"Task {at}."), ("assistant", [call]), ("user", [result])]
            for n, (role, content) in enumerate([*turns, ("assistant", "Done.")]):
                line = {"type": role, "sessionId": path.stem, "uuid": f"{at}-{n}"}
                print(json.dumps(line | {"message": {"content": content}}), file=file)


def transcripts():
    guard = ["--on", "Bash", "--block-if", "size(calls) > 0", "--enforce", "--playbook", "past"]
    subprocess.run([*HONED, "playbook", "add", "Look back.", *guard], capture_output=True)
    print("| Transcript, MB | Seconds to record | Peak MB | ms for a guard that needs it |")
    for megabytes in MEGABYTES:
        write_transcript(path := Path(f"{megabytes}.jsonl"), megabytes)
        started = time.monotonic()
        process = subprocess.Popen([*HONED, "record", path], stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        assert status == 0
        seconds = time.monotonic() - started
        event = before("Bash", command="ls") | {"transcript_path": str(path)}
        looking = timed([*HONED, "hook", "claude-code", "--playbook", "past"], event, "deny")
        print(f"| {megabytes} | {seconds:.0f} | {used.ru_maxrss // 1024} | {looking:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project:
        os.chdir(project)
        for name in ("HONED_STORE", "PYTHONDONTWRITEBYTECODE"):  # An installed package is compiled.
            os.environ.pop(name, None)
        os.environ |= {"CLAUDE_CONFIG_DIR": project, "PYTHONPYCACHEPREFIX": f"{project}/compiled"}
        hooks()
        transcripts()
