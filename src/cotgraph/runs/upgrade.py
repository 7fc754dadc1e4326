"""The older formats of what users keep, and the way from each to today's.

No other file knows them, but for the graph models' in ddgae/formats.py. A record is migrated in
memory each time that it is read, and a run's tables once, by `run_files`.
"""

import json
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from cotgraph.errors import CotgraphError
from cotgraph.formats import Format, Record
from cotgraph.hashing import digest
from cotgraph.metrics.annotations import COLUMNS
from cotgraph.metrics.measuring import metrics_table
from cotgraph.metrics.split import SplitTraces, spans_of
from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.spec import ObserverSetup, Precision
from cotgraph.options import Split
from cotgraph.runs.vectors.shards import STEP_FACTS, VectorStore, read_shard, write_shard
from cotgraph.saving import locate
from cotgraph.text.kinds import KindClassifier, shipped_classifier
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.paths import Paths
from cotgraph.traces.cutoffs import never_left_thinking

logger = logging.getLogger(__name__)

# From a file's name in a run, and a reader, to what that reads.
Load = Callable[[str, Callable[[Path], Any]], Any]

_LARGE_MODEL = 1e9


def _run_1_to_2(manifest: Record) -> None:
    if analysis := manifest.get("analysis"):
        settings, spec = analysis["settings"], analysis["observer"]
        # The precision was the device's, and was not recorded. A wrong guess costs a large model
        # its place on the GPU, and a small one only some speed.
        on_cpu = settings["device"] == "cpu" or "+cpu" in analysis["versions"]["torch"]
        small = spec["blocks"] * spec["parameters_per_block"] < _LARGE_MODEL
        analysis["precision"] = "float32" if on_cpu or small else "bfloat16"
        analysis["tables_format"] = 1
        manifest["windows"] = [window] if (window := settings["window"]) else []


def _run_2_to_3(manifest: Record) -> None:
    """The folders under vectors/ were known only by their names, which hash their setups."""
    vectors = manifest["path"].with_name("vectors")
    analysis = manifest.get("analysis") or {}
    manifest["setups"] = setups = {}
    specs = [*manifest.pop("observers").values(), *([analysis["observer"]] if analysis else [])]
    windows = [*manifest.get("windows", []), math.inf]
    # Format 1 hashed neither a precision nor a recipe, and its prompts were bare.
    precisions = [*get_args(Precision), None]
    for spec, wanted, split, precision in product(specs, windows, get_args(Split), precisions):
        window = min(wanted, spec["context"])
        hashed = [precision + spec.get("recipe", "")] if precision else []
        name = digest(spec["revision"], split, window, *hashed)
        if name == analysis.get("vectors") or (vectors / name).is_dir():
            setups[name] = {
                "spec": spec if precision else spec | {"recipe": ""},
                "window": window,
                "precision": precision or analysis.get("precision") or "float32",
                "split": split,
                "layout": "keep",
                "bare_prompts": not precision,
            }
    if analysis:
        analysis["precision"] = setups[analysis["vectors"]]["precision"]
        analysis.setdefault("tables_format", 2)


