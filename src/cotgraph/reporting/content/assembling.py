"""Putting the page's data together, within its size."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cotgraph.comparison import verdicts
from cotgraph.comparison.contrasts import why_not_comparable
from cotgraph.embedding.stored import find_embedding
from cotgraph.metrics.table import Metric
from cotgraph.nodes.topics import topic_note
from cotgraph.reporting import colours
from cotgraph.reporting.charts import Chart
from cotgraph.reporting.content.atlas import atlases
from cotgraph.reporting.content.contrasts import contrasts
from cotgraph.reporting.content.groups import groups, kind_usage
from cotgraph.reporting.content.neighbours import embedding_content, most_unusual
from cotgraph.reporting.content.sampling import sample_traces
from cotgraph.reporting.content.traces import TraceContents
from cotgraph.reporting.encoding import Content, to_json
from cotgraph.reporting.figures import Figures
from cotgraph.reporting.scope import Scope
from cotgraph.reporting.trends import find_trend
from cotgraph.runs.trace_set import TraceSet
from cotgraph.text.kinds.shipped import KIND_MEANINGS

# With the libraries' 5 MB and the embedding's map, this keeps the file under 30 MB.
DATA_BYTES = 21_000_000
FEWEST_TRACE_BYTES = 2_000_000
# A yes or a no puts traces in no order, so these are listed by a metric that says how much.
SORTED_BY = {"has_cycle": "cycle_count", "has_loop": "repeated_share"}


def content_of(scope: Scope, more_charts: Sequence[Chart]) -> Content:
    trace_set = scope.trace_set
    content = _statistics(scope, more_charts)
    budget = max(DATA_BYTES - len(to_json(content).encode()), FEWEST_TRACE_BYTES)
    # Two runs' embeddings are two different spaces, so only a single run's is shown.
    embedding = find_embedding(trace_set.runs[0]) if len(trace_set.runs) == 1 else None
    contents = TraceContents(scope)
    sample = sample_traces(scope, contents, budget, most_unusual(embedding) if embedding else [])
    if embedding and sample.traces:
        rows, seed = list(sample.traces), trace_set.runs[0].seed
        content["embedding"] = embedding_content(embedding, rows, contents.ids, seed)
    return content | {"extremes": sample.extremes, "traces": list(sample.traces.values())}


def _statistics(scope: Scope, more_charts: Sequence[Chart]) -> Content:
    """All that covers every trace, however many of them fit in the page."""
    trace_set = scope.trace_set
    charts = [chart for part in scope.parts for chart in Figures(scope, part).for_the_page()]
    observers = dict.fromkeys(Path(run.analysis.observer.name).name for run in trace_set.runs)
    trend = find_trend(trace_set, scope.options.by)
    return {
        "total": len(trace_set.traces),
        "steps": len(trace_set.steps),
        "observers": ", ".join(observers),
        "groups": list(groups(scope)),
        "parts": scope.parts,
        "settings": [
            one._asdict() | {"note": topic_note(trace_set, one)} for one in trace_set.settings
        ],
        "mainSetting": trace_set.settings.index(trace_set.main_setting),
        "metrics": [_metric(metric) for metric in trace_set.metrics.values()],
        "kinds": list(_kinds(trace_set)),
        "kindUsage": kind_usage(scope),
        "notes": [*scope.notes, *trace_set.notes, *_provenance(trace_set)],
        "caveats": list(_caveats(scope)),
        "margin": verdicts.MARGIN,
        "controls": verdicts.CONTROLS,
        "cuts": verdicts.CUTS,
        "whyNoContrast": why_not_comparable(trace_set),
        "contrasts": list(contrasts(scope)),
        "trend": trend and trend.section,
        "charts": [chart.content() for chart in (*more_charts, *charts)],
        "atlases": list(atlases(scope)),
    }


def _metric(metric: Metric) -> Content:
    return {
        "name": metric.name,
        "label": metric.label,
        "meaning": metric.meaning,
        "isShare": metric.unit == "share",
        "ofGraph": metric.needs == "codebook",
        "sortedBy": SORTED_BY.get(metric.name, metric.name),
    }


def _kinds(trace_set: TraceSet) -> Iterator[Content]:
    for name, colour in zip(trace_set.kinds, colours.of_kinds(trace_set.kinds), strict=True):
        meaning = KIND_MEANINGS.get(name, "")
        yield {"name": name, "meaning": meaning, "colour": colour, "metric": f"{name}_share"}


def _provenance(trace_set: TraceSet) -> Iterator[str]:
    if "provenance" in trace_set.traces and trace_set.traces["provenance"].nunique() == 1:
        yield trace_set.traces["provenance"].dropna().iloc[0]


def _caveats(scope: Scope) -> Iterator[str]:
    trace_set = scope.trace_set
    for run in trace_set.runs:
        if cut := run.steps["cut"].sum():
            yield f"Steps too long for the observer were cut: {cut:,} of {len(run.steps):,}."
        if dominated := run.steps["dominated"].sum():
            yield (
                f"Outsized tokens dominate {dominated:,} of {len(run.steps):,} steps. Prefer the "
                "hop forms."
            )
    if len(trace_set.graphs(trace_set.main_setting).centroids) > 1:
        yield "Not all groups share a codebook, so their nodes do not correspond."
    if (refits := scope.options.refits) > 1:
        yield f"Metrics are averaged over {refits} codebooks. Nodes and graphs are the first one's."
