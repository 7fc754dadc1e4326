// The table behind the findings: each metric's difference, raw and under the controls.

import {
  cautionNotes,
  cellOf,
  compared,
  contrast,
  findings,
  ofSide,
  scaleOf,
} from "cotgraph/page/contrast.js";
import { card, html, prose, svg, table } from "cotgraph/page/dom.js";
import { chance, counted, metricValue, number } from "cotgraph/page/format.js";
import { IN_PART, PART_NAMES, sideLabel } from "cotgraph/page/labels.js";
import { abridged } from "cotgraph/page/names.js";
import {
  data,
  hasGraphs,
  link,
  otherPart,
  part,
  setting,
  toList,
  usableMetrics,
} from "cotgraph/page/state.js";

const TONES = { remains: ".strong", higher: ".strong", lower: ".strong", reverses: ".warm" };
const tag = (verdict) => html(`span.tag.prose${TONES[verdict] ?? ""}`, {}, verdict);

/** One metric's raw difference and its two verdicts, to stand beside another part's finding. */
export function inBrief(cells, name, label) {
  const [raw, equal] = [cellOf(cells, "none"), cellOf(cells, "same_length")];
  if (!raw) return html("div.brief.quiet", {}, "undefined");
  return html(
    "div.brief",
    {},
    html("span.quiet.part-name", {}, `${label}: `),
    html(
      "span",
      {},
      html("b", {}, scaleOf(cells, name).withUnit(raw.difference)),
      tag(raw.verdict),
    ),
    equal && html("span.quiet", {}, "equal length:", tag(equal.verdict)),
  );
}

/** A metric's name, as a link to the traces of a side that have most of it. */
function metricHeading(name, side) {
  const { label, meaning, sortedBy } = compared(name);
  const list = toList({ sort: sortedBy, ...ofSide(side) });
  return html("th", { scope: "row" }, sortedBy ? link(list, { title: meaning }, label) : label);
}

/** With nothing to compare, each group's means. */
function meansCard() {
  const means = data.means[part()][setting()];
  const rows = usableMetrics().map((metric) => {
    const cell = ({ [metric.name]: [mean, low, high, traces] }) => {
      const ends = [low, high].map((end) => metricValue(metric, end)).join(" to ");
      const basis = `${low == null ? "" : `${ends} · `}${counted(traces, "trace")}`;
      return html("td.number", {}, metricValue(metric, mean), html("small", {}, basis));
    };
    return html("tr", {}, metricHeading(metric.name, null), means.map(cell));
  });
  const names = means.map(({ side }) => html("th.number", {}, sideLabel(side)));
  return card(
    "Every metric",
    prose(`Means ${IN_PART[part()]}, with 95% intervals. The question is the unit.`),
    html(
      "div.comparison.means",
      {},
      table("Every metric", [html("th", {}, "Metric"), names], rows),
    ),
  );
}

export function metricsView() {
  if (!contrast()) return meansCard();
  const header = [
    html("th", {}, "Metric"),
    html("th.opens", { colspan: 3 }, "Raw"),
    html("th.opens", { colspan: 2 }, html("span.prose", {}, "At equal length, by four cuts")),
    hasGraphs &&
      html("th.opens", { colspan: 2 }, html("span.prose", {}, "Beyond a shuffled order")),
    html("th.opens", {}, "First, middle and last third"),
    otherPart() && html("th.opens", {}, PART_NAMES[otherPart()]),
  ];
  const isDefined = ([name]) => data.parts.some((one) => cellOf(findings(one).cells[name]));
  const rows = Object.entries(findings().cells)
    .filter(isDefined)
    .map(([name, cells]) => {
      const scale = scaleOf(cells, name);
      const beside = otherPart() && inBrief(findings(otherPart()).cells[name], name, "");
      return html(
        "tr",
        {},
        metricHeading(name, contrast().group),
        rawColumns(cells, compared(name), scale),
        controlledColumns(cells, data.cuts, scale),
        hasGraphs && controlledColumns(cells, ["shuffled"], scale),
        html(
          "td.opens.quiet",
          {},
          cells[data.thirds[0]] ? intervals(cells, data.thirds, scale) : "–",
        ),
        beside && html("td.opens", {}, beside),
      );
    });
  return card(
    abridged(contrast().name),
    cautionNotes(),
    prose(
      `Differences ${IN_PART[part()]}, with 95% intervals; the dashed line is zero. The question is the unit, and one is left out of a row if the metric is undefined there. Each interval stands alone, while the p-values allow for testing every metric.`,
    ),
    html("div.comparison", {}, table("Every metric", header, rows)),
  );
}

function rawColumns(cells, metric, scale) {
  const cell = cellOf(cells, "none");
  if (!cell) return html("td.opens.quiet", { colspan: 3 }, "undefined for every question");
  const { ci_low: low, ci_high: high, missing } = cell;
  const ends = low == null ? "too few questions" : `${scale.signed(low)} to ${scale.signed(high)}`;
  const means = [cell.group_mean, cell.baseline_mean]
    .map((mean) => metricValue(metric, mean))
    .join(" against ");
  const lacking = missing > 0 && html("small", {}, `${number(missing)} left out`);
  const basis = `${counted(cell.traces, "trace")} · ${counted(cell.n, "question")}`;
  return [
    html("td.opens", {}, html("b", {}, scale.withUnit(cell.difference)), html("small", {}, means)),
    html("td", {}, intervals(cells, ["none"], scale), html("small", {}, ends)),
    html(
      "td",
      {},
      tag(cell.verdict),
      html("span.quiet.chance", {}, ` ${chance(cell.p_value)}`),
      html("small", {}, basis),
      lacking,
    ),
  ];
}

/** The first of the controls holds the verdict on them all. */
function controlledColumns(cells, controls, scale) {
  const differences = controls.flatMap((control) => cellOf(cells, control)?.difference ?? []);
  if (!differences.length)
    return html("td.opens.quiet", { colspan: 2 }, cells[controls[0]] ? "undefined" : "–");
  const ends = new Set([Math.min(...differences), Math.max(...differences)].map(scale.signed));
  return [
    html("td.opens", {}, intervals(cells, controls, scale)),
    html("td", {}, tag(cells[controls[0]][0]), html("small", {}, [...ends].join(" to "))),
  ];
}

function intervals(cells, controls, { reach, signed }) {
  const height = 12 + 6 * controls.length;
  const x = (value) => 48 + (44 * value) / reach;
  const lines = controls.map((control, at) => {
    const [cell, y] = [cellOf(cells, control), 9 + 6 * at];
    if (cell?.ci_low == null) return null;
    const figures = `${signed(cell.difference)} (${signed(cell.ci_low)} to ${signed(cell.ci_high)})`;
    // The first of the cuts holds the verdict on them all.
    const verdict = cells[controls === data.cuts ? controls[0] : control][0];
    return svg(
      verdict in TONES ? "g.clear" : "g",
      {},
      svg("title", {}, `${data.controls[control]}: ${figures}`),
      svg("line", { x1: x(cell.ci_low), x2: x(cell.ci_high), y1: y, y2: y }),
      svg("circle", { cx: x(cell.difference), cy: y, r: 1.6 }),
    );
  });
  const attributes = { width: 96, height, "aria-hidden": true };
  const zero = svg("line.zero", { x1: 48, x2: 48, y1: 0, y2: height });
  return svg("svg.interval", attributes, zero, lines);
}
