// The filters that a link can put on the list of traces, beside those that have controls.

import { shorten } from "cotgraph/page/format.js";
import { abridged } from "cotgraph/page/names.js";
import { sayingsIn } from "cotgraph/page/search.js";
import { data, get, index, traceIn } from "cotgraph/page/state.js";
import { isInPart, neighboursOf, pathOf } from "cotgraph/reading/trace.js";

// By parameter: its value if that is a usable one, what to call it, and whether a trace passes.
const FILTERS = {
  side: [
    () => (data.sidesAreGroups ? null : index("side", data.sides.length, null)),
    (side) => abridged(data.sides[side].name),
    (side) => (trace) => trace.side === side,
  ],
  point: [() => get("point"), abridged, (point) => (trace) => trace.point === point],
  phrase: [
    () => get("phrase"),
    (phrase) => `Says “${shorten(phrase, 60)}”`,
    (phrase) => (trace) => sayingsIn(trace, phrase).length > 0,
  ],
  question: [
    () => get("question"),
    () => "Attempts at one question",
    (question) => (trace) => trace.questionId === question,
  ],
  node: [
    () => index("node", Number.POSITIVE_INFINITY, null),
    (node) => `Visits node ${node}`,
    (node) => (trace) => pathOf(trace).some((one, step) => one === node && isInPart(trace, step)),
  ],
  near: [
    () => traceIn("near"),
    () => "One trace and its neighbours",
    (centre) => (trace) => trace === centre || neighboursOf(centre).includes(trace.id),
  ],
};

/** Those that the address has, as {name, label, holds}. */
export function linkedFilters() {
  return Object.entries(FILTERS).flatMap(([name, [read, label, test]]) =>
    read() == null ? [] : { name, label: label(read()), holds: test(read()) },
  );
}
