"""The page's maps: each codebook's nodes, with who uses them, and the embedding's traces."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cotgraph.arrays import Integers
from cotgraph.comparison.estimates import LEVEL
from cotgraph.comparison.result import Comparison
from cotgraph.ddgae.neighbours import nearest
from cotgraph.embedding.stored import NEIGHBOURS, Embedding
from cotgraph.nodes.describing import NodeDescriber, read_themes, theme_key
from cotgraph.nodes.usage import Uses, mean_over_questions, p_values, shares_of
from cotgraph.progress import progress_bar
from cotgraph.reporting.encoding import Content, numbers, records
from cotgraph.reporting.maps import spread_out, tsne
from cotgraph.reporting.sides import AllSides
from cotgraph.runs.codebooks import DepthAndK

EXAMPLES = 3
RANKED = 8
UNUSUAL = 24
# With more nodes than this over all codebooks, only the main one's are named and mapped.
MOST_NODES = 8000


def atlases(comparison: Comparison, sides: AllSides) -> Iterator[list[Content] | None]:
    """For each depth and k, an atlas for each set of centroids, or None if there is no room."""
    trace_set, describer = comparison.trace_set, NodeDescriber(comparison.trace_set)
    nodes = sum(one.k * len(trace_set.graphs(one).centroids) for one in trace_set.settings)
    with progress_bar("Drawing", len(trace_set.settings)) as advance:
        for setting in trace_set.settings:
            is_mapped = setting == comparison.setting or nodes <= MOST_NODES
            yield list(_atlases_at(comparison, sides, setting, describer)) if is_mapped else None
            advance()


def _atlases_at(
    comparison: Comparison, sides: AllSides, setting: DepthAndK, describer: NodeDescriber
) -> Iterator[Content]:
    trace_set, graphs = comparison.trace_set, comparison.trace_set.graphs(setting)
    themes = ChainMap(*map(read_themes, trace_set.runs))
    uses = {part: Uses.of(trace_set, setting, part) for part in comparison.parts}
    for number, nodes in enumerate(describer.describe(setting, EXAMPLES)):
        is_member, origin = graphs.centroid_sets == number, trace_set.origins(setting)[number]
        flat, solid = (tsne(graphs.centroids[number], size, trace_set.seed) for size in (2, 3))
        steps = uses["all"].steps[np.flatnonzero(is_member)]
        facts = pd.DataFrame(nodes).assign(
            flat=spread_out(flat).tolist(),
            solid=solid.round(3).tolist(),
            steps=steps.sum(axis=0),
            traces=steps.sign().sum(axis=0),
        )
        groups = trace_set.traces["group"][is_member].unique()
        named = (themes.get(theme_key(*origin, node), {}) for node in range(setting.k))
        yield {
            "groups": list(map(trace_set.groups.index, groups)),
            "nodes": [node | theme for node, theme in zip(records(facts), named, strict=True)],
            "usage": {part: _usage(comparison, sides, uses[part], is_member) for part in uses},
        }


def _usage(comparison: Comparison, sides: AllSides, uses: Uses, is_member: Any) -> Content:
    """By side, what it uses most. By contrast, what each of its sides uses clearly more."""
    nodes, counts = np.arange(uses.steps.shape[1])[:, None], uses.steps.sum(axis=1) > 0
    measures = {
        "steps": (shares_of(uses.steps), nodes),
        "revisits": (uses.revisits.sign(), nodes),
        "moves": (shares_of(uses.moves), uses.ends),
    }

    def ranked(values: csr_array, ends: Integers, pair: Sequence[Integers]) -> list[list[Content]]:
        """For each of two sides, its clear leads. For one side, what most of its traces use."""
        shares = np.array([mean_over_questions(values, rows, uses.questions) for rows in pair])
        traces = np.array([values[rows].sign().sum(axis=0) for rows in pair])
        leads = shares
        if len(pair) == 2:
            is_clear = p_values(values, pair[0], pair[1], uses.questions) < LEVEL
            leads = (shares - shares[::-1]) * is_clear
        facts = {"ends": ends, "shares": shares.T, "traces": traces.T}
        best = (np.argsort(-lead, kind="stable")[: min(RANKED, (lead > 0).sum())] for lead in leads)
        return [[{name: numbers(facts[name][at]) for name in facts} for at in top] for top in best]

    commonest, differences = {}, {}
    for side in sides:
        if len(rows := side.rows[(counts & is_member)[side.rows]]):
            # A mean share can still be one trace's doing, so only whether a trace uses it counts.
            commonest[side.number] = {
                use: ranked(values.sign(), ends, [rows])[0]
                for use, (values, ends) in measures.items()
            }
    for number, contrast in enumerate(comparison.contrasts):
        rows, in_group = contrast.sides.traces, contrast.sides.in_group
        pair = [rows[side & counts[rows]] for side in (in_group, ~in_group)]
        if is_member[rows].all() and not contrast.confounded:
            differences[number] = {use: ranked(*one, pair) for use, one in measures.items()}
    return {"commonest": commonest, "differences": differences}


def most_unusual(embedding: Embedding) -> list[int]:
    return list(np.argsort(-embedding.unusualness, kind="stable")[:UNUSUAL].tolist())


def embedding_content(
    embedding: Embedding, traces: dict[int, Content], ids: list[str], seed: int
) -> Content:
    """The page's traces gain a `place` on the map, and their `neighbours` in the whole run."""
    rows, vectors = np.array(list(traces)), embedding.vectors
    neighbours, _ = nearest(vectors[rows], vectors, NEIGHBOURS, excluding=rows)
    places = tsne(vectors[rows], 2, seed).round(3).tolist()
    for trace, place, others in zip(traces.values(), places, neighbours, strict=True):
        trace.update(place=place, neighbours=[ids[other] for other in others])
    return {
        "depth": embedding.codebook.depth,
        "k": embedding.codebook.k,
        "lengthShare": embedding.length_share,
        "unusual": [ids[row] for row in most_unusual(embedding)],
    }
