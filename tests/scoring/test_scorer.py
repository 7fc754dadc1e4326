import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError, Scorer
from cotgraph.metrics.table import METRICS
from cotgraph.observer import loading
from tests.tiny import make_traces, write_jsonl

QUESTION = "A shelf holds 8 tins. How many tins are on 9 shelves?"
CHECKED = (
    "<think>Each shelf has eight, so I multiply.\nSo the answer is 72.\n"
    "Let me check that by adding up nine eights.</think>\nThe answer is \\boxed{72}."
)
OPENING = "I should count the tins first.\n"
STUCK = OPENING + "Wait, perhaps each shelf holds one more tin than I thought.\n" * 200


def test_the_text_metrics_of_known_texts():
    checked, stuck = Scorer().score([CHECKED, STUCK], [QUESTION] * 2).to_dict("records")
    assert (checked["has_loop"], checked["repeated_share"]) == (False, 0)
    assert np.isnan(checked["loop_start"])
    assert checked["after_answer_share"] == pytest.approx(9 / 21)
    assert CHECKED[int(checked["answer_start"]) :].startswith("So the answer is 72")
    assert (checked["check_share"], checked["conclude_share"]) == (1 / 4, 2 / 4)
    assert stuck["has_loop"]
    assert stuck["loop_start"] == pytest.approx(len(OPENING), abs=2)
    assert stuck["repeated_share"] > 0.95
    assert np.isnan(stuck["after_answer_share"])


def test_an_answer_before_in_or_after_a_loop_is_found():
    answer = "So the answer is 72.\n"
    texts = [answer + STUCK, OPENING + answer * 200, STUCK + answer]
    scores = Scorer().score(texts, [QUESTION] * 3)
    assert scores["has_loop"].all()
    assert scores["answer_start"].tolist() == [0, len(OPENING), len(STUCK)]


def test_a_part_is_measured_alone():
    words = {part: Scorer(part=part).score(CHECKED)["words"][0] for part in ("thinking", "reply")}
    assert words["thinking"] == 21
    assert sum(words.values()) == Scorer().score(CHECKED)["words"][0]


@pytest.mark.parametrize("with_run", [False, True])
def test_every_text_has_one_row_even_an_empty_one(tiny_run, with_run):
    scorer = Scorer(tiny_run if with_run else None)
    table = scorer.score(
        pd.Series(["", CHECKED, " \n", None, "half \ud83d"], index=[9, 8, 7, 6, 5], dtype=object)
    )
    assert table["steps"].to_dict() == {9: 0, 8: 4, 7: 0, 6: 0, 5: 1}
    assert ("cycle_count" in table) == with_run
    never_missing = [name for name in table if not METRICS[name].can_be_missing]
    assert (table.loc[9, never_missing] == 0).all()
    assert table.loc[9].drop(never_missing).isna().all()
    assert scorer.score([]).dtypes.equals(table.dtypes)
    assert len(scorer.score([""])) == 1


def test_its_values_are_a_runs_and_its_observer_loads_once(tmp_path, tiny_model, monkeypatch):
    rows = [*make_traces(12), {"question": QUESTION, "text": CHECKED}, {"text": STUCK}]
    run = cotgraph.analyze(
        pd.DataFrame(rows), out=tmp_path, model=tiny_model, k=6, split="sentences", window=256
    )
    loads, load = [], loading.load_observer
    monkeypatch.setattr(loading, "load_observer", lambda *given: loads.append(1) or load(*given))
    scorer, texts, questions = Scorer(run), run.traces["text"], run.traces["question"]
    scorer.score(texts, metrics=["words"])
    assert not loads
    halves = [scorer.score(texts[half], questions[half]) for half in (slice(5), slice(5, None))]
    pd.testing.assert_frame_equal(pd.concat(halves), run.metrics.iloc[:, 5:])
    assert len(loads) == 1

    pickled = pickle.dumps(scorer)
    assert b"Llama" not in pickled
    pd.testing.assert_frame_equal(pickle.loads(pickled).score(texts[:5], questions[:5]), halves[0])


def test_text_metrics_import_no_torch():
    script = (
        "import sys, cotgraph; cotgraph.Scorer().score(['Wait. It is 7.'])\n"
        "sys.exit(' '.join({'torch', 'transformers'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Scorer().score(["a"], ["b", "c"]), "1 texts, but 2 questions"),
        (lambda: Scorer().score([{"role": "user"}]), "list of texts, not of dict"),
        (lambda: Scorer().score(None), "must be a list of texts"),
        (lambda: Scorer().score(pd.DataFrame({"text": ["a"]})), "one column"),
        (lambda: Scorer().score(["a"], metrics=["cycle_count"]), "needs a run"),
        (lambda: Scorer().score(["a"], metrics=["loops"]), "no metric loops.*has_loop"),
        (lambda: Scorer(k=8), "Name the run"),
    ],
)
def test_bad_input_is_explained(call, words):
    with pytest.raises(CotgraphError, match=words):
        call()


def test_a_run_keeps_a_users_kinds_and_lends_them(tmp_path, tiny_model, caplog):
    lines = {"zweifel": "Moment, das stimmt nicht mit {}.", "rechnung": "Also ergibt die Summe {}."}
    examples = [{"text": lines[kind].format(n), "kind": kind} for kind in lines for n in range(15)]
    text = "\n".join([lines["zweifel"].format(1), *[lines["rechnung"].format(n) for n in range(3)]])
    traces = pd.DataFrame({"question": list("abcdefgh"), "text": text})
    out, kinds = tmp_path / "run", write_jsonl(tmp_path / "kinds.jsonl", examples)

    plain = cotgraph.analyze(traces, out=out, model=tiny_model, k=2)
    assert plain.metrics["doubt_share"].isna().all()
    assert "apply only to English" in caplog.text

    cotgraph.analyze(traces, out=out, kinds=kinds)
    kinds.unlink()
    run = cotgraph.analyze(out, out=out)
    assert "doubt_share" not in run.metrics
    assert run.sentences["kind"][:2].tolist() == ["zweifel", "rechnung"]
    assert (
        set(run.metrics["zweifel_share"]) == {0.25} == set(Scorer(run).score(text)["zweifel_share"])
    )
    assert "doubt_share" in cotgraph.analyze(out, out=out, kinds="shipped").metrics
    assert not (out / "kinds.json").exists()


def test_phrases_are_metrics_and_a_series_keeps_its_index():
    scorer = cotgraph.Scorer(phrases=["let me check", "Wait", "wait!"])
    texts = pd.Series(["Wait! Let me\ncheck. Wait, let me check.", "No waiting."], index=[7, 3])
    table = scorer.score(texts, metrics=["says_let_me_check", "wait", "wait!"])
    assert table.to_dict("index") == {
        7: {"says_let_me_check": 2, "says_wait": 2, "says_wait_": 1},
        3: {"says_let_me_check": 0, "says_wait": 0, "says_wait_": 0},
    }
    assert scorer.reward("Let me check", -1).__name__ == "says_let_me_check_reward"
