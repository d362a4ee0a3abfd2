"""A change to a week, when the next one is already there."""

import pytest
from schedule.web.manager import FRI, MON, SAT, SUN, THU, TUE, WED, OpenWeek, at, later

NEXT_MON = later(MON, 7)
AHEAD = "counting next week's published shifts"
LATES = '{ mon = "0-1", tue = "0-1", wed = "0-1", sun = 1 }'
# Only Sunday's Late needs anybody. Ana is the cheaper cover, and the first by name.
SHOP = f"""
start = {MON}
timezone = "Europe/Dublin"
rules = {{ min_rest_hours = 11, max_consecutive_days = 3 }}
shift = [
    {{ name = "Early", start = "06:00", end = "14:00", need = "0-1" }},
    {{ name = "Late", start = "14:00", end = "22:00", need = {LATES} }},
]
employee = [{{ name = "Ana", wage = 10 }}, {{ name = "Bo", wage = 20 }}, {{ name = "Cy" }}]
"""
LATE = {"name": "Cy", "date": SUN, "shift": "Late"}


def two_weeks(site, anas, shop=SHOP, publish=True):
    """Cy has both Sundays, and Ana has these shifts in the second week."""
    first = OpenWeek.upload(site, shop.encode()).set_day("Cy", SUN, "Late")
    second = first.do("solve").do("publish").next().set_day("Cy", later(SUN, 7), "Late")
    for day, shift in anas.items():
        second.set_day("Ana", later(day, 7), shift)
    return first, second.do("publish") if publish else second


def on_sunday(week):
    return [name for name, _, shift in week.seats(on=SUN) if shift == "Late"]


def without_bo(week):
    return week.do("leave", name="Bo", first=SUN)


@pytest.mark.parametrize("anas", [{MON: "Early"}, dict.fromkeys((MON, TUE, WED), "Late")])
def test_cover_keeps_to_the_published_week_and_a_change_by_hand_is_told_of_it(site, anas):
    first, second = two_weeks(site, anas)
    can, cannot = first.text("cover", **LATE).split("can't take it")
    assert "Give : Bo" in can and "Give : Ana" not in can and AHEAD in cannot
    assert AHEAD in first.refusal("give", taker="Ana", **LATE)
    assert AHEAD in first.text("day", name="Ana", date=SUN)
    first.do("sick", name="Cy", first=SUN)
    assert on_sunday(first) == ["Bo"] and first.is_valid and second.is_valid

    first.set_day("Bo", SUN).do("pin", name="Bo", date=SUN).set_day("Ana", SUN, "Late")
    assert AHEAD in first.text() and not second.is_valid
    assert "Ana, Sunday: Late Late 14:00 –22:00 , breaks a rule" in first.text()
    assert on_sunday(first.press("Unpin and mend")) == ["Bo"] and second.is_valid
    first.undo().do("solve", unpin="on")
    assert on_sunday(first) == ["Bo"] and second.is_valid


def test_a_draft_blocks_nothing(site):
    first, second = two_weeks(site, {MON: "Early"}, publish=False)
    without_bo(first).do("sick", name="Cy", first=SUN)
    assert on_sunday(first) == ["Ana"] and first.is_valid and not second.is_valid


def test_what_the_next_week_breaks_by_itself_is_its_own(site):
    first, second = two_weeks(site, {MON: "Late", **dict.fromkeys((TUE, WED, THU, FRI), "Early")})
    second.do("rule", measure="days", who="Ana", span=2, at_most=4, strength="must")
    second.do("rule", measure="days", who="Bo", span=2, at_least=3, strength="must")
    assert first.set_day("Ana", WED, "Early").is_valid and not second.is_valid
    assert first.do("sick", name="Cy", first=SUN).is_valid and on_sunday(first) == ["Bo"]


def test_when_nobody_else_can_the_manager_is_asked_once(site):
    first, second = two_weeks(site, {MON: "Early"})
    text = without_bo(first).do("sick", name="Cy", first=SUN).text()
    assert not on_sunday(first) and f"Ana needs 11 hours' rest between shifts, {AHEAD}" in text
    first.do("give", taker="Ana", anyway=1, date=SUN, shift="Late")
    assert first.is_valid and second.is_valid
    assert "Monday 12 Apr's Early by 3 hours Agreed in the week before" in second.text()
    assert not first.press("Withdraw").is_valid and not second.is_valid
    assert second.press("Allow").is_valid and first.is_valid


def test_a_night_never_runs_into_next_weeks_morning(site):
    nights = SHOP.replace('"14:00", end = "22:00"', '"23:00", end = "07:00"').replace("= 11", "= 0")
    first, _ = two_weeks(site, {MON: "Early"}, nights)
    assert "anyway : Ana" not in without_bo(first).text("cover", **LATE)
    first.do("sick", name="Cy", first=SUN).press("Accept")
    assert first.is_valid and not on_sunday(first)


def test_the_next_weeks_own_hours_count(site):
    first, second = two_weeks(site, {MON: "Early"})
    first.set_day("Cy", SUN).set_day("Ana", SUN, "Late")
    hours = {"from": "09:00", "to": "14:00", f"usual-{NEXT_MON}": "0-1"}
    assert not first.is_valid
    second.do("shift", shift="Early", name="Early", **hours)
    assert first.is_valid and second.is_valid


@pytest.mark.parametrize(
    "rule",
    [
        {"measure": "sequence", "shifts": "Late", "then": "Late", "at_most": 0},
        {"measure": "days", "who": "Ana", "per": "day", "span": 3, "at_most": 1},
        {"measure": "hours", "who": "Ana", "span": 2, "at_most": 10},
    ],
)
def test_the_stores_own_musts_count(site, rule):
    first, second = two_weeks(site, {MON: "Late"})
    second.do("rule", strength="must", **rule)
    assert AHEAD in first.refusal("give", taker="Ana", **LATE)
    first.do("sick", name="Cy", first=SUN)
    assert on_sunday(first) == ["Bo"] and first.is_valid and second.is_valid


def test_the_hours_beside_a_name_allow_for_paid_leave(solved):
    solved.do("person", person="Grace", name="Grace", min_hours=20, max_hours=32)
    assert "16–28" in solved.do("leave", name="Grace", first=FRI).text()


def test_hours_that_the_next_week_rules_out_are_not_owed(site):
    first, _ = two_weeks(site, dict.fromkeys((MON, TUE, WED), "Early"))
    first.do(
        "person", person="Ana", name="Ana", min_hours=40, leave_day_hours=1, max_consecutive_days=3
    )
    first.do("leave", name="Ana", first=MON, last=FRI).do("solve")
    assert first.is_valid and [date for _, date, _ in first.seats("Ana")] == [SAT]


def test_a_breach_by_a_shift_that_is_over_stops_no_cover(site):
    first, _ = two_weeks(site, {MON: "Early"}, SHOP.replace("= 11", "= 20"))
    first.set_day("Ana", SUN, "Early")
    site.now = at(SUN, "14:00")
    text = first.do("sick", name="Cy", first=SUN).text()
    assert on_sunday(first) == ["Bo"] and AHEAD in text and "impossible" not in text
