// The report's data, and what is being looked at. That lives in the address, so links reopen it.

import { html } from "cotgraph/page/dom.js";

export const data = JSON.parse(document.getElementById("data").textContent);

// From Paul Tol's light palette, so that dark text can stand on them. Most sentences are work, so
// that is the quietest.
const KIND_COLOURS = new Map([
  ["restate", "#eedd88"],
  ["plan", "#77aadd"],
  ["recall", "#c9a6e8"],
  ["work", "#c5dbe8"],
  ["check", "#44bb99"],
  ["doubt", "#ee8866"],
  ["conclude", "#bbcc33"],
]);
const PALETTE = [...KIND_COLOURS.values(), "#ffaabb", "#99ddff", "#aaaa00"];
const areUsual = data.kinds.every(({ name }) => KIND_COLOURS.has(name));
data.kinds.forEach((kind, at) => {
  kind.metric = `${kind.name}_share`;
  kind.colour = areUsual ? KIND_COLOURS.get(kind.name) : PALETTE[at % PALETTE.length];
});

// A yes or a no puts traces in no order, so these are listed by a metric that says how much.
const SORTED_BY = new Map([
  ["has_cycle", "cycle_count"],
  ["has_loop", "repeated_share"],
]);
for (const metric of data.metrics) {
  metric.sortedBy = SORTED_BY.get(metric.name) ?? metric.name;
  metric.isShare = metric.unit === "share";
}

/** Files alone have no graphs. */
export const hasGraphs = data.settings.length > 0;

const tracesByQuestion = Map.groupBy(data.traces, ({ questionId }) => questionId);
const tracesById = new Map(data.traces.map((trace) => [trace.id, trace]));
const parameters = () => new URLSearchParams(location.hash.slice(1));

export const get = (name) => parameters().get(name);
export const traceWith = (id) => tracesById.get(id);
export const attemptsAt = (questionId) => tracesByQuestion.get(questionId) ?? [];

/** By id: a question's rows by group, and its graph if that was drawn. */
export const questions = new Map(
  [...Map.groupBy(data.questions?.table ?? [], (row) => row.question_id)].map(([id, groups]) => [
    id,
    { id, groups, graph: data.questions.graphs.find(({ question }) => question === id) },
  ]),
);

export const traceIn = (name) => traceWith(get(name));

/** A parameter that picks one of `count` things. */
export function index(name, count, otherwise = 0) {
  const value = Number.parseInt(get(name), 10);
  return value >= 0 && value < count ? value : otherwise;
}

/** The address with some parameters changed; null removes one. */
function address(changes) {
  const changed = parameters();
  for (const [name, value] of Object.entries(changes)) {
    if (value == null || value === "") changed.delete(name);
    else changed.set(name, value);
  }
  return `#${changed}`;
}

export function go(changes) {
  location.hash = address(changes);
}

/** Notes a change that the view has already drawn. */
export function remember(changes) {
  history.replaceState(history.state, "", address(changes));
}

/**
 * A link that makes these changes to whatever the address is by the time that it is used. They may
 * be given as a function.
 */
export function link(changes, attributes, ...children) {
  const href = () => address(typeof changes === "function" ? changes() : changes);
  const refresh = (event) => event.currentTarget.setAttribute("href", href());
  const handlers = { onclick: refresh, onpointerenter: refresh };
  return html("a", { href: href(), ...handlers, ...attributes }, children);
}

const without = (...names) => Object.fromEntries(names.map((name) => [name, null]));
const NO_PLACE = without("trace", "step", "at", "beside", "beside_step");
const NO_FILTER = without(
  ...["search", "group", "outcome", "sort", "order", "least", "most"],
  ...["side", "point", "phrase", "question", "node", "near"],
);

/** The changes that open a list of traces, with these filters and no others. */
export const toList = (filter) => ({ view: "traces", ...NO_PLACE, ...NO_FILTER, ...filter });

/** The changes that open one trace, beside the list that `more` names or else its question's. */
export function toTrace(trace, more) {
  const hasList = Object.keys(more ?? {}).some((name) => name in NO_FILTER);
  return toList({ trace: trace.id, question: hasList ? null : trace.questionId, ...more });
}

/** The changes that open another trace of the present list. */
export const toListed = (trace) => ({ ...NO_PLACE, trace: trace.id });
export const toQuestion = (question) => ({ view: "question", question, via: null });

export const setting = () => index("setting", data.settings.length, data.mainSetting);
export const part = () => (data.parts.includes(get("part")) ? get("part") : data.parts[0]);
export const otherPart = () => data.parts.find((name) => name !== part());
export const metricNamed = (name) => data.metrics.find((metric) => metric.name === name);

/** A function from a trace to its value of a metric, under the present codebook. */
export function measure(name, ofPart = part()) {
  const [codebook, column] = [setting(), data.metrics.indexOf(metricNamed(name))];
  return (trace) => {
    const value = trace.values[ofPart][column];
    return Array.isArray(value) ? value[codebook] : value;
  };
}

/** The metrics that any of the page's traces has a value of, in any part. */
export function usableMetrics() {
  const hasValues = ({ name }) =>
    data.parts.some((one) => {
      const read = measure(name, one);
      return data.traces.some((trace) => read(trace) != null);
    });
  return data.metrics.filter(hasValues);
}

/** Highest first, and those with no value last. */
export function ranked(things, read, ascending = false) {
  const key = (thing) =>
    read(thing) == null ? -Number.MAX_VALUE : read(thing) * (ascending ? -1 : 1);
  return things.toSorted((one, other) => key(other) - key(one));
}
