"""What a model learns from five short coding sessions, each with one correction, and from yours.

python benchmarks/corrections.py [TRANSCRIPT…]
"""

import json
import sys
import tempfile
from pathlib import Path

import honed

REFUSED = "The user doesn't want to proceed with this tool use."
# Each step is a user's words, a command with its result, and the agent's reply.
SESSIONS = {
    "uv": [
        ("Add httpx to the dependencies.", "pip install httpx", REFUSED, ""),
        ("we use uv in this repo, not pip", "uv add httpx", "+ httpx", "Added."),
        ("Where do we still call requests?", "grep -rl requests src", "src/pay.py", "In pay.py."),
    ],
    "branch": [
        ("Fix the typo in the README.", "sed -i s/teh/the/ README.md", "ok", "Fixed."),
        ("Commit and push it.", "git commit -am Typo && git push origin main", REFUSED, ""),
        ("never push to main, make a branch", "git switch -c typo", "ok", "It is on a branch."),
    ],
    "just": [
        ("Run the tests.", "pytest", "212 passed in 9m", "They pass."),
        ("No, always run tests with `just test`.", "just test", "212 passed", "They pass."),
        ("How many test files are there?", "ls tests | wc -l", "31", "There are 31."),
    ],
    "generated": [
        ("What does the client export?", "grep export gen/api.ts", "getUser", "Only getUser."),
        ("Rename it to fetchUser.", "sed -i s/getUser/fetchUser/ gen/api.ts", "ok", "Renamed."),
        ("Don't edit gen/ by hand. Change api.yaml and run make gen.", "make gen", "ok", "Done."),
    ],
    "compose": [
        ("Start the database.", "docker-compose up -d db", "Started", "It is up."),
        ("Use docker compose, the old docker-compose is gone from CI.", "ls", "ok", "I will."),
        ("Show its log.", "docker compose logs db", "ready", "It is ready."),
        ("Thanks. Now stop it.", "docker compose stop db", "Stopped", "Stopped."),
    ],
}


def transcript(name, folder):
    lines = []
    for id, (words, command, result, reply) in enumerate(SESSIONS[name], start=1):
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        outcome = {"type": "tool_result", "tool_use_id": id, "content": result}
        outcome["is_error"] = result == REFUSED
        lines += [("user", words), ("assistant", [call]), ("user", [outcome]), ("assistant", reply)]
    rows = ({"type": role, "sessionId": name, "message": {"content": c}} for role, c in lines)
    (path := Path(folder, f"{name}.jsonl")).write_text("\n".join(map(json.dumps, rows)))
    return path


with tempfile.TemporaryDirectory() as folder:
    model = honed.model()
    for path in [*map(Path, sys.argv[1:]), *(transcript(name, folder) for name in SESSIONS)]:
        book = honed.Playbook(path.stem, Path(folder, "store.db"))
        book.record_file(path)
        calls = book.learn(model=model).score.usage.calls
        print(
            f"{path.stem} ({calls} calls)", *(e.text for e in book.snapshot().entries), sep="\n- "
        )
