// The figures of the paper that the graphs come from, and those that a study adds to them.

import { html, prose } from "cotgraph/page/dom.js";
import { IN_PART } from "cotgraph/page/labels.js";
import { part } from "cotgraph/page/state.js";
import { chartCard, chartsFor } from "cotgraph/parts/chart.js";

export function paperView() {
  const sections = Map.groupBy(chartsFor(), ({ section }) => section);
  const section = ([title, charts]) => [
    html("h2", {}, title),
    html(
      "div.grid",
      {},
      charts.map((chart) => chartCard(chart)),
    ),
  ];
  return [
    prose(
      `The figures of “Topology of Reasoning” (Minegishi et al., arXiv 2506.05744), for these traces. The paper calls a revisit a cycle. They are measured ${IN_PART[part()]} and, as in the paper, not controlled for length.`,
    ),
    [...sections].map(section),
  ];
}
