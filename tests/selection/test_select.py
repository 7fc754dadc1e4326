import json
import logging

import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.cli import main
from cotgraph.metrics.table import METRICS, Metric
from cotgraph.runs.trace_set import open_trace_set
from cotgraph.selection.ranking import diverse
from tests.tiny import write_jsonl

PLAIN = {"allow_wrong": True, "allow_loops": True, "ignore_questions": True}
POOL = pd.DataFrame(
    [
        {"question": "sound", "text": "Fine.\nDone.", "correct": True},
        {"question": "unlabelled", "text": "Also fine."},
        {
            "question": "repeats",
            "text": "".join(f"Combining like terms:\n{n}x\n" for n in range(4)),
        },
        {"question": "wrong", "text": "Not fine.", "correct": False},
        {"question": "cut", "text": "Fine, but", "truncated": True},
        {"question": "thinking", "text": "<think>\nStill at it.", "truncated": False},
        {"question": "loops", "text": "and again " * 400},
    ]
)
SOUND = ["sound", "unlabelled", "repeats"]


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("keywords", "chosen"),
    [
        ({}, SOUND),
        ({"allow_wrong": True}, [*SOUND, "wrong"]),
        ({"allow_unfinished": True}, [*SOUND, "cut", "thinking"]),
        ({"allow_loops": True}, [*SOUND, "loops"]),
        ({"only_finished": True, "loop_free": True, "allow_loops": True}, SOUND),
        ({"only_correct": True}, ["sound"]),
        ({"where": "not correct"}, ["wrong"]),
        ({"where": "has_loop"}, ["loops"]),
        ({"phrase": "like terms", "where": "says_like_terms > 0"}, ["repeats"]),
    ],
)
def test_bad_traces_stay_out_unless_they_are_asked_for(keywords, chosen):
    assert cotgraph.select(POOL, **keywords)["question"].tolist() == chosen


def test_traces_that_could_not_be_judged_are_counted(caplog):
    cotgraph.select(POOL[["question", "text"]])
    assert "7 of 7 traces may be wrong" in caplog.text


def test_the_command_says_what_it_left_out_and_covers(capsys, tmp_path):
    pool = tmp_path / "pool.jsonl"
    POOL.to_json(pool, orient="records", lines=True)
    main(["select", str(pool), "-n", "5", "--out", str(tmp_path / "chosen.jsonl")])
    out, err = capsys.readouterr()
    assert out.startswith("Chose 3 examples. They cover 3 questions.")
    assert "Left out 2 more, as traces that are unfinished (--allow-unfinished)." in err
    assert sum(int(line.split()[2]) for line in err.splitlines() if "Left out" in line) == 7 - 3
    assert "Only 3 traces qualify" in err
    assert len(rows_in(tmp_path / "chosen.jsonl")) == 3


def test_no_question_gets_a_second_trace_before_each_has_one():
    pool = pd.DataFrame({"question": list("aaabbc"), "text": ["go " * n for n in range(6, 0, -1)]})

    def chosen(**keywords):
        return cotgraph.select(pool, 5, by="words", **keywords)["words"].tolist()

    assert chosen() == [6, 3, 1, 5, 2]
    assert chosen(one_per_question=True) == [6, 3, 1]
    assert chosen(ignore_questions=True) == [6, 5, 4, 3, 2]
    assert chosen(lowest=True) == [1, 2, 4, 3, 5]
    assert sorted(cotgraph.select(pool, 3)["question"]) == list("abc")


def test_rows_keep_their_turns_labels_and_origins(tmp_path):
    def chat(*contents):
        roles = ["system", "user", "assistant", "user", "assistant"][-len(contents) :]
        return [{"role": r, "content": c} for r, c in zip(roles, contents, strict=True)]

    chats = [
        chat("Be brief.", "Hello?", "Hello.", "Two and two?", "<think>\nAdd.\n</think>\nIt is 4."),
        chat("Three and one?", "It is 5."),
        chat("One and three?", "<think>\nAdd one.\nAnd one more.\n</think>\nIt is 4."),
    ]
    source = write_jsonl(tmp_path / "chats.jsonl", [{"messages": c, "gold": "4"} for c in chats])
    cotgraph.select(source, out=tmp_path / "chosen.jsonl")
    rows = rows_in(tmp_path / "chosen.jsonl")
    assert [row["messages"] for row in rows] == chats[::2]
    assert [row["origin_row"] for row in rows] == [1, 3]
    assert [rows[0][name] for name in ("correct", "gold", "group")] == [True, "4", "chats"]
    assert cotgraph.select(source, part="thinking", where="steps == 2").index.tolist() == [2]


