"""Setting up, the screens, and how they fit a phone, a keyboard and paper."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from schedule.web.fingers import fill, follow, press, says, send_file, visit
from schedule.web.manager import MON, SAT, THU, TUE, WED, OpenWeek, at, large_store, later

from honed.schedule.web.screens import SCREENS

DESKTOP = {"width": 1280, "height": 800}
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll(".grid *:not(.unseen)")]
    .filter((part) => part.offsetWidth)
    .map((part) => parseFloat(getComputedStyle(part).fontSize)))"""


def test_a_bakery_of_nine_is_set_up_in_twenty_taps(site, page):
    taps = []

    def tap(role, name):
        taps.append(name)
        page.get_by_role(role, name=name, exact=True).last.tap()

    def enter(label, text):
        taps.append(label)
        page.get_by_label(re.compile(f"^{label}")).last.fill(text)

    page.goto("/rota")
    enter("Its name", "Crust")
    tap("button", "Set up")
    for row, hours, people in ((1, "05:00-13:00", "3"), (2, "12:00-18:00", "2")):
        enter(f"Shift {row}: hours", hours)
        enter(f"Shift {row}: people", people)
    staff = "Ana 14.50|Bo 12|Smith, John 12|Dee 13|Eli 12|Fay 12|Gus 15|Hana €12,75|Ivo 12"
    enter("Names", staff.replace("|", "\n"))
    tap("button", "Save")
    tap("link", "Add leave")
    page.get_by_label("Who").select_option("Dee")
    enter("First day", TUE)
    enter("Last day", THU)
    taps += ["a list, and a name in it"] * 2 + ["a day in a picker, and its Done"] * 4
    with page.expect_navigation():
        tap("button", "Add leave")
    tap("button", "Solve")
    expect(page.locator(".verdict")).to_have_text("✓ Valid")
    assert len(taps) <= 19
    week = OpenWeek(site.http, page.url.partition("?")[0])
    assert len(week.seats()) == 35 and not week.seats("Dee", WED) and week.seats("Smith, John")
    assert re.search(r"€[\d,.]+ in wages", week.text()) and "Hana 0–40" in week.text("people")

    visit(page, week, "people")
    page.get_by_label("Bo's wage").fill("20")
    press(page, "Save wages")
    slip = week.payslip("Bo")
    assert float(slip["pay"]) == 20 * float(slip["basic_hours"]) > 0


def test_the_rota_fills_a_phones_first_screen_and_an_edit_keeps_the_place(site, page, solved):
    visit(page, solved.do("publish").set_day("Theo", MON, "Morning"), done=solved.revision)
    rows = page.locator(".grid [data-person]")
    toast, last = page.locator(".toast").bounding_box(), rows.last.bounding_box()
    assert toast["y"] + toast["height"] <= page.locator(".grid").bounding_box()["y"] <= 140
    assert last["y"] + last["height"] <= page.locator(".tabs").bounding_box()["y"]
    assert page.evaluate(SMALLEST_TEXT) >= 12

    visit(page, OpenWeek.upload(site, large_store(40)))
    cell = page.get_by_role("link", name="Person-30, Tuesday")
    cell.evaluate("cell => scrollBy(0, cell.getBoundingClientRect().top - 200)")
    cell.tap()
    press(page, re.compile("^Early"))
    page.wait_for_function("Math.abs(document.activeElement.getBoundingClientRect().top - 200) < 2")
    expect(cell).to_be_focused()


def test_own_times_reach_the_link_and_the_payroll(site, page, bakery):
    bakery.do("person", person="Ana", name="Ana", wage=10, overtime_after=8, overtime_times=2)
    visit(page, bakery.set_day("Ana", WED, "Bake").do("publish"), "day", name="Ana", date=WED)
    page.get_by_text("Other times").click()
    fill(page, Ends="15:00")
    press(page, "Save the times")
    expect(page.locator("#moved")).to_contain_text("Bake 05:00–15:00 (was Bake 05:00–13:00)")
    assert "05:00–15:00" in site.http.get(bakery.link_of("Ana")).text
    page.get_by_text("More", exact=True).click()
    follow(page, "Hours")
    expect(page.locator("#payroll [data-person=Ana] td")).to_have_text(["8", "2", "120.00"])


