"""A job's id hashes the names of functions and settings. Renaming one must not orphan a job."""

import shutil
from pathlib import Path

import pytest
from release import unfinished_job
from support import rules_of

from honed import Playbook

STORES = sorted(Path(__file__).with_name("unfinished").glob("*.db"))


@pytest.mark.parametrize("store", STORES, ids=lambda path: path.stem)
def test_a_job_that_a_release_left_unfinished_resumes(store):
    shutil.copy(store, "store.db")
    seen = []
    learned = unfinished_job.learn("store.db", unfinished_job.model(), seen.append)
    done = [p.done for p in seen if p.stage == "epoch 1"]
    assert done == list(range(unfinished_job.DONE, len(unfinished_job.CASES) + 1))
    assert [step.passed for step in learned.score.steps] == [False, True, True, True]
    assert [score.passed for score in learned.dev] == [0, 1]
    assert rules_of(Playbook("fines", "store.db")) == [unfinished_job.RULE]
