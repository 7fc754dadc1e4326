// Reading one trace, or two attempts at one question: timelines above, then text and graph.

import { checkbox, html } from "cotgraph/page/dom.js";
import { groupLabel, traceTags } from "cotgraph/page/labels.js";
import { keep } from "cotgraph/page/places.js";
import { hitsOf } from "cotgraph/page/search.js";
import { get, go, hasGraphs, index, part, remember } from "cotgraph/page/state.js";
import { evidenceOf, firstVisit } from "cotgraph/reading/evidence.js";
import { Graph } from "cotgraph/reading/graph.js";
import { jumps } from "cotgraph/reading/jumps.js";
import { overview } from "cotgraph/reading/overview.js";
import { StepList } from "cotgraph/reading/steps.js";
import { Timeline } from "cotgraph/reading/timeline.js";
import { landmarksOf, pathOf, shareNodes, stepAt } from "cotgraph/reading/trace.js";

const STEP_PARAMETERS = ["step", "beside_step"];
const KEYS = { n: "N to the next hit", d: "D to the next of the kind", r: "R to the next return" };

function openPane(trace, other, select) {
  const [hits, landmarks] = [hitsOf(trace), landmarksOf(trace, other)];
  const unfolded = keep(`unfolded ${trace.id}`, () => unfolded) ?? new Set();
  const onSelect = (offset) => select({ pane, offset });
  // What is clicked is in view already, and must not move before a second click.
  const onClick = (offset) => select({ pane, offset }, { scrolls: false });
  const raw = get("text") === "raw";
  const pane = {
    trace,
    hits,
    fork: landmarks.find(({ name }) => name === "fork")?.start,
    list: new StepList(trace, { raw, hits, landmarks, unfolded, onClick }),
    timeline: new Timeline(trace, hits, landmarks, onSelect),
    graph: hasGraphs && new Graph(trace, onSelect),
  };
  return pane;
}

/** The place that the address names, or else the first that shows why these traces are open. */
function openingSelection(panes) {
  for (const [at, pane] of panes.entries()) {
    const step = index(STEP_PARAMETERS[at], pane.trace.steps.length, null);
    const offset = index("at", pane.trace.text.length, 0);
    if (step != null)
      return {
        pane,
        offset: stepAt(pane.trace, offset) === step ? offset : pane.trace.steps[step],
      };
  }
  const [pane] = panes;
  const candidates = [
    ...panes.map((one) => ({ pane: one, offset: one.hits[0]?.start })),
    { pane, offset: firstVisit(pane.trace, Number.parseInt(get("node"), 10)) },
    { pane, offset: evidenceOf(pane.trace, get("sort"), part()) },
    { pane, offset: panes.length > 1 ? pane.fork : null },
  ];
  return candidates.find(({ offset }) => offset != null) ?? { pane };
}

