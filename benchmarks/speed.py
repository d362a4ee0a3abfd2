"""How long the rota takes, in a shop of 8 people and in one of 80. It calls no model.

python benchmarks/speed.py [commands] [python] [pages]
python benchmarks/speed.py WEEK.toml…    # solves each of these, and 100 people over 4 weeks

Each figure is the median of three. A command is a whole process. The pages are those of a shop with
a year of published weeks, each with a day's leave and an absence.
"""

import datetime as dt
import os
import random
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# The start, the end, and the share of the staff that it needs.
SHIFTS = {
    "Early": (7, 15, 0.2),
    "Mid": (11, 17, 0.1),
    "Late": (14, 22, 0.2),
    "Night": (22, 6, 0.04),
}
START = dt.date(2027, 3, 15)
SIZES, WEEKS, REPEATS = (8, 80), 52, 3


def shop(people, days=7):
    dice = random.Random(1)
    lines = [f"start = {START}", f"days = {days}", 'timezone = "Europe/London"']
    lines += ["[rules]", "min_rest_hours = 11", "max_consecutive_days = 5"]
    for name, (start, end, share) in SHIFTS.items():
        if need := int(share * people):
            lines += ["[[shift]]", f'name = "{name}"', f'start = "{start}:00"', f'end = "{end}:00"']
            lines += [f"need = {need + (people < 10)}"]
            lines += [f"roles = {{ keyholder = {people // 50} }}"] * (people >= 50)
    for number in range(people):
        least = dice.choice([8, 16, 24, 32])
        cells = (f'{day} = "{dice.choice(["off", "07:00-17:00"])}"' for day in dice.sample(DAYS, 2))
        lines += ["[[employee]]", f'name = "P{number}"', f"min_hours = {least}"]
        lines += [f"max_hours = {min(40, least + 16)}", f"availability = {{ {', '.join(cells)} }}"]
        lines += ['roles = ["keyholder"]'] * (number % 4 == 0)
    return "\n".join(lines)


def timed(work):
    seconds = []
    for _ in range(REPEATS):
        started = time.monotonic()
        work()
        seconds.append(time.monotonic() - started)
    return median(seconds)


def command(*arguments):
    """Its use of the machine. It must end with a valid rota."""
    words = [sys.executable, "-m", "honed", *map(str, arguments)]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 0, arguments
    return used


def commands():
    run = partial(partial, command, "schedule")
    yield "read a workbook", run("read", "shop.xlsx")
    yield "solve", run("solve", "shop.xlsx", "-o", "rota.csv")
    yield "check", run("check", "shop.xlsx", "rota.csv")
    name, date, *_ = Path("rota.csv").read_text().splitlines()[-1].split(",")
    yield "sick call", run("repair", "shop.xlsx", "rota.csv", "--absent", f"{name}:{date}")


def python():
    from honed.schedule import Scheduler, read_roster, read_week, save

    week, scheduler, solved = read_week("shop.xlsx"), Scheduler(), []
    yield "read a workbook", partial(read_week, "shop.xlsx")
    yield "solve", lambda: solved.append(scheduler.solve(week))
    seats = solved[0].seats
    yield "check", partial(scheduler.check, week, seats)
    yield "sick call", partial(scheduler.repair, week, seats, absent=[seats[-1].day])
    for name in ("rota.csv", "rota.xlsx", "rota.html", "rota.ics", "calendars"):
        yield f"write {name}", partial(save, solved[0], name)
    yield "write hours.xlsx", partial(save, solved[0], "hours.xlsx", hours=True)
    yield "read rota.xlsx", partial(read_roster, "rota.xlsx", week)


