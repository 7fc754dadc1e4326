"""The page's maps: each codebook's nodes, with who uses them, and the embedding's traces."""

from collections import ChainMap
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.resampling import LEVEL
from cotgraph.comparison.result import Comparison
from cotgraph.ddgae.neighbours import nearest
from cotgraph.embedding.stored import NEIGHBOURS, Embedding
from cotgraph.nodes.describing import NodeDescriber
from cotgraph.nodes.themes import read_themes, theme_key
from cotgraph.nodes.usage import Uses, mean_over_questions, p_values, shares_of
from cotgraph.progress import progress_bar
from cotgraph.reporting.encoding import Content, numbers
from cotgraph.reporting.maps import spread_out, tsne
from cotgraph.reporting.sides import AllSides
from cotgraph.runs.codebooks import DepthAndK

EXAMPLES = 3
RANKED = 8
UNUSUAL = 24
# With more nodes than this over all codebooks, only the main one's are named and mapped.
MOST_NODES = 8000


class Atlases:
    """For each depth and k, an atlas for each set of centroids, or None if there is no room."""

    def __init__(self, comparison: Comparison, sides: AllSides) -> None:
        self.comparison, self.trace_set, self.sides = comparison, comparison.trace_set, sides
        self.themes = ChainMap(*map(read_themes, self.trace_set.runs))
        self.describer = NodeDescriber(self.trace_set)

    def __iter__(self) -> Iterator[list[Content] | None]:
        settings = self.trace_set.settings
        nodes = sum(one.k * len(self.trace_set.graphs(one).centroids) for one in settings)
        with progress_bar("Drawing", len(settings)) as advance:
            for setting in settings:
                is_mapped = setting == self.comparison.setting or nodes <= MOST_NODES
                yield list(self._at(setting)) if is_mapped else None
                advance()

    def _at(self, setting: DepthAndK) -> Iterator[Content]:
        trace_set, graphs = self.trace_set, self.trace_set.graphs(setting)
        by_part = {part: Uses.of(trace_set, setting, part) for part in self.comparison.parts}
        for number, nodes in enumerate(self.describer.describe(setting, EXAMPLES)):
            is_member, origin = graphs.centroid_sets == number, trace_set.origins(setting)[number]
            flat, solid = (tsne(graphs.centroids[number], size, trace_set.seed) for size in (2, 3))
            steps = by_part["all"].steps[np.flatnonzero(is_member)]
            facts = {
                "flat": spread_out(flat).tolist(),
                "solid": solid.round(3).tolist(),
                "steps": numbers(steps.sum(axis=0)),
                "traces": numbers(steps.sign().sum(axis=0)),
            }
            groups = trace_set.traces["group"][is_member].unique()
            yield {
                "groups": [trace_set.groups.index(name) for name in groups],
                "nodes": [
                    vars(node)
                    | self.themes.get(theme_key(*origin, at), {})
                    | {name: values[at] for name, values in facts.items()}
                    for at, node in enumerate(nodes)
                ],
                "usage": {part: self._usage(uses, is_member) for part, uses in by_part.items()},
            }

    def _usage(self, uses: Uses, is_member: np.ndarray) -> Content:
        """By side, what it uses most. By contrast, what each of its sides uses clearly more."""
        nodes, counts = np.arange(uses.steps.shape[1])[:, None], uses.steps.sum(axis=1) > 0
        rankings = {
            "steps": _Ranking(shares_of(uses.steps), nodes, uses.questions),
            "revisits": _Ranking(uses.revisits.sign(), nodes, uses.questions),
            "moves": _Ranking(shares_of(uses.moves), uses.ends, uses.questions),
        }
        commonest, differences = {}, {}
        for side in self.sides:
            if len(rows := side.rows[(counts & is_member)[side.rows]]):
                commonest[side.number] = {use: one.most(rows) for use, one in rankings.items()}
        for number, contrast in enumerate(self.comparison.contrasts):
            traces, in_group = contrast.sides.traces, contrast.sides.in_group
            pair = [traces[side & counts[traces]] for side in (in_group, ~in_group)]
            if is_member[traces].all() and not contrast.confounded:
                differences[number] = {use: one.more(pair) for use, one in rankings.items()}
        return {"commonest": commonest, "differences": differences}


class _Ranking:
    """Of nodes or moves, by each trace's `values`. `ends` has each column's one or two nodes."""

    def __init__(self, values: csr_array, ends: Integers, questions: Integers) -> None:
        self.values, self.ends, self.questions = values, ends, questions

    def most(self, rows: Integers) -> list[Content]:
        """By the share of traces that use each, since a mean can still be one trace's doing."""
        shares = mean_over_questions(self.values.sign(), rows, self.questions)
        return self._best([rows], shares[None], shares)

    def more(self, pair: Sequence[Integers]) -> list[list[Content]]:
        shares = np.array([mean_over_questions(self.values, rows, self.questions) for rows in pair])
        is_clear = p_values(self.values, pair[0], pair[1], self.questions) < LEVEL
        return [self._best(pair, shares, lead * is_clear) for lead in shares - shares[::-1]]

    def _best(self, sides: Sequence[Integers], shares: Floats, scores: Floats) -> list[Content]:
        best = np.argsort(-scores, kind="stable")[: min(RANKED, (scores > 0).sum())]
        traces = np.array([self.values[rows][:, best].sign().sum(axis=0) for rows in sides])
        return [
            {
                "ends": self.ends[column].tolist(),
                "shares": numbers(shares[:, column]),
                "traces": numbers(traces[:, rank]),
            }
            for rank, column in enumerate(best)
        ]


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
