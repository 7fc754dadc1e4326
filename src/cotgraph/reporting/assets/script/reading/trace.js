// What can be worked out from one trace's data. An offset is a place in its text.

import { nodeName } from "cotgraph/page/labels.js";
import { data, part, setting } from "cotgraph/page/state.js";

export const pathOf = (trace) => trace.paths[setting()] ?? [];
export const walkOf = (path) => path.filter((node, step) => node !== path[step - 1]);
export const atlasOf = (trace) => data.atlases[setting()]?.[trace.atlases[setting()]];
export const shareNodes = (one, other) => one.atlases[setting()] === other.atlases[setting()];

export const neighboursOf = (trace) => trace.neighbours ?? [];

export function describeNode(trace, node) {
  const named = atlasOf(trace)?.nodes[node];
  return named ? `node ${node}: ${nodeName(named)}` : `node ${node}`;
}

export function tally(items) {
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

export function commonest(items) {
  return [...tally(items)].sort((one, other) => other[1] - one[1])[0]?.[0];
}

/** The last of some ascending starts that is not after the offset, or else the first. */
export function indexAt(starts, offset) {
  let [low, high] = [0, starts.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (starts[middle] <= offset) low = middle;
    else high = middle;
  }
  return low;
}

export const stepAt = (trace, offset) => indexAt(trace.steps, offset);
/** An offset as the address gives it. */
export const placeAt = (trace, at) => ({ step: stepAt(trace, at), at });
export const stepEnd = (trace, step) => trace.steps[step + 1] ?? trace.text.length;
export const stepText = (trace, step) => trace.text.slice(trace.steps[step], stepEnd(trace, step));

/** Whether a step is in a part. A trace with no markers serves as either. */
export function isInPart(trace, step, name = part()) {
  const around = trace.parts.findLast((one) => one.step <= step);
  return !around || [around.name, "all"].includes(name);
}

/** The spans that a reader is led to: the first answer, and where two attempts part. */
export function landmarksOf({ id, firstAnswer, fork }, beside) {
  const parting = beside?.fork?.right === id && beside.fork.rightStart;
  return [
    firstAnswer && {
      ...firstAnswer,
      name: "answer",
      label: "first answer",
      title: ["The answer is first stated", firstAnswer.text && ", taken to be "],
      quoted: firstAnswer.text,
    },
    fork && { ...fork, name: "fork", label: "fork", title: `Likely fork: ${fork.reason}` },
    Number.isInteger(parting) && {
      start: parting,
      end: parting,
      name: "fork",
      label: "fork",
      title: "The right attempt goes on",
    },
  ].filter(Boolean);
}

/** The sentences that begin between two offsets, as {start, end, kind}. */
export function sentencesIn(trace, start = 0, end = trace.text.length) {
  const { sentences, kinds, text } = trace;
  const found = [];
  for (let at = indexAt(sentences, start); sentences[at] < end; at++) {
    if (sentences[at] < start) continue;
    found.push({ start: sentences[at], end: sentences[at + 1] ?? text.length, kind: kinds[at] });
  }
  return found;
}

/** Each return to a node: the step at which the path had left it, and the step that comes back. */
export function revisitsOf(path) {
  const [lastAt, found] = [new Map(), []];
  path.forEach((node, step) => {
    if (lastAt.get(node) < step - 1) found.push({ node, left: lastAt.get(node), step });
    lastAt.set(node, step);
  });
  return found;
}

/** The steps at which the path arrives at a node. */
export function visitsTo(path, node) {
  return [...path.keys()].filter((step) => path[step] === node && path[step - 1] !== node);
}
