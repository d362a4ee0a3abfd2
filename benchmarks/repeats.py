"""Which look-alike rules does `dedupe` merge?

    python benchmarks/repeats.py DATA/playbooks/look-alikes.jsonl

Each line holds two rules, `a` and `b`, and whether they are the `same`.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import honed


def main(path):
    merged, total = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            pair, book = json.loads(line), honed.Playbook(f"pair {number}", f"{folder}/store.db")
            book.add(pair["a"])
            book.add(pair["b"])
            ruling = honed.Agent(playbook=book).dedupe()
            merged[pair["same"]] += len(ruling.changed)
            total[pair["same"]] += 1
            by = "the model" if ruling.usage.calls else "code"
            print(f"line {number}: {'merged' if ruling.changed else 'kept apart'}, by {by}")
    for same, name in ((True, "true repeats"), (False, "differing pairs")):
        print(f"Merged {merged[same]} of {total[same]} {name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
