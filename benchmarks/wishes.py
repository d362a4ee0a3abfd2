"""How many wishes does the model read right?

    python benchmarks/wishes.py STORE.toml WISHES.jsonl

Each line holds a wish's text, kind, employees, days and shifts.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

import honed
from honed.schedule import read_week
from honed.schedule.wishes.memory import gather


async def main(store, labelled):
    week, right, confidently_wrong = read_week(store), 0, 0
    rows = [json.loads(line) for line in Path(labelled).read_text(encoding="utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        book = honed.Playbook(store=Path(folder, "store.db"))
        for row in rows:
            [wish], _ = await gather(week, [row["text"]], book, None, remember=False)
            parts = ("employees", "days", "shifts")
            if wish.kind == row["kind"] and all({*getattr(wish, p)} == {*row[p]} for p in parts):
                right += 1
            else:
                confidently_wrong += wish.kind != "free_text"
                print(f"{row}\n  was read as {wish}", flush=True)
    score = honed.Score(total=len(rows), passed=right, errors=0, usage=honed.Usage(), steps=())
    low, high = score.interval
    print(f"{right} of {len(rows)} ({low:.0%}–{high:.0%}); {confidently_wrong} confidently wrong")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