def test_the_usual_pattern_outlasts_leave_and_a_habit_can_be_turned_off(page, bakery):
    usual = bakery.do("solve").seats()
    visit(page, bakery, "pattern")
    press(page, "Make it usual")
    second = bakery.next().do("leave", name=usual[0][0], first=later(usual[0][1], 7)).do("solve")
    third = second.next().do("solve")
    assert third.seats() == [(name, later(date, 14), shift) for name, date, shift in usual]
    name = next(name for name in ("Ana", "Bo", "Dee") if not bakery.seats(name, WED))
    follow(page, f"{name}, Wednesday")
    page.get_by_role("group", name="Wed 7 Apr").get_by_label("Till").check()
    press(page, "Save")
    assert f"{name}, Wednesday: Till" in third.text("pattern")
    visit(page, bakery, "rules")
    page.get_by_label("Hours are fair").uncheck()
    press(page, "Save habits")
    assert "habits turned off: none → fair_hours" in bakery.text("history")


def test_each_everyday_sentence_is_told_back_and_one_is_kept(page, bakery):
    visit(page, bakery, "rule")
    for summary in page.locator("details:has(.blanks) summary").all():
        summary.click()
        expect(page.locator("details[open] output")).to_contain_text(
            "a must, every week from Mon 5"
        )
    page.get_by_text("Never two … shifts in a row").click()
    page.get_by_role("combobox", name="Which shift").select_option("Till")
    page.get_by_role("checkbox", name="Every week").uncheck()
    expect(page.locator("details[open] output")).to_contain_text("for 5 – 11 April 2027 only")
    press(page, "Save the rule")
    tills = {seat[:2] for seat in bakery.do("solve").seats() if seat[2] == "Till"}
    assert not tills & {(name, later(date, 1)) for name, date in tills}
    assert "the shift that follows" in bakery.refusal("rule", measure="sequence", at_most=0)


@pytest.mark.usefixtures("own_server")
def test_a_small_models_reading_is_confirmed_or_swapped_with_one_tap(site, page, solved):
    site.model.context_tokens, site.script = 8000, lambda request: "A"
    for text, answer in (
        ("Mateo can't work on Friday", "Yes:"),
        ("Noor likes Sunday", "No, this:"),
    ):
        visit(page, solved.do("wish", text=text), "rules")
        says(page, "Not confirmed")
        assert "Met" not in page.locator("#wishes li").last.inner_text()
        button = page.get_by_role("button", name=answer).last
        reading = button.inner_text().partition(": ")[2]
        press(page, answer)
        says(page, f"as: {reading}")
    assert "Not confirmed" not in solved.do("solve").text() and "✓ Met" in solved.text()


def test_a_sheet_that_is_not_understood_is_shown_to_point_at(page, bakery):
    sheet = b"Asked by,For,Mon,Tue,Wed\nAna,Bo,off,any,any\nBo,Dee,any,off,any"
    send_file(page, bakery, "free.csv", sheet, "availability")
    expect(page.get_by_role("heading")).to_have_text("Which column holds the names?")
    expect(page.get_by_role("cell", name="Asked by")).to_be_visible()
    press(page, "Column B")
    says(page, "Dee, every Tuesday: any → off")


