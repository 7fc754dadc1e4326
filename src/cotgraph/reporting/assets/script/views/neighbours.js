// The graph embedding: a map of the traces, one trace's neighbours, and the most unusual ones.

import { card, html, menu, prose, replace } from "cotgraph/page/dom.js";
import { counted, metricValue, percent } from "cotgraph/page/format.js";
import {
  groupColour,
  IN_PART,
  OUTCOME_COLOURS,
  sampleNote,
  settingName,
  themeColour,
} from "cotgraph/page/labels.js";
import { hiddenAxes, inert, Plot } from "cotgraph/page/plot.js";
import {
  data,
  get,
  go,
  link,
  measure,
  metricNamed,
  part,
  ranked,
  remember,
  setting,
  toTrace,
  traceIn,
  traceWith,
  usableMetrics,
} from "cotgraph/page/state.js";
import { absentEntry, byline, traceEntry } from "cotgraph/parts/entries.js";
import { neighboursOf } from "cotgraph/reading/trace.js";
import { excerpt } from "cotgraph/reading/typeset.js";

const GRADES = [
  ["not graded", null],
  ["right", true],
  ["wrong", false],
];
// A few huge values would leave all the rest one colour, so the scale ends below them.
const SCALE_REACHES = 0.98;

/** Each opens beside a list of the `centre` and its neighbours or, with no centre, its own. */
function entries(ids, centre) {
  const entry = (id) =>
    traceWith(id)
      ? traceEntry(traceWith(id), toTrace(traceWith(id), { near: centre?.id ?? id }))
      : absentEntry(id);
  return html("ol.entries", {}, ids.map(entry));
}

export function neighboursCard(trace, ...more) {
  if (!neighboursOf(trace).length) return null;
  return card(
    "Traces that reason like this one",
    more,
    prose(`The nearest of all ${counted(data.total, "trace")}, by the embeddings of their graphs.`),
    entries(neighboursOf(trace), trace),
  );
}

function layer(name, traces, marker) {
  return {
    name: inert(name),
    mode: "markers",
    x: traces.map(({ place }) => place[0]),
    y: traces.map(({ place }) => place[1]),
    customdata: traces.map(({ id }) => id),
    marker: { size: 8, opacity: 0.8, ...marker },
  };
}

/** The highest values are drawn last, on top. */
function layersByMetric(metric) {
  const read = measure(metric.name);
  const [known, unknown] = [true, false].map((has) =>
    data.traces.filter((trace) => (read(trace) != null) === has),
  );
  const rising = ranked(known, read, true);
  const color = rising.map(read);
  const [cmin, top] = [color[0], color[Math.floor(SCALE_REACHES * (color.length - 1))]];
  const cmax = top > cmin ? top : color.at(-1);
  const ticktext = [cmin, cmax].map((value) => metricValue(metric, value));
  if (color.at(-1) > cmax) ticktext[1] += " or more";
  const title = { text: inert(metric.label), side: "right" };
  const colorbar = { thickness: 10, outlinewidth: 0, title, tickvals: [cmin, cmax], ticktext };
  const scale = { color, colorscale: "Viridis", colorbar, cmin, cmax };
  return [
    layer("undefined", unknown, { color: themeColour("faint") }),
    { ...layer(metric.label, rising, scale), showlegend: false },
  ];
}

function layers(colouring) {
  if (metricNamed(colouring)) return layersByMetric(metricNamed(colouring));
  const those = (holds) => data.traces.filter(holds);
  if (colouring === "correct")
    return GRADES.map(([name, grade]) => {
      const graded = those(({ correct }) => correct === grade);
      return layer(name, graded, { color: OUTCOME_COLOURS[name] });
    });
  return data.groups.map(({ name }, at) => {
    const members = those(({ group }) => group === at);
    return layer(name, members, { color: groupColour(at) });
  });
}

/** Lines from a trace to those of its neighbours that the page has. */
function spokes(centre) {
  const others = neighboursOf(centre).map(traceWith).filter(Boolean);
  const points = [centre, ...others.flatMap((other) => [other, centre])];
  const color = themeColour("ink");
  const size = points.map((trace) => (trace === centre ? 18 : 12));
  const rings = layer("", points, { symbol: "circle-open", size, color, opacity: 1 });
  return { ...rings, mode: "lines+markers", line: { color, width: 1 }, hoverinfo: "skip" };
}

export function neighboursView() {
  const { lengthShare, unusual } = data.embedding;
  const choices = [
    ["group", "Group"],
    data.traces.some(({ correct }) => correct != null) && ["correct", "Correctness"],
    ...usableMetrics().map(({ name, label }) => [name, label]),
  ].filter(Boolean);
  const colouring = choices.find(([name]) => name === get("colour"))?.[0] ?? "group";
  const metric = metricNamed(colouring);
  const chosen = () => traceIn("trace") ?? unusual.map(traceWith).find(Boolean) ?? data.traces[0];
  const beside = html("div", { "aria-live": "polite" });
  const show = (trace) => {
    const read = link(toTrace(trace, { near: trace.id }), { class: "small" }, "Read this trace");
    replace(beside, neighboursCard(trace, summary(trace, metric), read));
  };
  const figure = () => ({
    data: [...layers(colouring).filter(({ x }) => x.length), spokes(chosen())],
    layout: { ...hiddenAxes(), hoverdistance: 8 },
  });
  const measured = metric ? `${IN_PART[part()]}, ${settingName(data.settings[setting()])}` : "";
  const plot = new Plot(`traces by ${colouring} ${measured}`, figure, {
    label: "Map of the traces",
    isTall: true,
    tip: ({ customdata }) => summary(traceWith(customdata), metric),
    onPick({ customdata: id }) {
      remember({ trace: id, step: null, at: null });
      show(traceWith(id));
      plot.draw();
    },
  });
  show(chosen());
  const about = `Each point is a trace, placed by t-SNE from the embedding of its graph at ${settingName(data.embedding)}. The number of steps alone explains ${percent(lengthShare, 0)} of that embedding's variance.`;
  const map = card(
    null,
    html(
      "div.controls.spread",
      {},
      menu("Colour by", choices, colouring, (colour) => go({ colour })),
      plot.saveButton(about),
    ),
    plot.element,
    plot.legend(),
    prose(`${about} Choose a point to see its neighbours.`),
  );
  const farthest = html("div.halves-of", {}, entries(unusual));
  return [
    sampleNote(),
    html("div.with-aside", {}, map, beside),
    card("Most unusual", prose("Farthest from their nearest neighbours."), farthest),
  ];
}

function summary(trace, metric) {
  return [
    byline(trace),
    html("p.small.clamp", {}, excerpt(trace.question || trace.text, 160)),
    metric &&
      html("p.small", {}, `${metric.label}: ${metricValue(metric, measure(metric.name)(trace))}`),
  ];
}
