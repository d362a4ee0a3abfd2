"""A store, its weeks and its files."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from schedule.web.manager import DAYS, MON, SUN, TUE, WED, OpenWeek, at, fields_of, later, words

from honed.schedule.files.shop import example_shop

SHOP = example_shop(".toml")


def stores(site):
    return words(site.http.get("/rota").text).count(" Open ")


def preview(site, content, key="store", name="shop.toml", **fields):
    return site.http.post("/rota/upload", data=fields, files={key: (name, content)})


def agree(site, page):
    agreed = page.text.partition('name="agreed" value="')[2].partition('"')[0]
    answer = {"agreed": agreed, "take": re.findall(r'name="take" value="(\w+)" checked', page.text)}
    response = site.http.post("/rota/upload", data=fields_of(page.text) | answer)
    return OpenWeek(site.http, response.raise_for_status().url.path)


def test_next_week_takes_what_stands_and_leave_only_on_its_dates(example):
    example.do("availability", person="Mateo", **{f"usual-{MON}": "off", f"own-{TUE}": "off"})
    example.do("leave", name="Aoife", first=SUN, last=later(SUN, 2))
    example.do("rule", measure="days", who="Noor", at_least=2, strength="must", remember="on")
    example.do("rule", measure="days", who="Theo", at_most=0, strength="must")
    second = example.next().do("solve")
    free = second.text("availability")
    assert "Mateo, Monday: Can't work" in free and "Mateo, Tuesday: Any" in free
    assert "Aoife, Tuesday: Leave" in free and "Aoife, Wednesday: Any" in free
    assert "Grace, Friday: Any" in free
    assert len(second.seats("Noor")) >= 2 and "Theo" not in second.text("rules")
    assert "Leave Leave" not in second.next().text("availability")


def test_a_change_holds_from_its_week_on(example):
    second = example.next()
    third = second.next()
    second.do("add_people", names="Ana\nBo", wage="12.50", new_roles="cook", max_hours=20)
    assert ["Bo cook 0–20" in w.text("people") for w in (example, second, third)] == [
        False,
        True,
        True,
    ]


def test_last_week_is_the_same_stores_and_the_example_is_a_store_of_its_own(site, example):
    own = OpenWeek.upload(site, SHOP)
    assert own.url != example.url and stores(site) == 2
    own.set_day("Mateo", SUN, "Evening")
    for week, is_tired in ((own, True), (example, False)):
        text = week.next().set_day("Mateo", later(SUN, 1), "Morning").text()
        assert ("10 hours' rest" in text) == is_tired


def test_a_week_can_follow_last_weeks_roster_as_far_as_is_fair(solved):
    solved.do("leave", name="Grace", first=later(MON, 11))
    second = solved.next().do("solve", like_last_week="on")
    same = {(name, later(date, 7), shift) for name, date, shift in solved.seats()}
    assert second.is_valid and len(same & set(second.seats())) > 0.6 * len(same)
    assert any(date >= later(MON, 12) for _, date, _ in same - set(second.seats()))


def test_a_double_click_makes_one_week(any_store, site, example):
    new = {"name": "Café", "start": MON, "days": 7, "timezone": "UTC", "key": "0123456789"}
    for path, form in (
        ("/rota/example", {}),
        (f"{example.url}/next", {}),
        ("/rota/new", {"data": new}),
        ("/rota/upload", {"files": {"store": ("shop.toml", SHOP)}}),
    ):
        with ThreadPoolExecutor(2) as pool:
            clicks = [pool.submit(site.http.post, path, **form) for _ in range(2)]
        assert [click.result().status_code for click in clicks] == [200, 200]
    home = site.http.get("/rota").text
    assert stores(site) == 3 and home.count("All 2 weeks") == home.count("<summary>All ") == 1


def test_a_new_file_shows_what_would_change_and_updates_the_week(site):
    week = OpenWeek.upload(site, SHOP).do("leave", name="Theo", first=WED).do("solve")
    seats, page = week.seats(), preview(site, SHOP.replace(b"max_hours = 20", b"max_hours = 24"))
    assert "Noor, most hours: 20 → 24 Update the week" in words(page.text)
    assert "0–24" not in week.text("people")
    assert agree(site, page).url == week.url and stores(site) == 1
    assert "0–24" in week.text("people") and "Theo Wed 7 Apr" in week.text("availability")
    assert week.seats() == seats and "0–24" not in week.press("Undo").text("people")


def test_a_file_with_old_dates_updates_the_current_week_and_a_later_one_adds_a_week(site):
    first = OpenWeek.upload(site, SHOP)
    second, site.now = first.next(), at(later(MON, 8))
    assert agree(site, preview(site, SHOP.replace(b"Noor", b"Wanda"))).url == second.url
    assert "Noor" in first.text() and "Noor" not in second.text()
    third = agree(site, preview(site, SHOP.replace(b"start = 2027-04-05", b"start = 2027-04-19")))
    assert "19 – 25 April" in third.text() and second.next().url == third.url and stores(site) == 1


def test_a_sheet_that_is_unclear_is_asked_about_in_the_pages_own_words(site, example):
    sheet = b"Name,Mon,Tue,Wed,Thu,Fri,Sat,Sun\nAoife,x,any,any,any,any,any,any"
    question = preview(site, sheet, "availability", "free.csv", id=example.url.split("/")[-1])
    assert "What does “x” mean?" in question.text and "--" not in words(question.text)
    page = site.http.post("/rota/upload", data=fields_of(question.text) | {"meaning": "off"})
    assert "Aoife, every Monday: any → off" in words(page.text)
    assert "Aoife, Monday: Can't work" in agree(site, page).text()


def test_a_question_between_two_readings_has_a_button_for_each(site, example):
    week = example.url.split("/")[-1]
    for sheet, answer, change in [
        (b"Name,From,To,Reason\nAoife,04/06/2027,04/06/2027,Trip", "month-first", "6 Apr"),
        (b"Name,Mon,Tue,Wed\nAoife,7-10,any,any", "07:00-22:00", "07:00–22:00"),
    ]:
        question = preview(site, sheet, "availability", "sheet.csv", id=week)
        assert f'value="{answer}"' in question.text and 'value="off"' not in question.text
        page = site.http.post("/rota/upload", data=fields_of(question.text) | {"meaning": answer})
        assert change in words(page.text) and "One question" not in page.text


def test_a_new_name_keeps_its_shifts_rules_and_link(site, solved):
    solved.do("correct", kind="day_off", employees="Lena", days="sun", remember="on").do("publish")
    link, days = solved.link_of("Lena"), [seat[1:] for seat in solved.seats("Lena")]
    solved.do("person", person="Lena", name="<b>Magda</b>")
    assert [seat[1:] for seat in solved.seats("<b>Magda</b>")] == days
    assert "give <b>Magda</b> Sunday off" in solved.text("rules")
    assert "&lt;b&gt;Magda" in site.http.get(link).text and "must be told" not in solved.text()


def test_wages_premiums_and_a_budget_are_counted(example):
    example.do("person", person="Lena", name="Lena", wage=10).set_day("Lena", MON, "Morning")
    example.do("premium", times=2, days="mon")
    example.do("settings", name="Shop", timezone="Europe/Dublin", budget=100)
    assert (
        "130 in wages of 100" in example.text()
        and "130 in wages this week, at most 100 allowed" in example.text()
    )
    assert "65 in wages of 100" in example.press("Remove", "settings").text()


def test_deleting_a_week_keeps_the_others_and_deleting_the_store_ends_its_links(site, solved):
    link, second = solved.do("publish").link_of("Lena"), solved.next()
    site.http.post(f"{solved.url}/delete", data={"revision": solved.revision})
    assert site.http.get(solved.url).status_code == 404 and second.do("solve").is_valid
    site.http.post(f"{second.url}/delete", data={"revision": second.revision, "whole": 1})
    assert stores(site) == 0 and site.http.get(link).status_code == 404


def test_a_rota_of_two_weeks_repeats_after_two(site):
    form = {"name": "Ward", "start": MON, "days": 14, "timezone": "UTC"}
    week = OpenWeek(site.http, site.http.post("/rota/new", data=form).url.path)
    needs = {f"usual-{later(day, 7)}": 1 for day in DAYS}
    week.do("shift", name="Night", **{"from": "22:00", "to": "06:00"}, **needs)
    second = week.do("add_people", names="Ana\nBo").next().do("solve")
    assert sorted(date for _, date, _ in second.seats()) == [later(day, 21) for day in DAYS]


def test_bad_input_is_refused_with_its_cause_and_nothing_changes(solved):
    early = {"name": "Early", "from": "06:00", "to": "09:00"}
    lena = {"person": "Lena", "name": "Lena"}
    for cause, action, fields in [
        ("already a lena", "add_people", {"names": "Ana\nlena"}),
        ("already a Noor", "person", lena | {"name": "Noor"}),
        ("above the most", "person", lena | {"min_hours": 30, "max_hours": 20}),
        *(("Wage", "person", lena | {"wage": wage}) for wage in ("lots", "-1", "nan", "1e400")),
        ("not before it", "leave", {"name": "Lena", "first": WED, "last": MON}),
        ("not a date", "leave", {"name": "Lena", "first": "9999-12-31"}),
        ("Monday", "availability", {"person": "Lena", f"own-{MON}": "perhaps"}),
        ("People on Monday", "shift", early | {f"usual-{MON}": "two"}),
        ("as long as the shift", "shift", early | {"break": 180}),
        ("both the start", "shift", early | {"to": ""}),
        ("people", "sick", {"name": "Nobody", "first": MON}),
        ("no shift 'Noon'", "day", {"name": "Lena", "date": MON, "shifts": '["Noon"]'}),
        ("at least is above at most", "rule", {"measure": "days", "at_least": 3, "at_most": 1}),
        ("two people", "correct", {"kind": "apart", "employees": "Lena"}),
        ("Choose what", "correct", {"kind": "unknown", "employees": "Lena"}),
        ("time zone", "settings", {"name": "Shop", "timezone": "Mars"}),
        ("can't be undone", "undo", {"edit": 1}),
    ]:
        assert cause in solved.refusal(action, **fields)
    assert solved.revision == "2"


@pytest.mark.parametrize("path", ["?screen=nothing", "?screen=day&name=Nobody", "/roster.pdf"])
def test_a_wrong_address_in_a_week_gets_a_plain_message(site, example, path):
    response = site.http.get(example.url + path)
    assert response.status_code in (400, 404) and 'role="alert"' in response.text


def test_times_that_were_edited_in_a_download_are_offered_and_then_count(site, published):
    name, rota = published.holder(WED, "Bake"), published.download("csv")
    assert "Nothing differs" in preview(site, rota, name="rota.csv").text
    edited = rota.replace(f"{WED},Bake,05:00,13:00".encode(), f"{WED},Bake,05:00,11:00".encode())
    page = preview(site, edited, name="rota.csv")
    assert f"Other times added: Bake 05:00–11:00 on Wed 7 Apr for {name}" in words(page.text)
    assert (name, WED, "Bake", "05:00", "11:00") in agree(site, page).rows()
    assert "Bake 05:00–11:00 (was Bake 05:00–13:00)" in published.text("publish")


def test_leave_is_cancelled_and_a_shift_is_given_roles(bakery):
    bakery.do("leave", name="Bo", first=WED).press("Cancel", "availability")
    assert "Bo, Wednesday: Any" in bakery.text("availability")
    roles = {"role-0": "Baker", "count-0": 2, "role-1": "till", "seat-1": "on"}
    hours = {"from": "05:00", "to": "13:00", f"usual-{MON}": "2-3"}
    bakery.do("shift", shift="Bake", name="Bake", **hours, **roles)
    assert "Among them, 2 baker. Each a different person: 1 till." in bakery.text("shifts")
    assert f'name="usual-{MON}" value="2–3"' in bakery.markup("shift", shift="Bake")