def run_files(folder: Path, analysis: Record, setup: ObserverSetup, load: Load) -> dict[str, bytes]:
    """By name, the files that bring an older run's tables up to date.

    Its traces, steps, vectors and nodes stay. What follows from them is computed again by today's
    definitions, and each file that this replaces is kept in a folder named for its format.
    """
    traces, steps = (load(f"{name}.parquet", pd.read_parquet) for name in ("traces", "steps"))
    offsets = np.append(np.flatnonzero(steps["step"] == 0), len(steps))
    fitted = load("kinds.json", KindClassifier.load) if analysis["own_kinds"] else None
    classifier, spans = fitted or shipped_classifier(), spans_of(steps, offsets)
    split = SplitTraces.of(traces, spans, classifier, never_left_thinking(traces))
    steps = steps.assign(**split.steps)
    if setup.spec.kind == "sentence" and setup.bare_prompts:
        keys = load("keys.parquet", pd.read_parquet)["key"].tolist()
        store = VectorStore(folder / "vectors" / analysis["vectors"], keys, offsets)
        steps["tokens"] = _whole_token_counts(replace(split, steps=steps), setup, store)

    groups = pd.Index(analysis["groups"]).get_indexer(pd.Index(traces["group"]))
    codebooks = []
    for codebook in analysis["codebooks"]:
        arrays = load("codebook-layer{layer}-k{k}.safetensors".format(**codebook), load_file)
        paths, sets = Paths(arrays["nodes"], offsets), groups * analysis["per_group"]
        columns = {name: codebook[name] for name in ("depth", "layer", "k")}
        codebooks.append((columns, Graphs(paths, list(arrays["centroids"]), sets)))
    split = replace(split, steps=steps)
    tables = {"steps": steps, "metrics": metrics_table(split, codebooks)}
    tables |= {f"text/{name}": getattr(split.annotations, name) for name in COLUMNS}
    files = {f"{name}.parquet": table.to_parquet(index=False) for name, table in tables.items()}
    if analysis["tables_format"] == 1:
        with suppress(CotgraphError):  # It has none, or `label` will say that they are damaged.
            files["themes.json"] = load("themes.json", _whole_themes)
    replaced = (name for name in ("run.json", *files) if locate(folder, name).exists())
    aside = f"format-{analysis['tables_format']}"
    return files | {f"{aside}/{name}": load(name, Path.read_bytes) for name in replaced}


def _whole_token_counts(split: SplitTraces, setup: ObserverSetup, store: VectorStore) -> Any:
    """Format 1 counted a cut step's tokens only up to the cut, in its shards too."""
    tokens = split.steps["tokens"].to_numpy(copy=True)
    if not len(cut := np.flatnonzero(split.steps["cut"] & (tokens <= setup.window))):
        return tokens
    from cotgraph.observer.loading import count_tokens  # It imports transformers.

    steps = [ObservedTrace("", text, np.array([[0, len(text)]])) for text in split.step_texts(cut)]
    try:
        tokens[cut] = np.concatenate(count_tokens(setup, steps, trust_remote_code=False))
    except CotgraphError:
        logger.warning(f"Without {setup.spec.name}, the tokens of cut steps stay undercounted.")
    # Each shard is replaced whole, so a kill or a read-only folder leaves it sound.
    for shard in store.finished():
        with suppress(CotgraphError):
            arrays = read_shard(store.folder / shard.name, [*STEP_FACTS, *shard.arrays])
            by_trace = np.split(arrays["tokens"], arrays["steps"].cumsum()[:-1])
            for key, counts in zip(shard.traces, by_trace, strict=True):
                for trace in store.traces_by_key.get(key, [])[:1]:
                    counts[:] = tokens[store.offsets[trace] : store.offsets[trace + 1]]
            write_shard(store.folder / shard.name, arrays)
    return tokens


def _whole_themes(path: Path) -> bytes:
    """Format 1 stored replies that were cut off, even in the middle of a character."""
    themes = json.loads(path.read_bytes())
    for entry in themes.values():
        entry["theme"] = entry["theme"].encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return json.dumps(themes, indent=1).encode()


def _predictor_1_to_2(predictor: Record) -> None:
    graph_metrics = [
        *("steps", "nodes", "edges", "cycle_count", "has_cycle", "longest_stall", "diameter"),
        *("path_length", "clustering", "small_world"),
        *("hop_diameter", "hop_path_length", "hop_small_world"),
    ]
    predictor["metrics"] = {"graph_metrics": graph_metrics}
    predictor["evidence"] = ["group", "length", "tfidf", "graph_metrics", "graph_embedding"]
    predictor |= {"usual_agreement": [], "source": None}


def _finetuning_1_to_2(record: Record) -> None:
    # Templates were given the day on which the record was written, and that was not stored.
    written = date.fromtimestamp(record["path"].stat().st_mtime)
    record["encoding"] = {"whole_conversations": False, "today": written}


def _study_1_to_2(ledger: Record) -> None:
    ledger["revisions"] = {}


RUN = Format((_run_1_to_2, _run_2_to_3))
PREDICTOR = Format((_predictor_1_to_2,))
FINETUNING = Format((_finetuning_1_to_2,))
STUDY = Format((_study_1_to_2,))
