import json
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.cli import main
from cotgraph.scoring import score as scoring
from tests.tiny import make_traces, write_jsonl

TEXTS = [
    "Two and two make four.\nThe answer is 4.",
    "Wait, let me check that. " * 200,
    "=1+1, so the answer is 2.\u2028" + "Let me look once more. " * 4 + "The answer is 2.",
    "",
]
ROWS = [
    {"prompt": f"Question {n}?", "response": text, "words": "mine", "meta": {"level": n}}
    for n, text in enumerate(TEXTS)
]
WHERE = "not has_loop and after_answer_share < 0.3"


@pytest.fixture
def source(tmp_path):
    return write_jsonl(tmp_path / "rows.jsonl", ROWS)


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_users_rows_are_parted_whole_and_in_order(tmp_path, source):
    kept, rejected = tmp_path / "kept.jsonl", tmp_path / "rejected.jsonl"
    table = cotgraph.score(source, where=WHERE, out=kept, rejected=rejected)
    assert table["passes"].tolist() == [True, False, False, False]
    assert table.attrs["removed"] == {"not has_loop": 1, "after_answer_share < 0.3": 3}
    written = rows_in(kept) + rows_in(rejected)
    assert [{key: row[key] for key in ROWS[0]} for row in written] == ROWS
    assert [row["cotgraph_words"] for row in written] == table["words"].tolist()
    assert [row["loop_start"] for row in written] == [None, 0, None, None]
    assert written[1]["rejected_by"] == "not has_loop; after_answer_share < 0.3"
    assert cotgraph.read_traces(kept)["text"].tolist() == TEXTS[:1]


