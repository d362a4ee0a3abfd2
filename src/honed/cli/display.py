"""What takes Rich to draw: tables and progress bars. It is slow to import."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

import honed
from honed.cli.output import printable
from honed.cli.output import usage_line as usage_line
from honed.core.words import counted
from honed.support.terminal import stderr

out = Console(markup=False, highlight=False, emoji=False)
err = stderr
count = counted


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style=style)


@contextmanager
def progress_bars() -> Iterator[Callable[["honed.Progress"], None]]:
    """A bar on a terminal; elsewhere, such as in a log, a line for each tenth of a stage."""
    display = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=err,
        transient=True,
        redirect_stdout=out.is_terminal,
        disable=not err.is_terminal,
    )

    def update(progress: "honed.Progress") -> None:
        stage, done, total = progress.stage, progress.done, progress.total
        if progress.step is None or stage != display.tasks[0].description:
            display.reset(bar, description=stage, total=total, completed=done)
        display.update(bar, completed=done)
        tenth = done * 10 // max(1, total) > (done - 1) * 10 // max(1, total)
        if not err.is_terminal and done and tenth:
            err.print(f"{stage}: {done} of {total} done")

    with display:
        bar = display.add_task("starting", total=None)
        yield update
