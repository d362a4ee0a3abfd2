"""However a sheet is laid out, its cells say who, when and what, or Honed asks where."""

import datetime as dt
from pathlib import Path

import openpyxl
import pytest
from stores import day, seats, write_store

import honed
from honed.schedule import read_roster, read_week
from honed.schedule.rules.openings import fitting_shifts

TIME = dt.time


def shop():
    return write_store({"Ana": "", "Ben": ""}, {"Early": 1, "Late": 1})


def saved(sheet):
    if isinstance(sheet, str):
        Path("sheet.csv").write_text(sheet, encoding="utf-8")
        return "sheet.csv"
    workbook = openpyxl.Workbook()
    for row in sheet:
        workbook.active.append(row)
    workbook.save("sheet.xlsx")
    return "sheet.xlsx"


def fits(sheet, **meanings):
    """From Monday 4 to Wednesday 6 January 2027."""
    week = read_week(shop(), availability=saved(sheet), meanings=meanings)
    return " | ".join(
        " ".join("".join(s[0] for s in fitting_shifts(week, name, day(n))) or "-" for n in range(3))
        for name in week.employees
    )


def worked(sheet, **meanings):
    return sorted(read_roster(saved(sheet), read_week(shop()), meanings=meanings))


ROTA = seats("Ana", "Early", None, "Late") + seats("Ben", "Late", "Early", "Late")
OFFERS = {
    "hours in headings": 'Timestamp,Name,"Monday, Jan 4\n7AM - 3PM","Monday, Jan 4\n2PM - 10PM",'
    '"Tuesday, Jan 5\n7AM - 3PM","Wednesday, Jan 6\n2PM - 10PM"\n'
    "12/20/2026 09:12:40,Ana,Y,Y,,Y\n12/21/2026 17:03:11,Ben,Y,,Y,",
    "a day and a shift in a cell": "name,slot,available\nAna,Mon_Early,yes\nAna,Mon_Late,yes\n"
    "Ana,Tue_Early,no\nAna,Wed_Late,yes\nBen,Mon_Early,yes\nBen,Tue_Early,yes\nBen,Wed_Late,no",
    "numbered days": "Name,Day1,Day2,Day3,Day4,Day5,Day6,Day7\nAna,yes,no,Late,no,no,no,no\n"
    "Ben,Early,Early,no,no,no,no,no",
    "times of day": "Name,Mon 7:00,Mon 14:00,Mon 15:00,Mon 21:00,Tue 7am,Tue 3pm,Wed 06:00,"
    "Wed 14:00\n"
    "Ana,y,y,y,y,n,n,n,y\nBen,y,y,n,y,y,n,n,n",
    "questions": "Timestamp,Email Address,What is your name?,Are you available on Monday?,"
    "Which shifts can you work on Tuesday 5th January?,Wednesday availability,Anything else?\n"
    "2026/12/20 9:00,a@b.c,Ana,Yes,No,Late,\n2026/12/20 9:10,b@b.c,Ben,Early,Early,No,Thanks",
    "a question for each shift": "ID,Start time,Completion time,Email,Name,"
    "Which days can you work the Early shift?,Which days can you work the Late shift?\n"
    "1,12/20/26 9:00:00,12/20/26 9:01:00,,Ana,Tuesday;,\n"
    "2,12/21/26 9:00:00,12/21/26 9:01:00,,Ben,Monday;Tuesday;,\n"
    "3,12/22/26 9:00:00,12/22/26 9:01:00,,Ana,Monday;,Monday;Wednesday;",
    "a form for many weeks": "Timestamp,Name,Week commencing,Mon,Tue,Wed\n"
    "20/12/2026 9:00,Ana,04/01/2027,any,off,Late\n20/12/2026 9:10,Ben,04/01/2027,Early,Early,off\n"
    "21/12/2026 9:00,Ana,11/01/2027,off,off,off",
    "a row for each shift": "Name,Shift,Mon,Tue,Wed\nAna,Early,✓,,\n,Late,✓,,✓\nBen,Early,✓,✓,\n"
    ",Late,,,",
    "shifts above days": ",Early,,,Late,,\nName,Mon,Tue,Wed,Mon,Tue,Wed\nAna,y,,,y,,y\nBen,y,y,,,,",
    "names in cells": 'Who is available\n,Mon,Tue,Wed\nEarly,"Ana, Ben",Ben,\nLate,Ana,,Ana',
    "ticks beside hours": "Name,Day,Available?,From,To\nAna,Mon,Yes,7.00,22.00\nAna,Tue,No,,\n"
    "Ana,Wed,Yes,14.00,23.59\nBen,Mon,Yes,7.10,7.20\nBen,Mon,Yes,7.00,15.00\n"
    "Ben,Tue,Yes,7.00,15.00\nBen,Wed,No,,",
    "initials": "Store:,High St,Manager:,Ben\n,M,T,W,T,F,S,S\nAna,any,off,Late,-,-,-,-\n"
    "Ben,Early,Early,off,-,-,-,-\nStaff available,2,1,1,0,0,0,0",
    "other words": "Mitarbeiter;Datum;Von;Bis\nAna;04.01.2027;07:00;22:00\n"
    "Ana;06.01.2027;14:00;22:00\n"
    "Ben;04.01.2027;07:00;15:00\nBen;05.01.2027;07:00;15:00",
}
ROTAS = {
    "shifts with their hours": 'Name,Mon,Tue,Wed\nAna,Early 7-3,,"Late\n2-10"\n'
    "Ben,Late,7 to 3,Late",
    "a key": "Name,Mon,Tue,Wed\nAna,Early,AL,Late\nBen,Late,Early,Late\nKey\nAL,Annual leave",
    "slashes": "Name,Mon,Tue,Wed\nAna,Early,D/O,Late\nBen,Late,Early,Late",
    "ids": "line_id,date,shift_id,staff_id\n1,04-01-2027,Early,Ana\n2,06-01-2027,Late,Ana\n"
    "3,04-01-2027,Late,Ben\n4,05-01-2027,Early,Ben\n5,06-01-2027,Late,Ben",
    "spare rows and counts": ",Monday,,,Tuesday,,,Wednesday,,,Total\n"
    ",Start,Finish,Hours,Start,Finish,Hours,Start,Finish,Hours,\n"
    "Ana,07:00,15:00,8,-,-,0,14:00,22:00,8,16\nBen,2,10,8,7,3,8,2,10,8,24\n,-,-,0,-,-,0,-,-,0,0",
    "two bare columns a day": [
        ["Name", day(0), None, day(1), None, day(2)],
        ["Ana", TIME(7), TIME(15), "OFF", None, TIME(14), TIME(22)],
        ["Ben", TIME(14), TIME(22), TIME(7), TIME(15), TIME(14), TIME(22)],
    ],
    "rows for starts and ends": "Name,,Mon,Tue,Wed\nAna,Start,07:00,,14:00\n,End,15:00,,22:00\n"
    ",Hours,8,0,8\nBen,Start,14:00,07:00,14:00\n,End,22:00,15:00,22:00\n,Hours,8,8,8",
    "shifts down": "Rota w/c 4 Jan\nShift,Mon,Tue,Wed\nEarly (7-3),Ana,Ben,-\nLate,Ben,,Ana\n"
    ",,,Ben",
    "shifts across": "Date,Day,Early,Late,Notes\n4 Jan,Mon,Ana,Ben,\n5 Jan,Tue,Ben,,Stocktake\n"
    "6 Jan,Wed,,Ana & Ben,\n11 Jan,Mon,Zed,,",
    "names with hours": "Mon,Tue,Wed\nAna 7-3,Ben (Early),Ana 2pm-10pm\nBen 2-10,,Ben - Late",
    "a day written once": "Day,Shift,Staff 1,Staff 2\nMon,Early,Ana,\n,Late,Ben,\nTue,Early,Ben,\n"
    "Wed,Late,Ana,Ben",
    "people above starts and ends": ",Ana,,Ben,\nDate,In,Out,In,Out\n4 Jan,7,3,2,10\n5 Jan,,,7,3\n"
    "6 Jan,2,10,2,10\nTotal,16,,24,",
    "an app's export": "Member,Manager,Start Date,Start Time,End Date,End Time,Status,"
    "Unpaid break\n"
    + "".join(
        f"{name},Ben,1/{n}/2027,{start}:00,1/{n}/2027,{start + 8}:00,{status},30\n"
        for name, n, start, status in [
            ("Ana", 4, 7, "Published"),
            ("Ana", 5, 7, "Cancelled"),
            ("Ana", 6, 14, "Draft"),
            *(("Ben", n, start, "") for n, start in [(4, 14), (5, 7), (6, 14)]),
        ]
    ),
    "no headings": "Ana,4 Jan,Early\nAna,6 Jan,Late\nBen,4 Jan,Late\nBen,5 Jan,Early\n"
    "Ben,6 Jan,Late",
    "someone in two teams": "Name,Mon,Tue,Wed\nKitchen\nAna,Early,,\nBen,Late,Early,Late\nBar\n"
    "Ana,,,Late",
    "weeks under one header": "Name,Mon,Tue,Wed\nw/c 4 Jan\nAna,Early,,Late\nBen,Late,Early,Late\n"
    "w/c 11 Jan\nAna,Late,Late,Late",
}
DAYS_OFF = {
    "a date in three columns": "name,date,month,year,type\nAna,5,1,2027,Leave\nBen,6,1,2027,Leave",
    "names under days": "Days off\nMon,Tue,Wed\n,Ana,Ben",
    "a month down": "Holidays January 2027\nDate,Ana,Ben\n4,,\n5,AL,\n6,,AL",
    "two spells in a row": "Name,Leave from,Leave to,Leave from,Leave to\n"
    "Ana,1 Dec,2 Dec,5 Jan,5 Jan\nBen,6 Jan,9 Jan,,",
    "requests and their fate": "Name,From,To,Type,Approved\nAna,5 Jan,5 Jan,Holiday,Yes\n"
    "Ben,4 Jan,5 Jan,Holiday,No\nBen,6 Jan,6 Jan,Holiday,Yes",
    "a request form": "Timestamp,Your name,First day off,Last day off,Reason,Approved by\n"
    "12/20/2026 9:00,Ana,1/5/2027,1/5/2027,Trip,Ben\n12/21/2026 9:00,Ben,1/6/2027,1/16/2027,,Ben",
}


