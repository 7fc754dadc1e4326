// Cards that have a line for each group or side. They cover every trace, in the page or not.

import { meansBySide, ofSide } from "cotgraph/page/contrast.js";
import { card, html, oneTabStop, prose, table } from "cotgraph/page/dom.js";
import { number, percent } from "cotgraph/page/format.js";
import { groupLabel, IN_PART, sideLabel, swatch } from "cotgraph/page/labels.js";
import { data, link, part, toList } from "cotgraph/page/state.js";

const LEAST_LABELLED = 0.1;

export function kindsCard() {
  const bars = meansBySide()
    .map(([side, meanOf]) => [side, data.kinds.flatMap((kind) => segment(side, kind, meanOf))])
    .filter(([, segments]) => segments.length);
  if (!bars.length) return null;
  const lines = bars.map(([side, segments]) =>
    html("li", {}, sideLabel(side), html("div.stacked", {}, segments)),
  );
  const segments = bars.flatMap(([, some]) => some);
  return card(
    "What the sentences do",
    prose(`Each kind's mean share of a trace, ${IN_PART[part()]}. A colour leads to its traces.`),
    oneTabStop(html("ul.by-group", {}, lines), segments),
    html("div.controls.key", {}, data.kinds.map(swatch)),
  );
}

function segment(side, { name, colour, metric }, meanOf) {
  const share = meanOf(metric);
  if (!share) return [];
  const style = `flex: ${share} 0 0; background: ${colour}`;
  const changes = toList({ ...ofSide(side), sort: metric, kind: name });
  const label = `${name}: ${percent(share)}`;
  const text = share >= LEAST_LABELLED && percent(share, 0);
  return link(changes, { style, title: label, "aria-label": label }, text);
}

function accuracy({ accuracy, accuracy_low, accuracy_high }) {
  const ends = `${percent(accuracy_low, 0)} to ${percent(accuracy_high, 0)}`;
  return [percent(accuracy), accuracy_low != null && html("small", {}, ends)];
}

export function groupsCard() {
  const some = (fact) => data.groups.some((group) => group[fact]);
  const counts = (fact, filter) => (facts, group) =>
    facts[fact] ? link(toList({ group, ...filter }), {}, number(facts[fact])) : "0";
  const isGraded = data.groups.some((group) => group.accuracy != null);
  const columns = [
    ["Traces", counts("traces")],
    isGraded && ["Right", accuracy],
    ["Loop", counts("looping", { outcome: "looping", sort: "repeated_share" })],
    some("cut_off") && ["Cut off", counts("cut_off", { outcome: "cut off" })],
    some("no_reply") && ["No reply", counts("no_reply", { outcome: "no reply" })],
  ].filter(Boolean);
  const header = [
    html("th", {}, "Group"),
    columns.map(([title]) => html("th.number", {}, html("span.prose", {}, title))),
  ];
  const rows = data.groups.map((facts, group) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, groupLabel(group, facts.name)),
      columns.map(([, write]) => html("td.number", {}, write(facts, group))),
    ),
  );
  return html(
    "section.card.stack.groups",
    {},
    html("h2", {}, "The groups"),
    table("The groups", header, rows),
    prose("Counts of whole traces.", isGraded && " Accuracy has its 95% interval."),
  );
}
