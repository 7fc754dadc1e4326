"""What users stored with a release opens whole, and none of its work is done again."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer

import cotgraph
from tests.ddgae.examples import rings_and_cliques
from tests.released.project import FINETUNING, hashes

# Their definitions have changed since a release. Its values stay in the run's format-N folder.
REDEFINED = ["answer_start", "after_answer_share"]
# And a reply no longer bears on the kinds of the thinking before it.
REDEFINED += ["work_share", "check_share", "doubt_share", "conclude_share", "restate_share"]


def expected_array(name):
    return np.load("expected/arrays.npz")[name]


def expected(name):
    return pd.read_parquet(f"expected/{name}.parquet")


def assert_holds(table, released, keys=None):
    """Columns may have been added and, where `keys` tell the rows apart, rows too."""
    if keys:
        table = released[keys].merge(table, on=keys, how="left")
    pd.testing.assert_frame_equal(table[released.columns], released)


def assert_is_the_released_run(run):
    for name in ("traces", "steps", "metrics", "summary"):
        table = run.summary() if name == "summary" else getattr(run, name)
        assert_holds(table, expected(name).drop(columns=REDEFINED, errors="ignore"))
    for name in ("vectors", "centroids", "nodes"):
        for depth in (0.5, 1):
            np.testing.assert_array_equal(
                getattr(run, name)(depth=depth), expected_array(f"{name}-{depth}")
            )
    np.testing.assert_array_equal(run.embeddings(), expected_array("embeddings"))


def test_the_run_opens_whole_and_its_upgrade_loses_no_file(project, tokens_read):
    before = hashes(project / "run")
    run = cotgraph.open_run("run")
    assert_is_the_released_run(run)
    keys = ["depth", "k", "group", "baseline", "metric", "control"]
    assert_holds(run.stored_comparison.query("part == 'all'"), expected("comparison"), keys)
    today = cotgraph.score("base.jsonl")[REDEFINED]
    pd.testing.assert_frame_equal(run.metrics[REDEFINED][: len(today)], today)
    trace_id = run.traces["trace_id"][25]
    assert_holds(run.path(trace_id, depth=1), expected("path"))
    edges = run.graph(trace_id, depth=1).edges(data=True)
    found = [(*ends, data["weight"], data["count"]) for *ends, data in edges]
    np.testing.assert_allclose(found, expected_array("edges"))

    cotgraph.compare(run)
    page = cotgraph.report(run, out="elsewhere.html").read_text("utf-8")
    assert "Theme number 1" in page
    assert not tokens_read
    cotgraph.select(run, 3, by="diversity", out="chosen.jsonl")  # It runs the stored graph model.
    after = hashes(project / "run")
    (aside,) = project.glob("run/format-*")
    assert before.items() <= (after | hashes(aside)).items()


def test_a_released_report_is_recognised_and_replaced(project):
    assert "Theme number 1" in cotgraph.report("run", out="study/report.html").read_text("utf-8")


def test_its_themes_are_not_asked_for_again(project, mock_server):
    table, released = (
        cotgraph.label("run", base_url=mock_server.url, model="mock"),
        expected("label"),
    )
    assert_holds(table, released.drop(columns="name"))
    # A node whose words do not describe it goes by its most central step.
    assert set(table["name"][table["name"] != released["name"]]) <= {"“The answer is 52.”"}
    assert not [request for request in mock_server.requests if "completions" in request["path"]]


def test_the_released_call_reads_nothing_again_and_gives_the_same_run(project, tokens_read):
    assert_is_the_released_run(cotgraph.analyze("base.jsonl", "reasoning.jsonl", out="run"))
    assert not tokens_read


@pytest.mark.parametrize("old", [["run"], ["base.jsonl", "reasoning.jsonl"]])
def test_only_added_traces_are_read(project, tokens_read, old):
    shards = hashes(project / "run/vectors", "*.safetensors")
    added = pd.DataFrame({"question": ["Why?"], "text": ["Zebras graze.\nOwls hunt."]})
    run = cotgraph.analyze(*old, added.assign(group="added"), out="run")

    read = AutoTokenizer.from_pretrained("observer").decode(tokens_read)
    assert "Zebras graze." in read
    assert " plus " not in read  # Every old question has it.
    assert shards.items() <= hashes(project / "run/vectors").items()
    assert_holds(run.traces[:-1], expected("traces"))
    assert_holds(run.steps[:-2], expected("steps"))
    np.testing.assert_array_equal(run.vectors(depth=1)[:-2], expected_array("vectors-1"))


def test_a_reused_codebook_puts_the_same_traces_on_the_same_nodes(project):
    """So today's observer gives the vectors that the stored centroids were fitted on."""
    run = cotgraph.analyze("base.jsonl", "reasoning.jsonl", out="second", codebook="run")
    assert_holds(run.steps, expected("steps"))
    np.testing.assert_allclose(run.vectors(depth=1), expected_array("vectors-1"), atol=1e-3)
    np.testing.assert_array_equal(run.nodes(depth=1), expected_array("nodes-1"))


