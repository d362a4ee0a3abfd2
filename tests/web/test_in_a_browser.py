import csv
import json
import re
from pathlib import Path

from playwright.sync_api import expect
from support import cast, finding, rules_of

import honed
from honed.schedule.files.store import example_store

expect.set_options(timeout=20_000)
WISH = "Lena and Mateo <b>argue</b>"


def reading(kind, *names):
    return json.dumps({"kind": kind, "employees": names, "days": [], "shifts": [], "count": 1})


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def solved_example(page):
    page.goto("/")
    press(page, "Start from the example")
    press(page, "Solve")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    with Path(download.value.path()).open() as file:
        return [tuple(row) for row in csv.reader(file)][1:]


def seat(page, name, day):
    return page.get_by_label(f"{name}, {day}", exact=True)


def test_a_manager_goes_through_two_weeks_with_a_wish_and_a_sick_call(page, site):
    page.goto("/")
    press(page, "Start from the example")
    site.script = lambda request: honed.Reply("", finish="refused")
    page.get_by_label("A wish").fill(WISH)
    page.get_by_label("Every week").check()
    press(page, "Add wish")
    expect(page.get_by_role("alert")).to_contain_text("refused")
    expect(page.get_by_label("A wish")).to_have_value(WISH)

    site.script = lambda request: reading("together", "Lena", "Mateo")
    press(page, "Add wish")
    page.get_by_text("Correct or remove").click()
    page.get_by_label("It means").select_option("apart")
    press(page, "Save this reading")
    press(page, "Solve")
    expect(page.locator("#wishes")).to_contain_text(WISH)
    expect(page.locator("#wishes")).to_contain_text("keep Lena and Mateo on different shifts")
    expect(page.locator("#wishes")).to_contain_text("✓ Met")

    before = downloaded(page)
    sick, other = [name for name, date, _ in before if date == "2027-04-07"][:2]
    page.get_by_label(f"Pin {other}, Wednesday").check()
    page.get_by_label("Who", exact=False).last.select_option(sick)
    page.locator("[name=first]").select_option("2027-04-07")
    press(page, "Find cover")
    expect(page.locator("#moved")).to_contain_text(f"instead of {sick}")
    expect(page.get_by_label(f"Pin {other}, Wednesday")).to_be_checked()
    expect(page.locator(".verdict")).to_contain_text("✓ Valid")
    after = downloaded(page)
    assert [s for s in before if s[1] < "2027-04-07"] == [s for s in after if s[1] < "2027-04-07"]
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == 1

    calls, [closer] = len(site.model.requests), [s[0] for s in after[-1:] if s[2] == "Evening"]
    press(page, "Next week")
    press(page, "Solve")
    expect(page.get_by_role("heading", level=1)).to_contain_text("12 April")
    expect(page.locator("#wishes")).to_contain_text("✓ Met")
    assert len(site.model.requests) == calls
    seat(page, closer, "Monday").select_option(label="Morning")
    expect(page.locator(".faults", has_text="10 hours' rest")).to_contain_text(closer)
    expect(seat(page, closer, "Monday")).to_have_attribute("aria-invalid", "true")


