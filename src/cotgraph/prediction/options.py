"""The options of `predict`."""

from cotgraph.options import NameOrPath, SeedOptions


class PredictOptions(SeedOptions):
    save: NameOrPath | None = None
    """Also fit a predictor on all the labelled traces, and store it in this new folder."""
    predictor: NameOrPath | None = None
    """Score the traces with this stored predictor instead, and name each question's best."""
