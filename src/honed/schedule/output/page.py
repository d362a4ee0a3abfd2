"""A roster as one self-contained page to print."""

import jinja2

from honed.schedule.result import Schedule


def as_page(schedule: Schedule) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("honed.schedule.output", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(schedule=schedule, week=schedule.week)
