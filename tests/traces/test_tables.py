"""The types of a spreadsheet's columns, and data sets from the hub."""

import csv

import datasets
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError, read_traces
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import TraceStream
from tests.tiny import write_jsonl

TYPED = {
    "tokens": (["12", "", "-3"], [12, None, -3]),
    "reward": (["0.5", "NaN", "1e-3"], [0.5, None, 0.001]),
    "comma": (["0,5", "1", "1,250"], [0.5, 1, 1.25]),
    "commas": (["1,200", "35", "18,001"], [1200, 35, 18001]),
    "points": (["1.200", "35", "18.001"], [1200, 35, 18001]),
    "both": (["1.200,5", "35", "0,5"], [1200.5, 35, 0.5]),
    "spaces": (["1\u00a0201", "35", ""], [1201, 35, None]),
    "fixed": (["1.200", "35.000", "18.001"], [1.2, 35, 18.001]),
    "shortest": (["1.201", "35", "18.001"], [1.201, 35, 18.001]),
    "answer_length": (["1", "2", "3"], [1, 2, 3]),
    "valid": (["TRUE", "false", ""], [True, False, None]),
}
TEXTS = {
    "gold": ["042", "1.50", "7"],
    "predicted_answer": ["42", "1.50", "7"],
    "sample_id": ["1.10", "1.1", "1e3"],
    "taskId": ["1", "2", "3"],
    "code": ["007", "8", "9"],
    "serial": ["1", "2", "12345678901234567890"],
    "ambiguous": ["1,501", "2", "3"],
    "level": ["1", "2", "hard"],
}


def test_a_spreadsheets_numbers_are_numbers_but_its_ids_and_answers_are_text(tmp_path):
    cells = {"text": "ABC"} | TEXTS | {name: own for name, (own, _) in TYPED.items()}
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([cells, *zip(*cells.values(), strict=True)])
    expected = TEXTS | {name: values for name, (_, values) in TYPED.items()}
    table = read_traces(tmp_path / "t.csv")
    assert table[list(expected)].to_dict("list") == expected
    streamed = [row.traces[0] for row in TraceStream([tmp_path / "t.csv"], ReadOptions()).rows()]
    assert {name: [trace.get(name) for trace in streamed] for name in expected} == expected


@pytest.mark.parametrize(
    ("golds", "answer", "expected"),
    [
        (["2,5", "1.251", "7"], "2.5", ["2.5", "1251", "7"]),
        (["2,5", "0,75", ""], "2.5", ["2.5", "0.75"]),
        (["2,5", "3", "7"], "2 or 5", ["2,5", "3", "7"]),
        (["2,5", "(1,2)", "7"], "2.5", ["2,5", "(1,2)", "7"]),
        (["1,200", "3", "7"], "1200", ["1,200", "3", "7"]),
    ],
)
def test_a_gold_has_a_decimal_comma_if_a_trace_shows_it(tmp_path, golds, answer, expected):
    rows = "".join(f"So it is {answer}.;{gold}\n" for gold in golds)
    (tmp_path / "t.csv").write_text(f"text;gold\n{rows}")
    assert read_traces(tmp_path / "t.csv")["gold"].dropna().tolist() == expected


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A folder that the real `datasets` library loads wherever the hub is asked for."""
    load = datasets.load_dataset
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **own: load(str(tmp_path), **own))
    return tmp_path


ROWS = [{"question": f"Q{n}", "text": f"One.\nTwo {n}.", "level": n} for n in (1, 2)]


@pytest.mark.parametrize("ending", ["csv", "json", "jsonl", "parquet"])
def test_a_data_set_on_the_hub_in_any_format(hub, ending):
    frame, path = pd.DataFrame(ROWS), hub / f"train.{ending}"
    if ending.startswith("json"):
        frame.to_json(path, orient="records", lines=ending == "jsonl")
    else:
        getattr(frame, f"to_{ending}")(path, index=False)
    assert read_traces("owner/name")[list(frame)].to_dict("records") == ROWS


def test_mixed_shapes_and_pictures_on_the_hub_and_on_disk(hub, tmp_path_factory):
    parts = [{"type": "reasoning", "reasoning": "Think."}, {"type": "text", "text": "Four."}]
    turns = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": parts}]
    turn = {"role": datasets.Value("string"), "content": datasets.Json()}
    picture = {"bytes": datasets.Value("binary"), "path": datasets.Value("string")}
    table = datasets.Dataset.from_dict(
        {"messages": [turns], "picture": [{"bytes": b"no picture", "path": None}]},
        datasets.Features(messages=datasets.List(turn), picture=picture),
    ).cast_column("picture", datasets.Image())
    table.to_parquet(hub / "train.parquet")
    datasets.DatasetDict(train=table).save_to_disk(saved := tmp_path_factory.mktemp("saved"))
    for source in ("owner/name", saved):
        (trace,) = read_traces(source).itertuples()
        assert (trace.question, trace.text) == ("Q", "<think>\nThink.\n</think>\n\nFour.")


def test_a_damaged_data_set_on_the_hub_is_explained(hub):
    write_jsonl(hub / "train.jsonl", ROWS).write_text('{"text": "A"}\n{"text"')
    with pytest.raises(CotgraphError, match="cannot be read from the Hugging Face hub"):
        read_traces("owner/name")


@pytest.mark.parametrize(
    "last_row", ["Total,,,9", ",Average,,9", ",Source: our own runs,,", "Note,,,"]
)
def test_totals_and_notes_below_a_table_are_not_even_empty_traces(tmp_path, last_row):
    (tmp_path / "t.csv").write_text(f"id,question,text,cost\n1,Why?,So.,4\n2,How?,,5\n{last_row}\n")
    (summary,) = cotgraph.read(tmp_path / "t.csv").itertuples()
    assert (summary.traces, summary.empty) == (1, 1)
