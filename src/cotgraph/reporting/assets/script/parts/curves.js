// Trends as a table: each with its first and last value, a small curve and the verdict.

import { compared } from "cotgraph/page/contrast.js";
import { html, svg, table } from "cotgraph/page/dom.js";
import { chance, number, percent } from "cotgraph/page/format.js";
import { link } from "cotgraph/page/state.js";
import { phraseTags } from "cotgraph/parts/phrase.js";

const [WIDTH, HEIGHT] = [72, 20];

/** From zero to the highest value, so that a small change looks small. */
export function sparkline(values, top = Math.max(...values)) {
  const points = values.flatMap((value, at) =>
    value == null
      ? []
      : `${2 + (at * (WIDTH - 4)) / (values.length - 1)},${HEIGHT - 2 - ((HEIGHT - 4) * value) / (top || 1)}`,
  );
  const line = svg("polyline", { points: points.join(" ") });
  const frame = { width: WIDTH, height: HEIGHT, viewBox: `0 0 ${WIDTH} ${HEIGHT}` };
  return svg("svg.sparkline", { ...frame, "aria-hidden": true }, line);
}

export const isClear = ({ verdict }) => verdict !== "unclear";

/** `current` is the key of the curve that is drawn in full. */
export function curveTable(title, curves, current) {
  const row = (curve) => {
    const { label, isShare } = curve.metric
      ? compared(curve.metric)
      : { label: `“${curve.name}”`, isShare: true };
    const write = isShare ? percent : number;
    const since = curve.appears_at != null ? `, from ${number(curve.appears_at)}` : "";
    const name = link({ view: "trends", curve: curve.key }, {}, label);
    const verdict = html(
      isClear(curve) ? "span.tag.strong" : "span.tag",
      {},
      curve.verdict + since,
    );
    return html(
      "tr",
      { "aria-current": curve.key === current && "true" },
      html("th", { scope: "row" }, name, " ", phraseTags(curve)),
      html("td.number", {}, write(curve.first)),
      html("td", {}, sparkline(curve.curve)),
      html("td.number", {}, write(curve.last)),
      html("td", { title: chance(curve.p_value) }, verdict),
    );
  };
  const header = [
    html("th", {}, title),
    html("th.number", {}, "First"),
    html("td"),
    html("th.number", {}, "Last"),
    html("th", {}, "Verdict"),
  ];
  return curves.length > 0 && html("div.curves", {}, table(title, header, curves.map(row)));
}
