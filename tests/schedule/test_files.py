import datetime as dt
from pathlib import Path

import icalendar
import openpyxl
import pytest
from stores import day, seats, team, week_of, write_store

import honed
from honed.schedule import Scheduler, read_roster, read_week, save

HEADER = "Name,Mon,Tue,Wed\n"


def available(cli, sheet, *flags):
    store = write_store({"Ana": "", "Ben": ""}, {"Early": 1, "Late": 1}, days=3)
    Path("sheet.csv").write_text(sheet, encoding="utf-8")
    result = cli("schedule", "read", store, "--availability", "sheet.csv", *flags, "--json")
    if result.exit_code:
        return result.exit_code, result.stderr
    return [
        " ".join("".join(s[0] for s in fits) or "-" for fits in days.values())
        for days in result.data["available"].values()
    ]


@pytest.mark.parametrize(
    "sheet",
    [
        HEADER + "Ana,any,off,13:00-22:00\nBen,07:00-15:00,any,any",
        "Rota, week 1;;;\n;;;\n;Mon 4 Jan;05/01/2027;2027-01-06\n"
        "ANA (Team Leader);All day;AL;1pm–10pm\nben;7-3;yes;✓",
        "Date\tAna\tBen\n04.01.2027\tда\tс 7 до 15\n05.01.2027\t-\tда\n06.01.2027\t1300-2200\tда",
        "Sent,Your name,Can do [Monday],Can do [Tuesday],Can do [Wednesday]\n"
        '1 Jan,Ana,,,\n2 Jan,Ben,Early,"Early, Late",'
        '"Early, Late"\n3 Jan,Ana,"Early, Late",,Late',
        "Day,Ana,Ben\n2027-01-04,07:00-22:00,07:00-3:30\n2027-01-05,off,Early (7-3) + Late (2-10)\n"
        "2027-01-06,2-10,07:00-22:00",
        "Name,Day,From,To\nAna,Mon,700,2200\nAna,Wed,2pm,10pm\nBen,Mon,7,3\nBen,Tue,7:00,22:00\n"
        "Ben,Wed,07:00,15:00\nBen,Wed,14:00,22:00",
    ],
)
def test_availability_as_managers_keep_it(cli, sheet):
    assert available(cli, sheet) == ["EL - L", "E EL EL"]


def test_a_blank_is_the_opposite_of_what_the_sheet_lists(cli, caplog):
    assert available(cli, HEADER + "Ana,off,,") == ["- EL EL", "EL EL EL"]
    assert available(cli, HEADER + "Ana,Early,,") == ["E - -", "- - -"]
    assert "no row for Ben" in caplog.text
    assert available(cli, HEADER + "Ana,x,,", "--means", "x=off") == ["- EL EL", "EL EL EL"]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (HEADER + "Ana,x,,", "row 2, Ana on Monday: what does 'x' mean?"),
        (HEADER + "Ana,off,Early,", "--means blank=any"),
        (HEADER + "Anna,any,any,any", "row 2: unknown person 'Anna'. Did you mean 'Ana'?"),
        (HEADER + "Ana,any,25:00-26:00,any", "Ana on Tuesday: '25:00' is not a time"),
        ("Name,11 Jan,12 Jan,13 Jan\nAna,any,any,any", "not in the week from 2027-01-04"),
        (HEADER + "Ana,7-10,any,any", "'7-10' could be 07:00–22:00 or 07:00–10:00"),
        (HEADER + "Ana,Late (until 8pm),any,any", "what does 'Late (until 8pm)' mean?"),
        ("Ana,any,any,any", "no row or column lists the days"),
    ],
)
def test_a_doubtful_sheet_is_asked_about(cli, sheet, message):
    status, error = available(cli, sheet)
    assert status == 2 and "sheet.csv" in error and message in error


