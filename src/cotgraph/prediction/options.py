"""The options of `predict`."""

from cotgraph.options import NameOrPath, SeedOptions


class PredictOptions(SeedOptions):
    embedding: bool = False
    """Learn an embedding of the graphs, and use it. One that the run has already is always used."""
    detailed: bool = False
    """Also score each part of `text` and of `all` alone, and further baselines."""
    save: NameOrPath | None = None
    """Also fit a predictor on all the labelled traces, and store it in this new folder."""
    predictor: NameOrPath | None = None
    """Score the traces with this stored predictor instead, and name each question's best."""
