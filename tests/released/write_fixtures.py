"""Writes a working folder with all that the present code stores, to pin a release.

    python -m tests.released.write_fixtures tests/released/format-N/project

A fixture is never written again. A later release adds its own beside it.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from transformers import DefaultFlowCallback

import cotgraph
from tests.ddgae.examples import rings_and_cliques
from tests.mock_server import MockServer, completion
from tests.released.project import FINETUNING, PLACE, replace_in_manifests
from tests.tiny import CHAT_TEMPLATE, make_traces, save_causal, write_jsonl

SMALLEST = {"hidden_size": 16, "num_hidden_layers": 2, "intermediate_size": 16, "head_dim": 4}
# Each wraps a trace's lines. In most, one step holds words from both sides of a marker.
MARKED = [
    "<think>\n{}\n</think>\n\nThe answer is 7.",
    "<think>{} So it is 7.</think>The answer is 7.",
    "{} Done. </think> The answer is 7.\nThat is all.",
    "Let me see. <think>First I add.\n{}\n</think>\nThe answer is 7.",
    "<think>\n{}\nAnd then I was cut o",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>It is 7.",
]
STUDY = """\
# The model's name is found from the working folder, so that no full path enters the ledger.
observer = "observer"

[analyze]
k = 2
precision = "float32"

[generate]
max_tokens = 12

[benchmarks.sums]
questions = "../base.jsonl"
generate = { limit = 12 }

[[models]]
name = "given"
traces = { sums = "../base.jsonl" }

[[models]]
name = "sampled"
model = "observer"
"""
KINDS = """\
text,kind
"Wait, let me check that.",pause
"Hmm, maybe I should subtract 3 instead.",pause
First I read the question again.,pause
So the total is 3 + 4 apples.,sum
Multiply 2 by 5 to get the area.,sum
That leaves 9 coins in the jar.,sum
"""


def write_inputs():
    config = SMALLEST | {"tie_word_embeddings": True}
    save_causal("observer", config=config, chat_template=CHAT_TEMPLATE)
    write_jsonl(Path("base.jsonl"), make_traces(24, lines=3, seed=1))
    marked = [
        row | {"text": MARKED[at % len(MARKED)].format(row["text"]), "level": at % 3}
        for at, row in enumerate(make_traces(24, lines=5, seed=2))
    ]
    write_jsonl(Path("reasoning.jsonl"), marked)
    Path("kinds.csv").write_text(KINDS)
    Path("designs").mkdir()
    Path("designs/study.toml").write_text(STUDY)


def write_run(server):
    run = cotgraph.analyze(
        "base.jsonl",
        "reasoning.jsonl",
        out="run",
        model="observer",
        depth=[0.5, 1],
        k=6,
        seed=3,
        precision="float32",
    )
    cotgraph.embed(run, epochs=2)
    server.respond = lambda _: completion(f"Theme number {len(server.requests)}")
    labels = cotgraph.label(run, base_url=server.url, model="mock", concurrency=1)
    first_marked = run.traces["trace_id"][25]
    tables = {name: getattr(run, name) for name in ("traces", "steps", "metrics", "comparison")}
    tables |= {"summary": run.summary(), "path": run.path(first_marked, depth=1), "label": labels}
    for name, table in tables.items():
        table.to_parquet(f"expected/{name}.parquet")
    arrays = {
        f"{name}-{depth}": getattr(run, name)(depth=depth)
        for name in ("vectors", "centroids", "nodes")
        for depth in (0.5, 1)
    }
    edges = run.graph(first_marked, depth=1).edges(data=True)
    arrays["edges"] = np.array([(*ends, data["weight"], data["count"]) for *ends, data in edges])
    np.savez_compressed("expected/arrays.npz", embeddings=run.embeddings(), **arrays)


def write_what_is_learned():
    """A predictor, a graph model, refits, and a run with the user's own kinds."""
    cotgraph.predict("run", save="predictor")
    cotgraph.predict("run", predictor="predictor").to_parquet("expected/scores.parquet")
    cotgraph.compare("run", refits=2, part="all").to_parquet("expected/refitted.parquet")
    graphs = rings_and_cliques(6)
    for variant in ("default", "paper"):
        model = cotgraph.GraphEmbedder(epochs=1, variant=variant).fit(graphs)
        model.save(f"graph-model-{variant}")
        np.save(f"expected/graph-model-{variant}.npy", model.transform(graphs))
    run = cotgraph.analyze("base.jsonl", out="own-kinds", codebook="run", kinds="kinds.csv")
    run.sentences.to_parquet("expected/own-kinds.parquet")
    cotgraph.open_run("run").sentences.to_parquet("expected/sentences.parquet")


def write_finetunings():
    cotgraph.finetune("reasoning.jsonl", out="tuned", **FINETUNING).to_parquet(
        "expected/finetune.parquet"
    )
    shutil.rmtree("tuned/checkpoint-2")
    with (
        mock.patch.object(DefaultFlowCallback, "on_save", side_effect=KeyboardInterrupt),
        contextlib.suppress(KeyboardInterrupt),
    ):
        cotgraph.finetune("reasoning.jsonl", out="half-tuned", **FINETUNING)


def keep(folder, destination):
    """Without what is large and never read back, or holds a path of the machine."""
    replace_in_manifests(folder, str(folder), PLACE)
    for report in folder.rglob("report.html"):
        report.write_text("".join(report.read_text("utf-8").splitlines(keepends=True)[:5]))
    unread = shutil.ignore_patterns("*.lock", "training_args.bin", "README.md")
    shutil.copytree(folder, destination, ignore=unread)


if __name__ == "__main__":
    server, destination = MockServer(), Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as made, contextlib.chdir(made):
        Path("expected").mkdir()
        write_inputs()
        write_run(server)
        write_what_is_learned()
        cotgraph.study("designs/study.toml", out="study").to_parquet("expected/study.parquet")
        write_finetunings()
        keep(Path.cwd(), destination)
    server.stop()
