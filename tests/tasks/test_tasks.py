import csv
import datetime as dt
import io
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import honed
from honed import Case, read_tasks

CASES = [Case("Café, or tea?", "tea"), Case("Two; plus two", "4")]
OBJECTS = [{"Question": "Café, or tea?", "label": "tea"}, {"Question": "Two; plus two", "label": 4}]


def read(name, content, encoding="utf-8", **columns):
    Path(name).write_bytes(content.encode(encoding))
    return read_tasks(name, **columns)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'input,answer\n"Café, or tea?",tea\nTwo; plus two,4'),
        ("a.CSV", '\ufeff Text ;Category\r\nCafé, or tea?;tea\r\n;\r\n"Two; plus two";4\r\n'),
        (
            "a.csv",
            'May,,\n\nid, prompt, expected\n1, "Café, or tea?", tea\n2,Two; plus two,4,\n',
        ),
        ("a.csv", '```csv\ninput,answer\n"Café, or tea?",tea\nTwo; plus two,4\n```\n'),
        ("a.tsv", "target\tcontext\ntea\tCafé, or tea?\n4\tTwo; plus two\n"),
        ("a.json", json.dumps(OBJECTS, indent=1)),
        ("a.json", json.dumps({"tasks": OBJECTS})),
        ("a.jsonl", "\n\n".join(map(json.dumps, OBJECTS))),
    ],
)
def test_files_as_people_save_them(name, content):
    assert read(name, content) == CASES


@pytest.mark.parametrize(
    ("task", "encoding", "warns"),
    [
        ("Сколько стоит доставка?", "cp1251", True),
        ("Is the café’s crème £3?", "cp1252", True),
        ("Czy łódź płynie już w górę rzeki?", "cp1250", True),
        ("Πόσο κοστίζει το ψωμί σήμερα", "cp1253", True),
        ("a+AGEAYg-b ~{ab~}", "ascii", False),
        ("Сколько стоит café?", "utf-16", False),
        ("é \x1b[0m ~{ +AGE- \0", "utf-8", False),
    ],
)
def test_text_is_read_as_it_was_saved_and_a_guess_is_told(task, encoding, warns, caplog):
    assert read("a.csv", f"input,answer\n{task},1\n", encoding)[0].task == task
    assert ("save it as UTF-8" in caplog.text) == warns


def test_a_stray_quote_in_a_tab_separated_file_swallows_no_rows():
    cases = read("a.tsv", 'text\tlabel\n"Best film\tgood\n"Dull" he said\tbad\n')
    assert cases == [Case('"Best film', "good"), Case('"Dull" he said', "bad")]


def test_a_workbook_with_a_cover_sheet_and_a_title():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in (
        ["May"],
        [],
        ["Question", "Answer"],
        ["Café, or tea?", "tea"],
        ["Two; plus two", 4],
    ):
        sheet.append(row)
    workbook.save("a.xlsx")
    assert read_tasks("a.xlsx") == CASES


def test_a_workbooks_cells_are_read_as_shown_and_one_of_several_sheets_must_be_named():
    shown = {
        "01234": (1234, "00000"),
        "012-345": (12345, "000\\-000"),
        "30:00": (dt.timedelta(hours=30), "[h]:mm"),
        "1:02:03": (dt.timedelta(seconds=3723), "[h]:mm:ss"),
        "09:30": (dt.time(9, 30), "hh:mm"),
        "7%": (0.07, "0%"),
        "3.14159": (3.14159, "0.00"),
    }
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["Question", "Answer"])
    for value, pattern in shown.values():
        sheet.append(["Which?", value])
        sheet.cell(sheet.max_row, 2).number_format = pattern
    sheet.merge_cells("A2:A3")
    more = workbook.create_sheet("More")
    more.append(["Question", "Answer"])
    more.append(["Who?", "Bo"])
    workbook.save("a.xlsx")
    with pytest.raises(honed.InputError, match=r"'Sheet', 'More'. Name one, as in a.xlsx#Sheet"):
        read_tasks("a.xlsx")
    assert read_tasks("a.xlsx#Sheet") == [Case("Which?", text) for text in shown]
    assert read_tasks("a.xlsx#more") == [Case("Who?", "Bo")]


@pytest.mark.parametrize("total", [",Total,7", "TOTAL:,,7", ",Grand total,=SUM(C2:C3)", ",Итого,"])
def test_a_total_under_the_tasks_is_no_task(total, caplog):
    cases = read("a.csv", f"id,question,answer\n1,Total,3\n2,Sum 2 and 2,4\n\n{total}\n")
    assert cases == [Case("Total", "3"), Case("Sum 2 and 2", "4")]
    assert "row 5 is a total" in caplog.text
    assert read("b.csv", "text,answer\ntotal,gesamt") == [Case("total", "gesamt")]


def test_columns_can_be_named_and_references_can_be_absent():
    assert read("a.csv", "q,text,gold\na,b,c", input_column="Q", reference_column="gold") == [
        Case("a", "c")
    ]
    assert read("a.csv", "question\na\n") == [Case("a")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv holds no tasks"),
        ("a.csv", "input,answer\n", "a.csv holds no tasks"),
        ("a.csv", "q,a\n1,2", "a.csv, row 1: no column .* --input-column"),
        ("a.csv", "input,answer\na,b\n\nc,\n", "a.csv, row 4: 'answer' is empty. Fill it in"),
        ("a.csv", "input,answer\none, two,b\n", "a.csv, row 2 has 3 cells.*double quotes"),
        ("a.csv", 'input,answer\na,b\n"open,b\nc,d\n', "a.csv, row 3: .*Close the quote"),
        ("a.csv", "input,Input\na,b", "row 1: two columns are named 'input'"),
        (
            "a.jsonl",
            '{"input": "a"}\n{"input": "b"\n{"input": "c"}',
            "a.jsonl, line 2: not valid JSON",
        ),
        ("a.jsonl", '{"input": "a"}\n{"id": "b"}', "a.jsonl, line 2: 'input' is empty"),
        ("a.json", '[{"input": "a"}, 5]', "a.json, item 2 is not an object"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.xlsx", "input,answer", "a.xlsx is not a readable workbook"),
        ("a.pdf", "input", "must end in .csv"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_gets_its_name_place_and_cure(name, content, message):
    with pytest.raises(honed.InputError, match=message):
        read(name, content)


cells = st.text("ab,;|\t\"'\n é", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_cells_survive_any_separator(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("input", "answer"), *rows])
    assert read("a.csv", file.getvalue()) == [Case(*row) for row in rows]


def test_a_column_that_may_have_been_meant_is_named_in_a_warning(caplog):
    read("a.csv", "id,question,answer\n1,Why?,So")
    assert not caplog.text
    read("a.csv", "text,question,category,expected\nOnce,Why?,odd,So")
    assert "in 'question', and the reference in 'category'. Not used: 'text', 'exp" in caplog.text