def test_the_highest_are_written_unchanged_beside_the_plain_choices(tmp_path, tiny_run):
    keywords = {"by": "edges", "refits": 1, **PLAIN}
    table = cotgraph.select(tiny_run, 5, out=tmp_path / "a.jsonl", **keywords).set_index("choice")
    metrics = tiny_run.metrics.query("depth == 1 and k == 12").set_index("trace_id")
    chosen = [row["trace_id"] for row in rows_in(tmp_path / "a.jsonl")]
    assert metrics["edges"][chosen].tolist() == metrics["edges"].nlargest(5).tolist()
    longest = tiny_run.steps.groupby("trace_id")["tokens"].sum().nlargest(5)
    assert table.loc["longest", "tokens"] == longest.mean()
    assert table.loc["longest", "overlap"] == len({*chosen} & {*longest.index}) / 5
    source = tiny_run.traces.set_index("trace_id").loc[chosen]
    assert cotgraph.read_traces(tmp_path / "a.jsonl")["text"].tolist() == source["text"].tolist()

    beyond = cotgraph.select(tiny_run, 5, beyond_length=True, **keywords)
    assert beyond["steps"].mean() < table.loc["chosen", "steps"]
    short = cotgraph.select(tiny_run, max_tokens=int(longest.iloc[1]), **PLAIN)
    assert len(short) == 59
    with pytest.raises(CotgraphError, match="exists already"):
        cotgraph.select(tiny_run, 5, out=tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("n", "keywords", "message"),
    [
        (0, {}, "at least 1"),
        (1, {"where": "words < 0"}, "No trace qualifies"),
        (1, {"by": "diameter"}, "needs a run"),
        (1, {"where": "nodes > 1"}, "needs a run"),
        (1, {"max_tokens": 9}, "needs a run"),
        (1, {"by": "diversity"}, "needs one run"),
        (1, {"k": 9}, "no such codebook"),
        (1, {"by": "wrods"}, "no metric wrods"),
        (1, {"lowest": True}, "a metric"),
    ],
)
def test_what_cannot_be_done_is_refused(n, keywords, message):
    with pytest.raises(CotgraphError, match=message):
        cotgraph.select(POOL, n, **keywords)


def test_diversity_reaches_small_clusters_and_takes_questions_in_turn():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(5), [400, 3, 3, 3, 3])
    vectors = (100 * np.eye(5)[clusters] + rng.normal(size=(412, 5))).astype(np.float32) / 10
    assert len(set(clusters[diverse(vectors, np.arange(412), 7, rng)])) == 5
    chosen = diverse(vectors, np.arange(412) % 9, 18, rng)
    assert len(set(chosen)) == 18
    assert np.bincount(chosen % 9).tolist() == [2] * 9


def test_diversity_is_in_the_embedding_of_the_chosen_codebook(run_copy):
    cotgraph.embed(run_copy, epochs=1)
    vectors = run_copy.embeddings()
    chosen = cotgraph.select(run_copy, 30, by="diversity", **PLAIN | {"ignore_questions": False})
    assert chosen["question_id"].is_unique
    other = cotgraph.select(run_copy, 9, by="diversity", depth=0.5, k=8, **PLAIN)
    assert (
        other.index.tolist() != cotgraph.select(run_copy, 9, by="diversity", **PLAIN).index.tolist()
    )
    np.testing.assert_array_equal(cotgraph.open_run(run_copy.folder).embeddings(), vectors)


def test_refits_rank_by_the_mean_over_codebooks(run_copy):
    chosen = cotgraph.select(run_copy, 10, refits=3, **PLAIN)
    trace_set = open_trace_set([run_copy])
    setting = trace_set.main_setting
    draws = [trace_set.choose(setting, refit=n).of_graph("diameter") for n in range(3)]
    means = pd.Series(np.mean(draws, axis=0))
    np.testing.assert_allclose(means[chosen.index], means.nlargest(10))
    assert not np.allclose(draws[0], means)


def test_a_ranking_takes_the_codebooks_that_it_needs_or_is_refused(run_copy, monkeypatch, caplog):
    def plant(name, noise):
        """A trace's number, and noise that each codebook draws anew."""

        def compute(chosen):
            rng = np.random.default_rng(chosen.paths.nodes.tolist())
            return chosen.traces + rng.normal(0, noise, len(chosen))

        monkeypatch.setitem(METRICS, name, Metric(name, name, "", "", compute, "codebook"))

    for name, noise in {"hop_diameter": 0.1, "edges": 22, "diameter": 10_000}.items():
        plant(name, noise)
    steady, noisy = (
        cotgraph.select(run_copy, 30, by=by, **PLAIN) for by in ("hop_diameter", "edges")
    )
    assert steady.attrs["refits"] == 4 < noisy.attrs["refits"]
    assert noisy.index.isin(range(30, 60)).sum() >= 26
    with pytest.raises(CotgraphError, match=r"diameter cannot rank.*hop_diameter.? can"):
        cotgraph.select(run_copy, 30, by="diameter", **PLAIN)
    with caplog.at_level(logging.INFO):
        assert cotgraph.select(run_copy, 30, **PLAIN).index.tolist() == steady.index.tolist()
    assert "Choosing by hop_diameter instead" in caplog.text
