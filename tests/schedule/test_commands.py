import re
from pathlib import Path

import pytest
from stores import reading, write_store

from honed.schedule import read_week
from honed.schedule.files.rules import KEYS
from honed.schedule.rules.rule import MEASURES


def test_a_managers_two_weeks(cli, provider):
    cli("schedule", "template", "shop.toml")
    provider.script = lambda body: reading("apart", ["Lena", "Mateo"])
    solved = cli(
        "schedule",
        "solve",
        "shop.toml",
        "--wish",
        "Lena and Mateo argue",
        "--remember",
        "-o",
        "w1.csv",
    )
    assert solved.exit_code == 0
    assert (
        "keep Lena and Mateo on different shifts" in solved.stdout
        and "Draft by solver" in solved.stdout
    )

    checked = cli("schedule", "check", "shop.toml", "w1.csv", "--json")
    assert (checked.exit_code, checked.data["valid"], checked.data["violations"]) == (0, True, [])

    seat = next(s for s in checked.data["assignments"] if s["employee"] == "Mateo")
    arguments = ["schedule", "repair", "shop.toml", "w1.csv", "--absent", f"Mateo:{seat['date']}"]
    repaired = cli(*arguments, "--json").data
    assert repaired["valid"] and seat not in repaired["assignments"]
    assert "instead of Mateo" in cli(*arguments).stdout

    Path("next.toml").write_text(Path("shop.toml").read_text().replace("2027-04-05", "2027-04-12"))
    later = cli("schedule", "solve", "next.toml", "--previous", "w1.csv", "--json").data
    wish = {"kind": "apart", "employees": ["Lena", "Mateo"], "days": [], "shifts": [], "met": True}
    assert later["valid"] and wish.items() <= later["wishes"][0].items()
    assert len(provider.bodies) == 1


def test_an_impossible_week_exits_with_1_and_marks_its_gaps(cli):
    result = cli(
        "schedule", "solve", write_store({"Ana": ""}, {"Early": 2}, days=1), "-o", "r.html"
    )
    assert result.exit_code == 1
    for output in (result.stdout, Path("r.html").read_text(encoding="utf-8")):
        assert (
            "Gaps" in output and "needs exactly 2 people" in output and "1 person fewer" in output
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve none.toml", "none.toml: No such file"),
        ("solve store.toml -o r.pdf", "end the name in .csv"),
        ("repair store.toml r.csv --absent Anna:mon", "Did you mean 'Ana'?"),
        ("repair store.toml r.csv --absent Ana", "NAME:DATE"),
        ("repair store.toml r.csv --pin Ana:tue", "Ana has no shift on Tuesday"),
        ("correct store.toml hm --kind aprt", "Did you mean 'apart'?"),
        ("correct store.toml hm --kind apart --employee Ana", "needs two people"),
    ],
)
def test_bad_input_exits_with_2(cli, arguments, message):
    write_store({"Ana": ""})
    Path("r.csv").write_text("employee,date,shift\n")
    result = cli("schedule", *arguments.split())
    assert result.exit_code == 2 and message in result.stderr


def test_a_wish_is_corrected_by_its_kind_or_by_rules(cli):
    correct = ("schedule", "correct", write_store({"Ana": ""}), "Go easy")
    by_kind = cli(*correct, "--kind", "day_off", "--employee", "ana", "--day", "tues")
    assert "'Go easy' means: give Ana Tuesday off" in by_kind.stdout
    by_rule = cli(*correct, "--rule", 'who="Ana", at_most=3', "--priority", "2", "--json").data
    assert (by_rule["reading"], by_rule["priority"]) == ("Ana works at most 3 shifts each week", 2)


INSTANCE = """\
SECTION_HORIZON
7
SECTION_SHIFTS
E,480,
L,480,E
SECTION_STAFF
A,E=7|L=2,2400,960,3,2,2,0
SECTION_DAYS_OFF
A,4
SECTION_SHIFT_ON_REQUESTS
A,0,L,3
SECTION_SHIFT_OFF_REQUESTS
A,1,E,2
SECTION_COVER
0,E,1,100,1
1,E,1,100,1
2,L,-0,100,1
5,E,1,100,1
"""


