"""Each metric's name and meaning, as a reader of the report meets them."""

GLOSSARY = {
    "steps": ("Steps", "The length of the trace, in steps."),
    "nodes": ("Nodes", "How many different nodes the trace visits."),
    "edges": ("Edges", "How many different moves it makes from one node to another."),
    "cycle_count": ("Cycle count", "How often it comes back to the node that it visits most."),
    "has_cycle": ("Cycle ratio", "The share of traces that come back to any node."),
    "longest_stall": ("Longest stall", "The most steps in a row on one node."),
    "diameter": ("Diameter", "The longest of the shortest paths, in the observer's units."),
    "path_length": ("Path length", "The mean of the shortest paths, in the observer's units."),
    "clustering": ("Clustering", "How often two neighbours of a node are neighbours themselves."),
    "small_world": (
        "Small-world index",
        "Clustering over path length, each against a random graph's. It has the observer's units.",
    ),
    "hop_diameter": ("Diameter in hops", "The longest of the shortest paths, counted in edges."),
    "hop_path_length": ("Path length in hops", "The mean of the shortest paths, counted in edges."),
    "hop_small_world": ("Small-world index in hops", "The small-world index with every edge as 1."),
}


def label_of(metric: str) -> str:
    return GLOSSARY[metric][0]
