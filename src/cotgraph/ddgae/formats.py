"""The older formats of a saved graph model, and the way from each to the next."""

from cotgraph.formats import Format, Record


def _graph_model_1_to_2(model: Record) -> None:
    is_published = model["settings"]["variant"] == "paper"
    model["design"] = "paper" if is_published else "format 1 default"
    model["schema"] |= {"edge_label_key": None, "edge_labels": []}


GRAPH_MODEL = Format((_graph_model_1_to_2,))
