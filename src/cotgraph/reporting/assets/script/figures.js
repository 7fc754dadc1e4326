// The charts that were computed with the report, a section at a time.

import { html, menu } from "cotgraph/dom.js";
import { groupColour, themeColour } from "cotgraph/look.js";
import { axis, draw, inert, saveButton } from "cotgraph/plot.js";
import { data, get, go, metricNamed, setting } from "cotgraph/state.js";

const DASHES = ["solid", "dash", "dot", "dashdot"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross"];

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
  // A long legend takes its room from the plot.
  element.style.height = `${290 + 10 * Math.min(chart.series.length, 12)}px`;
  const categories = chart.series.some(({ x }) => typeof x[0] === "string");
  const type = categories ? "category" : chart.log_x ? "log" : "linear";
  draw(
    element,
    chart.series.map((series) => plotted(series, chart.kind)),
    {
      xaxis: axis(chart.x_title, {
        type,
        showgrid: false,
        showline: true,
        dtick: chart.log_x ? "D2" : undefined,
        minorloglabels: "complete",
      }),
      yaxis: axis(chart.y_title, { rangemode: "tozero" }),
      showlegend: chart.series.length > 1 && chart.series.length <= 12,
      bargap: categories ? 0.5 : 0.2,
      bargroupgap: 0.08,
    },
  );
  return html(
    "figure.card",
    {},
    html("div.controls.spread", {}, html("h3", {}, chart.title), saveButton(element, chart.title)),
    element,
    html("figcaption.quiet", {}, chart.series.length ? chart.note : "Too few traces to draw this."),
  );
}

function plotted({ name, colour, x, y, error, dash, labels }, kind) {
  const color = groupColour(colour);
  const common = {
    name: inert(name),
    x: x.map((value) => (typeof value === "string" ? inert(value) : value)),
    y,
    hovertext: labels?.map(inert),
    error_y: error
      ? { array: error, thickness: 1, width: 3, color: kind === "bar" ? themeColour("ink") : color }
      : undefined,
  };
  if (kind === "bar") return { ...common, type: "bar", marker: { color } };
  const few = kind === "line" || labels;
  return {
    ...common,
    mode: kind === "line" ? "lines+markers" : "markers",
    line: { color, width: 2, dash: DASHES[dash % DASHES.length] },
    marker: {
      color,
      symbol: SYMBOLS[colour % SYMBOLS.length],
      size: few ? 7 : 5,
      opacity: few ? 1 : 0.5,
    },
  };
}
