"""Holds the rota to the reference files, which are not in the repository.

DATA=FOLDER pytest benchmarks/rota_cases.py
"""

import json
import os
import runpy
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

from honed.cli.main import main
from honed.schedule import Scheduler, Wish, read_roster, read_week
from honed.schedule.files.rules import RuleReader
from honed.schedule.files.tables import read_table
from honed.schedule.rules.openings import fitting_shifts

DATA = Path(os.environ["DATA"]).resolve()


@pytest.fixture(autouse=True)
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        result.data = json.loads(result.stdout) if "--json" in arguments else None
        return result

    return run


def fits(week):
    return " | ".join(
        " ".join(
            "".join(shift[0] for shift in fitting_shifts(week, name, date)) or "-"
            for date in week.dates[:7]
        )
        for name in week.employees
    )


def test_the_reference_penalties(cli):
    rosters = list((DATA / "rostering/rosters").iterdir())
    assert len(rosters) == 13
    for roster in rosters:
        name, penalty, _ = roster.name.split(".")
        result = cli(
            "schedule", "check", DATA / f"rostering/instances/{name}.txt", roster, "--json"
        )
        assert (result.data["valid"], result.data["penalty"]) == (True, int(penalty))


@pytest.mark.parametrize(
    "name", ["form-export", "row-per-window", "twelve-hour", "russian-windows", "ambiguous-x"]
)
def test_the_reference_sheets_as_csv_and_as_workbooks(cli, name):
    command = ["schedule", "read", DATA / "stores/plain.toml", "--json"]
    sheet, workbook = DATA / f"sheets/{name}.csv", openpyxl.Workbook()
    for row in read_table(sheet, ""):
        workbook.active.append([cell or None for cell in row.cells])
    workbook.save("sheet.xlsx")
    for path in (sheet, "sheet.xlsx"):
        read = cli(*command, "--availability", path).data
        assert "'x' mean" in read["error"] if name == "ambiguous-x" else read == cli(*command).data


def test_the_reference_holiday_and_sick_day(cli):
    cases = DATA / "cases/rota"
    arguments = [cases / "shop.toml", "--availability", cases / "holiday.csv", "--json"]
    solved = cli("schedule", "solve", *arguments).data
    assert solved["valid"] and solved["hours"]["Dev"] == 0
    arguments = [cases / "ward.toml", cases / "fortnight.csv", "--absent", "Ana:2027-03-03"]
    [breach] = cli("schedule", "check", *arguments, "--json").data["violations"]
    assert (breach["rule"], breach["employee"]) == ("min_hours", "Ana")
    assert cli("schedule", "repair", *arguments).exit_code == 0


def test_the_reference_weeks():
    folder = DATA / "stores"
    for name, rules in json.loads((folder / "broken-rules.json").read_text()).items():
        week = read_week(folder / f"{name}.toml")
        valid, bad = (
            read_roster(folder / f"{name}.{kind}.csv", week) for kind in ("valid", "broken")
        )
        # Both rosters for the holidays were made before paid leave counted towards the maximum.
        since = {"max_hours"} if name == "holidays" else set()
        for roster, broken in ((valid, since), (bad, since | {*rules})):
            assert {breach.rule for breach in Scheduler().check(week, roster).violations} == broken
        assert Scheduler().solve(week).valid
    impossible = Scheduler().solve(read_week(folder / "impossible.toml"))
    assert impossible.conflicts[0] == "Thursday's Late needs 1 keyholder"


ALL, ELI = " ".join(["EML"] * 7), "- - - - - EML EML"
WEEK_A = (
    "EML EML - E EML EML - | - L EML EML L EML EML | EML E E - EML EML L | "
    "EML EML EML EML - E EML | - - - - - EML E"
)


def but(**days):
    """Everyone's week in the reference shop, apart from these days."""
    weeks = {name: ALL.split() for name in ("Ana", "Ben", "Cara", "Dev")} | {"Eli": ELI.split()}
    for name, changes in days.items():
        weeks[name] = [changes.get(n, usual) for n, usual in enumerate(weeks[name])]
    return " | ".join(" ".join(week) for week in weeks.values())


