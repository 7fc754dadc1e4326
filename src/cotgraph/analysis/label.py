"""Naming nodes with a language model, on a server that the user names."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from cotgraph.generation.server import Server
from cotgraph.nodes.describing import NodeDescriber, read_themes, theme_key
from cotgraph.nodes.options import LabelOptions
from cotgraph.options import takes
from cotgraph.progress import progress_bar
from cotgraph.reporting.report import refresh_report
from cotgraph.runs.codebooks import DepthAndK, chosen_codebook
from cotgraph.runs.folder import THEMES, locked
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.saving import FilePath, write_json
from cotgraph.text.markers import TAG
from cotgraph.text.parts import split_thinking
from cotgraph.traces.replies import Reply, is_truncated
from cotgraph.wording import shorten

logger = logging.getLogger(__name__)

STEPS_SHOWN = 10
LONGEST_THEME = 48
REQUEST = """\
These steps come from a model's reasoning, and were clustered together:

{steps}

What do they have in common? Reply with a theme of one to three words, and nothing else."""


@takes(LabelOptions)
def label(run: FilePath, **keywords: Any) -> pd.DataFrame:
    """Ask the `model` at `base_url` for each node's theme, and return a row for each node.

    The themes are stored with the run, and its report shows them as model-labelled. Only those
    that this model has not given yet are asked for, and a failure keeps those that came.
    """
    options, stored = LabelOptions.check(keywords), RunFolder(run)
    server = Server(options, options.model, {"max_tokens": options.max_tokens})
    with locked(stored.folder):
        themes = read_themes(stored)
        rows, prompts = _describe_nodes(stored, options)
        done = {key for key, theme in themes.items() if theme["model"] == options.model}
        wanted = {key: prompt for key, prompt in prompts.items() if key not in done}
        try:
            for key, theme in _ask(server, wanted):
                themes[key] = {"theme": theme, "model": options.model}
        finally:
            write_json(stored.folder / THEMES, themes)
        refresh_report(stored)
    return pd.DataFrame(
        row | {"theme": None, "model": None} | themes.get(key, {}) for key, row in rows.items()
    )


def _describe_nodes(
    run: RunFolder, options: LabelOptions
) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """By theme key, each node's row of the table and, if it has any steps, its prompt."""
    codebook = chosen_codebook(run, options.depth, options.k)
    depth_and_k = DepthAndK(codebook.depth, codebook.k)
    described = NodeDescriber(TraceSet.of_runs([run])).describe(depth_and_k, STEPS_SHOWN)
    rows, prompts = {}, {}
    for centroid_set, nodes in enumerate(described):
        owner = {"group": run.analysis.groups[centroid_set]} if run.analysis.per_group else {}
        for number, node in enumerate(nodes):
            key = theme_key(codebook.hash, centroid_set, number)
            rows[key] = depth_and_k._asdict() | owner | {"node": number, "name": node.name}
            if node.examples:
                steps = "\n".join(f"- {step}" for step in node.examples)
                prompts[key] = REQUEST.format(steps=steps)
    return rows, prompts


def _ask(server: Server, prompts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    failures: Counter[str] = Counter()
    with progress_bar("Labelling", len(prompts), "nodes") as advance:
        for key, reply in server.ask_all(prompts, lambda key: server.ask(prompts[key])):
            if fault := _fault_of(reply):
                failures[fault] += 1
            else:
                yield key, _theme_in(reply.answer)
            advance()
    if failures:
        logger.warning(
            f"{failures.total():,} nodes got no theme, most often because "
            f"{failures.most_common(1)[0][0]}\nThe same command asks for those again."
        )


def _fault_of(reply: Reply) -> str | None:
    if is_truncated(reply.finish_reason):
        return "the reply was cut off. Raise --max-tokens, or try --thinking off."
    if reply.failure:
        return f"the server failed: {reply.failure}"
    return None if _theme_in(reply.answer) else "the reply holds none."


def _theme_in(answer: str) -> str:
    visible = TAG.sub("", split_thinking(answer)[1] or "").strip()
    line = re.sub(r"(?i)^\W*theme\W*:", "", visible).strip("*\n ").partition("\n")[0]
    return shorten(" ".join(line.strip("\"'*`#.- ").split()[:3]).rstrip(",:;"), LONGEST_THEME)
