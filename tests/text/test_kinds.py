import logging

import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.text.kinds import KINDS, KindClassifier, shipped_classifier
from cotgraph.text.kinds.rebuild import rebuilt_classifier, shipped_examples
from cotgraph.traces import kinds_file
from cotgraph.traces.kinds_file import fit_kinds_file

QUESTION = "A kite has diagonals of 6 cm and 10 cm. What is its area?"
TRACE = {
    "Okay, so the kite has diagonals of 6 cm and 10 cm.": "restate",
    "I remember that a kite's area is half the product of its diagonals.": "recall",
    "Next, I'll multiply them.": "plan",
    "6 × 10 = 60, and half of that is 20.": "work",
    "Wait, that doesn't seem right.": "doubt",
    "Let me double-check the halving.": "check",
    "So the answer is 30.": "conclude",
}


def test_a_trace_that_is_not_among_the_examples_gets_every_kind():
    assert not any(set(TRACE) & set(example.sentences) for example in shipped_examples())
    assert cotgraph.kinds_of(list(TRACE), question=QUESTION) == list(TRACE.values())
    assert set(TRACE.values()) == set(KINDS)


def test_the_script_rebuilds_what_ships(tmp_path):
    rebuilt_classifier().save(tmp_path / "english.json")
    rebuilt, shipped = KindClassifier.load(tmp_path / "english.json"), shipped_classifier()
    assert rebuilt.english_words == shipped.english_words
    assert (rebuilt.lexicon.terms, rebuilt.lexicon.cues) == (
        shipped.lexicon.terms,
        shipped.lexicon.cues,
    )
    assert rebuilt.features.equals(shipped.features)
    # Weights are rounded to 0.01, and another processor may round the other way.
    np.testing.assert_allclose(rebuilt.weights, shipped.weights, atol=0.015)


def test_a_traces_kinds_do_not_depend_on_its_neighbours():
    examples = [example for example in shipped_examples() if example.question][::5]
    # The halves of these traces are harder to call than what was fitted, so a leak would show.
    traces = [[" ".join(s.split()[::2]) for s in example.sentences] for example in examples]
    traces += [[], ["", "a\0b", " " * 200 + "x"]]
    questions = [*(example.question for example in examples), "", "\0"]
    classify = shipped_classifier().classify
    for trace, question, kinds in zip(traces, questions, classify(traces, questions), strict=True):
        assert len(kinds) == len(trace)
        assert kinds.tolist() == classify([trace], [question])[0].tolist()


@pytest.mark.parametrize(
    "trace",
    [
        ["等等，让我检查一下。", "3 × 4 = 12"],
        ["確認しましょう。"],
        ["답은 12입니다."],
        ["Проверим."],
        ["دعني أتحقق من ذلك"],
        ["Άρα η απάντηση είναι 12."],
        ["Die Antwort ist also 12."],
        ["Moment, das stimmt nicht mit 1.", "Also ergibt die Summe 3.", "Also ergibt die Summe 4."],
        ["Donc la réponse est 12."],
        ["Primero calculamos el área."],
        ["Então a resposta é 12."],
        ["Dus het antwoord is 12."],
        ["Sprawdźmy to jeszcze raz.", "Wynik to 12."],
        ["Vậy đáp án là 12."],
        ["Tarkistetaan laskelma vielä kerran.", "Vastaus on 12."],
    ],
)
def test_outside_english_the_kinds_are_missing_and_it_says_so(trace, caplog):
    assert cotgraph.kinds_of(trace, question=QUESTION) == [None] * len(trace)
    assert "English only" in caplog.text


@pytest.mark.parametrize(
    "trace",
    [
        ["72"],
        [r"\begin{pmatrix} \cos\theta \end{pmatrix} \mathbf{v} \qquad \begin{bmatrix}"],
        ["(1 + cosθ)² + (λx)² = 2 + 2cosθ + xₙ₋₁"],
        ["Zoë buys 3 éclairs at the café."],
        ["He has 4 gumballs.", "Gumballs weigh 2 ounces.", "He sells gumballs to Thaddeus."],
    ],
)
def test_formulas_names_and_rare_words_are_english(trace):
    assert None not in cotgraph.kinds_of(trace)