@pytest.mark.parametrize("layout", OFFERS)
def test_when_people_can_work(layout):
    assert fits(OFFERS[layout]) == "EL - L | E E -"


@pytest.mark.parametrize("layout", ROTAS)
def test_who_works_when(layout):
    assert worked(ROTAS[layout]) == ROTA


@pytest.mark.parametrize("layout", DAYS_OFF)
def test_who_is_away(layout):
    assert fits(DAYS_OFF[layout]) == "EL - EL | EL EL -"


@pytest.mark.parametrize("header", ["Name,Mon,Tue", ",4 Jan,5 Jan"])
def test_a_sheet_may_have_only_two_days(header, caplog):
    assert fits(f"{header}\nAna,yes,no\nBen,no,yes") == "EL - - | - EL -"
    assert "says nothing of Wednesday" in caplog.text


def test_a_no_for_some_hours_takes_them_from_a_yes_for_the_day():
    sheet = "Name,Day,Available,From,To\nAna,Mon,yes,,\nAna,Mon,no,09:00,10:00"
    assert fits(sheet, blank="off") == "L - - | - - -"


def test_a_later_offer_replaces_an_earlier_but_requests_for_days_off_add_up():
    form = "Timestamp,Name,{}\n12/20/2026 9:00,Ana,Monday\n12/21/2026 9:00,Ana,Tuesday"
    assert fits(form.format("Which days can you work?"), list="any").startswith("- EL -")
    assert fits(form.format("Day off")).startswith("- - EL")


