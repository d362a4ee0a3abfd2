"""Work on a playbook as it stands: retiring what has gone stale, and merging repeats."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

from honed.core.identity import digest
from honed.core.score import Ruling
from honed.core.task import Case
from honed.jobs.school import School
from honed.learning import dedupe, recheck
from honed.learning.trials import Hearing
from honed.store.jobs import Ledger

RECHECK_CALLS_PER_TASK = 10
FEWEST_CALLS = 100


async def retire_stale(school: School, ledger: Ledger, cases: Sequence[Case]) -> Ruling:
    calls = school.gate_calls or max(FEWEST_CALLS, RECHECK_CALLS_PER_TASK * len(cases))
    lab = school.lab("recheck", ledger.id, calls)
    hearing = Hearing(lab)
    before = await hearing.answer(cases)
    await recheck.recheck(hearing, cases, [e.id for e in lab.snapshot.entries if e.in_use])
    old, new = (
        sum(s.passed for s in steps if s) for steps in (before, await hearing.answer(cases))
    )
    now = f", and {new} without what was retired" if hearing.changed else "; no entry is to blame"
    hearing.decide((), f"{old} of {len(cases)} tasks passed{now if old < len(cases) else ''}.")
    ruling = school.enact(lab.ruling(hearing), "recheck")
    if not ruling.failures:
        ledger.finish()
    return ruling


async def merge_repeats(school: School) -> Ruling:
    runner = school.examiner.runner
    index = school.book.index()
    lab = school.lab("dedupe", uuid.uuid4().hex, max(FEWEST_CALLS, 4 * len(index.by_id)))
    # Named by the playbook, so a pair is put to the model once, however often this is run.
    hearing, ask = Hearing(lab), runner.caller(digest("dedupe", school.book.name))
    await dedupe.dedupe(hearing, index, ask)
    ruling = lab.ruling(hearing)
    return school.enact(replace(ruling, usage=ruling.usage + ask.usage), "dedupe")
