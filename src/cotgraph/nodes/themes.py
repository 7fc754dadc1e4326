"""The themes that a language model has given to a run's nodes."""

import json
from pathlib import Path

from cotgraph.generation.completions import whole_characters
from cotgraph.runs.folder import THEMES
from cotgraph.runs.stored import RunFolder

# By `theme_key`: {"theme": ..., "model": ...}.
Themes = dict[str, dict[str, str]]


def theme_key(codebook_hash: str, centroid_set: int, node: int) -> str:
    """With the hash in it, a theme can never be shown for another codebook's node."""
    return f"{codebook_hash}/{centroid_set}/{node}"


def read_themes(run: RunFolder) -> Themes:
    def read(path: Path) -> Themes:
        # Format 1 stored replies that were cut off, even in the middle of a character.
        stored = dict(json.loads(path.read_bytes()))
        return {key: own | {"theme": whole_characters(own["theme"])} for key, own in stored.items()}

    return run.load(THEMES, read, "Delete it, and run label again.") if run.has(THEMES) else {}