@pytest.mark.parametrize(
    "sheet", ["Date,Early,Lates\nMon,Ana,Ben", "Name,Date,Early,Lates\nAna,Mon,y,\nBen,Mon,,y"]
)
def test_a_misspelt_shift_above_a_column_is_asked_about(sheet):
    with pytest.raises(honed.InputError, match="unknown shift 'lates'"):
        worked(sheet)
    assert worked(sheet, lates="Late") == seats("Ana", "Early") + seats("Ben", "Late")


def test_the_shops_own_words_for_parts_of_a_day_are_asked_about():
    sheet = "Name,Mon,,Tue,,Wed,\n,Lunch,Dinner,Lunch,Dinner,Lunch,Dinner\nAna,y,y,y,n,n,y"
    with pytest.raises(honed.InputError, match="what does 'lunch' mean"):
        fits(sheet)
    assert fits(sheet, lunch="Early", dinner="Late") == "EL E L | - - -"


def test_a_minute_to_midnight_is_the_end_of_the_day():
    sheet = saved("Availability\nName,Day,From,To\nAna,Mon,15:00,23:59")
    free = read_week(shop(), availability=sheet).employees["Ana"].availability[day(0)]
    assert free.windows == ((15 * 60, 24 * 60),)


def test_a_reason_makes_a_no_into_leave():
    sheet = "name,date,available,reason\nAna,4 Jan,N,Sick leave\nAna,5 Jan,N,Gym\nAna,6 Jan,Y,"
    ana = read_week(shop(), availability=saved(sheet), meanings={"blank": "any"}).employees["Ana"]
    assert [bool(ana.leave_on(day(n))) for n in range(3)] == [True, False, False]


