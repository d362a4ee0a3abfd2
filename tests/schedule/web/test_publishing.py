import pytest
from schedule.web.manager import FRI, MON, WED, OpenWeek, at, later, merged, words


def test_each_person_is_listed_until_they_are_told(solved):
    before = solved.do("publish").seats()
    assert "must be told" not in solved.text()
    name, _, shift = solved.seats(on=WED)[0]
    solved.do("sick", name=name, first=WED).set_day("Theo", MON, "Morning")
    moved = {seat[0] for seat in set(before) ^ set(solved.seats())}
    text = solved.text("publish")
    assert {seat[0] for seat in before if f"Hi {seat[0]}, a change" in text} | {"Theo"} == moved
    assert f"Wed 7 Apr: off (was {shift}" in text

    solved.do("told", name="Theo")
    assert "Hi Theo, a change" not in solved.text("publish")
    assert f"Hi {name}, a change" in solved.text("publish")
    solved.press("Undo: Theo, Monday", sure=1)
    assert "Mon 5 Apr: off (was Morning" in solved.text("publish")
    assert "Nothing has changed" in solved.press("Mark all as told", "publish").text("publish")


def test_new_hours_and_a_removal_must_be_told_too(solved):
    solved.do("publish").do("remove_person", person="Lena")
    assert "Hi Lena, a change" in solved.text("publish")
    solved.do("shift", shift="Morning", name="Morning", **{"from": "08:00", "to": "14:30"})
    assert "Morning 08:00–14:30 (was Morning 07:30–14:30)" in solved.text("publish")


def test_a_link_shows_published_shifts_and_nothing_private(site, example):
    example.do(
        "person", person="Grace", name="Grace", wage="17.77", roles="keyholder", min_hours=19
    )
    example.do("correct", kind="apart", employees=["Grace", "Lena"]).do("solve").do("publish")
    link = example.link_of("Grace")
    first = site.http.get(f"{link}/shifts.ics").content
    example.do("sick", name="Grace", first=example.seats("Grace")[0][1])
    second = example.next().do("solve")
    page, calendar = site.http.get(link), site.http.get(f"{link}/shifts.ics")
    own = sorted((f"{shift} shift", date) for _, date, shift in example.seats("Grace"))
    assert merged(first, calendar.content) == own
    assert words(page.text).count(":30–") == len(own)
    for secret in ("17.77", "wage", "wish", "different shifts", "absent", "sick", "leave", "/rota"):
        assert secret not in (page.text + calendar.text).lower()

    assert "12 – 18 April" not in page.text
    second.do("publish")
    assert "12 – 18 April" in site.http.get(link).text
    site.now = at(later(FRI, 7))
    assert "5 – 11 April" not in site.http.get(link).text


@pytest.mark.parametrize("site", ["password"], indirect=True)
def test_a_link_needs_no_password_opens_nothing_else_and_can_be_revoked(any_store, site):
    site.http.auth = ("manager", "password")
    week = OpenWeek.example(site).do("solve").do("publish")
    link = week.link_of("Lena")

    def status(path, method="GET", auth=None):
        return site.http.request(method, path, auth=auth).status_code

    assert {status(link + end) for end in ("", "/shifts.ics", "/style.css")} == {200}
    others = ("/", week.url, f"{link}/roster.csv", f"{link}/%2e%2e/%2e%2e/playbook")
    assert {*map(status, others), status(link, "POST")} == {401}
    assert status(week.url, auth=("Lena", link.removeprefix("/my/"))) == 401

    site.http.post(f"{week.url}/link", data={"person": "Lena", "revoke": 1})
    assert status(link) == status(f"{link}/shifts.ics") == 404 and not week.link_of("Lena")
    site.http.post(f"{week.url}/link", data={"person": "Lena"})
    assert (status(link), status(week.link_of("Lena"))) == (404, 200)


def test_adding_the_name_of_someone_who_was_removed_says_what_comes_back(solved):
    solved.do("publish").do("remove_person", person="Lena").do("add_people", names="Lena\nOmar")
    assert "link of the earlier Lena apply again" in solved.text("history")


def test_fetching_a_calendar_tells_nobody_and_outdates_no_page(site, published):
    """A browser may fetch any link ahead of a click."""
    name = published.holder(WED, "Bake")
    link, screens = published.set_day(name, WED).link_of(name), ("publish", "history", "")
    before = list(map(published.markup, screens))
    assert f"Hi {name}, a change" in before[0]
    for path in (f"{published.url}/roster.ics", f"{link}/shifts.ics", link) * 2:
        assert site.http.get(path).status_code == 200
    assert list(map(published.markup, screens)) == before
