"""`honed playbook review`: a person decides on each proposed entry, in the terminal."""

from __future__ import annotations

from collections.abc import Iterator

import click

import honed
from honed.cli.build import on_playbook
from honed.cli.output import BLANK, Row, command_line, respond, say, show
from honed.core.errors import InputError
from honed.core.words import counted

CALLS_LISTED = 5
TOKENS_QUOTED = 60
OUTCOMES = {"accept": "accepted", "reject": "rejected", "skip": "skipped"}
_CHOICES = ("accept", "edit", "skip", "reject", "quit")
Tests = dict["honed.Entry", "honed.Backtest"]


@click.command()
@on_playbook
def review(book: honed.Playbook) -> None:
    """Go through the proposed lessons, and accept, edit, skip or reject each.

    Accepting a lesson enforces its guard. A skipped one is offered again next time.
    """
    waiting = [entry for entry in book.snapshot().entries if entry.status == "proposed"]
    waiting.sort(key=lambda entry: not entry.guard)  # A guard's text may be part of a later rule.
    guarded = [entry.id for entry in waiting if entry.guard]
    tests = book.backtest(*guarded, apply=False) if guarded else []
    known = {e: test for e in waiting for test in tests if test.id == e.id}
    decided = dict.fromkeys((entry.id for entry in waiting), "skipped")
    items = _by_correction(book, waiting)
    for number, item in enumerate(items, start=1):
        say(f"\n{number} of {len(items)}", "dim")
        try:
            decided.update(_decide(book, item, known))
        except click.Abort:
            break
    ids = {own: [id for id in decided if decided[id] == own] for own in OUTCOMES.values()}
    said = f"\n{', '.join(f'{len(own)} {outcome}' for outcome, own in ids.items())}."
    if ids["accepted"]:
        said += f"\nTo share them with a team: {command_line('playbook export AGENTS.md')}"
    if not waiting:
        said = f"Nothing is proposed. `{command_line('learn')}` looks for new lessons."
    respond({"version": book.version, **ids}, said)


def _by_correction(book: honed.Playbook, waiting: list[honed.Entry]) -> list[list[str]]:
    """What one correction of a coding agent taught is one item. Any other entry is its own."""
    from honed.learning.sources import turn_behind

    items: dict[object, list[str]] = {}
    for entry in waiting:
        run = book.why(entry.id).run
        turn = run and run.client and (run.id, *turn_behind(entry.text, run.conversation))
        items.setdefault(turn or entry.id, []).append(entry.id)
    return list(items.values())


def _decide(book: honed.Playbook, ids: list[str], tests: Tests) -> Iterator[tuple[str, str]]:
    """Each id with its outcome. To edit an item is to go through its entries one by one."""

    while True:
        seen = book.as_seen(book.version)  # So that what is accepted is what was read.
        entries = [book.why(id).entry for id in ids]
        rows = [row for entry in entries for row in _rows(book, entry, tests)]
        run = book.why(ids[0]).run
        rows += dict.fromkeys(row for entry in entries for row in _source_rows(entry, run))
        show([*rows, BLANK])
        question = "[a]ccept, [e]dit, [s]kip, [r]eject or [q]uit"
        choice = click.prompt(question, default="s", value_proc=_choice)
        if choice == "quit":
            raise click.Abort
        if choice == "edit" and ids[1:]:
            yield from (outcome for id in ids for outcome in _decide(book, [id], tests))
            return
        try:
            if choice == "edit":
                _edit(seen, entries[0])
                continue
            for entry in entries:
                if choice == "accept":
                    seen.approve(entry.id, replacing=entry.rivals)
                if choice == "reject":
                    seen.retire(entry.id)
                yield entry.id, OUTCOMES[choice]
            return
        except InputError as error:
            say(str(error), "red", err=True)