/** `movesWindow` says whether the page may scroll to bring the selected step into view. */
export function reader(traces, movesWindow) {
  const panes = traces.map((trace, at) => openPane(trace, traces[1 - at], select));
  const timelines = overview(panes.map(({ timeline }) => timeline));
  let selected = openingSelection(panes);
  const jumpers = jumps(panes, () => selected, select);
  const selectedStep = () =>
    selected.offset == null ? undefined : stepAt(selected.pane.trace, selected.offset);

  function mark() {
    const node = pathOf(selected.pane.trace)[selectedStep()];
    for (const pane of panes) {
      const isSelected = pane === selected.pane;
      // A node's number means the same in two traces only if they share a codebook.
      const shared = shareNodes(pane.trace, selected.pane.trace) ? node : undefined;
      pane.list.mark(isSelected ? selected.offset : undefined, shared);
      for (const view of [pane.timeline, pane.graph].filter(Boolean))
        view.mark(isSelected ? selectedStep() : undefined, shared);
    }
    for (const { refresh } of jumpers) refresh();
  }

  function select(stop, { scrolls = true, unfolds = true } = {}) {
    selected = stop;
    const { pane, offset } = stop;
    const place = { step: null, beside_step: null, at: offset };
    place[STEP_PARAMETERS[panes.indexOf(pane)]] = selectedStep();
    remember({ trace: traces[0].id, ...place });
    if (scrolls) bringIntoWindow(pane.list.reveal(offset, unfolds));
    mark();
    timelines.follow(pane.timeline);
  }

  function onkeydown(event) {
    const isOurs = event.target.matches("body, #view") || element.contains(event.target);
    if (!element.isConnected || !isOurs || event.target.matches("select")) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const focused = panes.find(({ list }) => list.element === event.target);
    if (focused && focused !== selected.pane) selected = { pane: focused };
    const { pane, offset } = selected;
    const move = (by) => {
      const next = pane.list.neighbour(offset, by);
      // With nothing after a folded loop, the way on is into it.
      select({ pane, offset: next ?? offset }, { unfolds: next == null && by > 0 });
    };
    const actions = {
      arrowdown: () => move(1),
      arrowup: () => move(-1),
      enter: offset != null && !event.target.matches("button, input") && (() => select(selected)),
      "+": () => timelines.zoomBy(2),
      "-": () => timelines.zoomBy(1 / 2),
    };
    for (const jumper of jumpers) actions[jumper.key] = () => jumper.move(!event.shiftKey);
    const action = actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  const places = panes.map((pane) =>
    keep(`place ${pane.trace.id} ${traces.length}`, () => ({
      ...pane.list.place(),
      selected: pane === selected.pane ? selected.offset : undefined,
    })),
  );
  // The lists can be scrolled only once they are in the page.
  queueMicrotask(() => {
    if (!element.isConnected) return;
    const isAligned = panes.length > 1 && panes.every(({ fork }) => fork != null);
    if (isAligned) alignForks(panes);
    for (const [at, place] of places.entries()) if (place) panes[at].list.scrollTo(place);
    const { pane, offset } = selected;
    if (offset != null && places[panes.indexOf(pane)]?.selected !== offset) {
      const spot = isAligned && offset === pane.fork ? null : pane.list.reveal(offset);
      const target = spot ?? pane.list.element.querySelector(".signpost.fork");
      if (movesWindow && target && (!spot || !isInWindow(target))) element.scrollIntoView();
      if (movesWindow && target) bringIntoWindow(target);
    }
    mark();
  });

  const raw = checkbox("Raw text", get("text") === "raw", (on) => go({ text: on ? "raw" : null }));
  raw.control.id = "raw-text";
  const column = ({ trace, list, graph }) =>
    html(
      "div.pane",
      {},
      panes.length > 1 && html("h3.controls", {}, groupLabel(trace.group), traceTags(trace)),
      list.element,
      graph?.element,
    );
  const keys = jumpers.map(({ key }) => KEYS[key]).join(", ");
  const element = html(
    "article.card.stack.reader",
    { "data-panes": panes.length, "data-graphs": hasGraphs },
    timelines.element,
    html("div.controls.toolbar", {}, [...jumpers.map((jumper) => jumper.element), raw]),
    html("div.panes", {}, panes.map(column)),
    html(
      "p.quiet.keys",
      {},
      "↑ ↓ move a step, Enter unfolds a loop, + and − zoom. ",
      keys && `${keys}; with Shift, to the previous.`,
    ),
  );
  document.onkeydown = onkeydown;
  return element;
}

/** Puts both forks at one height, with as much of the way there as fits above them. */
function alignForks(panes) {
  const above = panes.map(({ list, fork }) => list.heightAbove(fork));
  const below = Math.min(Math.max(...above), panes[0].list.element.clientHeight / 3);
  for (const [at, { list, fork }] of panes.entries()) {
    list.element.style.setProperty("--lead", `${Math.max(0, below - above[at])}px`);
    list.element.classList.add("aligned");
    list.scrollTo({ offset: fork, below });
  }
}

function isInWindow(item) {
  const { top, height } = item.getBoundingClientRect();
  return top >= 0 && top + Math.min(height, 200) <= window.innerHeight;
}

/** Its beginning, that is. The browser's own way shows the end of a step that is too tall. */
function bringIntoWindow(item) {
  const { top, height } = item.getBoundingClientRect();
  const beyond = top + Math.min(height, 200) + 8 - window.innerHeight;
  if (!isInWindow(item)) window.scrollBy(0, top < 0 ? top - 8 : beyond);
}
