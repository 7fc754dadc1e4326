// The views of the graph embedding: the map of traces, the unusual ones, and a trace's neighbours.

import { card, counted, html, menu } from "cotgraph/dom.js";
import {
  groupColour,
  groupLabel,
  groupSymbol,
  opening,
  sampleNote,
  themeColour,
  traceTags,
} from "cotgraph/look.js";
import { draw, HIDDEN, hover, inert, saveButton } from "cotgraph/plot.js";
import { data, get, go, metricNamed, reader, traceLink } from "cotgraph/state.js";

function entry(at) {
  const trace = data.traces[at];
  return html(
    "li",
    {},
    html(
      "div.controls",
      {},
      html("span.quiet", {}, groupLabel(trace.group), ` · ${counted(trace.steps.length, "step")}`),
      traceTags(trace),
    ),
    html("a.clamp", { href: traceLink(trace) }, opening(trace)),
  );
}

export function neighboursCard(trace) {
  const neighbours = data.likeness?.neighbours[data.traces.indexOf(trace)] ?? [];
  return neighbours.length
    ? [card("Traces that reason like this one", html("ol.entries", {}, neighbours.map(entry)))]
    : [];
}

function layer(members, name, marker) {
  return {
    name: inert(name),
    mode: "markers",
    x: members.map((at) => data.likeness.places[at][0]),
    y: members.map((at) => data.likeness.places[at][1]),
    customdata: members,
    hoverinfo: "text",
    hovertext: members.map((at) =>
      hover(data.groups[data.traces[at].group].name, opening(data.traces[at])),
    ),
    marker: { size: 7, opacity: 0.75, ...marker },
  };
}

function layers(colouring) {
  const where = (holds) => [...data.traces.keys()].filter((at) => holds(data.traces[at]));
  const metric = metricNamed(colouring);
  if (metric) {
    const read = reader(metric.name);
    const known = where((trace) => read(trace) != null);
    const color = known.map((at) => read(data.traces[at]));
    // A few huge values would leave all the rest one colour.
    const sorted = color.toSorted((one, other) => one - other);
    const range = { cmin: sorted[0], cmax: sorted[Math.floor(0.98 * (sorted.length - 1))] };
    const colorbar = { thickness: 10, outlinewidth: 0 };
    return [
      layer(known, metric.label, { color, colorscale: "Viridis", colorbar, ...range }),
      layer(
        where((trace) => read(trace) == null),
        "undefined",
        { color: themeColour("rule") },
      ),
    ];
  }
  const classes =
    colouring === "correct"
      ? [
          ["wrong", false],
          ["right", true],
          ["no label", null],
        ].map(([name, label]) => [name, where((trace) => trace.correct === label)])
      : data.groups.map(({ name }, group) => [name, where((trace) => trace.group === group)]);
  return classes.map(([name, members], at) =>
    layer(members, name, { color: groupColour(at), symbol: groupSymbol(at) }),
  );
}

export function likenessView() {
  const { depth, k, lengthShare, unusual } = data.likeness;
  const colouring = get("colour") ?? "group";
  const choices = [
    ["group", "Group"],
    ["correct", "Correctness"],
    ...data.metrics.map(({ name, label }) => [name, label]),
  ];
  const element = html("div.chart.tall", { role: "img", "aria-label": "Map of the traces" });
  draw(element, layers(colouring), {
    xaxis: HIDDEN,
    yaxis: HIDDEN,
    showlegend: !metricNamed(colouring),
  }).then((drawn) => {
    if (drawn)
      element.on("plotly_click", ({ points }) =>
        location.assign(traceLink(data.traces[points[0].customdata])),
      );
  });
  const about = `Each point is a trace, placed by t-SNE from the embedding of its graph at depth ${depth}, k = ${k}. The number of steps alone explains ${Math.round(100 * lengthShare)}% of that embedding's variance. Click a point to read it.`;
  return [
    sampleNote(),
    html(
      "div.with-aside",
      {},
      card(
        null,
        html(
          "div.controls",
          {},
          menu("Colour by", choices, colouring, (colour) => go({ colour })),
          saveButton(element, "map of traces"),
        ),
        element,
        html("p.quiet", {}, about),
      ),
      card(
        "Most unusual",
        html("p.quiet", {}, "Farthest from their nearest neighbours."),
        html("ol.entries.column", {}, unusual.map(entry)),
      ),
    ),
  ];
}
