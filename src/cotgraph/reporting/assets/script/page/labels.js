// Colours, and the small labels that every view shares.

import { html, note } from "cotgraph/page/dom.js";
import { counted, number } from "cotgraph/page/format.js";
import { abridged, groupNames } from "cotgraph/page/names.js";
import { data, get, traceIn } from "cotgraph/page/state.js";

export const PART_NAMES = { thinking: "Thinking", reply: "Reply", all: "Whole trace" };
export const IN_PART = {
  thinking: "in the thinking",
  reply: "in the reply",
  all: "in whole traces",
};
// Unlike the first two groups' colours, beside which they stand.
export const OUTCOME_COLOURS = { right: "#009e73", wrong: "#d1395c", "not graded": "#8b8f99" };
const NO_KIND = "#c9ced6";

export const groupColour = (group) => data.groups[group].colour;
export const kindColour = (kind) => data.kinds[kind]?.colour ?? NO_KIND;
export const settingName = ({ depth, k }) => `depth ${depth}, k = ${k}`;
export const nodeName = (node) => (node.theme ? `${node.theme} (model-labelled)` : node.name);

/** A CSS variable as a plain colour, which is all that plotly takes. */
export function themeColour(name) {
  const probe = document.body.appendChild(html("i", { style: `color: var(--${name})` }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function dotted({ name, colour }, shown) {
  const dot = html("span.dot", { style: `background: ${colour}` });
  return html("span.name", { title: name }, dot, shown);
}

export const groupLabel = (group, shown = groupNames[group]) => dotted(data.groups[group], shown);
export const sideName = (side) => abridged(data.sides[side].name);
export const sideLabel = (side) => dotted(data.sides[side], sideName(side));

export function swatch({ name, meaning, colour }) {
  const square = html("span.swatch", { style: `background: ${colour}` });
  return html("span.kind", { title: meaning && `A sentence that ${meaning}` }, square, name);
}

export function bar(share, colour) {
  return html("div.bar", { style: `width: ${100 * share}%; background: ${colour}` });
}

export function outcomesOf({ correct, loops, truncated }) {
  const grade = correct != null && (correct ? "right" : "wrong");
  return [grade, loops.length > 0 && "loops", truncated && "cut off"].filter(Boolean);
}

export function traceTags(trace) {
  const tag = (word) => html(word === "right" ? "span.tag.strong" : "span.tag.warm", {}, word);
  return html("span.tags", {}, outcomesOf(trace).map(tag));
}

export function sampleNote() {
  if (data.traces.length === data.total) return null;
  const extremes = data.extremes
    ? `at least the ${number(data.extremes)} highest and lowest by each metric, under every codebook,`
    : "as many of the extremes as fit, so some are missing,";
  return note(
    `This page holds the text of ${number(data.traces.length)} of the ${counted(data.total, "trace")}: `,
    `${extremes} and then whole questions: those that changed, and the rest at random. Statistics and figures cover all of them.`,
  );
}

/** A notice, if the address names a trace that the page lacks. */
export function absenceNote(name) {
  if (!get(name) || traceIn(name)) return null;
  return note("The trace in this link, ", html("code", {}, get(name)), ", is not in this page.");
}
