"""The older formats of a saved graph model, and the way from each to the next."""

from cotgraph.formats import Format, Record


def _graph_model_1_to_2(model: Record) -> None:
    model["design"] = "paper" if model["settings"]["variant"] == "paper" else "two hops"
    model["schema"] |= {"edge_label_key": None, "edge_labels": []}


def _graph_model_2_to_3(model: Record) -> None:
    model["architecture"] = model.pop("design").replace("format 1 default", "two hops")
    # With weights of zero, these layers add nothing to the decoder.
    model["zero_layers"] = ["decoder.mixing.", "decoder.factors."]


GRAPH_MODEL = Format((_graph_model_1_to_2, _graph_model_2_to_3))
