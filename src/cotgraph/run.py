"""A run, as users see it from Python."""

from functools import cached_property
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from cotgraph.comparison.result import Comparison
from cotgraph.embedding.stored import find_embedding
from cotgraph.errors import CotgraphError
from cotgraph.nodes.usage import usage_table
from cotgraph.options import PartChoice, PartOptions
from cotgraph.reporting.notebook import Against, figure_of, summary_html
from cotgraph.runs.codebooks import main_setting
from cotgraph.runs.folder import COMPARISON, REPORT, THINKING_COMPARISON
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.runs.vectors.shards import vectors_name
from cotgraph.saving import FilePath
from cotgraph.topology.trace_graph import graph_of
from cotgraph.wording import counted


class Run:
    """One analysis. It stands for its folder wherever a function takes a run's path.

    Methods need only as much of `layer` (or `depth`) and `k` as it takes to pick one codebook.
    """

    def __init__(self, folder: FilePath) -> None:
        self._stored = RunFolder(folder)

    @property
    def folder(self) -> Path:
        """Where the run is."""
        return self._stored.folder

    @property
    def report(self) -> Path:
        """Where the report is."""
        return self._stored.locate(REPORT)

    @cached_property
    def traces(self) -> pd.DataFrame:
        """A row for each trace."""
        return self._stored.traces.copy(deep=False)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step, in the order of the traces, with its `part`."""
        return self._stored.steps.copy(deep=False)

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """A row for each sentence: where it is, its `part`, its `kind`, and if it is `repeated`."""
        stored = self._stored
        found = stored.split.annotations.sentences
        steps = stored.steps.iloc[stored.split.sentence_steps()].reset_index(drop=True)
        kinds = pd.Categorical.from_codes(found["kind"], pd.Index(stored.kinds))
        table = steps[["trace_id", "step"]].join([found[["start", "end"]], steps["part"]])
        return table.assign(kind=kinds, repeated=found["repeated"])

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each trace, depth and k."""
        return self._stored.metrics.copy(deep=False)

    @property
    def comparison(self) -> pd.DataFrame | None:
        """What `compare` gives for this run, with no options. None for one group."""
        return None if self._comparison.why_not else self._comparison.table

    @property
    def stored_comparison(self) -> pd.DataFrame | None:
        """The comparison as it was when the run was made, of every `part`. None for one group."""
        if (whole := self._stored.comparison(COMPARISON)) is None:
            return None
        leading = self._stored.comparison(THINKING_COMPARISON)
        return pd.concat([leading, whole.assign(part="all")], ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """Each metric's mean by depth, k and group, with no control for length."""
        metrics = self._stored.metrics.drop(columns="trace_id")
        groups = metrics.groupby(["depth", "layer", "k", "group"], sort=False)
        table = groups.mean()
        table.insert(0, "traces", groups.size())
        return table.reset_index()

    def vectors(
        self, layer: int | None = None, *, depth: float | None = None
    ) -> NDArray[np.float32]:
        """A row for each row of `steps`."""
        layers = {codebook.layer for codebook in self._stored.matching(layer, depth=depth)}
        if len(layers) > 1:
            raise CotgraphError(f"Say which layer: this run has {sorted(layers)}.")
        return self._stored.store().gather(vectors_name(layers.pop()))

    def centroids(
        self,
        layer: int | None = None,
        k: int | None = None,
        group: str | None = None,
        *,
        depth: float | None = None,
    ) -> NDArray[np.float32]:
        """A row for each node. Under a per-group codebook, name the `group`."""
        groups = self._stored.analysis.groups
        sets = self._stored.arrays(self._stored.codebook(layer, k, depth))["centroids"]
        if group not in groups and (group is not None or len(sets) > 1):
            raise CotgraphError(f"Say whose centroids, with group= one of {groups}.")
        return np.array(sets[groups.index(str(group)) if len(sets) > 1 else 0])

    def nodes(
        self, layer: int | None = None, k: int | None = None, *, depth: float | None = None
    ) -> NDArray[np.int32]:
        """The node of each row of `steps`."""
        return self._stored.paths(self._stored.codebook(layer, k, depth)).nodes.copy()

    def path(
        self,
        trace_id: str,
        layer: int | None = None,
        k: int | None = None,
        *,
        depth: float | None = None,
    ) -> pd.DataFrame:
        """A row for each step of one trace: its `node`, which `visit` to it that is, its `text`."""
        stored, index = self._stored, self._position(trace_id)
        nodes = pd.Series(stored.paths(stored.codebook(layer, k, depth))[index])
        visits = (nodes != nodes.shift()).groupby(nodes).cumsum()
        texts = stored.split.step_texts(np.arange(*stored.offsets[index : index + 2]))
        return pd.DataFrame({"node": nodes, "visit": visits, "text": texts}).rename_axis("step")

    def graph(
        self,
        trace_id: str,
        layer: int | None = None,
        k: int | None = None,
        *,
        depth: float | None = None,
    ) -> nx.DiGraph:
        """A trace's graph. Nodes have `steps`, edges `weight` and `count`, the graph `path`."""
        stored, index = self._stored, self._position(trace_id)
        codebook = stored.codebook(layer, k, depth)
        path = stored.paths(codebook)[index].tolist()
        centroids = stored.arrays(codebook)["centroids"][stored.centroid_sets[index]]
        graph = graph_of(path, centroids)
        graph.graph.update(trace_id=trace_id, group=stored.traces["group"].iloc[index], path=path)
        return graph

    def figure(
        self,
        metric: str,
        against: Against | None = None,
        *,
        part: PartChoice | None = None,
        depth: float | None = None,
        k: int | None = None,
    ) -> go.Figure:
        """One of the report's figures, as a plotly figure: a metric's distribution in each group.

        With `against`, it is the metric's mean by `group`, by `length` or over `training`, or the
        share of right answers by the metric (`accuracy`). The part and the codebook are by
        default those that the report opens on.
        """
        setting = main_setting(self._trace_set.settings, depth, k)
        return figure_of(self._trace_set, metric, against, setting, part)

    def node_usage(
        self, *, part: PartChoice = "all", depth: float | None = None, k: int | None = None
    ) -> pd.DataFrame:
        """A row for each group and node: its `name`, `steps`, `revisits`, shares and `p_value`."""
        part = PartOptions.check({"part": part}).part
        return usage_table(self._trace_set, main_setting(self._trace_set.settings, depth, k), part)

    def embeddings(self) -> NDArray[np.float32]:
        """A row for each trace, once `embed` has run."""
        if embedding := find_embedding(self._stored):
            return embedding.vectors
        raise CotgraphError(
            f"{self.folder} has no embedding of its present traces and codebook. "
            "Run `cotgraph embed`."
        )

    @cached_property
    def _trace_set(self) -> TraceSet:
        return TraceSet.of_runs([self._stored])

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self._trace_set)

    def _position(self, trace_id: str) -> int:
        if trace_id not in self._positions:
            raise CotgraphError(f"This run has no trace {trace_id!r}. See run.traces.trace_id.")
        return self._positions[trace_id]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {trace_id: index for index, trace_id in enumerate(self._stored.traces["trace_id"])}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        stored = self._stored
        traces, steps = counted(len(stored.traces), "trace"), counted(len(stored.steps), "step")
        groups = counted(len(stored.analysis.groups), "group")
        observer = stored.analysis.observer.name
        return f"<Run {self.folder}: {traces} in {groups}, {steps}, read by {observer}>"

    def _repr_html_(self) -> str:
        return summary_html(repr(self).strip("<>"), self.report, self._comparison)


def open_run(folder: FilePath) -> Run:
    """Open the run in a folder."""
    return Run(folder)
