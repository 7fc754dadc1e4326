// The charts that were computed with the report, as cards.

import { contrast } from "cotgraph/page/contrast.js";
import { html, prose } from "cotgraph/page/dom.js";
import { number, percent } from "cotgraph/page/format.js";
import { PART_NAMES, settingName } from "cotgraph/page/labels.js";
import { abridged } from "cotgraph/page/names.js";
import { axis, Plot, plain } from "cotgraph/page/plot.js";
import { data, go, part, setting, toList } from "cotgraph/page/state.js";

/** The charts that belong to the page's part, codebook and contrast, and to any further choices. */
export function chartsFor(choices = {}) {
  const chosen = { setting: setting(), part: part(), within: contrast()?.within, ...choices };
  return data.charts.filter(({ only }) =>
    Object.entries(only).every(([name, value]) => chosen[name] === value),
  );
}

/** What a chart is of, beyond its title. */
function subjectOf({ only }) {
  const codebook = data.settings[only.setting] && settingName(data.settings[only.setting]);
  return [PART_NAMES[only.part], codebook, only.within].filter(Boolean).join(", ");
}

export function chartCard(chart, isTall = false) {
  const heading = html("h3", { title: chart.meaning }, chart.title);
  if (!chart.series.some(({ y }) => y.some((value) => value !== null)))
    return html("figure.card", {}, heading, prose("No trace has a value to draw."));
  const figure = () => {
    const { series, layout } = structuredClone(chart);
    return {
      data: series,
      layout: { ...layout, xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis) },
    };
  };
  const plot = new Plot(`${chart.section} ${chart.title} ${subjectOf(chart)}`, figure, {
    label: chart.title,
    isTall,
    tip: (point) => tip(chart, point),
    onPick: chart.series[0].customdata && (({ customdata }) => go(toList(customdata))),
  });
  const subject = subjectOf(chart) && `${subjectOf(chart)}.`;
  const caption = [chart.meaning, subject, chart.note].filter(Boolean).join(" ");
  return html(
    "figure.card.stack.tight",
    {},
    html("div.controls.spread.unbroken", {}, heading, plot.saveButton(caption)),
    plot.element,
    plot.legend(),
    chart.note && html("figcaption.quiet", {}, chart.note),
  );
}

function tip({ layout }, point) {
  const line = (name) => {
    const [{ title, tickformat }, value] = [layout[`${name}axis`], point[name]];
    if (typeof value === "string") return html("p", {}, plain(value));
    return html("p", {}, `${plain(title.text)}: ${tickformat ? percent(value) : number(value)}`);
  };
  return [
    html("b", {}, abridged(plain(point.data.name))),
    ["x", "y"].map(line),
    point.hovertext && html("p.quiet", {}, plain(point.hovertext)),
  ];
}
