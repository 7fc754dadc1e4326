import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cotgraph
from cotgraph import CotgraphError
from cotgraph.cli import main
from cotgraph.metrics.table import METRICS, Metric
from cotgraph.prediction import predict as predicting
from cotgraph.prediction.accuracy import aurocs, best_of_n_columns, question_weights
from cotgraph.prediction.classifiers import fit_stack, folds
from cotgraph.prediction.features import agreement_features, count_votes
from tests.killing import contents, killed_at_every_write

STATES = ["Add the apples.", "Wait, check that.", "Multiply the area.", "Count the coins."]


def planted(count, seed):
    """Right traces go round four states; wrong ones use the same lines, to and fro in pairs."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        order, rounds, right = rng.permutation(4), rng.integers(2, 5), bool(rng.random() < 0.5)
        path = [*order] * rounds if right else [*order[:2]] * rounds + [*order[2:]] * rounds
        text = "\n".join(f"So {STATES[state]}" for state in path)
        rows.append(
            {
                "group": "ab"[number % 2],
                "question": f"Q{seed}.{number // 4}",
                "text": text,
                "correct": right,
            }
        )
    return pd.DataFrame(rows)


def analyzed(traces, out, model):
    return cotgraph.analyze(traces, out=out, model=model, depth=0, k=4)


def test_a_signal_in_the_graph_alone_is_found_and_a_saved_predictor_carries_it(
    tmp_path, tiny_model, tiny_run, caplog
):
    run = analyzed(planted(160, seed=0), tmp_path / "run", tiny_model)
    cotgraph.embed(run, epochs=1)
    table = cotgraph.predict(run, detailed=True, save=tmp_path / "predictor").set_index("features")
    assert len(table) == 14
    assert (
        table.loc[
            ["graph_metrics", "graph_embedding", "text+graph"], ["ci_low", "within_auroc"]
        ].min(axis=None)
        > 0.9
    )
    assert table.loc[["text", "node_histogram", "mean_vector"], "auroc"].max() < 0.65
    assert table.loc["text+graph", "gain_low"] > 0.2
    assert table.loc["text+graph", "best_of_n"] == table.loc["text+graph", "best_possible"]
    assert {path.suffix for path in (tmp_path / "predictor").rglob("[!.]*.*")} == {
        ".json",
        ".safetensors",
    }

    unseen = planted(40, seed=1).assign(group="new")
    new = cotgraph.analyze(unseen.drop(columns="correct"), out=tmp_path / "new", codebook=run)
    scores = cotgraph.predict(new, predictor=tmp_path / "predictor")
    assert roc_auc_score(unseen["correct"], scores["score"]) > 0.95
    best = unseen[scores["best"]].set_index("question")["correct"]
    assert best.to_dict() == unseen.groupby("question")["correct"].any().to_dict()
    assert "never saw new" in caplog.text
    with pytest.raises(CotgraphError, match="does not use the codebook"):
        cotgraph.predict(tiny_run, predictor=tmp_path / "predictor")
    with pytest.raises(CotgraphError, match="cotgraph grade"):
        cotgraph.predict(new)


def test_with_shuffled_labels_every_row_falls_to_a_half(tmp_path, tiny_model):
    traces = planted(600, seed=2)
    traces["correct"] = np.random.default_rng(0).permutation(traces["correct"])
    table = cotgraph.predict(analyzed(traces, tmp_path, tiny_model))
    np.testing.assert_allclose(table[["auroc", "within_auroc"]], 0.5, atol=0.08)


def voted(questions, seed):
    """Two right traces agree and two wrong ones scatter. Nothing else tells them apart."""
    rng, rows = np.random.default_rng(seed), []
    for question in range(questions):
        gold, *others = rng.choice(900, 3, replace=False) + 100
        for answer in rng.permutation([gold, gold, *others]):
            text = "\n".join([*rng.choice(STATES, 3), f"The answer is {answer}."])
            rows.append(
                {"question": f"Q{seed}.{question}", "text": text, "correct": answer == gold}
            )
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def voting_run(tmp_path_factory, tiny_model):
    return analyzed(voted(30, seed=0), tmp_path_factory.mktemp("voted"), tiny_model)


@pytest.fixture
def only_saving(monkeypatch):
    monkeypatch.setattr(predicting, "evaluate", lambda *_: None)


def test_agreement_is_found_and_a_saved_predictor_carries_it(voting_run, tmp_path, capsys):
    assert main(["predict", str(voting_run.folder), "--save", str(tmp_path / "p")]) == 0
    lines = capsys.readouterr().out.splitlines()
    aurocs = {line.split()[0]: float(line.split()[1]) for line in lines if line.count("[") == 2}
    assert list(aurocs) == ["length", "text", "agreement", "graph_metrics", "all"]
    assert aurocs["agreement"] == 1
    assert aurocs["all"] > 0.95 > 0.7 > aurocs["graph_metrics"]
    assert not list(voting_run.folder.rglob("embedder*")) + list(tmp_path.rglob("embedder*"))
    assert any(line.startswith("What all of it adds to text: +0.") for line in lines)

    unseen = voted(6, seed=1)[:-3]  # The last question has one answer.
    new = cotgraph.analyze(unseen[["question", "text"]], out=tmp_path / "new", codebook=voting_run)
    *scores, alone = cotgraph.predict(new, predictor=tmp_path / "p")["score"]
    right = unseen["correct"][:-1]
    assert np.array(scores)[~right].max() < alone < np.array(scores)[right].min()


def test_an_embedding_is_learned_when_asked_for_and_used_from_then_on(tmp_path, tiny_model):
    run = analyzed(voted(6, seed=0), tmp_path, tiny_model)
    asked = cotgraph.predict(run, embedding=True)
    assert "graph_embedding" in list(asked["features"])
    pd.testing.assert_frame_equal(cotgraph.predict(run), asked)


def test_a_new_metric_is_a_feature_and_leaves_older_predictors_working(
    voting_run, tmp_path, monkeypatch, only_saving
):
    cotgraph.predict(voting_run, save=tmp_path / "older")
    before = cotgraph.predict(voting_run, predictor=tmp_path / "older")
    with monkeypatch.context() as patch:
        toy = Metric("toy", "Toy", "Below zero.", "toys", lambda chosen: -5.0 - chosen.traces)
        patch.setitem(METRICS, "toy", toy)
        after = cotgraph.predict(voting_run, predictor=tmp_path / "older")
        cotgraph.predict(voting_run, save=tmp_path / "without")
        newer = cotgraph.analyze(voted(5, seed=1), out=tmp_path / "run", codebook=voting_run)
        cotgraph.predict(newer, save=tmp_path / "newer")
        assert cotgraph.predict(newer, predictor=tmp_path / "newer")["score"].notna().all()
    pd.testing.assert_frame_equal(after, before)
    description = json.loads((tmp_path / "newer/predictor.json").read_text())
    assert description["metrics"]["text_metrics"][-1] == "toy"
    with pytest.raises(CotgraphError, match="needs toy"):
        cotgraph.predict(voting_run, predictor=tmp_path / "newer")


def test_a_killed_save_gives_no_wrong_scores_and_finishes_later(voting_run, tmp_path, only_saving):
    folder = tmp_path / "predictor"
    command = partial(cotgraph.predict, voting_run, save=folder)
    command(save=tmp_path / "whole")
    whole = contents(tmp_path / "whole")
    for _ in killed_at_every_write(folder, command):
        if not whole.items() <= contents(folder).items():
            with pytest.raises(CotgraphError):
                cotgraph.predict(voting_run, predictor=folder)
        command()
        assert contents(folder) == whole


def test_a_save_replaces_nothing_that_it_cannot_make_again(voting_run, tmp_path, only_saving):
    cotgraph.predict(voting_run, save=tmp_path / "first")
    shutil.copytree(tmp_path / "first", tmp_path / "mine/embedder")
    before = contents(tmp_path)
    with pytest.raises(CotgraphError, match="holds another predictor"):
        cotgraph.predict(voting_run, save=tmp_path / "first", seed=1)
    with pytest.raises(CotgraphError, match="is not empty"):
        cotgraph.predict(voting_run, save=tmp_path / "mine")
    assert contents(tmp_path) == before


def test_votes_are_counted_by_value_and_without_the_gold():
    texts = [r"\boxed{1,000}", "It is 1000.0.", "It is 7.", "<think>So 7", "It is 7."]
    traces = cotgraph.read_traces(
        pd.DataFrame({"question": [*"aaaab"], "text": texts, "gold": "yes"})
    )
    assert count_votes(traces)["votes"].tolist() == [2, 2, 1, 0, 1]
    np.testing.assert_allclose(
        agreement_features(count_votes(traces))[1:],
        [[1 / 3, 1, 1, 0, 0], [0, 0, 0, 1 / 3, 0], [0, 0, 0, 2 / 3, 1], [np.nan] * 5],
    )
    own_answers, gold = (
        traces.assign(final_answer=[*"ABBBA"]),
        traces.assign(final_answer=[*"AAAAB"]),
    )
    assert count_votes(own_answers)["votes"].tolist() == [1, 3, 3, 3, 1]
    assert count_votes(gold)["votes"].tolist() == [2, 2, 1, 0, 1]


def test_an_answer_that_the_file_leaves_blank_gets_no_vote():
    rows = {"question": "a", "text": ["It is 4.", "It is 5.", "So 5.", "Or 5."]}
    traces = cotgraph.read_traces(pd.DataFrame(rows | {"final_answer": ["4", "3", "", None]}))
    assert count_votes(traces)["votes"].tolist() == [1, 1, 0, 0]


def test_a_stack_drops_evidence_that_points_the_wrong_way():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.5
    held_out = [labels + rng.normal(size=200), rng.normal(size=200) - labels]
    good, bad = fit_stack(held_out, labels).weights
    assert good > bad == 0


def test_no_question_is_on_both_sides_of_a_fold():
    questions = np.arange(200) // 4
    splits = list(folds(np.random.default_rng(0).random(200) < 0.3, questions, 5, seed=0))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(200))
    assert not any(set(questions[train]) & set(questions[test]) for train, test in splits)


def test_auroc_agrees_with_scikit_learn_under_ties_weights_and_strata():
    rng = np.random.default_rng(0)
    scores, labels = rng.integers(6, size=90).astype(float), rng.random(90) < 0.4
    questions, weights, strata = (
        np.arange(90) // 3,
        rng.integers(3, size=(1, 30)),
        np.arange(90) % 2,
    )
    own = weights[0, questions]
    parts = [strata == 0, strata == 1]
    expected = np.average(
        [roc_auc_score(labels[part], scores[part], sample_weight=own[part]) for part in parts],
        weights=[own[part & labels].sum() * own[part & ~labels].sum() for part in parts],
    )
    assert aurocs(scores, labels, strata, weights, questions) == pytest.approx([expected])


def test_best_of_n_beside_the_plain_choices():
    texts = ["So 4.", "It is 5.", "It is so 5.", "It is 7.", "It is 7.", "9"]
    rows = pd.DataFrame({"question": [*"aaabbb"], "text": texts, "gold": [*"444777"]})
    labels = np.array([True, False, False, True, True, False])
    data = cotgraph.read_traces(rows.assign(correct=labels))
    questions, scores = np.arange(6) // 3, {"model": np.array([3, 1, 1, 1, 0, 1.0])}
    weights = question_weights(questions, seed=0)
    found = best_of_n_columns(scores, data.join(count_votes(data)), weights, questions)
    # The model scores 1 and 0.5 on the two questions, and the vote 0 and 1.
    assert found.loc["model"].to_dict() == {
        **{"best_of_n": 0.75, "best_of_n_low": 0.5, "best_of_n_high": 1},
        **{"over_vote": 0.25, "over_vote_low": -0.5, "over_vote_high": 1},
        **{"random_choice": 0.5, "shortest": 0.5, "majority_vote": 0.5, "best_possible": 1},
    }
