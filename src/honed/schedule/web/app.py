"""The rota's pages, as the server mounts them."""

from typing import Any

from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from honed import Playbook
from honed.schedule.saving import Rotas, Transaction
from honed.schedule.scheduler import Scheduler
from honed.schedule.web.intake import IntakePages, template
from honed.schedule.web.links import OPEN_PATHS, LinkPages
from honed.schedule.web.saved import Clock, Weeks
from honed.schedule.web.upgrade import upgrade
from honed.schedule.web.uploads import UploadPages
from honed.schedule.web.week import WeekPages
from honed.schedule.web.wording import HELPERS
from honed.web.pages import Application, add_templates, get, post

add_templates("honed.schedule.web", HELPERS)


def mount(
    book: Playbook, transaction: Transaction, models: dict[str, Any], clock: Clock
) -> Application:
    standing = Scheduler(playbook=book, **models)
    scheduler = Scheduler(playbook=book, standing=False, **models)
    weeks = Weeks(Rotas(transaction, book.name), scheduler, clock)
    upgrade(weeks, standing)
    intake, week, links = IntakePages(weeks), WeekPages(weeks), LinkPages(weeks)
    routes = [
        get("/rota", intake.home),
        get("/template.xlsx", template),
        post("/rota/example", intake.example),
        post("/rota/new", intake.new_shop),
        post("/rota/upload", UploadPages(weeks, standing).upload),
        get("/rota/{id}", week.show),
        get("/rota/{id}/roster.{suffix}", week.download),
        post("/rota/{id}", week.change),
        post("/rota/{id}/next", week.next_week),
        post("/rota/{id}/delete", week.delete),
        post("/rota/{id}/link", week.link),
        post("/rota/{id}/sentence", week.sentence),
        get("/my/{token}", links.show),
        get("/my/{token}/{file}", links.show),
        Mount("/static/rota", StaticFiles(packages=[("honed.schedule.web", "static")])),
    ]
    return Application("Rota", "/rota", routes, OPEN_PATHS, lambda: bool(weeks.current()))
