"""A question's graph as a picture. Each node has a row to itself, so labels never overlap."""

import html
import textwrap
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from cotgraph.text.plain import plainly
from cotgraph.wording import shorten

# From wrong to right, in two of Okabe and Ito's colours, which colour-blind readers can tell apart.
SCALE = [[0, "rgb(213,94,0)"], [0.5, "rgb(170,170,170)"], [1, "rgb(0,114,178)"]]
MOST_GROUPS = 12
LONGEST_LABEL = 105
# In pixels. The x axis is in pixels too.
WIDTH, ROW, LANES, GROUP_COLUMN = 1250, 23, 340, 18


def draw(graph: nx.DiGraph, by_group: pd.DataFrame) -> go.Figure:
    nodes = pd.DataFrame.from_dict(dict(graph.nodes(data=True)), "index")
    xs, total = nodes["x"] * LANES, nodes["attempts"][0]
    edges = sorted(graph.edges(data=True), key=lambda edge: edge[2]["attempts"])
    shapes = [
        {
            "type": "path",
            "path": f"M{xs[source]},{source} "
            f"Q{(xs[source] + xs[target]) / 2 + edge['bend'] * LANES},{(source + target) / 2} "
            f"{xs[target]},{target}",
            "line_color": _colour(edge),
            "line_width": 1 + 9 * edge["attempts"] / max(total, 8),
            "line_dash": "2px,3px" if target < source else "solid",
            "opacity": 0.55,
            "layer": "below",
        }
        for source, target, edge in edges
        if edge["main"]
    ]
    figure = go.Figure(layout_shapes=shapes)
    figure.add_scatter(
        x=xs,
        y=nodes.index,
        mode="markers",
        marker={
            "size": 6 + 14 * np.sqrt(nodes["attempts"] / total),
            "color": list(map(_colour, graph.nodes.values())),
            "symbol": np.where(nodes["role"] == "step", "circle", "square"),
            "opacity": 1,
        },
        hovertext=[_as_text(label, 80) for label in nodes["label"]],
        hoverinfo="text",
    )
    columns = _add_groups(figure, by_group)
    labels_at = LANES + 110 + GROUP_COLUMN * len(columns)
    counts = nodes["attempts"].astype(str)
    if "share_right" in nodes:
        counts = nodes["right"].astype(str) + "/" + (nodes["right"] + nodes["wrong"]).astype(str)
    labels = [
        ("{}" if role == "step" else "<b>{}</b>").format(_as_text(plainly(label, LONGEST_LABEL)))
        for role, label in zip(nodes["role"], nodes["label"], strict=True)
    ]
    for texts, position in ((counts + "  ", "middle left"), (labels, "middle right")):
        place = {"x": [labels_at] * len(nodes), "y": nodes.index, "textposition": position}
        figure.add_scatter(**place, text=texts, mode="text", hoverinfo="skip")
    columns[labels_at - 25] = "right" if "share_right" in nodes else "attempts"
    return figure.update_layout(
        template="plotly_white",
        width=WIDTH,
        height=ROW * len(nodes) + 110,
        margin={"l": 0, "r": 0, "t": 90, "b": 10},
        font_size=12,
        showlegend=False,
        xaxis={"range": [-40, WIDTH - 40], "side": "top", "zeroline": False, "showgrid": False}
        | {"tickvals": list(columns), "ticktext": list(columns.values()), "tickangle": -45},
        yaxis={"range": [len(nodes) - 0.4, -0.6], "dtick": 1, "showticklabels": False}
        | {"zeroline": False},
    )


def _add_groups(figure: go.Figure, by_group: pd.DataFrame) -> dict[float, str]:
    """Add a dot for each group's share of attempts at each node, and return the columns' names."""
    shares = by_group / by_group.iloc[0]
    shown = np.unique(np.linspace(0, shares.shape[1] - 1, MOST_GROUPS).round().astype(int))
    columns: dict[float, str] = {}
    for group in shares.columns[shown] if len(shown) > 1 else ():
        x = LANES + 55 + GROUP_COLUMN * len(columns)
        columns[x] = _as_text(shorten(group, 18))
        figure.add_scatter(
            x=[x] * len(shares),
            y=shares.index,
            mode="markers",
            marker={"size": 14 * np.sqrt(shares[group]), "color": "#444"},
            hovertext=[f"{share:.0%} of {_as_text(group)}" for share in shares[group]],
            hoverinfo="text",
        )
    return columns


def _colour(counts: dict[str, Any]) -> str:
    return str(sample_colorscale(SCALE, counts.get("share_right", 0.5))[0])


def _as_text(text: str, width: int = 1000) -> str:
    """So that plotly reads it neither as HTML nor as TeX."""
    lines = (html.escape(line, quote=False) for line in textwrap.wrap(text[:1000], width))
    return "<br>".join(lines).replace("$", "&#36;")
