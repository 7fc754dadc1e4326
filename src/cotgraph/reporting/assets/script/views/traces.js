// Finding a trace by search, filters and sorting, beside the one that is open.

import { card, field, html, menu, oneTabStop, replace } from "cotgraph/page/dom.js";
import { counted, metricValue } from "cotgraph/page/format.js";
import {
  absenceNote,
  groupLabel,
  IN_PART,
  outcomesOf,
  sampleNote,
  traceTags,
} from "cotgraph/page/labels.js";
import { linkedFilters } from "cotgraph/page/lists.js";
import { groupNames } from "cotgraph/page/names.js";
import { keep, keepOpen, keepScroll } from "cotgraph/page/places.js";
import { hasAll, hitsOf, searchedText, searchWords } from "cotgraph/page/search.js";
import {
  attemptsAt,
  data,
  get,
  go,
  hasGraphs,
  index,
  link,
  measure,
  metricNamed,
  part,
  ranked,
  remember,
  toListed,
  toQuestion,
  traceIn,
  usableMetrics,
} from "cotgraph/page/state.js";
import { questionText } from "cotgraph/parts/entries.js";
import { reader } from "cotgraph/reading/reader.js";
import { excerpt, quotation } from "cotgraph/reading/typeset.js";
import { neighboursCard } from "cotgraph/views/neighbours.js";

const PAGE = 40;
const MOST_LISTED_UNASKED = 200;
const OUTCOMES = new Map([
  ["right", (trace) => trace.correct === true],
  ["wrong", (trace) => trace.correct === false],
  ["looping", (trace) => trace.loops.length > 0],
  ["cut off", (trace) => trace.truncated],
  ["no reply", ({ parts }) => parts.length > 0 && parts.every(({ name }) => name !== "reply")],
]);

const sortMetric = () => metricNamed(metricNamed(get("sort"))?.sortedBy ?? "words");
const isNarrow = () => matchMedia("(max-width: 900px)").matches;

function matches() {
  const [words, only] = [searchWords(), OUTCOMES.get(get("outcome"))];
  const group = index("group", data.groups.length, null);
  const read = measure(sortMetric().name);
  const [least, most] = ["least", "most"].map((name) => Number.parseFloat(get(name)));
  const linked = linkedFilters();
  const found = data.traces.filter((trace) => {
    const value = read(trace) ?? Number.NaN;
    return (
      (group == null || trace.group === group) &&
      (only?.(trace) ?? true) &&
      linked.every(({ holds }) => holds(trace)) &&
      (Number.isNaN(least) || value >= least) &&
      (Number.isNaN(most) || value <= most) &&
      hasAll(words, trace, searchedText)
    );
  });
  return ranked(found, read, get("order") === "ascending");
}

export function tracesView() {
  const results = keepScroll("results", html("ul.results"));
  const count = html("span.quiet", { "aria-live": "polite" });
  // Once it is being read, the first trace of the list stays open as if it had been chosen.
  const hold = () => current && !get("trace") && remember({ trace: current.id });
  const opened = html("div.stack", { onwheel: hold, onpointerdown: hold });
  let limit = keep("listed", () => limit) ?? PAGE;
  let current;

  const list = (found) => {
    const where = data.parts.length > 1 ? `, measured ${IN_PART[part()]}` : "";
    count.textContent = counted(found.length, "trace") + where;
    if (found.indexOf(current) < MOST_LISTED_UNASKED)
      limit = Math.max(limit, found.indexOf(current) + 1);
    const links = found.slice(0, limit).map((trace) => result(trace, trace === current));
    const showMore = () => {
      limit += PAGE;
      list(found);
      results.children[limit - PAGE].firstChild.focus();
    };
    const more = found.length > limit ? [html("button", { onclick: showMore }, "Show more")] : [];
    const items = [...links, ...more];
    replace(
      oneTabStop(results, items, links[found.indexOf(current)]),
      items.map((item) => html("li", {}, item)),
    );
  };
  // A trace that the address names stays open, whatever the filters.
  const show = (movesWindow) => {
    const found = matches();
    current = get("trace") ? traceIn("trace") : found[0];
    list(found);
    const otherwise = absenceNote("trace") ?? card("No trace matches");
    replace(opened, current ? reading(current, movesWindow) : otherwise);
  };

  const before = keep("open", () => current);
  if (before && get("trace") && before !== traceIn("trace")) queueMicrotask(() => scrollTo(0, 0));
  // A list that was asked for stays in view on a narrow screen.
  show(!isNarrow() || Boolean(get("trace")) || !linkedFilters().length);
  queueMicrotask(() => revealIn(results, results.querySelector("[aria-current]")));
  const finder = html(
    "details.card.finder",
    { open: !isNarrow() || !current || (!get("trace") && linkedFilters().length > 0) },
    html("summary", {}, "Find a trace"),
    // On a narrow screen, moving to the trace would take the filters away from under the fingers.
    html("div.stack", {}, [filters(() => show(!isNarrow())), chips(), count, results]),
  );
  return [
    sampleNote(),
    html("div.explorer", {}, keepOpen(`finder ${get("trace")}`, finder), opened),
  ];
}

