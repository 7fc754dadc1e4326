// What rises or falls along ordered groups: one curve in full, beside the list of them all.

import { card, html, prose } from "cotgraph/page/dom.js";
import { IN_PART } from "cotgraph/page/labels.js";
import { abridged } from "cotgraph/page/names.js";
import { keep } from "cotgraph/page/places.js";
import { data, get, link, toList } from "cotgraph/page/state.js";
import { chartCard, chartsFor } from "cotgraph/parts/chart.js";
import { curveTable, isClear } from "cotgraph/parts/curves.js";

export function trendsView() {
  const curves = data.trends.flatMap(({ metrics, phrases }) => [...metrics, ...phrases]);
  const current =
    curves.find(({ key }) => key === get("curve")) ?? curves.find(isClear) ?? curves[0];
  const chart = chartsFor({ curve: current.key, part: data.parts[0] }).find(
    ({ only }) => only.curve,
  );
  const steps = chart.series
    .flatMap(({ customdata }) => customdata)
    .map((filter) => link(toList(filter), {}, abridged(filter.point)));
  const figure = chartCard(chart, true);
  figure.append(html("div.controls.small.points", {}, "Read the traces of", steps));
  figure.classList.add("held");
  // On a narrow screen, the list that a curve was chosen from lies below it.
  const before = keep("curve", () => current);
  if (before && before !== current)
    queueMicrotask(() => figure.scrollIntoView({ block: "nearest" }));
  const lists = data.trends.map((trend) => list(trend, current.key));
  return html("div.opening.trends", {}, figure, html("div.stack", {}, lists));
}

function list({ title, metrics, phrases }, current) {
  return card(
    abridged(title),
    prose(
      `Tested over the whole series, ${IN_PART[data.parts[0]]}, and not controlled for length.`,
    ),
    curveTable("Metric", metrics, current),
    curveTable("Traces that say", phrases, current),
  );
}
