from playwright.sync_api import expect
from support import cast, finding, rules_of

import honed

expect.set_options(timeout=20_000)


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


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
    press(page, "Replace it with mine")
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


def test_a_rules_effect_is_drawn_with_its_interval(page):
    model = cast(
        generator=lambda r: "1" if "cents" in r.system else "2", reflector=finding("cents")
    )
    honed.Agent(model=model).learn([(f"Fine {name}?", "1") for name in "BCDEF"])
    page.goto("/playbook")
    row = page.get_by_role("listitem").filter(has=page.locator("svg.effect"))
    assert "+100 points (+21 to +100) on 4 tasks" in row.inner_text()
    assert row.locator("svg path").last.evaluate("e => getComputedStyle(e).stroke") != "none"
