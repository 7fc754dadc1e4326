"""The nodes of each codebook: their names, their places on the map, and who uses them."""

from collections.abc import Iterator

import numpy as np

from cotgraph.nodes.describing import NodeDescriber
from cotgraph.nodes.themes import Themes, read_themes, theme_key
from cotgraph.nodes.usage import Usage, usages
from cotgraph.progress import progress_bar
from cotgraph.reporting.encoding import Content, numbers
from cotgraph.reporting.projection import spread_out, tsne
from cotgraph.reporting.scope import Scope
from cotgraph.runs.codebooks import DepthAndK

EXAMPLES = 3
TRANSITIONS = 400
# With more nodes than this over all codebooks, only the main one's are named and mapped.
MOST_NODES = 8000


def atlases(scope: Scope) -> Iterator[list[Content] | None]:
    """For each depth and k, an atlas for each set of centroids."""
    trace_set = scope.trace_set
    themes = {key: theme for run in trace_set.runs for key, theme in read_themes(run).items()}
    describer = NodeDescriber(trace_set)
    nodes = sum(
        setting.k * len(trace_set.graphs(setting).centroids) for setting in trace_set.settings
    )
    with progress_bar("Drawing", len(trace_set.settings)) as advance:
        for setting in trace_set.settings:
            mapped = setting == trace_set.main_setting or nodes <= MOST_NODES
            yield list(_atlases_at(scope, setting, describer, themes)) if mapped else None
            advance()


def _atlases_at(
    scope: Scope, setting: DepthAndK, describer: NodeDescriber, themes: Themes
) -> Iterator[Content]:
    trace_set = scope.trace_set
    by_part = {part: usages(trace_set, setting, part) for part in scope.parts}
    for own, nodes in enumerate(describer.describe(setting, EXAMPLES)):
        centroids, origin = (
            trace_set.graphs(setting).centroids[own],
            trace_set.origins(setting)[own],
        )
        flat, solid = (tsne(centroids, dimensions, trace_set.runs[0].seed) for dimensions in (2, 3))
        flat = spread_out(flat)
        yield {
            "groups": [trace_set.groups.index(name) for name in by_part["all"][own].groups],
            "nodes": [
                vars(node)
                | themes.get(theme_key(*origin, number), {})
                | {"flat": numbers(flat[number]), "solid": numbers(solid[number])}
                for number, node in enumerate(nodes)
            ],
            "usage": {part: _usage(found[own]) for part, found in by_part.items()},
        }


def _usage(usage: Usage) -> Content:
    """Of the transitions, those that take the largest share of any group's moves."""
    largest = np.argsort(-usage.move_shares.max(axis=0), kind="stable")[:TRANSITIONS]
    return {
        "steps": usage.steps.tolist(),
        "revisits": usage.revisits.tolist(),
        "transitions": [
            {"ends": usage.moves[at].tolist(), "shares": numbers(usage.move_shares[:, at])}
            for at in largest
        ],
    }