/** Scrolls a list, and never the window, to an item that is out of its sight. */
function revealIn(list, item) {
  const below = item?.offsetTop - list.scrollTop;
  if (below < -item?.offsetHeight || below > list.clientHeight) list.scrollTop = item.offsetTop;
}

/** The filters that a link brought, each a button that takes it off. */
function chips() {
  const chip = ({ name, label }) => {
    const attributes = {
      "aria-label": `Remove the filter: ${label}`,
      onclick: () => go({ [name]: null }),
    };
    return html("button.chip", attributes, html("span", {}, label), "×");
  };
  return html("div.controls", {}, linkedFilters().map(chip));
}

function filters(changed) {
  const set = (name) => (value) => {
    remember({ [name]: value });
    changed();
  };
  const choice = (label, name, any, choices) =>
    menu(label, [["", any], ...choices], get(name) ?? "", set(name));
  const scale = sortMetric().isShare ? 100 : 1;
  const bound = (label, name) => {
    const shown = get(name) && Number((get(name) * scale).toPrecision(12));
    return field("number", label, shown, (typed) => set(name)(typed && typed / scale));
  };
  const outcomes = [...OUTCOMES].filter(([, holds]) => data.traces.some(holds));
  const only = outcomes.map(([name]) => [name, name]);
  const metrics = usableMetrics().filter((metric) => metric.sortedBy === metric.name);
  const sorts = metrics.map(({ name, label }) => [name, label]);
  return [
    field("search", "Search questions and traces", get("search"), set("search")),
    html(
      "div.filters",
      {},
      data.groups.length > 1 && choice("Group", "group", "All", [...groupNames.entries()]),
      only.length > 0 && choice("Only", "outcome", "Any", only),
      menu("Sort by", sorts, sortMetric().name, (sort) => go({ sort, least: null, most: null })),
      html(
        "div.controls.unbroken",
        {},
        choice("Order", "order", "Most", [["ascending", "Least"]]),
        bound("Min", "least"),
        bound("Max", "most"),
      ),
    ),
  ];
}

function result(trace, isCurrent) {
  const [words, metric] = [searchWords(), sortMetric()];
  const [hit] = hitsOf(trace);
  const onkeydown = ({ key }) =>
    key === "Enter" && addEventListener("hashchange", focusSteps, { once: true });
  return link(
    toListed(trace),
    { "data-id": trace.id, "aria-current": isCurrent && "true", onkeydown },
    html(
      "div.controls.spread.unbroken",
      {},
      html("span.controls.quiet", {}, groupLabel(trace.group), traceTags(trace)),
      html("b", { title: metric.label }, metricValue(metric, measure(metric.name)(trace))),
    ),
    html(
      hit ? "span.clamp.single" : "span.clamp",
      {},
      excerpt(trace.question || trace.text, 160, words),
    ),
    hit && html("span.quote", {}, quotation(trace, hit, 100)),
  );
}

const focusSteps = () => document.querySelector(".steps")?.focus();

function reading(trace, movesWindow) {
  const others = attemptsAt(trace.questionId).filter((one) => one !== trace);
  const beside = others.find((other) => other === traceIn("beside"));
  const choices = others.map((other) => [
    other.id,
    [groupNames[other.group], counted(other.steps.length, "step"), ...outcomesOf(other)].join(", "),
  ]);
  const setBeside = (id) => go({ trace: trace.id, beside: id, beside_step: null });
  const controls = html(
    "div.controls",
    {},
    trace.gold && html("span.quiet", {}, "Reference answer: ", excerpt(trace.gold, 200)),
    others.length > 0 && menu("Beside it", [["", "Nothing"], ...choices], beside?.id, setBeside),
    !beside &&
      trace.fork?.right &&
      link(
        { ...toListed(trace), beside: trace.fork.right },
        { class: "small" },
        "Read beside the nearest right one",
      ),
    data.questions &&
      link(toQuestion(trace.questionId), { class: "small" }, "See the question's attempts"),
    hasGraphs && link({ view: "map", trace: trace.id }, { class: "small" }, "Follow it on the map"),
  );
  const otherPrompt = beside &&
    beside.question !== trace.question && [
      html("h3", {}, "The prompt of the trace beside it"),
      questionText(beside, searchWords()),
    ];
  return [
    absenceNote("beside"),
    card(null, questionText(trace, searchWords()), otherPrompt, controls),
    reader(beside ? [trace, beside] : [trace], movesWindow),
    neighboursCard(trace),
  ];
}