def _rows(book: honed.Playbook, entry: honed.Entry, tests: Tests) -> list[Row]:
    from honed.entries.review import look_alikes

    alike = look_alikes(entry, book.snapshot().entries)
    rows = [(entry.id, entry.text, "bold")]
    rows += [("answer", entry.answer, "")] if entry.answer is not None else []
    rows += [("replaces", f"[{r}] {book.why(r).entry.text}", "yellow") for r in entry.rivals]
    rows += [("tenant", entry.tenant, "")] if entry.tenant else []
    rows += [("careful", "An end user's feedback taught it.", "yellow")] * entry.from_end_user
    rows += [("may contradict", f"[{e.id}] {e.text}", "yellow") for e in alike[:3]]
    if entry.guard:
        test = tests.get(entry) or book.backtest(entry.id, apply=False)[0]
        rows += backtested_rows(book, entry, test)
    elif entry.kind == "rule":
        rows.append(("guard", "none: this entry is only advice", "dim"))
    return rows


def _choice(typed: str) -> str:
    typed = typed.strip().casefold()
    for choice in _CHOICES:
        if typed in (choice, choice[0]):
            return choice
    raise click.BadParameter("type a, e, s, r or q.")


def _edit(book: honed.Playbook, entry: honed.Entry) -> None:
    def ask(question: str) -> str:
        return str(click.prompt(question, default="", show_default=False)).strip()

    text, condition = ask("New text (Enter keeps it)") or None, None
    if entry.guard:
        condition = ask("New condition (Enter keeps it, - removes the guard)") or None
    book.edit(entry.id, text, block_if="" if condition == "-" else condition)


def _source_rows(entry: honed.Entry, run: honed.Run | None) -> Iterator[Row]:
    from honed.core.conversation import as_written
    from honed.learning.sources import copied_from_a_result, steps_behind

    if not run:
        yield "from", "a run that is not in this store", "dim"
        return
    yield "from", ", ".join(filter(None, [run.client, run.time[:10], f"run {run.id}"])), "dim"
    for message in steps_behind(entry.text, run.conversation):
        if call := message.call:
            label = "refused" if message.interrupted else "failed" if call.failed else "ran"
            yield label, _quoted(as_written(call)), ""
            if label == "failed":
                yield "", _quoted(call.result), "dim"
        elif message.role == "user":
            yield "user said", _quoted(message.text, 2 * TOKENS_QUOTED), "green"
        else:
            yield "stopped at", _quoted(message.text), ""
    if copied := copied_from_a_result(entry.text, run.conversation):
        doubt = "It repeats a tool's result. Accept it only if you trust that text."
        yield "careful", doubt, "yellow"
        yield "", f"{_quoted(as_written(copied[0]))}: {_quoted(copied[1])}", ""


def backtested_rows(
    book: honed.Playbook, entry: honed.Entry, test: honed.Backtest
) -> Iterator[Row]:
    from honed.guards.backtest import finding, replay_run

    assert entry.guard
    yield "guard", str(entry.guard), "cyan"
    yield from (("blocks", _quoted(step), "dim") for step in entry.guard.blocks)
    yield from (("allows", _quoted(step), "dim") for step in entry.guard.allows)
    if entry.guard.judged:
        yield "", "It will only watch, until a backtest by a model or you enforce it.", ""
        return
    runs = (*test.passed, *test.failed, *test.unjudged)
    judged = f" {finding(test)}" if test.failed or test.passes else ""
    yield "backtest", f"It would have blocked a step in {counted(len(runs), 'run')}.{judged}", ""
    replays = (replay_run([entry], own) for id in runs[:CALLS_LISTED] for own in book.runs(id=id))
    steps = (_quoted(firing.what) for replayed in replays for firing, _, _ in replayed)
    yield from (("", step, "dim") for step in list(dict.fromkeys(steps))[:CALLS_LISTED])
    if test.unchecked:
        yield "errs on", f"{counted(len(test.unchecked), 'run')}: {test.error}", "yellow"


def _quoted(text: str, tokens: int = TOKENS_QUOTED) -> str:
    from honed.support.prompts import clip

    return clip(text, tokens)
