import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core import messages as lc
from langchain_core.load import dumpd
from pydantic_ai import messages as ai

import honed
from honed import Playbook, ToolCall

ASK, LESSONS, ARGUMENTS = "Who came?", "Be brief.\n- [e1] A rule.", {"week": 3}
FUNCTION = {"name": "archive", "arguments": json.dumps(ARGUMENTS)}
LANGCHAIN = [
    lc.SystemMessage(LESSONS),
    lc.HumanMessage(ASK),
    lc.AIMessage("Looking.", tool_calls=[{"name": "archive", "args": ARGUMENTS, "id": "c"}]),
    lc.ToolMessage("It is down", tool_call_id="c", status="error"),
    lc.AIMessage([{"type": "text", "text": "Nobody."}]),
]
PYDANTIC_AI = [
    ai.ModelRequest([ai.UserPromptPart(ASK)], instructions=LESSONS),
    ai.ModelResponse([ai.ThinkingPart("Hm."), ai.ToolCallPart("archive", ARGUMENTS, "c")]),
    ai.ModelRequest([ai.ToolReturnPart("archive", "It is down", "c", outcome="retried")]),
    ai.ModelResponse([ai.TextPart("Nobody.")]),
]
TRACES = {
    "openai chat": [
        {"role": "developer", "content": LESSONS},
        {"role": "user", "content": [{"type": "text", "text": ASK}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": FUNCTION}]},
        {"role": "tool", "tool_call_id": "c", "content": "Error: down"},
        {"role": "assistant", "content": "Nobody."},
    ],
    "openai responses": [
        {"role": "system", "content": LESSONS},
        {"role": "user", "content": ASK},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "id": "fc", "call_id": "c", **FUNCTION},
        {"type": "function_call_output", "call_id": "c", "output": "Error: down"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Nobody."}]},
    ],
    "anthropic": [
        {"role": "system", "content": LESSONS},
        {"role": "user", "content": ASK},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "text", "text": "Looking."},
                {"type": "tool_use", "id": "c", "name": "archive", "input": ARGUMENTS},
            ],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "c",
                    "is_error": True,
                    "content": [{"type": "text", "text": "It is down"}],
                }
            ],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "Nobody."}]},
    ],
    "pydantic-ai objects": PYDANTIC_AI,
    "pydantic-ai json": json.loads(ai.ModelMessagesTypeAdapter.dump_json(PYDANTIC_AI)),
    "langchain objects": LANGCHAIN,
    "langchain dicts": lc.messages_to_dict(LANGCHAIN),
    "langchain dumpd": dumpd(LANGCHAIN),
}


@pytest.mark.parametrize("name", TRACES)
def test_each_format_gives_the_question_the_calls_the_errors_and_the_answer(name):
    book = Playbook()
    book.add("A rule.")
    book.record("r", TRACES[name])
    run = book.find_run("r")
    assert (run.task.text, run.answer, run.shown) == (ASK, "Nobody.", ("e1",))
    said = "Error: down" if "openai" in name else "It is down"  # The others have a flag.
    assert run.best.tool_calls == (ToolCall("archive", ARGUMENTS, said, failed=True),)


def test_a_structured_answer_of_pydantic_ai_is_the_answer():
    messages = [
        PYDANTIC_AI[0],
        ai.ModelResponse([ai.ToolCallPart("final_result_Count", {"count": 0}, "c")]),
        ai.ModelRequest([ai.ToolReturnPart("final_result_Count", "Final result processed.", "c")]),
    ]
    Playbook().record("r", messages)
    assert Playbook().find_run("r").best == honed.Draft('{"count": 0}', by="agent")


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "no question"),
        ([{"role": "assistant", "content": "Hi."}], "no question"),
        ([{"role": "user", "content": ASK}], "no answer"),
        ([{"role": "user", "content": ASK}, {"speaker": "bot"}], "Message 2 .* no role"),
        ([{"role": "tool", "tool_call_id": "c", "content": "1"}], "no earlier message"),
        ({"role": "user"}, "list of messages"),
    ],
)
def test_a_trace_that_cannot_be_read_is_refused_with_its_line_and_cause(messages, cause):
    rows = [{"id": 1, "messages": TRACES["anthropic"]}, {"id": 2, "messages": messages}]
    Path("runs.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    with pytest.raises(honed.InputError, match=f"runs.jsonl, line 3: .*{cause}"):
        Playbook().record_file("runs.jsonl")
    with pytest.raises(honed.InputError, match="no run '1'"):
        Playbook().find_run(1)


names = st.sampled_from(["role", "type", "content", "tool_calls", "parts", "kind", "lc", "id"])
leaves = st.sampled_from(["user", "assistant", "tool", "tool_use", "text", "", 1, None])
junk = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(names, inner))


@given(st.lists(junk, max_size=3))
def test_any_json_is_read_or_refused_but_never_crashes(messages):
    try:
        Playbook().record("r", [*messages, {"role": "assistant", "content": "A."}], task=ASK)
    except honed.InputError as error:
        assert "trace" in str(error)
    else:
        assert Playbook().find_run("r").answer.endswith("A.")


def test_earlier_turns_and_recalled_lessons_are_no_part_of_a_run():
    book = Playbook()
    book.add("A rule\nof two lines.")
    book.add("Who came by?", answer="Bo.")
    turn = [
        {"role": "user", "content": f"{book.recall(ASK)}\n\nAnd then?"},
        *TRACES["anthropic"][-1:],
    ]
    book.record("r", [*TRACES["anthropic"][1:], *turn])
    run = book.find_run("r")
    assert (run.task.text, run.shown, run.stumbled) == (f"{ASK}\n\nAnd then?", ("e1", "e2"), False)


def test_tools_that_the_provider_ran_are_calls_too():
    use = {"type": "mcp_tool_use", "id": "m", "name": "find", "input": {}}
    result = {"type": "mcp_tool_result", "tool_use_id": "m", "is_error": True, "content": "No."}
    search = {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "q"}}
    Playbook().record("r", [search, {"role": "assistant", "content": [use, result]}], task=ASK)
    assert Playbook().find_run("r").best.tool_calls == (
        ToolCall("web_search_call", {"query": "q"}, ""),
        ToolCall("find", {}, "No.", failed=True),
    )


@pytest.mark.parametrize(
    "messages",
    [
        [{"type": "mcp_list_tools", "tools": []}, {"role": "assistant", "content": "In 1969."}],
        [
            {
                "role": "assistant",
                "content": ["In ", {"type": "text", "text": "1969.", "citations": [{}]}],
            }
        ],
        [
            ai.ModelResponse([ai.TextPart("Never.")]),
            {"kind": "request", "parts": [{"part_kind": "retry-feedback", "content": "A year."}]},
            ai.ModelResponse([ai.TextPart("In 1969.")]),
        ],
    ],
)
def test_bookkeeping_citations_and_refused_drafts_leave_the_answer_whole(messages):
    Playbook().record("r", messages, task=ASK)
    assert Playbook().find_run("r").answer == "In 1969."
