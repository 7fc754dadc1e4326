// Colours, and the small labels that every view shares.

import { html, number } from "cotgraph/dom.js";
import { data } from "cotgraph/state.js";

// Okabe and Ito's palette for groups, and Paul Tol's light one for nodes: both are safe for
// colour-blind readers. Colours repeat, so a node's number always goes with its colour.
const GROUP_COLOURS = [
  "#e69f00",
  "#1f83c4",
  "#009e73",
  "#cc79a7",
  "#d55e00",
  "#56b4e9",
  "#8b8f99",
  "#b8ad1c",
];
const NODE_COLOURS = [
  "#77aadd",
  "#ee8866",
  "#eedd88",
  "#44bb99",
  "#ffaabb",
  "#99ddff",
  "#bbcc33",
  "#dddddd",
  "#aaaa00",
];
const GROUP_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross"];

export const groupSymbol = (group) => GROUP_SYMBOLS[group % GROUP_SYMBOLS.length];
export const groupColour = (group) => GROUP_COLOURS[group % GROUP_COLOURS.length];

/** The most visited nodes get distinct colours first. */
export function nodeColours(paths) {
  const order = [...tally(paths.flat())].sort((one, other) => other[1] - one[1]);
  return new Map(order.map(([node], rank) => [node, NODE_COLOURS[rank % NODE_COLOURS.length]]));
}

export function tally(items) {
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

export const walkOf = (path) => path.filter((node, step) => node !== path[step - 1]);

/** A CSS variable as a plain colour, which is all that plotly takes. */
export function themeColour(name) {
  const probe = document.body.appendChild(html("i", { style: `color: var(--${name})` }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

export function groupLabel(group) {
  const dot = html("span.dot", { style: `background: ${groupColour(group)}` });
  return html("span", {}, dot, data.groups[group].name);
}

export const nodeName = (node) => (node.theme ? `${node.theme} (model-labelled)` : node.name);

export function traceTags(trace) {
  return [
    trace.correct != null &&
      html(`span.tag.${trace.correct ? "strong" : "warm"}`, {}, trace.correct ? "right" : "wrong"),
    trace.truncated && html("span.tag.warm", {}, "cut off"),
  ];
}

export const opening = (trace) => (trace.question || trace.steps[0]).slice(0, 240);

export function sampleNote() {
  if (data.traces.length === data.total) return null;
  return html(
    "p.note",
    {},
    `This page carries the text of ${number(data.traces.length)} of the ${number(data.total)} traces: `,
    "the extremes, then whole questions at random. Statistics and figures cover all of them.",
  );
}