def test_every_screen_is_accessible_and_fits_with_large_text(site, page, published):
    site.now = at(WED, "09:00")
    name, date, shift = published.seats(on=THU)[0]
    published.do("sick", name=published.holder(WED, "Till"), first=WED)
    published.do("leave", name=published.holder(SAT, "Bake"), first=SAT).do("make_usual", weeks=1)
    about = f"name={name}&person={name}&date={date}&shift={shift}&done={published.revision}"
    paths = [f"{published.url}?screen={screen}&{about}" for screen in SCREENS]
    for number, path in enumerate(("/rota", published.link_of(name), *paths, paths[0])):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        if number == len(paths) + 2:
            page.set_viewport_size(DESKTOP)
        page.goto(path)
        page.evaluate(
            "document.querySelectorAll('main details:not([name])').forEach(d => d.open = 1)"
        )
        found = Axe().run(page).response["violations"]
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in found] == [], path
        page.evaluate("document.documentElement.style.fontSize = '200%'")
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width <= page.viewport_size["width"], path


def test_the_keyboard_reaches_a_sick_call_quickly_and_the_grid_is_one_stop(page, solved):
    page.set_viewport_size(DESKTOP)
    page.goto(solved.url)
    stops = []
    for _ in range(36):
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.textContent.trim()"))
    assert stops.index("Sick call") < 20 and "Workbook" in stops
    page.get_by_role("link", name="Lena, Monday").focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("Mateo Tuesday")
    press(page, re.compile("^Off"))
    expect(page.get_by_role("link", name="Mateo, Tuesday: off")).to_be_focused()


@pytest.mark.parametrize("size", [20, 40])
def test_a_large_store_prints_on_one_page_and_a_name_can_be_found(site, page, size):
    week = OpenWeek.upload(site, large_store(size)).set_day("Alexandra Person-0", MON, "Early")
    page.goto(week.url)
    sheets = [page.pdf(prefer_css_page_size=True)]
    page.get_by_role("searchbox").fill("person-17")
    expect(page.get_by_role("rowheader", name="Alexandra")).to_contain_text(["Alexandra Person-17"])
    expect(page.get_by_role("rowheader", name="Alexandra")).to_have_count(1)
    if size == 20:
        wall = page.context.browser.new_page()
        wall.set_content(week.do("solve").download("html").decode())
        sheets.append(wall.pdf(prefer_css_page_size=True))
    assert [len(re.findall(rb"/Type /Page\b", sheet)) for sheet in sheets] == [1] * len(sheets)


def test_a_rule_comes_back_from_its_form_as_it_went_in(page, example):
    condition = {"if-measure": "shifts", "if-who": "Lena", "if-at_least": 1, "if-days": "mon"}
    for rule in (
        {"measure": "hours", "roles": "keyholder", "span": 4, "average": "on", "at_most": 37.5},
        {"measure": "people", "per": "moment", "from": "12:00", "to": "14:00", "at_least": 2},
        {"measure": "sequence", "shifts": "Evening", "then": "Morning", "at_most": 0},
        {"measure": "weekends", "within": 1, "strength": 7, "remember": "on"},
        {"measure": "hours", "who": "Noor", "than": "Theo", "at_most": -2, "strength": "high"},
        {"measure": "shifts", "per": "day", "dates": f"{MON}, {WED}", "at_most": 0, **condition},
    ):
        revision = example.do("rule", **rule).revision
        page.goto(f"{example.url}?screen=rules")
        follow(page, "Change")
        press(page, "Save the rule")
        expect(page.get_by_role("alert")).to_have_count(0)
        assert example.revision == revision
        example.press("Remove", "rules")


def test_two_people_swap_shifts_and_the_message_for_one_is_copied(page, published):
    before, name = set(published.seats()), published.holder(WED, "Till")
    visit(page, published)
    follow(page, f"{name}, Wednesday")
    follow(page, "Cover or swap")
    other = page.locator("#swaps li b").first.inner_text()
    with page.expect_navigation():
        page.locator("#swaps").get_by_role("button", name="Swap").first.tap()
    expect(page.locator(".verdict")).to_have_text("✓ Valid")
    [(_, *theirs)] = before - set(published.seats()) - {(name, WED, "Till")}
    assert set(published.seats()) - before == {(other, WED, "Till"), (name, *theirs)}

    follow(page, "See the messages")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name=f"{other}'s message").tap()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith(f"Hi {other}, a change") and "Wed 7 Apr: Till 07:30–14:30" in copied