def test_a_seat_is_changed_by_keyboard_on_a_phone_and_a_stale_page_is_refused(page):
    page.set_viewport_size({"width": 360, "height": 740})
    solved_example(page)
    stale = page.context.new_page()
    stale.goto(page.url)
    name, *_ = next(s for s in downloaded(page) if s[1:] == ("2027-04-05", "Morning"))
    seat(page, name, "Monday").focus()
    page.keyboard.press("ArrowUp")
    expect(page.locator(".verdict")).to_contain_text("Not valid")
    expect(seat(page, name, "Monday")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    seat(stale, name, "Monday").select_option(label="Evening")
    expect(stale.get_by_role("alert")).to_contain_text("was not saved")
    expect(seat(stale, name, "Monday")).to_have_value("[]")


def test_an_ambiguous_sheet_is_asked_about(page):
    Path("shop.xlsx").write_bytes(example_store(".xlsx"))
    Path("free.csv").write_text("Name,Mon,Tue,Wed,Thu,Fri,Sat,Sun\nAoife,x,any,any,any,any,any,any")
    page.goto("/")
    page.locator("[name=store]").set_input_files("shop.xlsx")
    page.locator("[name=availability]").set_input_files("free.csv")
    press(page, "Upload")
    expect(page.get_by_role("heading", level=2)).to_contain_text("“x”")
    press(page, "They can't work that day")
    expect(page.get_by_role("row", name="Aoife").locator("td").first).to_have_text("off")
    expect(page.locator(".notice")).to_contain_text("free.csv has no row for")


def test_a_reviewer_approves_edits_compares_and_rolls_back(page):
    lessons = ["Mind the <img src=x onerror=alert(1)> gap.", "Feed the cat."]
    model = cast(generator="bad", repairer="GOOD", reflector=list(map(finding, lessons)))
    agent = honed.Agent(model=model, checks=[lambda answer: answer.isupper() or "use capitals"])
    start = agent.learn(["Task B", "Task C"], review=True, gate=False).version
    page.goto("/playbook")
    press(page, "Approve e2")
    press(page, "Reject e4")
    assert rules_of(agent.playbook) == lessons[:1]

    page.get_by_label("Search").fill("GAP")
    press(page, "Search")
    expect(page.locator(".cards > li")).to_contain_text(lessons[0])
    page.get_by_role("link", name="e2").click()
    agent.playbook.edit("e2", "Changed elsewhere.")
    page.get_by_label("Text").fill("Mind the step.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("e2 has changed meanwhile")
    press(page, "Save")
    assert rules_of(agent.playbook) == ["Mind the step."]
    page.get_by_role("link", name="Task B").click()
    expect(page.locator(".draft")).to_contain_text(["use capitals", "GOOD"])

    page.get_by_role("link", name="Versions").click()
    page.get_by_label("From").fill(str(start))
    press(page, "Compare")
    expect(page.locator("ins")).to_have_text("Mind the step.")
    press(page, f"Roll back to version {start}")
    assert agent.playbook.snapshot().entries == agent.playbook.snapshot(start).entries
    page.get_by_role("link", name="Progress").click()
    expect(page.locator("main")).to_contain_text("2 of 2")
    expect(page.locator("main")).to_contain_text("6 calls")


def test_solving_again_keeps_earlier_days_and_never_drops_a_pin(page):
    solved_example(page)
    before = [s for s in downloaded(page) if s[1] < "2027-04-08"]
    page.get_by_label("Solve again from").select_option("2027-04-08")
    press(page, "Solve again")
    expect(page.locator("#moved")).to_be_visible()
    assert [s for s in downloaded(page) if s[1] < "2027-04-08"] == before

    seat(page, "Lena", "Saturday").select_option(label="Morning")  # Her day off.
    page.get_by_label("Pin Lena, Saturday").check()
    press(page, "Solve again")
    expect(page.get_by_role("alert")).to_contain_text("Lena could not stay")
    expect(page.get_by_label("Pin Lena, Saturday")).to_be_checked()


def test_a_reviewer_finds_a_run_and_opens_its_call(page):
    call = {"id": "c", "function": {"name": "ledger", "arguments": '{"fine": "<b>B</b>"}'}}
    messages = [
        {"role": "user", "content": "How much is fine B?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "x" * 5000 + " the very end"},
        {"role": "assistant", "content": "$250"},
    ]
    book = honed.Playbook()
    book.record("r1", messages)
    book.record("r2", "At nine.", task="When do you open?")
    book.feedback("r1", passed=False, note="It is in cents.")
    page.goto("/runs")
    page.get_by_label("Search").fill("cents")
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_text("When do you open?")).to_be_hidden()
    page.get_by_text("How much is fine B?").click()
    expect(page.get_by_text("It is in cents.")).to_be_visible()
    expect(page.get_by_text("the very end")).to_be_hidden()
    page.locator("summary", has_text="<b>B</b>").click()
    expect(page.get_by_text("the very end")).to_be_visible()
