"""How each source was understood."""

import pandas as pd

from cotgraph.terminal import cell, say
from cotgraph.wording import preview

PREVIEW = 90


def print_sources(summaries: pd.DataFrame) -> None:
    for source in summaries.to_dict("records"):
        fields = ", ".join(f"{role} from {path}" for role, path in source["fields"].items())
        counts = "{steps:,} steps, {empty:,} empty, {truncated:,} cut off, {skipped:,} skipped"
        say(source["source"], "bold")
        say(f"  layout     {source['layout']}")
        say(f"  fields     {fields}")
        say(f"  traces     {source['traces']:,} ({counts.format_map(source)})")
        say(f"  groups     {preview(', '.join(source['groups']), PREVIEW)}")
        say("  first trace:")
        for name, value in source["first_trace"].items():
            say(f"    {name:<9}{preview(cell(value), PREVIEW)}")
