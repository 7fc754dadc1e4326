import csv
import gzip
import io
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cotgraph
from cotgraph import CotgraphError, limits, read_traces
from cotgraph.traces import files
from tests.tiny import write_jsonl

ROWS = [
    {
        "question": "What; is, it?",
        "text": 'One, "two"; three.\nCafé ✓',
        "gold": "042",
        "correct": True,
    },
    {"question": "Why?", "text": "Because.\n\n- It is.", "gold": "NA", "correct": False},
]


def as_csv(rows=ROWS, above=(), header=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(
        [*above, header or rows[0], *(row.values() for row in rows)]
    )
    return text.getvalue()


def as_jsonl(rows=ROWS):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_xlsx(sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as book:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


FORMS = {
    "array": ("t.json", json.dumps(ROWS)),
    "indented array": ("t.JSON", "\ufeff" + json.dumps(ROWS, indent=2)),
    "array in jsonl": ("t.jsonl", json.dumps(ROWS)),
    "lines in json": ("t.json", as_jsonl()),
    "indented objects": ("t.jsonl", "\n".join(json.dumps(row, indent=1) for row in ROWS)),
    "windows lines": ("t.jsonl", "\ufeff" + as_jsonl().replace("\n", "\r\n\r\n")),
    "gzip": ("t.jsonl.gz", gzip.compress(as_jsonl().encode())),
    "csv": ("t.csv", as_csv()),
    "gzipped csv": ("t.csv.gz", gzip.compress(as_csv().encode())),
    "tsv": ("t.tsv", as_csv(delimiter="\t")),
    "tabs in csv": ("t.csv", as_csv(delimiter="\t")),
    "excel": ("t.csv", "\ufeff" + as_csv(delimiter=";").replace("\n", "\r\n") + ";;;\r\n"),
    "title": (
        "t.csv",
        as_csv(above=[["My results, by model, by day"], [], ["Text", ""]], delimiter=";"),
    ),
    "sep line": ("t.csv", "sep=;\n" + as_csv(delimiter=";")),
    "header case": ("t.csv", as_csv(header=[" QUESTION", "Text ", "Gold", "Correct"])),
    "spaced": ("t.csv", as_csv(delimiter="\x1f", quoting=csv.QUOTE_ALL).replace("\x1f", ", ")),
    "joined": ("t.csv", as_csv(ROWS[:1]) + "\n" + as_csv(ROWS[1:])),
    "parquet": ("t.parquet", pd.DataFrame(ROWS).to_parquet()),
    "xlsx": ("t.xlsx", as_xlsx({"Notes": [{"by": "me"}], "Data": ROWS})),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_traces(saved, form):
    traces = read_traces(saved(*FORMS[form]))
    assert traces[list(ROWS[0])].to_dict("records") == ROWS
    pd.testing.assert_frame_equal(traces, read_traces(saved("t.ndjson", as_jsonl())))


def test_a_very_long_cell(saved):
    rows = [ROWS[0] | {"text": "word " * 100_000}]
    assert read_traces(saved("t.csv", as_csv(rows)))["text"][0] == rows[0]["text"]


def test_an_array_is_read_across_chunks_and_faults_keep_their_line(saved, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK", 7)
    text = json.dumps(ROWS * 3, indent=1)
    assert read_traces(saved("t.json", text))["text"].tolist() == [row["text"] for row in ROWS * 3]
    with pytest.raises(CotgraphError, match="line 12: it is not valid JSON"):
        read_traces(saved("t.json", text.replace("false", "flase")))


def zip_bomb():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sheet.xml", b"0" * 120_000_000)
    return file.getvalue()


FAULTS = {
    "encoding": ("t.csv", lambda: as_csv().encode("utf-16"), "not UTF-8"),
    "unquoted comma": (
        "t.csv",
        lambda: "question,text\nQ,A\nQ,one, two\n",
        "line 3: it has 3 cells",
    ),
    "open quote": ("t.csv", lambda: 'question,text\nQ,"A\nQ,B\n', "line 2: its quotation marks"),
    "twin columns": ("t.csv", lambda: "text,Text\nA,B\n", "two columns"),
    "twin sheets": ("t.xlsx", lambda: as_xlsx({"A": ROWS, "B": ROWS}), "the sheets A, B"),
    "empty": ("t.jsonl", lambda: "", "holds no traces"),
    "open array": ("t.json", lambda: json.dumps(ROWS)[:-1], "never closes"),
    "cut gzip": ("t.jsonl.gz", lambda: gzip.compress(as_jsonl().encode())[:-20], "cannot be read"),
    "not parquet": ("t.parquet", lambda: "text", "cannot be read as parquet"),
    "not xlsx": ("t.xlsx", lambda: "text", "cannot be read as xlsx"),
    "ending": ("t.docx", lambda: "", "unknown kind of file"),
    "nesting": (
        "t.jsonl",
        lambda: '{"text": "A", "a": ' + "[" * 101 + "]" * 101 + "}",
        "limit of 100 levels",
    ),
    "endless nesting": ("t.json", lambda: '[{"a": ' + "[" * 100_000, "limit of 100 levels"),
    "trace size": (
        "t.jsonl",
        lambda: as_jsonl([{"text": "a" * (limits.TRACE_CHARACTERS + 1)}]),
        "limit of 4,000,000",
    ),
    "steps": ("t.jsonl", lambda: as_jsonl([{"text": "a\n" * 100_001}]), "limit of 100,000"),
    "row size": ("t.jsonl.gz", lambda: gzip.compress(b"a" * 65_000_000, 1), "limit of 64,000,000"),
    "gzip bomb": (
        "t.jsonl.gz",
        lambda: gzip.compress(b" " * 999_999 + b"\n") * 120,
        "over 200 times",
    ),
    "zip bomb": ("t.xlsx", zip_bomb, "over 200 times"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_name_the_file_and_the_cause(saved, fault):
    name, content, words = FAULTS[fault]
    with pytest.raises(CotgraphError, match=words) as error:
        read_traces(saved(name, content()))
    assert name in str(error.value)


def test_a_folder_is_read_in_numeric_order_and_limit_holds_for_each_file(tmp_path):
    for name in (
        "100.jsonl",
        "20.jsonl",
        ".hidden/1.jsonl",
        "run/run.json",
        "run/3.jsonl",
        "notes.txt",
    ):
        write_jsonl(tmp_path / name, ROWS)
    assert read_traces(tmp_path, limit=1)["group"].tolist() == ["20", "100"]


def test_ids_are_stable_and_tell_repeats_apart():
    rows = [
        {"question": "A  b\n", "text": "T"},
        {"question": "A b", "text": "T"},
        {"question": "A b", "text": "T"},
    ]
    traces = read_traces(pd.DataFrame([*rows, {"text": "T", "id": "own"}, {"text": "U"}]))
    assert traces["question_id"].tolist() == ["65d8ad7b3574d7ed"] * 3 + ["own", "row-5"]
    assert traces["trace_id"].is_unique
    assert traces["trace_id"][0] == "30df2ad8cced13c0"
    pd.testing.assert_frame_equal(read_traces(traces), traces)


def test_a_missing_file_is_not_taken_for_a_data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CotgraphError, match="does not exist"):
        read_traces("results/base.jsonl")


CELLS = st.text(st.sampled_from("ab1 ,;\t\n\"'=+-@é🙂"), max_size=12).filter(str.strip)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(
        st.fixed_dictionaries(
            {"question": CELLS, "text": CELLS, "gold": CELLS, "correct": st.none() | st.booleans()}
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([".jsonl", ".json", ".csv", ".tsv", ".parquet"]),
)
def test_written_traces_read_back_the_same(tmp_path_factory, rows, ending):
    out = tmp_path_factory.mktemp("written") / f"t{ending}"
    cotgraph.read(pd.DataFrame(rows), out=out)
    pd.testing.assert_frame_equal(read_traces(out), read_traces(pd.DataFrame(rows)))


def test_no_cell_is_a_formula_and_no_file_is_overwritten(tmp_path):
    traces = pd.DataFrame([{"question": "=1+1", "text": "-2+cmd", "gold": "-5", "@note": "@x"}])
    cotgraph.read(traces, out=tmp_path / "t.csv")
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    assert [row[name] for name in ("question", "text", "gold", "'@note")] == [
        "'=1+1",
        "'-2+cmd",
        "-5",
        "'@x",
    ]
    with pytest.raises(CotgraphError, match="exists already"):
        cotgraph.read(traces, out=tmp_path / "t.csv")


@pytest.mark.parametrize("texts", [["Add them.\nFour."], ["Two and two."], ["x" * 5000], ["a\0 b"]])
def test_the_texts_of_traces_are_no_source(texts):
    with pytest.raises(CotgraphError, match=r"pandas\.DataFrame\(\{'text': texts\}\)"):
        read_traces(texts)