def test_a_foreign_sentence_in_an_english_trace_alone_is_missing():
    kinds = cotgraph.kinds_of([*TRACE, "所以答案是30。"], question="风筝的面积是多少？")
    assert [kind is None for kind in kinds] == [False] * len(TRACE) + [True]


@pytest.mark.parametrize("arguments", [("One text.",), ([1],), (None,), (["Fine."], 3)])
def test_kinds_of_refuses_what_is_not_text(arguments):
    with pytest.raises(CotgraphError, match="Give"):
        cotgraph.kinds_of(*arguments)


def write_kinds(path, rows):
    pd.DataFrame(rows, columns=["text", "kind"]).to_csv(path, index=False)
    return path


THINGS = ["面积", "周长", "速度", "总数", "时间", "体积", "价格", "距离"]
OWN = [
    (pattern.format(thing), kind)
    for thing in THINGS
    for pattern, kind in [("先计算{}。", "计算"), ("等等，{}不对。", "Self-check")]
]


def test_own_kinds_work_in_any_language_and_survive_their_file(tmp_path, caplog):
    caplog.set_level(logging.INFO, "cotgraph")
    file = write_kinds(
        tmp_path / "kinds.csv", [*OWN, OWN[0], ("等等，面积不对。\xa0", "ｓｅｌｆ check")]
    )
    fit_kinds_file(file).save(tmp_path / "kinds.json")
    assert "16 sentences. Cross-validated agreement: 100% (Cohen's kappa 1.00)" in caplog.text
    loaded = KindClassifier.load(tmp_path / "kinds.json")
    assert loaded.kinds == ("计算", "self_check")
    assert loaded.classify([["等等，角度不对。", "先计算角度。"]], [""])[0].tolist() == [1, 0]
    (tmp_path / "kinds.json").write_text('{"format": 1}')
    with pytest.raises(CotgraphError, match="is damaged"):
        KindClassifier.load(tmp_path / "kinds.json")
    scores = cotgraph.Scorer(kinds=file).score(["先计算角度。再计算高。等等，不对。先计算宽。"])
    assert scores[["计算_share", "self_check_share"]].to_numpy().tolist() == [[0.75, 0.25]]


def test_agreement_is_measured_on_sentences_that_were_not_fitted(tmp_path, caplog):
    caplog.set_level(logging.INFO, "cotgraph")
    rng = np.random.default_rng(0)
    rows = [("".join(rng.choice([*"bcdfghk"], 6)), rng.choice(["a", "b"])) for _ in range(200)]
    fitted = fit_kinds_file(write_kinds(tmp_path / "kinds.csv", rows))
    (recalled,) = fitted.classify([[text for text, _ in rows]], [""])
    assert [fitted.kinds[kind] for kind in recalled] == [kind for _, kind in rows]
    assert abs(float(caplog.text.split("kappa ")[1].split(")")[0])) < 0.2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (OWN[::2], "Give from 2 to"),
        ([*OWN, ("再算。", "记算")], "记算 has one example"),
        ([*OWN, ("再算。", "")], "18 has no kind"),
        ([*OWN, ("再算。", "a/b")], "cannot name a kind"),
        ([*OWN, ("再算。", "Repeated")], "cannot name a kind"),
        ([*OWN, ("再算。", "After check")], "cannot name a kind"),
        (OWN * 2, "over 20 rows"),
    ],
)
def test_a_bad_file_of_kinds_is_explained(tmp_path, monkeypatch, rows, message):
    monkeypatch.setattr(kinds_file, "MOST_ROWS", 20)
    with pytest.raises(CotgraphError, match=message):
        fit_kinds_file(write_kinds(tmp_path / "kinds.csv", rows))
