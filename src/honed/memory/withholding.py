"""Makes a live run a trial: chance decides which provisional rules it is shown."""

import random
from dataclasses import replace

from honed.core.entry import Recalled
from honed.memory.versions import Memory


def withhold(memory: Memory, recalled: Recalled, run_id: str, share: float) -> Recalled:
    """The draw depends on the run's id alone, so recalling again for that run changes nothing."""
    shown = {
        rule.id: random.Random(f"{run_id} {rule.id}").random() >= share
        for rule in recalled.entries
        if share and rule.is_on_trial
    }
    if shown:
        with memory.history(write=True) as history:
            history.scores.expose(run_id, shown)
    always, similar = (
        tuple(entry for entry in tier if shown.get(entry.id, True))
        for tier in (recalled.always, recalled.similar)
    )
    return replace(recalled, always=always, similar=similar)