def test_a_night_between_two_dates_is_one_shift():
    week = read_week(write_store({"Ana": ""}))
    sheet = saved("Name,Start,End\nAna,2027-01-04 22:00,2027-01-05 06:00")
    assert read_roster(sheet, week) == seats("Ana", "Night")


def test_leave_that_may_go_on_is_asked_about():
    sheet = "Name,From,To,Reason\nAna,14 Dec,,Maternity"
    with pytest.raises(honed.InputError, match="no end=ongoing"):
        fits(sheet)
    assert fits(sheet, **{"no end": "ongoing"}) == "- - - | EL EL EL"
    assert fits(sheet, **{"no end": "one day"}) == "EL EL EL | EL EL EL"


@pytest.mark.parametrize(
    ("sheet", "answers"),
    [
        ("Nom,L,M,M,J,V,S,D\nAna,Early,,Late\nBen,Late,Early,Late", {"when": "1"}),
        (
            "Booked,Date,Shift,Worked\nBen,Mon,Early,Ana\nBen,Wed,Late,Ana\nAna,Mon,Late,Ben\n"
            "Ana,Tue,Early,Ben\nAna,Wed,Late,Ben",
            {"who": "D"},
        ),
        (
            "Name,Date,Code\nAna,Mon,E\nAna,Wed,L\nBen,Mon,L\nBen,Tue,E\nBen,Wed,L",
            {"what": "column C", "E": "Early", "L": "Late"},
        ),
    ],
)
def test_the_manager_points_at_what_cannot_be_found(sheet, answers, cli):
    with pytest.raises(honed.InputError) as raised:
        worked(sheet)
    error = raised.value
    assert error.mark == next(iter(answers)) and error.question in str(error)
    assert error.cells[2] == sheet.split("\n")[1].split(",")
    assert worked(sheet, **answers) == ROTA
    flags = [f"--means={mark}={answer}" for mark, answer in answers.items()]
    check = ("schedule", "check", "store.toml", "sheet.csv")
    assert (cli(*check).exit_code, cli(*check, *flags).exit_code) == (2, 1)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("Mon,Tue,Wed\nAna,Ben,Ana", "can work, or"),
        ("Name,Week,Mon,Tue,Wed\nAna,1,any,off,any\nBen,2,off,any,any", "which week is"),
        ("Name,Mon off?,Tue off?,Wed off?\nAna,yes,no,no", "what does 'yes' mean"),
        ("Name,Class on Monday?,Class on Tuesday?\nAna,yes,no", "holds the days"),
        ("Availability\nName,Date,Answer\nAna,4 Jan,yes\nAna,5 Jan,no", "--means what=B"),
        ("Day,Ana,Benn\nMon,any,off", "unknown person 'Benn'"),
        ("Name,Mon,Tue,Wed\nAna,any,off,any\n,off,any,any", "the person is missing"),
        ("Name,Mon,Tue,Wed,Mon\nAna,any,off,any,off", "a day has two columns"),
        ("Name,Mon,Tue,Wed\n,5 Jan,6 Jan,7 Jan\nAna,any,off,any", "headed both"),
        ("Name,Day,Available,From,To\nAna,Mon,yes,14:00,", "what does"),
    ],
)
def test_a_layout_in_doubt_is_not_guessed_at(sheet, message):
    with pytest.raises(honed.InputError, match=message):
        fits(sheet)
