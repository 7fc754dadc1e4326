"""Everything that the page's script shows, as plain data that fits in the page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison.contrasts import Contrast
from cotgraph.comparison.result import Comparison
from cotgraph.comparison.sentences import groups_cut_off
from cotgraph.comparison.verdicts import CONTROLS, CUTS, THIRDS
from cotgraph.embedding.stored import find_embedding
from cotgraph.nodes.describing import topic_note
from cotgraph.options import PartChoice
from cotgraph.reporting.atlas import atlases, embedding_content, most_unusual
from cotgraph.reporting.charts import Chart
from cotgraph.reporting.encoding import Content, numbers, records, to_json
from cotgraph.reporting.figures import Figures, page_charts
from cotgraph.reporting.kinds import kind_usage
from cotgraph.reporting.questions import QuestionContents
from cotgraph.reporting.sides import AllSides
from cotgraph.reporting.traces import TraceContents, mark_phrases, named, sample_traces, settings_of
from cotgraph.reporting.trends import Trends
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet
from cotgraph.text.kinds import KIND_MEANINGS

# With the libraries' 5 MB, and what is found in the traces once they are chosen, this keeps the
# file under 30 MB.
DATA_BYTES = 19_000_000
FEWEST_TRACE_BYTES = 2_000_000
# Of the questions that changed, this many come first where not all traces fit.
CHANGES_HELD = 100
# A cell is a list of these, with no names, since hundreds of contrasts must fit in the page.
CELL = [
    *("verdict", "group_mean", "baseline_mean", "difference", "ci_low", "ci_high", "p_value"),
    *("n", "missing", "traces"),
]


def content_of(comparison: Comparison, more_charts: Sequence[Chart]) -> Content:
    trace_set, sides = comparison.trace_set, AllSides(comparison)
    trends, questions = Trends(comparison), QuestionContents(comparison)
    charts = [*more_charts, *trends.charts(), *page_charts(comparison, sides)]
    content = _statistics(comparison, sides)
    content |= {"trends": list(trends.content()), "charts": [chart.content() for chart in charts]}

    tables = [comparison.phrases, *([comparison.phrase_trends] if trends.series else [])]
    phrases = pd.concat(table[["phrase", "opens_sentence", "trace_id"]] for table in tables)
    # Two runs' embeddings are two different spaces, so only a single run's is shown.
    embedding = find_embedding(trace_set.runs[0]) if len(trace_set.runs) == 1 else None
    examples = np.flatnonzero(trace_set.traces["trace_id"].isin(phrases["trace_id"])).tolist()
    examples += most_unusual(embedding) if embedding else []
    budget = max(DATA_BYTES - len(to_json(content).encode()), FEWEST_TRACE_BYTES)
    contents = TraceContents(comparison, sides.of_trace)
    changed = questions.changed[:CHANGES_HELD]
    traces, content["extremes"] = sample_traces(comparison, contents, budget, examples, changed)

    mark_phrases(comparison, phrases, traces)
    trends.mark(traces)
    if embedding and traces:
        content["embedding"] = embedding_content(embedding, traces, contents.ids, trace_set.seed)
    return content | {"questions": questions.content(traces), "traces": list(traces.values())}


def _statistics(comparison: Comparison, sides: AllSides) -> Content:
    """What covers every trace, however many of them fit in the page."""
    trace_set, parts = comparison.trace_set, comparison.parts
    settings = trace_set.settings
    observers = dict.fromkeys(Path(run.analysis.observer.name).name for run in trace_set.runs)
    groups = comparison.groups.rename(columns={"group": "name"}).assign(colour=sides.group_colours)
    return {
        "total": len(trace_set.traces),
        "steps": len(trace_set.steps),
        "observers": ", ".join(observers),
        "groups": records(groups),
        "sides": [{"name": side.name, "colour": side.colour} for side in sides],
        "sidesAreGroups": sides.are_groups,
        "parts": parts,
        "settings": [one._asdict() | {"note": topic_note(trace_set, one)} for one in settings],
        "mainSetting": settings.index(trace_set.main_setting) if settings else 0,
        "metrics": [
            {"name": name, "label": one.label, "meaning": one.meaning, "unit": one.unit}
            for name, one in trace_set.metrics.items()
        ],
        "kinds": [{"name": name, "meaning": KIND_MEANINGS.get(name)} for name in trace_set.kinds],
        "kindUsage": {part: kind_usage(trace_set, sides, part) for part in parts},
        "notes": [*comparison.notes, *_provenance(trace_set)],
        "cutOff": groups_cut_off(comparison.groups),
        "caveats": list(_caveats(comparison)),
        "controls": CONTROLS,
        "cuts": CUTS,
        "thirds": THIRDS,
        "cell": CELL,
        "contrasts": [_contrast(comparison, one, sides) for one in comparison.contrasts],
        "whyNoContrast": comparison.why_not,
        "means": {
            part: [Figures(comparison, sides, part).means(one) for one in settings_of(comparison)]
            for part in parts * (not comparison.contrasts)
        },
        "atlases": list(atlases(comparison, sides)) if settings else [],
    }


def _contrast(comparison: Comparison, contrast: Contrast, sides: AllSides) -> Content:
    def cell(row: Any) -> list[Any]:
        return [row.verdict, *numbers([getattr(row, name) for name in CELL[1:]])]

    def findings(part: PartChoice, setting: DepthAndK | None) -> Content:
        return {
            "sentences": comparison.sentences(contrast, part, setting),
            "remarks": comparison.remarks(contrast, setting) if part == comparison.part else [],
            "cells": {
                metric: {control: cell(row) for control, row in finding.rows.items()}
                for metric, finding in comparison.findings(contrast, part, setting).items()
            },
        }

    (group, baseline), settings = sides.of(contrast), settings_of(comparison)
    return {
        "name": contrast.name,
        "basis": f"{contrast.basis[0].upper()}{contrast.basis[1:]}.",
        "cautions": comparison.cautions(contrast),
        "group": group.number,
        "baseline": baseline.number,
        "within": group.within,
        "phrases": None if contrast.confounded else records(named(comparison.phrases_of(contrast))),
        "findings": {part: [findings(part, one) for one in settings] for part in comparison.parts},
    }


def _provenance(trace_set: TraceSet) -> Iterator[str]:
    if "provenance" in trace_set.traces and trace_set.traces["provenance"].nunique() == 1:
        yield trace_set.traces["provenance"].dropna().iloc[0]


def _caveats(comparison: Comparison) -> Iterator[str]:
    trace_set = comparison.trace_set
    for run in trace_set.runs:
        if cut := run.steps["cut"].sum():
            yield f"Steps too long for the observer were cut: {cut:,} of {len(run.steps):,}."
        if dominated := run.steps["dominated"].sum():
            yield (
                f"Outsized tokens dominate {dominated:,} of {len(run.steps):,} steps. Prefer the "
                "hop forms."
            )
    if trace_set.runs and len(trace_set.graphs(trace_set.main_setting).centroids) > 1:
        yield "Not all groups share a codebook, so their nodes do not correspond."
    if (refits := comparison.refits) > 1:
        yield f"Metrics are averaged over {refits} codebooks. Nodes and graphs are the first one's."
