"""The manual's examples run as pasted, in an empty folder, against a loopback model."""

import json
import re
import shlex
from pathlib import Path

import click
import pytest
import reference
from support import finding, wants

import honed
from honed.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
QUERY = "SELECT COUNT(*) FROM events"
# These run until they are stopped, or take hours, so only their arguments are checked.
ONLY_PARSED = re.compile(r"honed (serve|worker|proxy)|--distributed|DATA/")


def examples(text):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S)
    for language, code in blocks:
        if language == "sh":
            lines = re.split(r"\n| && (?=[a-z]+ )", code.replace("\\\n", ""))
            yield from ((language, line) for line in lines if line.startswith("honed "))
        else:
            yield language, code


def least_that_fits(schema, definitions):
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if fields := schema.get("properties"):
        return {name: least_that_fits(field, definitions) for name, field in fields.items()}
    if schema.get("type") == "array":
        return [least_that_fits(schema["items"], definitions)] * schema.get("minItems", 0)
    return schema.get("enum", [""])[0]


def reply(body):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    return json.dumps(least_that_fits(schema, schema.get("$defs", {}))) if schema else QUERY


def readings():
    """A reader takes a page whole, but only one of the README's paths."""
    for page in PAGES:
        text = page.read_text("utf-8")
        for part in text.split("\n### ") if page.name == "README.md" else [text]:
            if any(examples(part)):
                yield pytest.param(page, part, id=page.name)


@pytest.mark.parametrize(("page", "text"), list(readings()))
def test_a_pages_examples_run(page, text, cli, provider, monkeypatch, tmp_path):
    provider.script = reply
    if page.name == "README.md":  # It approves a lesson.
        provider.script = lambda body: finding("Cents.") if wants(body, "lesson") else reply(body)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    variables = {}
    for language, code in examples(text):
        if language == "python":
            exec(code, variables)
            continue
        on_loopback = re.sub(
            r"anthropic:NAME|(?<=--model )(local|claude-code)", "compatible:test", code
        )
        arguments = shlex.split(on_loopback, comments=True)[1:]
        if ONLY_PARSED.search(code):
            command = main
            while isinstance(command, click.Group):
                command = command.commands[arguments.pop(0)]
            command.make_context("honed", arguments)
        else:
            result = cli(*arguments)
            assert result.exit_code == 0, f"{code}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text("utf-8").partition("## Manual")[2]
    listed = set(re.findall(r"\]\(docs/(.*?)\)", manual))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_reference_is_that_of_the_code():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run `make reference`."


def test_the_tutorials_guard_is_enforced_by_its_backtest(cli):
    cli("sample")
    assert cli("sample").exit_code == 2
    cli("record", "runs.jsonl")
    book = honed.Playbook()
    book.add("Waive at most 10 dollars.", on="waive", block_if="call.arguments.dollars > 10")
    [result] = book.backtest()
    assert (result.mode, result.failed) == ("enforce", ("request-4",))
