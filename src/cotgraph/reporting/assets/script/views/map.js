// The map of nodes, in two or three dimensions, with one trace's path over it.

import { card, field, html, iconButton, menu, prose, replace } from "cotgraph/page/dom.js";
import { counted } from "cotgraph/page/format.js";
import { absenceNote, groupLabel, nodeName, settingName, traceTags } from "cotgraph/page/labels.js";
import { keep, paged } from "cotgraph/page/places.js";
import { Plot } from "cotgraph/page/plot.js";
import { hasAll, searchedText, searchWords } from "cotgraph/page/search.js";
import {
  data,
  get,
  go,
  index,
  link,
  ranked,
  remember,
  setting,
  toListed,
  toTrace,
  traceIn,
} from "cotgraph/page/state.js";
import { traceEntry } from "cotgraph/parts/entries.js";
import { mapFigure } from "cotgraph/parts/map-figure.js";
import { fitFormulas } from "cotgraph/reading/formulas.js";
import { atlasOf, describeNode, pathOf, stepText } from "cotgraph/reading/trace.js";
import { excerpt, mended, typesetAll } from "cotgraph/reading/typeset.js";

const LISTED = 30;
const DIMENSIONS = [
  [2, "2D"],
  [3, "3D"],
];
const PIXELS_A_RADIAN = 150;
const CAVEAT =
  "Placed by t-SNE: near nodes are alike, but distances across the map mean little. Larger nodes hold more steps.";

export function mapView() {
  // A long one, by a measure that no codebook changes.
  const byLength = ranked(data.traces, ({ steps }) => steps.length);
  const trace = get("trace") ? traceIn("trace") : byLength[Math.floor(byLength.length / 8)];
  const map = trace
    ? mapCard(trace)
    : (absenceNote("trace") ?? card("No trace is small enough for this page"));
  // On a narrow screen, the list that a trace was chosen from lies below the map.
  const before = keep("mapped", () => trace);
  if (before && before !== trace) queueMicrotask(() => map.scrollIntoView({ block: "nearest" }));
  return html("div.with-aside", {}, map, chooser(trace));
}

function mapCard(trace) {
  const isSolid = get("dimensions") === "3";
  const [path, codebook] = [pathOf(trace), settingName(data.settings[setting()])];
  let direction = keep("direction", () => direction) ?? { turn: 0.6, tilt: 0.35 };
  const detail = html("div.stack.tight.detail", { "aria-live": "polite", tabindex: 0 });
  const slider = html("input", {
    type: "range",
    max: path.length - 1,
    value: index("step", path.length, path.length - 1),
    "aria-label": "Step",
    oninput: () => move(0),
  });
  const plot = new Plot(
    `map ${trace.id} ${codebook} ${isSolid ? "3D" : "2D"}`,
    () => mapFigure(trace, slider.valueAsNumber, isSolid && direction),
    { label: "Map of the nodes", isTall: true, tip: ({ customdata }) => tip(trace, customdata) },
  );
  const show = (step) => {
    const heading = html("h3", {}, `Step ${step} · ${describeNode(trace, path[step])}`);
    replace(detail, heading, html("p.text", {}, typesetAll(mended(stepText(trace, step)))));
    detail.scrollTop = 0;
    queueMicrotask(() => fitFormulas(detail));
  };
  const move = (by) => {
    slider.value = (slider.valueAsNumber + by + path.length) % path.length;
    remember({ trace: trace.id, step: slider.value, at: null });
    plot.draw();
    show(slider.valueAsNumber);
  };
  show(slider.valueAsNumber);
  if (isSolid)
    onDrag(plot.element, (across, down) => {
      const tilt = Math.max(-1.5, Math.min(direction.tilt + down / PIXELS_A_RADIAN, 1.5));
      direction = { turn: direction.turn + across / PIXELS_A_RADIAN, tilt };
      plot.draw();
    });
  const title = `A trace of ${data.groups[trace.group].name} on the map of nodes`;
  const toReader = () => toTrace(trace, { step: slider.value });
  return card(
    null,
    html(
      "div.controls",
      {},
      html("h2", {}, groupLabel(trace.group)),
      traceTags(trace),
      link(toReader, { class: "small grow" }, "Read this trace"),
      menu("Dimensions", DIMENSIONS, isSolid ? 3 : 2, (dimensions) => go({ dimensions })),
      plot.saveButton(`${CAVEAT} The codebook is at ${codebook}.`, title),
    ),
    trace.question && html("p.small.clamp.asked", {}, excerpt(trace.question, 400)),
    plot.element,
    html(
      "div.controls.unbroken",
      {},
      iconButton("Previous step", "←", () => move(-1)),
      slider,
      iconButton("Next step", "→", () => move(1)),
    ),
    detail,
    prose(CAVEAT, isSolid && " Drag sideways to turn the map."),
  );
}

/** A finger that moves sideways drags. One that moves up or down still scrolls the page. */
function onDrag(element, moved) {
  let last;
  element.classList.add("turnable");
  element.addEventListener("pointerdown", (event) => {
    last = event;
    // plotly covers the page while a button is down, which would take the mouse's moves.
    if (event.pointerType !== "touch") element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!last || !event.buttons) return;
    const down = event.pointerType === "touch" ? 0 : event.clientY - last.clientY;
    moved(event.clientX - last.clientX, down);
    last = event;
  });
  for (const ending of ["pointerup", "pointercancel"])
    element.addEventListener(ending, () => {
      last = null;
    });
}

function tip(trace, at) {
  const node = atlasOf(trace).nodes[at];
  return [
    html("b", {}, `${at}: ${nodeName(node)}`),
    html("p.quiet", {}, `${counted(node.steps, "step")} in ${counted(node.traces, "trace")}`),
    node.examples.length > 0 && html("p.clamp", {}, excerpt(node.examples[0], 120)),
  ];
}

/** Searches all the page's traces. Until it is asked to, it offers the question's other attempts. */
function chooser(current) {
  const [list, count] = [html("ol.entries"), html("span.quiet", { "aria-live": "polite" })];
  const entry = (trace) => traceEntry(trace, toListed(trace), searchWords());
  const pages = paged("map", list, LISTED, entry);
  const show = () => {
    const words = searchWords();
    const found = data.traces.filter((trace) => hasAll(words, trace, searchedText));
    const isAttempt = (trace) => trace.questionId === current?.questionId;
    count.textContent = counted(found.length, "trace");
    pages.show(ranked(found, isAttempt));
  };
  show();
  const search = field("search", "Search questions and traces", get("search"), (text) => {
    remember({ search: text });
    show();
  });
  return card("Follow another trace", search, count, html("div.column", {}, list, pages.button));
}
