"""The options of the `graphs` commands."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from cotgraph.options import DeviceOptions, NameOrPath, Options, SeedOptions

Variant = Literal["default", "paper"]


class GraphTrainOptions(SeedOptions, DeviceOptions):
    epochs: NonNegativeInt = 40
    """Passes over the collection. 0 leaves the model untrained."""
    variant: Variant = "default"
    """`paper` is the model as published; `default` also keeps counts and labels."""
    node_label: str | None = "label"
    """The node attribute that holds a kind, such as an element; "" ignores labels."""
    node_features: str | None = "features"
    """The node attribute that holds a number or a vector; "" ignores features."""
    edge_label: str | None = "label"
    """The edge attribute that holds a kind, such as a bond; "" ignores them. Where no edge has a
    `label`, its `count` is read."""


class MapOptions(Options):
    graph_label: str = "label"
    """The graph attribute that holds the class."""
    plot: NameOrPath | None = None
    """A new .html file for a map of the embeddings, coloured by class if the graphs have one."""


class GraphEmbedOptions(MapOptions, DeviceOptions):
    """Nothing beyond what it shares."""


class GraphEvaluateOptions(MapOptions, GraphTrainOptions):
    seeds: Annotated[int, Field(ge=1, le=100)] = 5
    """How many times to train and cross-validate, counting up from --seed."""


class GraphNeighbourOptions(DeviceOptions):
    of: NameOrPath | None = None
    """A graph of the collection, by its index from 0, its name or its id; or a file of other
    graphs. By default, every graph of the collection."""


class GraphSampleOptions(SeedOptions, DeviceOptions):
    """Nothing beyond what it shares."""
