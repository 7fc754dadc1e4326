"""The themes that a language model has given to a run's nodes."""

from cotgraph.runs.folder import THEMES
from cotgraph.runs.stored import RunFolder

# By `theme_key`: {"theme": ..., "model": ...}.
Themes = dict[str, dict[str, str]]


def theme_key(codebook_hash: str, centroid_set: int, node: int) -> str:
    """With the hash in it, a theme can never be shown for another codebook's node."""
    return f"{codebook_hash}/{centroid_set}/{node}"


def read_themes(run: RunFolder) -> Themes:
    return dict(run.record(THEMES, "Delete it, and run label again.")) if run.has(THEMES) else {}
