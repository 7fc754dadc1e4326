"""`grade` and `score` give users their own rows, whole, and never lose one result to another."""

import csv
import json
import subprocess
import sys
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cotgraph
from cotgraph import CotgraphError, row_files
from cotgraph.scoring import score as scoring
from tests.tiny import write_jsonl

# Its answer is spelled as the gold is, so that no verifier has to start.
TRACE = {"prompt": "Two and two?", "response": "Add them.\nThe answer is 4.", "gold": "4"}
COMMANDS = st.sampled_from([cotgraph.grade, cotgraph.score])
NAMES = st.sampled_from(["grade", "words", "steps", "cotgraph_steps", "final_answer", "x", "é y"])
TEXTS = st.text(st.sampled_from("a1.e+- ,;\t\n\r\"'=@%é🙂"), max_size=6) | st.sampled_from(
    ["+4915112345", "1.10", "-1e-5", "10%\r=1+1", "007", "x" * 600]
)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS
VALUES = st.recursive(
    SCALARS | st.just(1234567890123456789),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


def rows_of(values):
    rows = st.lists(st.dictionaries(NAMES, values, max_size=3), min_size=1, max_size=3)
    return rows.map(lambda some: [TRACE | row for row in some])


def read_back(path):
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        encoded = [field.name for field in table.schema if field.type == pa.json_()]
        return [r | {n: r[n] and json.loads(r[n]) for n in encoded} for r in table.to_pylist()]
    if path.suffix in (".csv", ".tsv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))
    text = path.read_text()
    return json.loads(text) if path.suffix == ".json" else list(map(json.loads, text.splitlines()))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(rows_of(VALUES), COMMANDS, st.sampled_from([".jsonl", ".json", ".parquet"]))
def test_any_rows_come_back_equal(tmp_path_factory, rows, command, ending):
    folder = tmp_path_factory.mktemp("rows")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "ROWS_IN_A_BATCH", 1)
        command(write_jsonl(folder / "in.jsonl", rows), out=(out := folder / f"out{ending}"))
    back = read_back(out)
    assert [{key: one[key] for key in row} for row, one in zip(rows, back, strict=True)] == rows
    added = [set(one) - {key for row in rows for key in row} for one in back]
    assert added == added[:1] * len(rows)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(rows_of(TEXTS), COMMANDS, st.sampled_from([".csv", ".tsv", ".jsonl"]))
def test_a_spreadsheets_cells_come_back_as_typed_and_none_is_a_formula(
    tmp_path_factory, rows, command, ending
):
    folder, typed = tmp_path_factory.mktemp("cells"), pd.DataFrame(rows).fillna("")
    typed.to_csv(folder / "in.csv", index=False, quoting=csv.QUOTE_ALL)
    command(folder / "in.csv", out=(out := folder / f"out{ending}"))
    back = pd.DataFrame(read_back(out))[list(typed)].fillna("")
    if ending != ".jsonl":
        assert not back.map(lambda cell: cell.startswith(("=", "@", "\t", "\r"))).any(axis=None)
        back = back.map(row_files.unescaped)
    assert back.to_dict("list") == typed.map(row_files.unescaped).to_dict("list")


@pytest.mark.parametrize("cell", ["+4915112345", "1.10", "-1e-5", "-0,5"])
def test_a_number_in_a_spreadsheet_needs_no_apostrophe(tmp_path, cell):
    pd.DataFrame([TRACE | {"x": cell}]).to_csv(tmp_path / "in.csv")
    cotgraph.grade(tmp_path / "in.csv", out=tmp_path / "out.csv")
    assert read_back(tmp_path / "out.csv")[0].items() >= {"": "0", "x": cell}.items()


@pytest.mark.parametrize("command", [cotgraph.grade, cotgraph.score])
def test_parquet_keeps_its_types(tmp_path, command):
    columns = {name: [value] * 2 for name, value in TRACE.items()} | {
        "small": pa.array([1, 2], pa.int8()),
        "large": [1234567890123456789, None],
        "unset": pa.array([None, None], pa.string()),
        "when": pa.array([datetime(2026, 3, 4), None], pa.timestamp("ns", "Europe/Oslo")),
        "tags": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int32())),
    }
    pq.write_table(pa.table(columns), source := tmp_path / "rows.parquet")
    command(source, out=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").select(list(columns)) == pq.read_table(source)


def test_graded_rows_read_back_with_their_new_labels_and_their_groups(tmp_path):
    files = [write_jsonl(tmp_path / f"{name}.jsonl", [TRACE | {"correct": False}]) for name in "ab"]
    graded = cotgraph.grade(*files, out=tmp_path / "graded.jsonl")
    assert graded[["correct", "given_correct"]].to_numpy().tolist() == [[True, False]] * 2
    traces = cotgraph.read_traces(tmp_path / "graded.jsonl")
    assert traces[["trace_id", "correct"]].equals(graded[["trace_id", "correct"]])


def test_a_harness_log_that_is_graded_again_reads_back_with_the_last_grades(tmp_path):
    row = {"doc": {"question": "Two and two?"}, "resps": [["The answer is 4."]], "target": "4"}
    files = [write_jsonl(tmp_path / "0.jsonl", [row]), tmp_path / "1.jsonl", tmp_path / "2.jsonl"]
    cotgraph.grade(files[0], out=files[1])
    assert cotgraph.read_traces(files[1])["correct"].tolist() == [True]
    write_jsonl(files[1], [read_back(files[1])[0] | {"correct": False}])
    cotgraph.grade(files[1], out=files[2])
    assert cotgraph.read_traces(files[2])["correct"].tolist() == [True]


def test_empty_replies_count_as_wrong_and_a_row_of_totals_does_not_count(tmp_path):
    replies = ["The answer is 4.", "I cannot say.", "", None]
    rows = [TRACE | {"response": reply, "cost": 1} for reply in replies]
    pd.DataFrame([*rows, {"prompt": "Total", "cost": 4}]).to_csv(source := tmp_path / "rows.csv")
    assert cotgraph.grade(source, out=tmp_path / "out.csv")["correct"].mean() == 0.25
    assert [row["correct"] for row in read_back(tmp_path / "out.csv")] == [
        "True",
        *["False"] * 3,
        "",
    ]
    assert len(cotgraph.score(source)) == 4
    (summary,) = cotgraph.read(source).itertuples()
    assert (summary.traces, summary.empty) == (2, 2)


def test_a_table_lends_its_index():
    table = pd.DataFrame([TRACE, TRACE | {"response": ""}, TRACE], index=[9, 4, 4])
    assert table.assign(words=cotgraph.score(table)["words"])["words"].tolist() == [6, 0, 6]
    assert cotgraph.score(table["response"])["words"].index.tolist() == [9, 4, 4]
    assert cotgraph.grade(table).index.tolist() == [9, 4, 4]


def test_of_two_commands_with_one_out_the_second_is_refused(tmp_path):
    source, out = write_jsonl(tmp_path / "in.jsonl", [TRACE]), tmp_path / "out.jsonl"
    with row_files.row_file(out) as first:
        first.add([{"from": "the first"}], [{}])
        with pytest.raises(CotgraphError, match=r"Another command .* remove .*\.lock"):
            cotgraph.score(source, out=out)
        cotgraph.grade(source, out=tmp_path / "other.jsonl")
    assert read_back(out) == [{"from": "the first"}]
    assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", "out.jsonl", "other.jsonl"}


def test_the_next_command_removes_the_draft_of_one_that_was_killed(tmp_path):
    script = (
        "import os, pathlib\nfrom cotgraph.saving import creating\n"
        "with creating(pathlib.Path('lost.jsonl')) as draft:\n"
        "    draft.write_text('half'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert list(tmp_path.glob(".*.draft"))
    cotgraph.score(pd.DataFrame([TRACE]), out=tmp_path / "out.jsonl")
    assert [path.name for path in tmp_path.iterdir()] == ["out.jsonl"]