@pytest.mark.parametrize("ending", [".json", ".parquet", ".csv", ".tsv"])
def test_each_kind_of_file_reads_back_though_columns_come_late(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(scoring, "CHARACTERS_IN_A_BATCH", 1)
    rows = [ROWS[0] | {"mixed": 1, "late": None}, ROWS[2] | {"mixed": [{}], "late": 7, "last": 1}]
    source = write_jsonl(tmp_path / "rows.jsonl", rows)
    kept, none = tmp_path / f"kept{ending}", tmp_path / f"none{ending}"
    cotgraph.score(source, where="words > 0", out=kept, rejected=none)
    traces = cotgraph.read_traces(kept)
    assert traces["text"].tolist() == [TEXTS[0], TEXTS[2]]
    assert (traces["late"].iloc[1], traces["last"].iloc[1]) == (7, 1)
    read = {".json": pd.read_json, ".parquet": pd.read_parquet}.get(ending, pd.read_csv)
    assert not len(read(none))
    assert ("'=1+1" in kept.read_text(errors="replace")) == (ending in (".csv", ".tsv"))


def test_an_offset_is_a_whole_number_though_most_are_missing(tmp_path, source):
    cotgraph.score(source, where="not has_loop", out=tmp_path / "kept.parquet")
    assert pq.read_table(tmp_path / "kept.parquet")["loop_start"].type == pa.int64()


def test_a_phrase_is_a_metric_to_filter_by(source):
    table = cotgraph.score(source, phrase="let me check", where="says_let_me_check == 0")
    assert table["passes"].tolist() == [True, False, True, True]


def test_it_reads_as_every_command_does(tmp_path, caplog):
    texts = ["Four.", "Five.", "Add them. " * 30 + "And then we"]
    files = [
        write_jsonl(tmp_path / name / "out.jsonl", [{"text": t} for t in texts]) for name in "ab"
    ]
    assert cotgraph.score(files)["group"].unique().tolist() == ["a/out", "b/out"]
    assert "look cut off" in caplog.text
    with pytest.raises(CotgraphError, match="steps are past the limit"):
        cotgraph.score(pd.Series(["a\n" * 100_001]))


def test_conditions_reach_the_rows_own_fields(tmp_path, source):
    assert cotgraph.score(source, where="`meta.level` >= 2")["passes"].sum() == 2
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("text,votes,most,verified\nOne.,9,10,TRUE\nTwo.,11,10,TRUE\nSix.,1,2,FALSE\n")
    table = cotgraph.score(sheet, where="votes < most and verified")
    assert table["passes"].tolist() == [True, False, False]


def test_a_row_of_several_traces_is_kept_if_all_pass(tmp_path):
    rows = [{"problem": "?", "generations": texts} for texts in (TEXTS[:2], TEXTS[::2], TEXTS[:1])]
    cotgraph.score(pd.DataFrame(rows), where="not has_loop", out=tmp_path / "kept.jsonl")
    assert [row["has_loop"] for row in rows_in(tmp_path / "kept.jsonl")] == [[False] * 2, [False]]


def test_the_values_are_a_runs(tmp_path, tiny_model):
    rows = [
        row | {"text": row["text"] + "\n</think>\nThe answer is 3." * (n > 0)}
        for n, row in enumerate(make_traces(6))
    ]
    source = write_jsonl(tmp_path / "rows.jsonl", rows)
    run = cotgraph.analyze(source, out=tmp_path / "run", model=tiny_model, k=5)
    for part in ("all", "thinking", "reply"):
        expected = cotgraph.export(run, out=tmp_path / f"{part}.jsonl", part=part)
        table = cotgraph.score(source, run=run, part=part, where="steps > 0").query("passes")
        assert len(table) == 6 - (part == "reply")  # The first never left its thinking.
        names = table.columns.intersection(expected.columns)
        assert {"diameter", "words"} < set(names)
        pd.testing.assert_frame_equal(table[names].reset_index(drop=True), expected[names])


def test_several_processes_give_the_same_rows_with_no_torch_and_no_main_guard(tmp_path):
    source = write_jsonl(tmp_path / "rows.jsonl", make_traces(40))
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, cotgraph\n"
        "from cotgraph.scoring import score\n"
        "score.CHARACTERS_IN_A_BATCH = 500\n"
        "cotgraph.score('rows.jsonl', out='two.jsonl', workers=2)\n"
        "assert 'torch' not in sys.modules and 'loky.backend.popen_loky_posix' in sys.modules"
    )
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    cotgraph.score(source, out=tmp_path / "one.jsonl")
    assert (tmp_path / "two.jsonl").read_text() == (tmp_path / "one.jsonl").read_text()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"where": "loop"}, "no column loop.*has_loop.*meta.level"),
        ({"where": "diameter > 1"}, "needs a run"),
        ({"rejected": "no.jsonl"}, "Give a condition"),
        ({"where": WHERE, "out": "a.jsonl", "rejected": "./a.jsonl"}, "two files"),
        ({"out": "rows.jsonl"}, "exists already"),
        ({"out": "a.jsonl", "limit": 9999}, "line 3005"),
    ],
)
def test_a_refusal_leaves_no_file(tmp_path, monkeypatch, source, keywords, message):
    monkeypatch.chdir(tmp_path)
    if "limit" in keywords:
        monkeypatch.setattr(scoring, "BATCHES_DONE_ALONE", 0)
        source.write_text(source.read_text() + '{"response": "A"}\n' * 3000 + "{broken\n")
    with pytest.raises(CotgraphError, match=message):
        cotgraph.score(source, workers=1, **keywords)
    assert list(tmp_path.iterdir()) == [source]


def test_the_command_says_what_each_condition_removed(source, capsys):
    assert main(["score", str(source), "--where", WHERE]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "1 of 4 traces pass" in said
    assert "not has_loop 1 0 0 after_answer_share < 0.3 3 2 2" in said
    assert main(["score", str(source), "--json"]) == 0
    assert [row["row"] for row in json.loads(capsys.readouterr().out)] == [1, 2, 3, 4]


def test_a_condition_on_correct_grades_traces_that_have_only_golds():
    rows = pd.DataFrame(
        {
            "question": ["What is 2 + 2?", "What is 2 + 3?", "Why?"],
            "text": ["The answer is 4.", "The answer is 6.", "Because."],
            "gold": ["4", "5", None],
        }
    )
    assert cotgraph.score(rows, where="correct")["passes"].tolist() == [True, False, False]
    assert cotgraph.score(rows, where="not correct")["passes"].tolist() == [False, True, False]