def pages():
    from starlette.testclient import TestClient

    from honed.schedule.saving import Rotas
    from honed.schedule.web.saved import Weeks
    from honed.store.database import Store
    from honed.web.app import create_app

    now = [dt.datetime.combine(START, dt.time(), dt.UTC)]
    http = TestClient(create_app("default", None, {}, None, lambda: now[0]), "http://localhost")
    weeks = Weeks(Rotas(Store().transaction, "default"), None, lambda: now[0])

    def get(path, **query):
        return http.get(path, params=query).raise_for_status()

    def send(action, **fields):
        """With the page that follows it."""
        [saved] = weeks.rotas.weeks(id=url.rpartition("/")[2])
        fields |= {"action": action, "revision": saved.revision}
        http.post(url, data=fields).raise_for_status()

    files = {"store": ("shop.xlsx", Path("shop.xlsx").read_bytes())}
    url = http.post("/rota/upload", files=files).url.path
    send("solve")
    send("publish")
    last = add_a_year(weeks, weeks.find(url.rpartition("/")[2]))
    url, now[0] = last.url, now[0] + dt.timedelta(weeks=WEEKS - 1)
    seats = sorted(last.plan.seats, key=lambda seat: seat.date)
    seat = dict(zip(("name", "date", "shift"), map(str, seats[-1]), strict=True))
    yield "the shops", partial(get, "/rota")
    yield "the week", partial(get, url)
    for screen in ("people", "availability", "rules", "payroll", "publish", "history"):
        yield screen, partial(get, url, screen=screen)
    for screen in ("day", "cover"):
        yield screen, partial(get, url, screen=screen, **seat)
    link = f"/my/{weeks.rotas.links(last.shop)[seat['name']]}"
    yield "a private link", partial(get, link)
    yield "its calendar", partial(get, f"{link}/shifts.ics")
    yield "sick call", lambda: send("sick", name=(s := seats.pop()).employee, first=str(s.date))
    yield "set a day", lambda: send("day", name=(s := seats.pop())[0], date=str(s[1]), shifts="[]")


def add_a_year(weeks, first):
    """Copies of the first week, saved directly, since solving each would take minutes."""
    from honed.schedule import Absence, Leave
    from honed.schedule.planning.facts import changed_facts
    from honed.schedule.planning.history import RotaEdit
    from honed.schedule.planning.telling import with_told

    for number in range(1, WEEKS):
        later = dt.timedelta(weeks=number)
        rota = weeks.blank(first.shop, START + later, 7)
        plans = [rota.plan]
        seats = [seat._replace(date=seat.date + later) for seat in first.plan.seats]
        plans.append(replace(plans[-1], solved=tuple(seats)).with_seats(seats))
        plans.append(with_told(plans[-1], rota.plan.week, rota.plan.week.employees))
        days = [(name, date) for name in rota.plan.week.employees for date in rota.plan.week.dates]
        name, date = random.Random(number).choice(sorted({*days} - {seat.day for seat in seats}))
        person = rota.plan.week.employees[name]
        leave = (*person.leave, Leave(date, date))
        plans.append(plans[-1].with_person(replace(person, leave=leave, leave_day_hours=0)))
        plans.append(replace(plans[-1], absences=(*rota.plan.absences, Absence(name, date, 0))))
        edit = partial(RotaEdit, rota=rota.saved.id, start=START + later, at=rota.now, says="")
        steps = map(changed_facts, plans, plans[1:])
        weeks.rotas.add_week(rota.saved, [edit(facts=tuple(facts.items())) for facts in steps])
    return weeks.find(rota.saved.id)


def features(ways):
    from honed.schedule.files.workbook import template

    print("| Through | What | " + " | ".join(f"{size} people, s" for size in SIZES) + " |")
    for way in ways:
        rows = {}
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                os.environ["HONED_STORE"] = str(Path(folder, "store.db"))
                Path("shop.xlsx").write_bytes(template(tomllib.loads(shop(size))))
                for name, work in way():
                    rows.setdefault(name, []).append(f"{timed(work):.2f}")
        for name, seconds in rows.items():
            print(f"| {way.__name__} | {name} | {' | '.join(seconds)} |", flush=True)


def first_commands(paths):
    """Each in an empty folder, so that making the store is timed too."""
    print("| Command | Seconds | CPU seconds | MB |")
    with tempfile.TemporaryDirectory() as folder:
        (large := Path(folder, "100 people, 4 weeks.toml")).write_text(shop(100, 28))
        solves = {path.stem: ["schedule", "solve", path.resolve()] for path in (*paths, large)}
        for name, arguments in ({"--help": ["--help"]} | solves).items():
            os.chdir(tempfile.mkdtemp(dir=folder))
            started, used = time.monotonic(), command(*arguments)
            seconds, cpu = time.monotonic() - started, used.ru_utime + used.ru_stime
            print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {used.ru_maxrss // 1024} |")


if __name__ == "__main__":
    known, asked = {way.__name__: way for way in (commands, python, pages)}, sys.argv[1:]
    if {*asked} <= {*known}:
        features([known[name] for name in asked or known])
    else:
        first_commands(list(map(Path, asked)))