@pytest.mark.parametrize(
    ("row", "rules"),
    [
        ("E,E,L,,,,", []),
        ("L,E,,,,,", ["succession"]),
        ("L,L,L,,,,", ["max_shifts"]),
        ("E,,,,,,", ["min_minutes"]),
        ("E,E,E,E,,,", ["max_consecutive_shifts"]),
        ("E,,,E,,,", ["min_consecutive_shifts"]),
        ("E,,E,E,,,", ["min_consecutive_days_off"]),
        (",,,E,E,E,", ["day_off", "max_weekends"]),
    ],
)
def test_the_benchmarks_own_rules(cli, row, rules):
    Path("i.txt").write_text(INSTANCE)
    Path("r.csv").write_text(f"A,{row}")
    result = cli("schedule", "check", "i.txt", "r.csv", "--json")
    assert [violation["rule"] for violation in result.data["violations"]] == rules
    assert result.exit_code == bool(rules)


def test_a_benchmark_instance_is_solved_to_its_optimum(cli):
    Path("i.txt").write_text(INSTANCE)
    solved = cli("schedule", "solve", "i.txt", "-o", "r.csv", "--json").data
    assert (solved["valid"], solved["penalty"]) == (True, 105)
    assert cli("schedule", "check", "i.txt", "r.csv", "--json").data["penalty"] == 105


def test_a_roster_is_never_saved_over_another_shops_workbook(cli):
    cli("schedule", "template", "north.xlsx")
    before, store = Path("north.xlsx").read_bytes(), write_store({"Ana": ""}, {"Early": 1}, days=1)
    assert cli("schedule", "solve", store, "-o", "north.xlsx").exit_code == 2
    assert Path("north.xlsx").read_bytes() == before
    assert [cli("schedule", "solve", store, "-o", "r.xlsx").exit_code for _ in "12"] == [0, 0]


def test_no_remedy_asks_the_absent_person_to_work(cli):
    store = write_store({"Ana": ""}, {"Early": 1}, days=1)
    date = cli("schedule", "solve", store, "-o", "r.csv", "--json").data["assignments"][0]["date"]
    told = cli("schedule", "repair", store, "r.csv", "--absent", f"Ana:{date}").stdout
    assert "1 person fewer" in told and "have Ana work" not in told


@pytest.mark.parametrize("days", ["2027-04-07..2027-04-09", "2027-04-07 - 09"])
def test_a_range_of_dates_is_not_taken_for_its_first_day(cli, days):
    cli("schedule", "template", "shop.toml")
    cli("schedule", "solve", "shop.toml", "-o", "r.csv")
    result = cli("schedule", "check", "shop.toml", "r.csv", "--absent", f"Grace:{days}")
    assert result.exit_code == 2 and "is not one date" in result.stderr


def test_likely_slips_in_a_store_are_pointed_out(cli):
    Path("s.toml").write_text(
        'start = 2027-04-05\nshift = [{name = "Day", start = "9am", end = "4:00", need = 1}]\n'
        'employee = [{name = "Ana", time_off = [2026-04-06, 2027-07-04, 2027-08-20]}]'
    )
    warnings = cli("schedule", "read", "s.toml").stderr.splitlines()
    expected = ["which is 19 hours", "Did you mean 2027-04-06?", "Did you mean 2027-04-07?"]
    assert all(part in line for part, line in zip(expected, warnings, strict=True))


def test_the_lines_that_the_template_suggests_all_work(cli):
    cli("schedule", "template", "shop.toml")
    Path("full.toml").write_text(Path("shop.toml").read_text().replace("\n#: ", "\n"))
    week = read_week("full.toml")
    assert week.budget and week.usual and week.premiums and week.times and week.habits_off
    assert week.rules[0].only_if and week.employees["Mateo"].overtime_after == 39


def test_the_template_explains_every_key_and_measure_of_a_rule(cli):
    cli("schedule", "template", "shop.toml")
    explained = re.findall(r"\w+", Path("shop.toml").read_text().partition("Its keys are")[2])
    assert {*KEYS, *MEASURES} - {*explained} == {"only_if"}  # A file calls it `if`.
