"""`honed demo` and `honed sample`"""

import tempfile
from pathlib import Path
from typing import Any

import click

import honed
from honed.cli import build
from honed.cli import options as shared
from honed.cli.learn import learned_json
from honed.cli.output import emit, labelled, respond, show, usage_line
from honed.cli.run_report import exit_if_failed, score_line, step_rows

INTRODUCTION = """\
A library's database has house rules that its tables don't show: cancelled events don't count, \
and fines are kept in cents. Nobody tells the model, and it is shown no solved examples, so \
all that changes is what code enforces. Everything below is done now."""
EMBEDDED = "The embedded model takes a minute or two for this on 2 cores."
DOWNLOAD = (
    " First it is downloaded, once: 6.2 GB from Hugging Face, which is about 9 minutes at "
    "100 Mbit/s."
)
HEADINGS = {
    "before": "1. Test questions, with an empty playbook",
    "epoch 1": "2. Solved questions: code finds what their queries agree on, and enforces it",
    "after": "3. The test questions again, with those guards",
}


@click.command()
@shared.calling
def demo(**options: Any) -> None:
    """Watch a real model make a mistake, and then be stopped from repeating it.

    It starts from an empty playbook, and keeps nothing unless --store names a file.
    """
    from rich.text import Text

    from honed.cli import display
    from honed.cli.demo import database, questions
    from honed.models.cache import gguf_of
    from honed.models.embedded import DEFAULT_SOURCE

    # On a terminal, text must go through the console that draws the bar.
    on_screen = display.out.is_terminal and display.err.is_terminal
    console = display.err if on_screen else display.out
    console.print(INTRODUCTION, end="\n\n")
    if build.model_name(options) == "local":
        console.print(EMBEDDED + DOWNLOAD * (not gguf_of(DEFAULT_SOURCE).exists()), end="\n\n")
    with tempfile.TemporaryDirectory() as folder, display.progress_bars() as update_bar:
        library = Path(folder, "library.db")
        database.build(library)
        book = honed.Playbook(options["playbook"], options["store"] or Path(folder, "store.db"))
        if book.version:
            raise honed.InputError(
                f"The demo needs an empty playbook, and {book.name!r} is in use. "
                "Name another with --playbook."
            )

        def narrate(progress: honed.Progress) -> None:
            if display.err.is_terminal:
                update_bar(progress)
            if progress.step:
                console.print(Text.from_ansi(labelled(step_rows(progress.step)).removesuffix("\n")))
            else:
                console.rule(HEADINGS[progress.stage], align="left", style="dim")

        agent = honed.Agent(
            "Answer the question about a library.",
            checks=[honed.runs_on(library)],
            playbook=book,
            reflector=None,  # Six tasks are too few to try a rule that a model wrote.
            recall=0,
            budget=honed.Budget(rounds=2),
            **build.models(options),
        )
        learned = agent.learn(
            questions.TO_LEARN, test=questions.TO_TEST, gate=False, on_progress=narrate
        )

    scores = {"before": learned.before, "after": learned.after}
    rows = [(name, score_line(score), "bold") for name, score in scores.items() if score]
    usage = sum((score.usage for score in scores.values() if score), learned.score.usage)
    show([*rows, ("in all", usage_line(usage), "dim")])
    if options["as_json"]:
        emit(learned_json(learned))
    exit_if_failed(learned.failures)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@shared.as_json
def sample(folder: Path, **options: Any) -> None:
    """Write the small files that the manual's examples use."""
    from honed.cli.demo import sample as files

    files.write(folder)
    written = {str(folder / name): about for name, about in files.FILES.items()}
    respond({"files": list(written)}, "\n".join(map(": ".join, written.items())))
