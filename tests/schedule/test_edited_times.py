"""The times that a manager has changed in a rota's file count, wherever the file is read."""

from pathlib import Path

import openpyxl
import pytest
from stores import day, seats, week_of, write_store

from honed.schedule import Scheduler, read_roster, read_week, save

HEADER = "employee,date,shift,start,end\n"
GRID = "Name,Mon,Tue,Wed\n"


def hours_in(path, week, **meanings):
    return Scheduler().check(week, read_roster(path, week, meanings=meanings)).hours("Ana")


@pytest.mark.parametrize(
    ("rota", "hours"),
    [
        (HEADER + "Ana,2027-01-04,Early,07:00,15:00", 7.5),
        (HEADER + "Ana,2027-01-04,Early,07:00,12:00", 4.5),
        (HEADER + "Ana,2027-01-04,Early,9,1", 3.5),
        (HEADER + "Ana,2027-01-04,E,07:00,12:00\nAna,2027-01-05,Early,,", 12),
        (HEADER + "Ana,2027-01-04,Early,07:00,07:20", pytest.approx(1 / 3)),
        (HEADER + "Ana,2027-01-04,Early,,", 7.5),
        (GRID + "Ana,Early 7-12,Early (7am-1pm),Early: 08:00-15:00", 16.5),
        (GRID + 'Ana,"Early 7-11, Late 6-10",Early 7-3,', 14.5),
        (GRID + "Ana,08:00-12:00,,", 3.5),
    ],
)
def test_edited_times_are_the_hours_that_are_paid(rota, hours):
    Path("r.csv").write_text(rota)
    week = week_of({"Ana": ""}, shift="unpaid_break_minutes = 30")
    assert hours_in("r.csv", week, E="Early", **{"08:00-12:00": "Early"}) == hours


def test_the_rest_of_a_night_is_on_the_next_morning():
    Path("r.csv").write_text(HEADER + "Ana,2027-01-04,Night,01:00,06:00")
    [times] = read_roster("r.csv", week_of({"Ana": ""})).times
    assert times.window == (25 * 60, 30 * 60)


def test_a_shift_that_was_changed_beside_its_old_times_has_its_own(caplog):
    Path("r.csv").write_text(HEADER + "Ana,2027-01-04,Late,07:00,15:00")
    roster = read_roster("r.csv", week_of({"Ana": ""}))
    assert (roster, roster.times) == (seats("Ana", "Late"), ())
    assert "Late keeps its own hours, since 07:00-15:00 are Early's" in caplog.text


def test_a_workbooks_times_count_for_the_seats_that_its_grid_still_has():
    week = week_of({"Ana": ""})
    save(Scheduler().check(week, seats("Ana", "Early", "Early")), "r.xlsx")
    assert not read_roster("r.xlsx", week).times
    book = openpyxl.load_workbook("r.xlsx")
    book["Times"]["E2"] = book["Times"]["E3"] = "12:00"
    book["Roster"]["C3"] = "Late"
    book.save("r.xlsx")
    assert hours_in("r.xlsx", week) == 5 + 8


def test_an_edited_time_breaks_a_rule_and_is_kept_by_every_command(cli):
    shop = write_store({"Ana": "", "Ben": ""}, {"Early": 1}, days=2)
    rows = "Ana,2027-01-04,Early,07:00,23:00\nAna,2027-01-05,Early,07:00,15:00\n"
    Path("r.csv").write_text(HEADER + rows)
    [breach] = cli("schedule", "check", shop, "r.csv", "--json").data["violations"]
    assert "finishes Monday at 23:00" in breach["evidence"]
    cli("schedule", "repair", shop, "r.csv", "--from", "tue", "-o", "repaired.csv")
    kept = Path("repaired.csv").read_text()
    assert "Ana,2027-01-04,Early,07:00,23:00" in kept and "Ben,2027-01-05" in kept
    solved = cli("schedule", "solve", shop, "--start-from", "r.csv", "--json").data
    assert solved["valid"] and len(solved["changes"]) == 1

    Path("last.csv").write_text(HEADER + "Ana,2027-01-04,Early,07:00,23:00")
    week = read_week(write_store({"Ana": ""}, start=day(1)), previous="last.csv")
    assert week.employees["Ana"].last_shift_end.hour == 23
