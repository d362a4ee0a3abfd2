"""The days after the first solve."""

import pytest
from schedule.web.manager import (
    DAYS,
    FRI,
    MON,
    SAT,
    SUN,
    THU,
    TUE,
    WED,
    OpenWeek,
    at,
    later,
    merged,
)

import honed

PROSE = "Keep the mood light"


def shifts_in(week):
    return sorted((f"{name}: {shift}", date) for name, date, shift in week.seats())


def with_prose_and_no_model(site, week):
    def down(request):
        raise honed.ModelError("The model is down. Raise --timeout if it is slow.")

    week.do("correct", wish=PROSE, kind="free_text")
    site.script = down


def test_solving_again_leaves_the_earlier_days_as_the_manager_left_them(solved):
    name, *_ = solved.seats(on=TUE)[0]
    past = solved.set_day(name, TUE).seats(before=FRI)
    solved.do("solve", since=FRI)
    assert solved.seats(before=FRI) == past and not solved.seats(name, TUE)
    assert "impossible" not in solved.text() and "npin" not in solved.text()
    assert solved.press("Allow : staff Tuesday").seats(before=FRI) == past


@pytest.mark.parametrize("action", ["solve", "mend"])
def test_the_solver_never_touches_a_day_that_has_passed(site, solved, action):
    site.now = at(THU)
    past = solved.seats(before=THU)
    solved.do("leave", name=past[0][0], first=MON, last=THU).do(action, since=MON)
    assert solved.seats(before=THU) == past
    site.now = at(later(SUN, 1))
    assert "only by hand" in solved.refusal(action)


def test_the_moves_of_every_call_stay_listed_through_a_hand_edit(solved):
    solved.do("sick", name="Grace", first=WED, last=SAT)
    moves = solved.text().count("instead of Grace")
    other, *_ = next(seat for seat in solved.seats(on=FRI) if seat[0] in ("Noor", "Lena", "Mateo"))
    solved.do("sick", name=other, first=FRI)
    solved.set_day(solved.seats(on=MON)[0][0], MON)
    text = solved.text()
    assert text.count("instead of Grace") == moves > 0
    assert f"instead of {other}" in text and "nobody instead of" in text


def test_someone_who_is_back_keeps_their_sick_days_and_the_week_stays_valid(site, solved):
    seats = solved.do("sick", name="Grace", first=MON, last=SUN).seats()
    site.now = at(THU)
    solved.press("Is back")
    assert solved.is_valid and solved.seats() == seats
    assert "Grace Mon 5 Apr, Tue 6 Apr, Wed 7 Apr " in solved.text()
    assert "Thu 8 Apr" not in solved.text().partition("Absent Grace")[2]


def test_a_calendar_that_imports_each_download_holds_exactly_the_roster(example):
    downloads = []
    for change in (
        lambda: example.do("solve"),
        lambda: example.do("sick", name="Grace", first=WED, last=SAT),
        lambda: example.do("sick", name=example.seats(on=FRI)[0][0], first=FRI),
        lambda: example.set_day(example.seats(on=MON)[0][0], MON),
        lambda: example.do("leave", name="Mateo", first=MON, last=TUE).do("solve"),
        lambda: example.press("Undo"),
        lambda: example.do("person", person="Lena", name="Magdalena"),
        lambda: example.do("remove_person", person="Dmitri"),
        lambda: example.do("remove_shift", shift="Evening"),
    ):
        downloads.append(change().download("ics"))
        assert merged(*downloads) == merged(downloads[0], downloads[-1]) == shifts_in(example)


@pytest.mark.parametrize("by_hand", ["", "1"])
def test_on_saturday_a_sick_call_starts_today_and_keeps_what_was_worked(site, solved, by_hand):
    site.now = at(SAT, "15:00")
    form = solved.markup("sick")
    assert f'value="{SAT}"' in form and not any(f'value="{day}"' in form for day in DAYS[:5])
    worked = [s for s in solved.seats(before=SUN) if s[1:] != (SAT, "Evening")]
    name = next(name for name, _, shift in solved.seats(on=SAT) if shift == "Morning")
    assert "is over" in solved.refusal("sick", name=name, first=MON)
    solved.do("sick", name=name, first=MON, last=SUN, by_hand=by_hand)
    assert set(worked) <= set(solved.seats()) and not solved.seats(name, SUN)
    assert not solved.press("Was absent", "day", name=name, date=SAT).seats(name, SAT)


@pytest.mark.usefixtures("own_server")
def test_with_the_model_down_cover_is_found_and_a_prose_wish_is_unchecked(site, solved):
    with_prose_and_no_model(site, solved)
    name, *_ = solved.seats(on=WED)[0]
    for action, fields in (("sick", {"name": name, "first": WED}), ("solve", {})):
        assert solved.do(action, **fields).is_valid and not solved.seats(name, WED)
        assert f"{PROSE} Not checked" in solved.text()


@pytest.mark.usefixtures("own_server")
def test_a_failing_model_is_reported_without_a_terminal_command(site, solved):
    with_prose_and_no_model(site, solved)
    refusal = solved.refusal("wish", text="Lena and Mateo argue")
    assert "is down" in refusal and "form" in refusal and "--" not in refusal


def test_an_absence_runs_on_into_next_week(solved):
    second = solved.next().do("solve")
    name, monday, _ = second.seats(on=later(MON, 7))[0]
    solved.do("sick", name=name, first=SUN, last=monday)
    assert "Another week needs you" in solved.text() and not second.is_valid
    assert second.press("Mend").is_valid and not second.seats(name, monday)


@pytest.mark.parametrize("site", ["password"], indirect=True)
def test_a_message_has_a_link_only_if_a_phone_can_open_it(site):
    site.http.auth = ("manager", "password")
    week = OpenWeek.example(site).do("solve").do("publish")
    week.do("sick", name=week.seats(on=WED)[0][0], first=WED)
    assert "All your shifts" not in week.text("publish")
    site.http.headers["host"] = "rota.example"
    text = week.text("publish")
    assert text.count("All your shifts: http://rota.example/my/") == text.count("Hi ") > 8
