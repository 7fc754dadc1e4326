// One metric's distribution, and the metric against length and accuracy, for the contrast's sides.

import { html, menu, prose } from "cotgraph/page/dom.js";
import { IN_PART } from "cotgraph/page/labels.js";
import { get, go, metricNamed, part, usableMetrics } from "cotgraph/page/state.js";
import { chartCard, chartsFor } from "cotgraph/parts/chart.js";

export function figuresView() {
  const metric = metricNamed(get("metric")) ?? metricNamed("words");
  const charts = chartsFor({ metric: metric.name }).filter(({ only }) => only.metric);
  const choices = usableMetrics().map(({ name, label }) => [name, label]);
  return [
    html(
      "div.controls",
      {},
      menu("Metric", choices, metric.name, (name) => go({ metric: name })),
      prose(metric.meaning),
    ),
    charts.length
      ? html(
          "div.grid",
          {},
          charts.map((chart) => chartCard(chart)),
        )
      : prose("The report has so many contrasts that only the first ones have figures."),
    prose(
      `Measured ${IN_PART[part()]}, and not controlled for length. With a mouse, drag to zoom, and double-click to go back.`,
    ),
  ];
}
