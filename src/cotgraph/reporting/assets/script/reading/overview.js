// The open traces' timelines, one above the other and to one scale, with their key and their zoom.

import { html, iconButton } from "cotgraph/page/dom.js";
import { counted, percent } from "cotgraph/page/format.js";
import { groupLabel, PART_NAMES, swatch, traceTags } from "cotgraph/page/labels.js";
import { keep } from "cotgraph/page/places.js";
import { data, hasGraphs, measure, part } from "cotgraph/page/state.js";

const MOST_PIXELS_A_CHARACTER = 1;

/** Its figures are the metrics by which the list beside it sorts. */
function heading(trace) {
  const [steps, words, afterAnswer] = ["steps", "words", "after_answer_share"].map((name) =>
    measure(name)(trace),
  );
  const facts = [
    counted(steps, "step"),
    counted(words, "word"),
    afterAnswer > 0 && `${percent(afterAnswer)} of the thinking after the answer`,
  ];
  const where = data.parts.length > 1 ? `${PART_NAMES[part()]}: ` : "";
  return html(
    "div.controls.heading",
    {},
    html("h2", {}, groupLabel(trace.group)),
    traceTags(trace),
    html("span.quiet.prose", {}, where + facts.filter(Boolean).join(" · ")),
  );
}

export function overview(timelines) {
  const traces = timelines.map(({ trace }) => trace);
  const longest = Math.max(...traces.map(({ text }) => text.length));
  const strips = html(
    "div.strips",
    {},
    timelines.map((timeline) => [heading(timeline.trace), timeline.element]),
  );
  const region = { role: "group", "aria-label": "Timelines", tabindex: 0 };
  const scroller = html("div.timelines", region, strips);
  const last = keep(`zoom ${traces[0].id}`, () => ({ zoom, left: scroller.scrollLeft }));
  let [zoom, width] = [last?.zoom ?? 1, 0];

  const draw = () => {
    strips.style.width = `${width * zoom}px`;
    for (const timeline of timelines) timeline.draw((width * zoom) / longest);
  };
  /** The point that is `fixed` pixels from the left edge stays where it is. */
  const zoomBy = (factor, fixed = cursor() ?? width / 2) => {
    const share = (scroller.scrollLeft + fixed) / zoom;
    zoom = Math.max(
      1,
      Math.min(zoom * factor, Math.max(4, (MOST_PIXELS_A_CHARACTER * longest) / width)),
    );
    draw();
    scroller.scrollLeft = share * zoom - fixed;
  };
  /** How far from the left edge the selected step is, if it is in view. */
  const cursor = () => {
    const timeline = timelines.find(({ step }) => step != null);
    const x = timeline?.x(timeline.step) - scroller.scrollLeft;
    return x >= 0 && x <= width ? x : null;
  };
  const follow = (timeline) => {
    if (cursor() == null) scroller.scrollLeft = timeline.x(timeline.step) - width / 2;
  };
  new ResizeObserver(() => {
    if (!scroller.clientWidth || scroller.clientWidth === width) return;
    const left = width ? scroller.scrollLeft : (last?.left ?? 0);
    width = scroller.clientWidth;
    draw();
    scroller.scrollLeft = left;
  }).observe(scroller);
  scroller.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(2 ** (-event.deltaY / 150), event.clientX - scroller.getBoundingClientRect().left);
  });

  const hasKinds = traces.some(({ kinds }) => kinds.some((kind) => kind >= 0));
  const key = html(
    "div.controls.key",
    {},
    hasKinds && data.kinds.map(swatch),
    hasGraphs && html("span.kind", {}, html("span.arc"), "return to a node"),
  );
  const buttons = html(
    "div.buttons",
    {},
    iconButton("Zoom out (−)", "−", () => zoomBy(1 / 2)),
    iconButton("Zoom in (+)", "+", () => zoomBy(2)),
    html("button", { onclick: () => zoomBy(0) }, "Fit"),
  );
  const element = html("div", {}, scroller, html("div.controls.spread", {}, key, buttons));
  return { element, zoomBy, follow };
}
