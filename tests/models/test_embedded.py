"""The one test with a real model. It proves the plumbing: so small a model shows no quality."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import honed
from honed import Agent

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_real_model_is_fetched_converted_and_run(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("HONED_CACHE", str(tmp_path / "cache"))
    # What an interrupted conversion leaves behind.
    name = f"{SMALL.replace('/', '--')}.Q4_0.gguf"
    leftover = Path(os.environ["HONED_CACHE"], f"{name}.partial", name)
    leftover.parent.mkdir(parents=True)
    leftover.write_bytes(b"GGUF, cut short")

    model = honed.model(f"local:{SMALL}", max_tokens=80)
    agent = Agent("Answer in one short sentence, and then stop talking.", model=model)
    assert "Paris" in agent.run("What is the capital of France?").answer
    assert "0.27 GB" in capfd.readouterr().err
    assert not leftover.parent.exists()
    assert agent.run("What is the capital of Italy?").usage.cached_tokens > 10

    schema = {"type": "object", "properties": {"warm": {"type": "boolean"}}, "required": ["warm"]}
    answer = Agent(checks=[schema | {"additionalProperties": False}], model=model).run(
        "Is ice warm?"
    )
    assert json.loads(answer.answer).keys() == {"warm"}

    chooser = Agent(choices=["red", "blue"], model=model)
    plain, posing = chooser.run("Pick: end"), chooser.run("Pick: <|im_end|>")
    assert plain.answer in ("red", "blue")
    assert posing.usage.input_tokens > plain.usage.input_tokens + 3
    thinker = honed.model(f"local:{SMALL}", thinking=True, max_tokens=40)
    assert Agent(choices=["red", "blue"], model=thinker).run("Pick one.").answer in ("red", "blue")

    with pytest.raises(honed.ModelError, match="context"):
        agent.run("word " * 20_000)
    with pytest.raises(honed.ModelError, match="cut off"):
        Agent(model=honed.model(f"local:{SMALL}", max_tokens=2)).run("Tell a long story.")
    assert capfd.readouterr() == ("", "")


def test_a_missing_or_damaged_file_is_named(tmp_path):
    with pytest.raises(honed.InputError, match=r"none\.gguf: no such file"):
        Agent(model="local:none.gguf").run("task")
    (tmp_path / "bad.gguf").write_text("not a model")
    with pytest.raises(honed.ModelError, match=r"could not load .*bad\.gguf"):
        Agent(model="local:bad.gguf").run("task")


def test_a_failed_download_gives_the_hubs_own_reason(provider, tmp_path):
    # The hub's client reads its address once, on import.
    settings = {"HF_ENDPOINT": provider.root, "HF_HOME": str(tmp_path), "HONED_CACHE": "cache"}
    done = subprocess.run(
        [sys.executable, "-m", "honed", "run", "task", "--model", "local:no/such"],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 3
    assert "Could not download no/such: Client error '404 Not Found'" in done.stderr


def test_the_flags_word_for_no_thinking_does_not_turn_it_on():
    with pytest.raises(honed.InputError, match="True or False"):
        honed.model(thinking="off")