def test_a_misspelled_day_is_not_passed_over():
    Path("sheet.csv").write_text("Name,Mon,Tue,Wendesday,Thu,Fri,Sat,Sun\nAna,,,off,,,,off")
    with pytest.raises(honed.InputError, match="which day is 'wendesday'"):
        read_week(write_store({"Ana": ""}), availability="sheet.csv")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("max_huors = 5", "employee 'Ana': unknown key 'max_huors'. Did you mean 'max_hours'?"),
        ("max_hours = -1", "employee 'Ana', max_hours: -1 is not a number"),
        ("min_hours = 9\nmax_hours = 8", "min_hours is above max_hours"),
        ('availability = { mno = "off" }', "Did you mean 'mon'?"),
        ('roles = ["keyholdr"]', "Did you mean 'keyholder'?"),
        ('time_off = ["02/03/2027"]', "only one way"),
        ("last_shift_end = 2027-01-03", "not a date with a time"),
        ('[[employee]]\nname = "ANA"', "the name of two employees"),
        ("[[employee]]\nmax_hours = 1", "employee 2: 'name' is missing"),
        ("max_hours =", "Invalid value"),
    ],
)
def test_a_fault_in_a_store_is_named_with_its_place(settings, message):
    with pytest.raises(honed.InputError) as raised:
        week_of({"Ana": settings}, shift="roles = { keyholder = 1 }")
    assert str(raised.value).startswith("store.toml") and message in str(raised.value)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Ana,2027-01-04,Erly", "row 2, Ana on Monday: unknown shift 'Erly'. Did you mean"),
        ("Ana,2027-02-04,Early", "row 2, Ana on Thursday 4 Feb: 2027-02-04 is outside"),
        (",2027-01-04,Early", "row 2: the person is missing"),
        ("Ana,soon,Early", "row 2: 'soon' is not a day"),
    ],
)
def test_a_fault_in_a_roster_is_named_with_its_place(row, message):
    Path("roster.csv").write_text(f"employee,date,shift\n{row}")
    with pytest.raises(honed.InputError) as raised:
        read_roster("roster.csv", team())
    assert message in str(raised.value)


def test_a_shop_that_was_pasted_from_a_web_page_has_spaces_that_do_not_break():
    assert week_of({"Ana": "max_hours\xa0=\xa020"}).employees["Ana"].max_hours == 20


def test_a_roster_in_any_spelling():
    Path("r.csv").write_text(
        "Rota\n\nShift;Name;Date\nearly;ANA;04/01/2027\n;;\nLATE;ana;1/5/27\nLate;Ana;Wed"
    )
    assert read_roster("r.csv", team()) == seats("Ana", "Early", "Late", "Late")


def test_the_template_holds_the_same_week_as_toml_and_as_a_workbook(cli):
    assert [
        cli("schedule", "template", name).exit_code for name in ("a.toml", "a.xlsx", "a.xlsx")
    ] == [0, 0, 2]
    assert read_week("a.xlsx") == read_week("a.toml")
    assert len(read_week("a.xlsx").employees) == 8


def test_a_workbook_can_be_edited_checked_again_and_carried_into_next_week():
    week = team()
    result = Scheduler().solve(week)
    save(result, "roster.xlsx")
    assert set(read_roster("roster.xlsx", week)) == set(result.seats)
    totals = [
        row[-1] for row in openpyxl.load_workbook("roster.xlsx", data_only=True).active.values
    ][2:]
    assert totals == [result.hours(name) for name in week.employees]

    workbook = openpyxl.load_workbook("roster.xlsx")
    workbook.active["B3"] = "early, late"
    workbook.save("edited.xlsx")
    found = Scheduler().check(week, read_roster("edited.xlsx", week)).violations
    assert ("shifts_per_day", "Ana", day(0)) in [(b.rule, b.employee, b.date) for b in found]

    later = read_week(
        write_store(dict.fromkeys(week.employees, ""), start=day(7)), previous="roster.xlsx"
    )
    closer = later.employees[result.seats[-1].employee]
    assert closer.last_shift_end == dt.datetime(2027, 1, 10, 22, tzinfo=dt.UTC)


def test_names_stay_text_in_every_output():
    names = ["=1+1", "<b>Zoë, jr</b>", "../up"]
    week = week_of(dict.fromkeys(names, ""), {"Night": 3}, start=dt.date(2027, 10, 30), days=1)
    result = Scheduler().solve(week)
    for name in ("r.csv", "r.xlsx", "r.html", "r.ics", "calendars"):
        save(result, name)
    assert "\n'=1+1," in Path("r.csv").read_text(encoding="utf-8")
    assert read_roster("r.csv", week) == list(result.seats)
    assert openpyxl.load_workbook("r.xlsx").active["A3"].data_type == "s"
    assert "&lt;b&gt;Zoë" in Path("r.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in Path("calendars").iterdir()) == [
        "1-1.ics",
        "b-Zoë-jr-b.ics",
        "up.ics",
    ]
    events = icalendar.Calendar.from_ical(Path("r.ics").read_bytes()).walk("VEVENT")
    assert {event.end - event.start for event in events} == {dt.timedelta(hours=9)}
    assert {str(event["summary"]) for event in events} == {f"{name}: Night" for name in names}
