"""A run's observer and codebook, which give new traces their graphs with no folder."""

import logging
from collections.abc import Collection

import numpy as np
import pandas as pd

from cotgraph.arrays import Vectors
from cotgraph.errors import CotgraphError
from cotgraph.metrics.measuring import measure_traces
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import Metric
from cotgraph.observer import loading
from cotgraph.observer.spec import ObserverSetup
from cotgraph.options import LoadOptions, PartChoice
from cotgraph.runs.vectors.observing import observed_traces
from cotgraph.runs.vectors.worker import slowness_notice
from cotgraph.topology.codebook import assign_nodes
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.paths import Paths

logger = logging.getLogger(__name__)

# Bounds the vectors that are in memory at once.
TRACES_AT_ONCE = 256


class FrozenCodebook:
    def __init__(
        self, setup: ObserverSetup, layer: int, centroids: Vectors, options: LoadOptions
    ) -> None:
        """Loads the observer, to read new traces just as it read the run's."""
        if notice := slowness_notice(setup.precision, options.device):
            logger.warning(notice)
        self.observer = loading.load_observer(setup, options.device, options.trust_remote_code)
        self._setup, self._layer, self._centroids = setup, layer, centroids

    def measure(
        self, traces: SplitTraces, metrics: Collection[Metric], part: PartChoice = "all"
    ) -> pd.DataFrame:
        """A row for each trace and a column for each metric."""
        worded = [trace for trace in observed_traces(traces, self._setup) if len(trace.spans)]
        nodes, tokens = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for first in range(0, len(worded), TRACES_AT_ONCE):
            seen = self.observer.read(worded[first : first + TRACES_AT_ONCE], [self._layer])
            if not np.isfinite(vectors := seen.vectors[self._layer]).all():
                raise CotgraphError(
                    "The observer's states are not finite for one of these texts. Use a run with "
                    "another observer, or a lower depth."
                )
            nodes.append(assign_nodes(vectors, self._centroids)[0])
            tokens.append(seen.tokens)
        paths = Paths(np.concatenate(nodes), traces.offsets)
        graphs = Graphs(paths, [self._centroids], np.zeros(len(paths), np.int64))
        counted = traces.with_columns(tokens=np.concatenate(tokens))
        return measure_traces(counted, metrics, graphs, part)
