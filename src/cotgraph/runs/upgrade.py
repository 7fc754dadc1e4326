"""The older formats of what users keep, and the way from each to the next."""

from cotgraph.formats import Format, Record


def _run_1_to_2(manifest: Record) -> None:
    if analysis := manifest.get("analysis"):
        analysis["steps_by_part"] = False
        on_cpu = analysis["settings"]["device"] == "cpu" or "+cpu" in analysis["versions"]["torch"]
        analysis["precision"] = "float32" if on_cpu else None
        manifest["windows"] = [window] if (window := analysis["settings"]["window"]) else []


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
    record["encoding"] = {"whole_conversations": False}


def _study_1_to_2(ledger: Record) -> None:
    ledger["revisions"] = {}


RUN = Format((_run_1_to_2,))

PREDICTOR = Format((_predictor_1_to_2,))

FINETUNING = Format((_finetuning_1_to_2,))

STUDY = Format((_study_1_to_2,))
