"""The playbook's pages in one browser, on one server.

Tests that take `team` run on PostgreSQL, behind nginx and with a token, where those are installed.
"""

import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from postgres import find_programs
from support import cast, decision, finding, rules_of, violations
from web.conftest import Site

import honed
from honed import Playbook

expect.set_options(timeout=20_000)
CENTS, DOLLARS = "Amounts are in cents.", "Amounts are in dollars."
ASK, LARGE = "Ask before large refunds.", "call.arguments.amount > 100"
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")


@contextmanager
def behind_nginx(url):
    """Set up as docs/production.md says."""
    with socket.create_server(("127.0.0.1", 0)) as free, tempfile.TemporaryDirectory() as folder:
        port = free.getsockname()[1]
        free.close()
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        Path(folder, "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{ access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{ listen 127.0.0.1:{port};
            location / {{ proxy_pass {url}; proxy_set_header Host $http_host; }} }} }}""")
        with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "log"]) as nginx:
            try:
                while nginx.poll() is None and not Path(folder, "nginx.pid").exists():
                    time.sleep(0.02)
                yield f"http://127.0.0.1:{port}"
            finally:
                nginx.terminate()


@pytest.fixture(scope="module")
def shared(browser):
    server = Site(opened=False)
    with behind_nginx(server.url) if NGINX else nullcontext(server.url) as proxy:
        login = {"username": "me", "password": "the token"}
        with browser.new_context(base_url=proxy, http_credentials=login) as context:
            context.set_default_timeout(20_000)
            faults = []
            context.on("weberror", lambda error: faults.append(error.error))
            context.on("request", lambda r: r.url.startswith(proxy) or faults.append(r.url))
            yield server, context.new_page(), faults
    server.close()


@pytest.fixture
def site(request, shared, monkeypatch):
    is_team = "team" in request.fixturenames
    if is_team and find_programs():
        monkeypatch.setenv("HONED_STORE", request.getfixturevalue("postgres").new_database())
    shared[0].open("the token" if is_team else None)
    return shared[0]


@pytest.fixture
def page(shared, site):
    _, page, faults = shared
    page.context.clear_cookies()
    page.set_viewport_size({"width": 1100, "height": 720})
    page.emulate_media(color_scheme="light")
    faults.clear()
    yield page
    assert faults == []


@pytest.fixture
def team(page):
    return page


def press(place, name):
    with getattr(place, "page", place).expect_navigation():
        place.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def says(page, *texts, where="main"):
    for text in texts:
        expect(page.locator(where)).to_contain_text(text)


def propose(*lessons, curator=None, task="Task", correction=None, **feedback):
    book = Playbook()
    for _ in lessons:
        book.record(id := f"r{len(book.runs())}", "250", task=task)
        book.feedback(id, passed=False, correction=correction, **feedback)
    model = cast(reflector=list(map(finding, lessons)), curator=curator or decision("add"))
    book.learn(model=model, review=True)
    return book


def refunding(amount, result="done"):
    call = {"id": "c", "function": {"name": "refund", "arguments": {"amount": amount}}}
    return [
        {"role": "user", "content": f"Refund {amount}"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]


def judge(book, tenant=None, **outcomes):
    """A run for each amount, under `failed` and `passed`."""
    for outcome, amounts in outcomes.items():
        for amount in amounts:
            book.record(f"r{amount}", refunding(amount), tenant=tenant)
            book.feedback(f"r{amount}", passed=outcome == "passed")


def serve(book, amount):
    with book.run(f"Refund {amount}", id=f"live{amount}") as run:
        run.record(refunding(amount, run.guards.check("refund", {"amount": amount}) or "done"))


def blocks(amount, tenant=None):
    return bool(Playbook(deadline=60).guards(tenant=tenant).check("refund", {"amount": amount}))


def test_what_the_page_says_of_a_guard_is_what_the_checkpoint_does(team):
    book = propose(ASK)
    book.edit("e1", on="refund", block_if=LARGE, enforce=True)
    team.goto("/playbook/e1")
    says(team, "Waiting. It blocks nothing", where=".standing")
    expect(team.get_by_role("button", name="Enforce", exact=True)).to_have_count(0)
    assert not blocks(500)
    for button, standing, is_blocked in [
        ("Save, approve and enforce", "Enforced", True),
        ("Only watch", "Watching", False),
        ("Enforce", "Enforced", True),
        ("Retire", "Off, since its rule is retired", False),
    ]:
        press(team, button)
        says(team, standing, where=".standing")
        says(team, standing, where=".saved")
        assert blocks(500) == is_blocked
    team.reload()
    expect(team.locator(".saved")).to_have_count(0)


def test_a_second_editor_who_mends_a_typo_still_sees_both_texts(team):
    book = Playbook()
    book.add(ASK, on="refund", block_if=LARGE)
    team.goto("/playbook/e1")
    book.edit("e1", "Theirs.", link="v2")
    team.get_by_label("Text").fill("Mine.")
    team.get_by_role("textbox", name="Condition").fill(f"{LARGE} >")
    press(team, "Save")
    team.get_by_role("textbox", name="Condition").fill(LARGE)
    for _ in range(2):
        press(team, "Save")
        for text in ("Theirs.", "Mine."):
            expect(team.locator(".conflict").get_by_text(text, exact=True)).to_be_in_viewport()
        assert book.why("e1").entry.text == "Theirs."
    team.get_by_label("Text").fill("Theirs and mine.")
    press(team, "Replace it with mine")
    assert (book.why("e1").entry.text, book.why("e1").entry.link) == ("Theirs and mine.", "v2")


def test_no_guard_is_enforced_unseen_or_unasked_if_it_blocks_passed_runs(team):
    book = propose(ASK)
    book.edit("e1", on="refund", block_if=LARGE)
    judge(book, failed=[500], passed=[1, 2, 3, 4, 5])
    team.goto("/playbook/e1")
    team.get_by_role("textbox", name="Condition").fill("true")
    press(team, "Save, approve and enforce")
    says(team, "Approve and enforce e1?", "blocked 5 of the 5 passed runs", "are saved")
    assert not blocks(1)
    team.goto("/review")
    expect(team.locator("article .primary")).to_have_text("Reject")
    press(team, "Approve and enforce")
    says(team, "would have blocked 5 runs that passed", where="[role=alert]")
    assert not blocks(1)
    press(team, "Approve and enforce e1")
    assert blocks(1) and "/review" in team.url


def test_progress_shows_the_mean_score_and_the_cost_that_the_command_gave(team, cli):
    Playbook().add(CENTS)
    Path("fines.csv").write_text("input,reference\nA,0.9\nB,0.6\n")
    Path("grade.py").write_text("def grade(answer, reference):\n    return float(reference)\n")
    given = ["fines.csv", "--grader", "grade.py:grade", "--price", "30,150", "--json"]
    scores = [cli("eval", *given, "--version", version).data for version in (0, 1)]
    cost = sum(score["usage"]["cost"] for score in scores)
    assert cost > 0.001
    team.goto("/progress")
    newest = team.locator(".scores tbody tr").first.locator("th, td")
    expect(newest).to_contain_text(["fines.csv, compatible:test", "75%", "0 of 2", "1", "-"])
    says(team, "v0", "v1", where=".trend")
    expect(team.locator(".trend g line")).to_have_count(1)
    says(team, f"In all: ${cost:.4f}", where="#cost")


def test_a_syntax_error_is_marked_beside_its_field_which_has_the_focus(team):
    Playbook().add(ASK, on="refund", block_if=LARGE)
    team.set_viewport_size({"width": 390, "height": 700})
    team.goto("/playbook/e1")
    field = team.get_by_role("textbox", name="Condition")
    field.fill(typed := f"{LARGE} &&\namount > 3")
    press(team, "Save")
    expect(field).to_be_focused()
    expect(field).to_have_value(typed)
    expect(team.locator("#fault mark")).to_have_text("amount")
    expect(team.locator("#fault")).to_be_in_viewport()
    assert field.evaluate("field => field.selectionStart") == typed.rindex("amount")


def test_a_run_shows_what_it_taught_where_a_guard_fires_and_its_grade_in_a_trial(team):
    model = cast(generator=lambda r: "1" if CENTS in r.system else "2", reflector=finding(CENTS))
    agent = honed.Agent(model=model)
    agent.learn([(f"Fine {name}?", "1") for name in "BCDE"], guards=False)
    team.goto("/playbook/e2")
    expect(team.locator("svg.effect")).to_be_visible()
    follow(team, "Fine B?")
    says(team, CENTS, where="#taught")
    team.go_back()
    follow(team, "wrong")
    says(team, "wrong in a trial without e2", where="#grade")
    expect(team.locator("main")).not_to_contain_text("passed")

    judge(agent.playbook, failed=[500])
    guard = agent.playbook.add(ASK, on="refund", block_if=LARGE)
    team.goto(f"/playbook/{guard.id}")
    follow(team, "r500")
    says(team, f"The guard of {guard.id} fires on this step", where=".turn.tool #fired")


def test_any_of_many_firings_can_be_marked_fine_and_becomes_a_test(team):
    book = Playbook(deadline=60)
    book.add(ASK, on="refund", block_if=LARGE, enforce=True)
    for amount in range(200, 223):
        book.guards(id=amount).check("refund", {"amount": amount})
    serve(book, 900)
    book.flush()
    team.goto("/playbook/e1")
    follow(team, "its run")
    says(team, "It never ran: the guard of e1 blocked it.", where=".turn.tool")
    team.goto("/playbook/e1?page=2")
    follow(team, "Next")
    says(team, "21–24 of 24", where="#firings")
    oldest = team.locator("#firings li", has_text='{"amount": 200}')
    press(oldest, "That was fine")
    says(team, "must allow", where=".saved")
    expect(oldest.locator(".tag")).to_have_text("was fine")
    says(team, '✗ fails to allow {"amount": 200}', where=".tests")
    assert not blocks(200)

    serve(book, 901)  # The guard only watches now, and keeps no step.
    book.flush()
    team.goto("/playbook/e1")
    press(team.locator("#firings li", has_text='{"amount": 901}'), "That was fine")
    assert book.why("e1").entry.guard.allows == ('{"amount": 200}', '{"amount": 901}')
    press(team, "Enforce")
    says(team, "It fails its own tests")


def test_replacing_a_colleagues_text_goes_on_to_approve(team):
    book = propose(CENTS)
    team.goto("/playbook/e1")
    book.edit("e1", "Theirs.")
    team.get_by_label("Text").fill("Mine,\non two lines.")
    press(team, "Save and approve")
    press(team, "Replace it with mine")
    says(team, "e1 is approved.", where=".saved")
    assert rules_of(book) == ["Mine,\non two lines."]


def test_sharing_a_tenants_enforced_guard_asks_first(team, site):
    book = Playbook()
    book.add(ASK, on="refund", block_if=LARGE, enforce=True, tenant="acme")
    judge(book, "globex", passed=[500])
    assert site.http.get("/playbook/e1").status_code == 401
    team.goto("/playbook/e1")
    press(team, "Share with every tenant")
    says(team, "held to it at once", "blocked 1 of the 1 passed run")
    assert not blocks(500, "globex")
    press(team, "Share e1 with every tenant")
    assert blocks(500, "globex")


def test_a_rejected_rule_a_tenant_in_any_case_and_the_last_page_are_found(team):
    book = propose(CENTS)
    book.retire("e1")
    lines = [{"id": f"t{n}", "messages": refunding(n), "tenant": "Ärzte"} for n in range(52)]
    Path("runs.jsonl").write_text("\n".join(map(json.dumps, lines)))
    book.record_file("runs.jsonl")
    team.goto("/playbook?q=CENTS&page=7")
    says(team, "rejected", CENTS, where=".cards")
    team.goto("/runs?tenant=äRZTE&page=7")
    says(team, "51–52 of 52")
    team.goto("/versions?page=7")
    says(team, "Version 1")


def test_a_guard_is_tried_as_it_is_typed_and_then_added(team):
    judge(book := Playbook(), failed=[500], passed=[200, 5])
    team.goto("/review")
    with team.expect_navigation():
        team.keyboard.press("n")
    team.get_by_label("Text").fill(ASK)
    team.get_by_label("Watches tools").fill("refund")
    field = team.get_by_role("textbox", name="Condition")
    field.fill("call.arguments.amount > > 1")
    expect(team.locator("#tried mark")).to_have_text(">")
    field.fill(LARGE)
    says(team, "stopped 1 failed run. r500", "1 of the 2 passed runs", where="#tried")
    marked = team.locator("#tried").get_by_role("link", name="r200").get_attribute("href")
    assert book.version == 0
    team.get_by_text("Edit its tests").click()
    team.get_by_label("Must block").fill('{"amount": 101}')
    press(team, "Add")
    says(team, "e1 is added. Its guard: Watching", '✓ blocks {"amount": 101}')
    team.goto(marked)
    says(team, "The condition that you tried fires", where="#fired")


def test_changes_are_told_in_words_and_an_entrys_history_is_its_own(team):
    book = Playbook()
    for text, limit in ((ASK, 100), ("Mind the limit.", 300)):
        book.add(text, on="refund", block_if=f"call.arguments.amount > {limit}")
    judge(book, failed=[200, 500], passed=[1, 2, 3, 4, 5])
    book.backtest()
    book.pin("e1")
    team.goto("/playbook/e1")
    says(team, "e1 is enforced now. It fired on 2 failed runs", where="#history")
    expect(team.locator("#history")).not_to_contain_text(re.compile("e2|1 failed run"))
    follow(team, "Version 4")
    expect(team.locator(".words")).to_have_text("pinned")
    press(team, "Roll back to version 3")
    expect(team.locator(".words")).to_have_text("unpinned")


def test_the_first_visit_asks_and_each_side_shows_only_its_own(page):
    page.goto("/")
    press(page, re.compile("I manage"))
    expect(page.locator("header nav a")).to_have_text(["Rota"])
    press(page, "Switch to an agent's pages")
    page.goto("/")
    says(page, "No runs yet")
    expect(page.locator("header")).not_to_contain_text("Rota")
    page.context.clear_cookies()
    Playbook().add(CENTS)
    assert page.goto("/").url.endswith("/mistakes")


def test_the_queue_is_worked_from_the_keyboard(page):
    book = propose(CENTS, "Feed the cat.", "Mind the <img src=x> gap.", "Shut it.", end_user=True)
    book.edit("e4", on="refund", block_if=LARGE)
    page.goto("/review")
    says(page, "from an end user", "Task", where="#e1")
    expect(page.locator("#e1")).to_be_focused()
    page.keyboard.press("j")
    for key, then in (("r", "#e3"), ("a", "#e4"), ("w", "#e1"), ("e", "")):
        with page.expect_navigation():
            page.keyboard.press(key)
        if then:
            expect(page.locator(then)).to_be_focused()
    with page.expect_navigation():
        page.get_by_label("Documentation").fill("a rule")
        page.keyboard.press("Enter")
    states = [(e.status, e.guard_state) for e in book.snapshot().entries]
    assert states == [
        ("proposed", None),
        ("rejected", None),
        ("active", None),
        ("active", "watching"),
    ]
    assert book.why("e1").entry.link == "a rule"


def test_a_lesson_that_is_not_working_stands_out_and_leads_to_its_next_step(page):
    propose(ASK).approve("e1")
    book = propose(ASK)
    judge(book, failed=[500, 600, 700])
    page.goto("/mistakes")
    expect(page.locator("tbody th")).to_contain_text(["no lesson explains", "getting through"])
    expect(page.locator(".persists .number")).to_have_text(["1", "0", "1"])
    follow(page, "Write its guard")
    expect(page.get_by_role("textbox", name="Condition")).to_be_visible()
    page.go_back()
    follow(page, "no lesson explains")
    expect(page.locator("tbody th")).to_have_count(3)
    page.goto("/runs?lesson=e1")
    expect(page.locator("tbody th")).to_have_count(2)


def test_a_run_is_found_read_safely_and_given_feedback(page):
    answer = "**Done** <b>B</b> ![x](http://example.invalid/x.png) [y](javascript:alert(1))"
    result = json.dumps({"note": "x" * 5000, "last": "the very end"})
    book = Playbook()
    book.record("r1", [*refunding(7, result), {"role": "assistant", "content": answer}])
    book.record("r0", "At nine.", task="When do you open?")
    page.goto("/runs")
    follow(page, "Calls")
    expect(page.locator("tbody th")).to_have_text(["r1", "r0"])
    page.goto("/runs?q=very+END")
    expect(page.locator("tbody th")).to_have_text(["r1"])
    follow(page, "r1")
    expect(page.locator(".markdown strong")).to_have_text("Done")
    expect(page.locator(".markdown :is(b, img, a[href^=javascript])")).to_have_count(0)
    expect(page.get_by_text("the very end")).to_be_hidden()
    page.locator("summary", has_text="refund").click()
    assert '\n  "last": "the very end"' in page.get_by_text("the very end").inner_text()
    page.get_by_label("Note").fill("It is in cents.")
    press(page, "It was wrong")
    says(page, "The feedback is saved", where=".saved")
    assert book.stored_run("r1").feedback == honed.Feedback(False, "It is in cents.")


def test_a_models_verdict_is_shown_as_one_and_the_pages_are_accessible(page):
    book = propose(CENTS)
    book.add(ASK, on="refund", judge=True, enforce=True)
    model = cast(evaluator=violations(e2="Nobody agreed."))
    serve(Playbook(judge=model, deadline=60), 900)
    page.emulate_media(color_scheme="dark")
    for path in ("/playbook/e2", "/run?id=live900", "/mistakes"):
        page.goto(path)
        if path != "/mistakes":
            says(page, "a model's verdict Nobody agreed.", where="#firings")
        found = Axe().run(page).response["violations"]
        assert [one["id"] for one in found if one["impact"] in ("serious", "critical")] == []
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 20, 25)"


def test_learning_leaves_a_reviewers_edit_alone(page):
    book = propose("", correction="2.5")
    page.goto("/playbook/e1")
    page.get_by_label("Answer").fill("$2.50")
    press(page, "Save")
    book.record("again", "250", task="Task")
    book.feedback("again", passed=False, correction="2.5")
    book.feedback("r0", passed=False, correction="3")
    learned = book.learn(model=cast(), review=True)
    assert [(e.answer, e.is_open) for e in book.snapshot().entries] == [("$2.50", True)]
    assert "a person has given that task another answer" in learned.dropped[0].reason


def test_a_colleagues_pinned_edit_is_retired_only_after_asking(page):
    Playbook().add(CENTS)
    book = propose(DOLLARS, curator=decision("revise", ["e1"], DOLLARS))
    page.goto("/review")
    book.pin(book.edit("e1", "Amounts are in euro cents.").id)
    with pytest.raises(honed.InputError, match="retire e1 first"):
        book.approve("e2")
    press(page, "Approve")
    expect(page.locator(".question")).to_contain_text("Amounts are in euro cents.")
    assert rules_of(book) == ["Amounts are in euro cents."]
    press(page, "Approve e2, and retire e1")
    assert rules_of(book) == [DOLLARS]


def test_proposals_that_contradict_each_other_say_so(page):
    cents = "Refund amounts are given in cents."
    dollars = "Read the amount of a refund as dollars."
    book = propose(cents, dollars, curator=decision("revise", ["e1"], dollars))
    propose("Always show the tax.", "Never show the tax.")
    page.goto("/review")
    said = ["may contradict e2", "In place of e1", "may contradict e4", "may contradict e3"]
    expect(page.locator("article")).to_contain_text(said)
    press(page.locator("#e1"), "Approve")
    press(page.locator("#e2"), "Approve")
    assert rules_of(book) == [dollars]


def test_trials_stay_with_their_wording_and_a_contradiction_is_pointed_out(page):
    model = cast(
        generator=lambda r: "2.5" if CENTS in r.system else "250",
        reflector=[finding(CENTS), finding()],
    )
    agent = honed.Agent(model=model)
    start = agent.learn([(f"Fine {name}?", "2.5") for name in "BCDE"]).version
    tried = agent.playbook.evidence(["e2"])["e2"]
    other = agent.playbook.add("Never show the tax.")
    page.goto("/playbook/e2")
    expect(page.get_by_role("table")).to_contain_text("right")
    page.get_by_label("Text").fill("Always show the tax.")
    press(page, "Save")
    expect(page.get_by_role("heading", name="Trials")).to_contain_text("untested")
    expect(page.locator(".notice")).to_contain_text(f"may contradict {other.id}")
    agent.playbook.rollback(start)
    assert agent.playbook.evidence(["e2"])["e2"] == tried


def test_a_change_of_instructions_is_shown_before_it_is_rolled_back(page):
    for told in ("Be brief.", "Be thorough."):
        honed.Agent(told, model=cast(generator="ok")).learn([("Task", "ok")], gate=False)
    page.goto("/versions")
    expect(page.locator("ins").first).to_have_text("Be thorough.")
    page.get_by_role("link", name="Version 3").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("and the instructions")
    press(page, "Roll back to version 2")
    expect(page.locator("del")).to_have_text("Be thorough.")
    expect(page.locator("ins")).to_have_text("Be brief.")


def test_a_double_click_does_the_thing_once_and_reports_no_failure(page, site):
    book = propose(CENTS, "Feed the cat.")
    page.goto("/review")
    with page.expect_navigation():
        page.locator("#e2").get_by_role("button", name="Approve").dblclick()
    expect(page.get_by_role("alert")).to_have_count(0)
    forms = [("/playbook/e1", {"action": "approve", "text": "Pence."})]
    forms += [("/playbook/e1", {"action": action}) for action in ("pin", "retire")]
    for path, form in [*forms, ("/rollback", {"old": 1})]:  # As a browser without scripts sends it.
        form = form | {"version": book.version}
        assert site.http.post(path, data=form).status_code == 200
        once = book.version
        assert site.http.post(path, data=form).status_code == 200 and book.version == once


def test_progress_counts_tasks_that_erred_and_shows_the_cost_that_is_known(page):
    costs = iter([0.25, 0.25, None])

    def reply(request):
        if "broken" in request.prompt:
            raise honed.ModelError("down")
        return honed.Reply("ok", honed.Usage(calls=1, cost=next(costs, 0)))

    tasks = [(task, "ok") for task in ("A", "B", "C", "broken D", "broken E")]
    assert honed.Agent(model=cast(generator=reply)).evaluate(tasks).share == 0.6
    page.goto("/progress")
    expect(page.locator("main")).to_contain_text("3 of 5, 2 erred")
    expect(page.locator("main")).to_contain_text("$0.5000, and 1 call of unknown price")
    honed.Agent(model=cast(generator="ok")).evaluate(tasks)
    page.reload()
    expect(page.locator("main")).to_contain_text("5 of 5")


def test_a_patch_that_failed_is_shown(page):
    patches = [json.dumps({"edits": [{"find": find, "replace": "!"}]}) for find in ("absent", "?")]
    model = cast(generator="word " * 100 + "?", repairer=patches)
    run = honed.Agent(model=model, checks=[lambda answer: "!" in answer]).run("Task")
    page.goto(f"/run?id={run.id}")
    expect(page.locator(".draft")).to_contain_text(["Draft", "'absent' occurs 0 times", "kept"])


def test_a_repair_by_code_is_shown_as_such(page, shop):
    total = "SELECT SUM(cents) / {} FROM orders"
    tasks = [(f"{ask} in euros?", total.format("100.0")) for ask in ("Fares", "Takings", "Income")]
    model = cast(generator=total.format(100), repairer="SELECT 1")
    agent = honed.Agent(checks=[honed.runs_on(shop)], model=model)
    agent.learn(tasks, gate=False)
    page.goto(f"/run?id={agent.run('Sales in euros?').id}")
    expect(page.locator(".draft")).to_contain_text(["guard e", "by code, with no model call"])


def test_the_printed_address_carries_the_token_and_staff_links_need_none(browser):
    command = [sys.executable, "-m", "honed", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = itertools.accumulate(server.stdout)
            url = json.loads(next(text for text in lines if text.rstrip().endswith("}")))["url"]
            root, page = url.partition("/?")[0], browser.new_page()
            stranger = httpx.Client(base_url=root, trust_env=False, timeout=60)
            assert {stranger.get(path).status_code for path in ("/runs", "/?token=x")} == {401}
            assert stranger.get("/my/no-such-link").status_code == 404
            assert page.goto(url).ok and page.url == f"{root}/" and page.goto(f"{root}/runs").ok
            assert stranger.get(url).status_code == stranger.get("/runs").status_code == 200
        finally:
            server.terminate()
