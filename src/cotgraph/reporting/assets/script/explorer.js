// Finding a trace: search, filters and sorting, beside the one that is open.

import { card, counted, html, menu, number } from "cotgraph/dom.js";
import { groupLabel, opening, sampleNote, traceTags } from "cotgraph/look.js";
import { reading } from "cotgraph/reading.js";
import {
  data,
  get,
  index,
  metricNamed,
  ranked,
  reader,
  remember,
  traceIn,
  traceLink,
} from "cotgraph/state.js";

const PAGE = 100;
const OUTCOMES = new Map([
  ["right", (trace) => trace.correct === true],
  ["wrong", (trace) => trace.correct === false],
  ["cut off", (trace) => trace.truncated],
]);
const searchable = new Map();

const sortMetric = () => metricNamed(get("sort")) ?? metricNamed("cycle_count");

function matches() {
  const words = (get("search") ?? "").toLowerCase();
  const group = index("group", data.groups.length, null);
  const read = reader(sortMetric().name);
  const [least, most] = ["least", "most"].map((name) => Number.parseFloat(get(name)));
  const found = data.traces.filter((trace) => {
    if (words && !searchable.has(trace))
      searchable.set(trace, [trace.id, trace.question, ...trace.steps].join("\n").toLowerCase());
    const value = read(trace) ?? Number.NaN;
    return (
      (group == null || trace.group === group) &&
      (OUTCOMES.get(get("outcome"))?.(trace) ?? true) &&
      (Number.isNaN(least) || value >= least) &&
      (Number.isNaN(most) || value <= most) &&
      (!words || searchable.get(trace).includes(words))
    );
  });
  return ranked(found, sortMetric().name, get("order") === "ascending");
}

export function explorerView() {
  const results = html("ul.results");
  const count = html("p.quiet", { "aria-live": "polite" });
  const open = html("div.stack");
  let current = traceIn("trace") ?? matches()[0];

  const show = (trace) => {
    current = trace;
    open.replaceChildren(...(trace ? reading(trace) : [card("No trace matches")]));
    for (const entry of results.querySelectorAll("a"))
      entry.setAttribute("aria-current", entry.dataset.id === trace?.id);
  };
  const choose = (trace, event) => {
    event.preventDefault();
    history.pushState(null, "", traceLink(trace));
    show(trace);
  };
  const list = (limit = PAGE) => {
    const found = matches();
    count.textContent = counted(found.length, "trace");
    const more = html("li", {}, html("button", { onclick: () => list(limit + PAGE) }, "Show more"));
    results.replaceChildren(
      ...found.slice(0, limit).map((trace) => result(trace, trace === current, choose)),
      ...(found.length > limit ? [more] : []),
    );
  };
  const refilter = () => {
    list();
    const found = matches();
    if (found.includes(current)) return;
    remember({ trace: found[0]?.id, beside: null, node: null, step: null });
    show(found[0]);
  };
  list();
  show(current);
  const absent =
    get("trace") &&
    !traceIn("trace") &&
    html("p.note", {}, "The trace in this link is not in this page.");
  return [
    sampleNote(),
    absent,
    html(
      "div.explorer",
      {},
      html("aside.card.stack.finder", {}, filters(refilter), count, results),
      open,
    ),
  ];
}

function filters(changed) {
  const set = (name) => (value) => {
    remember({ [name]: value });
    changed();
  };
  const field = (name, type, label) =>
    html("input", {
      type,
      value: get(name),
      placeholder: label,
      "aria-label": label,
      step: "any",
      oninput: (event) => set(name)(event.target.value),
    });
  const outcomes = [...OUTCOMES]
    .filter(([, holds]) => data.traces.some(holds))
    .map(([name]) => [name, name]);
  return [
    field("search", "search", "Search questions and steps"),
    html(
      "div.controls",
      {},
      menu(
        "Group",
        [["", "All"], ...data.groups.map(({ name }, at) => [at, name])],
        get("group") ?? "",
        set("group"),
      ),
      outcomes.length > 0 &&
        menu("Outcome", [["", "Any"], ...outcomes], get("outcome") ?? "", set("outcome")),
    ),
    menu(
      "Sort by",
      // The cycle ratio is a group's; for one trace it says less than the cycle count.
      data.metrics
        .filter(({ name }) => name !== "has_cycle")
        .map(({ name, label }) => [name, label]),
      sortMetric().name,
      set("sort"),
    ),
    html(
      "div.controls.unbroken",
      {},
      menu(
        "Order",
        [
          ["", "High first"],
          ["ascending", "Low first"],
        ],
        get("order") ?? "",
        set("order"),
      ),
      field("least", "number", "Min"),
      field("most", "number", "Max"),
    ),
  ];
}

function result(trace, isCurrent, choose) {
  const attributes = {
    href: traceLink(trace),
    "data-id": trace.id,
    "aria-current": String(isCurrent),
    onclick: (event) => choose(trace, event),
  };
  const value = html("b", { title: sortMetric().label }, number(reader(sortMetric().name)(trace)));
  return html(
    "li",
    {},
    html(
      "a",
      attributes,
      html(
        "div.controls.spread.unbroken",
        {},
        html("span.quiet", {}, groupLabel(trace.group), " ", traceTags(trace)),
        value,
      ),
      html("span.clamp", {}, opening(trace)),
    ),
  );
}
