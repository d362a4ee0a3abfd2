"""Makes a run of what another agent did, and settles what happens if its id is taken."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from honed.core.conversation import one_turn
from honed.core.errors import InputError
from honed.core.feedback import Feedback
from honed.core.run import Run, guard_verdict
from honed.core.task import Task
from honed.core.usage import Usage
from honed.runs.formats.builder import Trace
from honed.store.database import Store
from honed.store.history import History
from honed.store.marks import Mark
from honed.support.masking import Rewrite, rewritten, well_formed, without_secrets

Logged = tuple[Run, Feedback | None]


def as_run(trace: Trace, clean: Rewrite) -> Logged:
    """With every text made `clean`."""
    if not trace.id.strip():
        raise InputError("A run needs an id that is not empty.")
    trace = rewritten(trace, cache(clean))
    run = Run(
        id=well_formed(trace.id),
        task=Task(trace.task, tenant=trace.tenant),
        drafts=(trace.draft,) if trace.conversation.messages else (),
        rounds=0,
        stop="unchecked",
        error="",
        version=0,
        shown=trace.shown,
        usage=Usage(cost=None),
        conversation=trace.conversation,
        time=trace.time,
        client=trace.client,
    )
    return run, trace.feedback


def as_blocked(run: Run, rules: dict[str, str]) -> Run:
    """The run of an agent that kept breaking these rules, given by id."""
    verdicts = tuple(guard_verdict(id, text) for id, text in rules.items())
    return replace(run, drafts=(replace(run.best, by="agent", verdicts=verdicts),), stop="blocked")


def record(store: Store, playbook: str, logged: Sequence[Logged]) -> list[int]:
    """As `save`, but each run gets the newest version, and keeps only the lessons that exist."""
    with store.transaction(write=True) as connection:
        history = History(connection, playbook)
        known = history.known({id for run, _ in logged for id in run.shown})
        version, checked = history.head(), []
        for run, feedback in logged:
            shown = tuple(id for id in dict.fromkeys(run.shown) if id in known)
            checked.append((replace(run, version=version, shown=shown), feedback))
        return save(history, checked)


def save(history: History, logged: Sequence[Logged]) -> list[int]:
    """Returns the places of the runs whose id is another run's. New ones are written together."""
    taken, new, again = history.runs.taken({run.key for run, _ in logged}), [], []
    for at, (run, feedback) in enumerate(logged):
        if run.key in taken:
            again.append((at, (run, feedback)))
        else:
            new.append((run, feedback))
            taken.add(run.key)
    history.runs.add(new)
    return [at for at, own in again if not _save_again(history, *own)]


def save_finished(history: History, run: Run) -> Run:
    """Work that is over can't be refused, so if its id is taken, it gets a `+`."""
    while save(history, [(run, None)]):
        run = replace(run, id=f"{run.id}+")
    return run


def save_marked(history: History, run: Run, marks: Mapping[str, Mark]) -> None:
    """For the proxy, whose marks tell whether this is a conversation's next turn."""
    if history.marks.lead_to(run, marks):
        history.runs.save(run, teaches=True)
    else:
        run = save_finished(history, run)
    history.marks.add(marks, run)


def _save_again(history: History, run: Run, feedback: Feedback | None) -> bool:
    """The first answer under an id stands. False if the id is another run's."""
    stored = history.runs.stored(run.key)
    earlier = rewritten(stored.run, without_secrets)  # An older release masked less.
    if not earlier.drafts or _goes_on(earlier, run, is_judged=bool(stored.feedback)):
        shown = tuple(dict.fromkeys((*earlier.shown, *run.shown)))
        history.runs.save(replace(run, shown=shown), teaches=True)
    elif run.drafts and not _is_held(run, earlier):
        return False
    if feedback:
        history.runs.give_logged(run.key, feedback)
    return True


def _goes_on(earlier: Run, run: Run, is_judged: bool) -> bool:
    """A conversation may be recorded again as it grows, unless its answer has been judged."""
    if run.conversation.messages == earlier.conversation.messages:
        return False
    # A client has the last word on its own session, unless this copy of it is an older one.
    if not (_begins(run, earlier) or (run.client and earlier.client and not _begins(earlier, run))):
        return False
    return run.answer == earlier.answer or not is_judged


def _is_held(run: Run, stored: Run) -> bool:
    # Format 0001 kept only the task, and the last turn's calls and answer.
    summary = one_turn(stored.task.text, stored.answer, stored.best.tool_calls)
    if stored.conversation == summary and stored.task == run.task:
        return stored.answer in ("", run.answer)
    return _begins(stored, run)


def _begins(run: Run, opening: Run) -> bool:
    """Results are not compared, since they may have come in meanwhile."""
    whole, part = (
        [
            (m.role, m.text, m.call and (m.call.tool, m.call.arguments))
            for m in r.conversation.messages
        ]
        for r in (run, opening)
    )
    return whole[: len(part)] == part
