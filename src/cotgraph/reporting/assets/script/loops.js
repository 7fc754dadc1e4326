// The traces that loop or stall most, each opening at its repeated lines.

import { card, html } from "cotgraph/dom.js";
import { groupLabel, opening, sampleNote, tally, traceTags, walkOf } from "cotgraph/look.js";
import { data, pathOf, ranked, reader, traceLink } from "cotgraph/state.js";

const LISTED = 25;

function mostRevisited(path) {
  const [[node, visits]] = [...tally(walkOf(path))].sort((one, other) => other[1] - one[1]);
  const steps = [...path.keys()].filter((step) => path[step] === node && path[step - 1] !== node);
  return {
    node,
    steps,
    summary: `${visits - 1} ${visits === 2 ? "return" : "returns"} to node ${node}`,
  };
}

function longestStall(path) {
  let [start, best] = [0, [0, 0]];
  path.forEach((node, step) => {
    if (node !== path[start]) start = step;
    if (step - start > best[1] - best[0]) best = [start, step];
  });
  const steps = [...path.keys()].slice(best[0], best[1] + 1);
  return {
    node: path[best[0]],
    steps,
    summary: `${steps.length} steps in a row on node ${path[best[0]]}`,
  };
}

function listing(title, meaning, metric, least, locate) {
  const read = reader(metric);
  const entries = ranked(
    data.traces.filter((trace) => read(trace) >= least),
    metric,
  )
    .slice(0, LISTED)
    .map((trace) => {
      const { node, steps, summary } = locate(pathOf(trace));
      const distinct = new Set(steps.map((step) => trace.steps[step])).size;
      return html(
        "li",
        {},
        html(
          "div.controls",
          {},
          html("a", { href: traceLink(trace, { node, step: steps[0] }) }, html("b", {}, summary)),
          html("span.quiet", {}, groupLabel(trace.group)),
          traceTags(trace),
          2 * distinct <= steps.length && html("span.tag.warm", {}, "word for word"),
        ),
        html("span.clamp", {}, opening(trace)),
        steps
          .slice(0, 3)
          .slice(-2)
          .map((step) => html("span.quote.clamp", {}, trace.steps[step].slice(0, 300))),
      );
    });
  return card(
    title,
    html("p.quiet", {}, meaning),
    entries.length ? html("ol.entries", {}, entries) : html("p", {}, "None."),
  );
}

export function loopsView() {
  return [
    sampleNote(),
    html(
      "div.halves",
      {},
      listing(
        "Loops",
        "Traces that leave a node and come back to it most often.",
        "cycle_count",
        1,
        mostRevisited,
      ),
      listing(
        "Stalls",
        "Traces that stay on one node for the most steps.",
        "longest_stall",
        2,
        longestStall,
      ),
    ),
  ];
}