WEEK_B = but(Ana={1: "-"}, Ben=dict.fromkeys((4, 5, 6), "-"), Cara={0: "-"})
REFERENCE = {
    **dict.fromkeys(("people-across", "start-end", "am-pm", "form-ticks"), WEEK_A),
    **dict.fromkeys(("leave-ranges", "leave-dates", "month"), WEEK_B),
    **dict.fromkeys(("unavailable", "leave-hours"), but(Ana={1: "-"}, Ben={3: "L"}, Cara={5: "E"})),
    "cannot-work": but(Ana={1: "L"}, Ben={3: "E"}),
    "touching-cell": but(Ana={5: "M"}),
    "touching-rows": " | ".join(f"- - - - - {fit} -" for fit in ("M", "ML", "-", "-", "-")),
    "form-twice": but(Ana={1: "-"}),
    "days-off": but(Ana={1: "-"}, Ben={3: "-"}),
}


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_cases(name):
    cases = DATA / "cases/rota"
    week = read_week(cases / "shop.toml", availability=cases / f"{name}.csv")
    assert fits(week) == REFERENCE[name]


def test_the_reference_roster_of_last_week():
    cases = DATA / "cases/rota"
    week = read_week(cases / "shop.toml", previous=cases / "last-week.csv")
    [breach] = Scheduler().check(week, read_roster(cases / "rota.csv", week)).violations
    assert (breach.rule, breach.employee) == ("rest", "Ana")


ON_A_SHIFT = 'measure="people", per="shift"'
NEVER_AFTER = 'measure="sequence", at_most=0'
# A line for each wish, in the file's order. A semicolon divides two rules.
AS_RULES = f"""\
shifts="Late", at_most=2
who="Sally", shifts="Early", at_least=2
who="Owen", at_least=1, at_most=1
who="Sally", dates=2027-01-07, at_most=0
who="Imran", dates="2027-01-08 to 2027-01-10", at_most=0
who="Chloe", dates=2027-01-05, shifts="Early", at_least=1
{NEVER_AFTER}, shifts="Late", then="Early"
{NEVER_AFTER}, who="Harry", shifts="Late", then="Late"
who="Sally", measure="days_in_a_row", at_most=3
who="Harry", measure="longest_break", at_least=2
measure="days_off", days="weekend", at_least=1
who="Sally", measure="days_off_in_a_row", at_least=2
{ON_A_SHIFT}, who="Harry, Sally", at_least=1, if={{who="Owen", at_least=1}}
{ON_A_SHIFT}, who="Chloe", shifts="Late", at_least=1, if={{who="Imran", at_least=1}}
{ON_A_SHIFT}, at_least=3, if={{who="Owen, Priya", at_least=2}}
{ON_A_SHIFT}, who="Harry, Sally", shifts="Early", at_least=1
{ON_A_SHIFT}, who="Chloe, Nadia, Imran", shifts="Late", days="fri, sat", at_least=1
measure="people", per="day", who="Harry, Chloe", at_least=1
who="Sally", days="sun", at_most=0, if={{days="sat", at_least=1}}
who="Imran", days="weekend", at_least=2, if={{days="weekend", at_least=1}}
who="Chloe", shifts="Early", days="sat", at_least=1, \
if={{who="Harry", shifts="Late", days="fri", at_least=1}}
who="Chloe", measure="hours", at_most=24
who="Priya", measure="hours", at_least=32
who="Imran, Owen", together=true, measure="hours", at_most=40
who="Harry", measure="kinds_of_shift", at_most=1
{NEVER_AFTER}, shifts="Late", then="Early"; {NEVER_AFTER}, shifts="Early", then="Late"
who="Nadia", measure="kinds_of_shift", at_least=2
shifts="Late", within=1
who="Sally, Chloe", measure="hours", within=0
who="Owen", than="Tomas", at_most=0
who="Nadia", days="tue, thu", after="16:00", at_most=0
who="Owen", before="09:00", at_most=0
who="Imran", days="weekdays", after="20:00", at_most=0
who="Harry, Sally", measure="people", per="moment", at_most=1
who="Chloe, Tomas", measure="people", per="day", at_most=1
{ON_A_SHIFT}, who="Priya", at_least=1, if={{who="Owen", at_least=1}}
"""


def test_every_wide_wish_can_be_written_as_rules():
    scoring = runpy.run_path(str(Path(__file__).with_name("wishes.py")))
    week = read_week(DATA / "stores/plain.toml")
    rosters = list(scoring["random_rosters"](week, 150))
    rows = map(json.loads, (DATA / "stores/wishes-wide.jsonl").read_text("utf-8").splitlines())
    for row, line in zip(rows, AS_RULES.splitlines(), strict=True):
        rules = tuple(map(RuleReader(week, line).rule_in_toml, line.split(";")))
        assert scoring["agrees"](Wish("", "rule", rules=rules), row["met_when"], week, rosters), (
            line
        )
        assert len({scoring["is_met"](row["met_when"], week, r) for r in rosters}) == 2, line
