// Where in a trace to look, to see why it has its value of a metric.

import { data } from "cotgraph/page/state.js";
import { commonest, isInPart, pathOf, stepAt, visitsTo, walkOf } from "cotgraph/reading/trace.js";

/** The path, with no node for the steps outside the part in which the metric was measured. */
const pathIn = (trace, part) =>
  pathOf(trace).map((node, step) => (isInPart(trace, step, part) ? node : null));

export const firstVisit = (trace, node) => trace.steps[pathIn(trace).indexOf(node)];

function firstReturn(trace, part) {
  const path = pathIn(trace, part);
  const node = commonest(walkOf(path).filter((one) => one != null));
  return trace.steps[visitsTo(path, node)[1]];
}

function longestStall(trace, part) {
  const path = pathIn(trace, part);
  let [start, longest] = [0, { start: 0, length: 0 }];
  path.forEach((node, step) => {
    if (node == null || node !== path[start]) start = step;
    if (step - start > longest.length) longest = { start, length: step - start };
  });
  return trace.steps[longest.start];
}

export const longestLoop = (trace) =>
  trace.loops.toSorted((one, other) => other.end - other.start - (one.end - one.start))[0];

const firstOfKind = (kind) => (trace, part) =>
  trace.sentences.find(
    (start, at) => trace.kinds[at] === kind && isInPart(trace, stepAt(trace, start), part),
  );

const FINDERS = new Map([
  ["cycle_count", firstReturn],
  ["longest_stall", longestStall],
  ["repeated_share", (trace) => longestLoop(trace)?.start],
  ["loop_start", (trace) => trace.loops[0]?.start],
  ["after_answer_share", (trace) => trace.firstAnswer?.start],
  ["answer_start", (trace) => trace.firstAnswer?.start],
  ...data.kinds.map(({ metric }, kind) => [metric, firstOfKind(kind)]),
]);

/** An offset, or nothing for a metric that is about the whole trace. */
export const evidenceOf = (trace, metric, part) => FINDERS.get(metric)?.(trace, part);