@pytest.mark.parametrize("lost", [None, "study/report.html"])
def test_the_study_generates_and_observes_nothing_again(project, tokens_read, lost):
    traces = hashes(project / "study/traces")
    if lost:
        Path(lost).unlink()
    released = expected("study")
    unchanged = [name for name in released if not name.startswith(tuple(REDEFINED))]
    assert_holds(cotgraph.study("designs/study.toml", out="study"), released[unchanged])
    assert not tokens_read
    assert traces.items() <= hashes(project / "study/traces").items()


def test_a_finished_finetuning_is_not_trained_further(project, tokens_read):
    released = load_file("tuned/model.safetensors")
    log = cotgraph.finetune("reasoning.jsonl", out="tuned", **FINETUNING)
    assert not tokens_read
    assert log["loss"].tolist() == expected("finetune")["loss"].tolist()
    torch.testing.assert_close(load_file("tuned/model.safetensors"), released, rtol=0, atol=0)
    with pytest.raises(cotgraph.CotgraphError, match="other learning_rate"):
        cotgraph.finetune("reasoning.jsonl", out="tuned", **FINETUNING | {"learning_rate": 1})


def test_an_interrupted_finetuning_resumes_to_the_released_weights(project, caplog):
    with caplog.at_level(logging.INFO, "cotgraph"):
        log = cotgraph.finetune("reasoning.jsonl", out="half-tuned", **FINETUNING)
    assert "Step 3 of 4" in caplog.text
    assert "Step 2 of 4" not in caplog.text
    assert set(expected("finetune").columns) <= set(log.columns)
    np.testing.assert_allclose(log["loss"], expected("finetune")["loss"], rtol=1e-3)
    weights = (load_file(f"{folder}/model.safetensors") for folder in ("half-tuned", "tuned"))
    torch.testing.assert_close(*weights, rtol=0, atol=1e-3)


since_format_2 = pytest.mark.parametrize("project", [2], indirect=True)


@since_format_2
def test_the_predictor_gives_the_same_scores(project):
    scores = cotgraph.predict("run", predictor="predictor")["score"]
    np.testing.assert_allclose(scores, expected("scores")["score"], atol=1e-3)


@since_format_2
@pytest.mark.parametrize("variant", ["default", "paper"])
def test_a_graph_model_gives_the_same_embeddings(project, variant):
    model = cotgraph.GraphEmbedder.load(f"graph-model-{variant}", device="cpu")
    released = np.load(f"expected/graph-model-{variant}.npy")
    np.testing.assert_allclose(model.transform(rings_and_cliques(6)), released, atol=1e-3)
    assert len(model.sample(1)) == 1


@since_format_2
def test_the_sentences_and_a_users_kinds_are_kept(project):
    sentences, released = cotgraph.open_run("run").sentences, expected("sentences")
    assert_holds(sentences, released.drop(columns="kind"))
    unmarked = released["trace_id"].isin(expected("traces").query("group == 'base'")["trace_id"])
    assert_holds(sentences[unmarked], released[unmarked])
    assert_holds(cotgraph.open_run("own-kinds").sentences, expected("own-kinds"))
    scores = cotgraph.Scorer("own-kinds").score("Wait, let me check that.", metrics="pause_share")
    assert scores["pause_share"].tolist() == [1]
