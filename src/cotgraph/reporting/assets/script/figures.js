// The charts that were computed with the report, a section at a time.

import { html, menu } from "cotgraph/dom.js";
import { groupColour, groupSymbol, themeColour } from "cotgraph/look.js";
import { axis, draw, inert, saveButton } from "cotgraph/plot.js";
import { data, get, go, metricNamed, setting } from "cotgraph/state.js";

const LONGEST_LEGEND = 12;
const DASHES = ["solid", "dash", "dot", "dashdot"];

export function figuresView() {
  const metric = (metricNamed(get("metric")) ?? metricNamed("cycle_count")).name;
  const shown = data.charts.filter(
    ({ only }) => (only.setting ?? setting()) === setting() && (only.metric ?? metric) === metric,
  );
  const choices = data.metrics.map(({ name, label }) => [name, label]);
  const sections = [...Map.groupBy(shown, (chart) => chart.section)].flatMap(
    ([section, charts]) => [
      html(
        "div.controls",
        {},
        html("h2", {}, section),
        charts[0].only.metric && menu("Metric", choices, metric, (name) => go({ metric: name })),
      ),
      html("div.grid", {}, charts.map(figure)),
    ],
  );
  const caveat =
    "These are raw values, not controlled for length. Whiskers are 95% intervals of the mean.";
  return [html("p.quiet", {}, caveat), sections];
}

function figure(chart) {
  const element = html("div.chart", { role: "img", "aria-label": chart.title });
  const drawable = chart.series.some(({ y }) => y.some((value) => value !== null));
  if (drawable) {
    // A long legend takes its room from the plot.
    element.style.height = `${290 + 10 * Math.min(chart.series.length, LONGEST_LEGEND)}px`;
    const series = chart.series.map((one) => plotted(one, chart.kind));
    draw(element, series, layoutOf(chart));
  }
  const save = drawable && saveButton(element, chart.title);
  return html(
    "figure.card",
    {},
    html("div.controls.spread", {}, html("h3", {}, chart.title), save),
    drawable && element,
    html("figcaption.quiet", {}, drawable ? chart.note : "Too few traces have a value to draw."),
  );
}

function layoutOf(chart) {
  const xs = chart.series.flatMap(({ x }) => x);
  const categories = xs.some((x) => typeof x === "string");
  return {
    xaxis: axis(chart.x_title, {
      showgrid: false,
      showline: true,
      ...(categories ? { type: "category" } : numberScale(xs, chart.log_x)),
    }),
    yaxis: axis(chart.y_title, { rangemode: "tozero" }),
    showlegend: chart.series.length > 1 && chart.series.length <= LONGEST_LEGEND,
    bargap: categories ? 0.5 : 0.2,
    bargroupgap: 0.08,
  };
}

function numberScale(xs, logarithmic) {
  const [least, most] = [Math.min(...xs), Math.max(...xs)];
  // Over a short range, a logarithmic axis has hardly a tick.
  if (logarithmic && most > 5 * least)
    return { type: "log", dtick: "D2", minorloglabels: "complete" };
  const fewWholeNumbers = xs.every(Number.isInteger) && most - least < 8;
  return { type: "linear", dtick: fewWholeNumbers ? 1 : undefined };
}

function whiskers(y, low, high, color) {
  const reach = (ends) => ends.map((end, at) => (end === null ? null : Math.abs(end - y[at])));
  return { array: reach(high), arrayminus: reach(low), thickness: 1, width: 3, color };
}

function plotted({ name, colour, x, y, low, high, dash, labels }, kind) {
  const color = groupColour(colour);
  const common = {
    name: inert(name),
    x: x.map((value) => (typeof value === "string" ? inert(value) : value)),
    y,
    hovertext: labels?.map(inert),
    error_y: low ? whiskers(y, low, high, kind === "bar" ? themeColour("ink") : color) : undefined,
  };
  if (kind === "bar") return { ...common, type: "bar", marker: { color } };
  const few = kind === "line" || labels;
  return {
    ...common,
    mode: kind === "line" ? "lines+markers" : "markers",
    line: { color, width: 2, dash: DASHES[dash % DASHES.length] },
    marker: {
      color,
      symbol: groupSymbol(colour),
      size: few ? 7 : 5,
      opacity: few ? 1 : 0.5,
    },
  };
}
