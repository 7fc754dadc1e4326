// The map of nodes, in two or three dimensions, with one trace's path over it.

import { card, html, menu, number } from "cotgraph/dom.js";
import { groupColour, groupLabel, nodeName, opening, themeColour, walkOf } from "cotgraph/look.js";
import { draw, HIDDEN, hover, saveButton } from "cotgraph/plot.js";
import {
  atlasOf,
  data,
  get,
  go,
  index,
  pathOf,
  ranked,
  remember,
  traceIn,
  traceLink,
} from "cotgraph/state.js";

const TRACES_IN_MENU = 200;

export function mapView() {
  const byLength = ranked(data.traces, "nodes");
  const trace = traceIn("trace") ?? byLength[Math.floor(byLength.length / 8)];
  if (!trace) return [card("No trace is small enough to carry in this page")];
  const solid = get("dimensions") === "3";
  const element = html("div.chart.tall", { role: "img", "aria-label": "Map of the nodes" });
  const listed = new Set([
    trace,
    ...data.traces.filter((one) => one.questionId === trace.questionId),
    ...data.traces.slice(0, TRACES_IN_MENU),
  ]);
  const choices = [...listed].map((one) => [
    one.id,
    `${data.groups[one.group].name}: ${opening(one).slice(0, 70)}`,
  ]);
  const controls = html(
    "div.controls",
    {},
    menu("Trace", choices, trace.id, (id) =>
      go({ trace: id, step: null, node: null, beside: null }),
    ),
    menu(
      "Dimensions",
      [
        [2, "2D"],
        [3, "3D"],
      ],
      solid ? 3 : 2,
      (dimensions) => go({ dimensions }),
    ),
    !solid && saveButton(element, "map"),
  );
  const caveat =
    "Placed by t-SNE: near nodes are alike, but distances across the map mean little. Larger nodes hold more steps.";
  if (solid) drawSolid(element, trace);
  const aside = card(
    null,
    html("h3", {}, groupLabel(trace.group)),
    html("p.question", {}, trace.question),
    html("a", { href: traceLink(trace) }, "Read this trace"),
    !solid && stepper(element, trace),
  );
  return [
    html("div.with-aside", {}, card(null, controls, element, html("p.quiet", {}, caveat)), aside),
  ];
}

function stepper(element, trace) {
  const path = pathOf(trace);
  const detail = html("div.stack", { "aria-live": "polite" });
  const slider = html("input", {
    type: "range",
    min: 0,
    max: path.length - 1,
    "aria-label": "Step",
    oninput: () => move(0),
  });
  slider.value = index("step", path.length, path.length - 1);
  const show = (step) => {
    drawFlat(element, trace, step);
    detail.replaceChildren(
      html(
        "h3",
        {},
        `Step ${step + 1} of ${path.length} · node ${path[step]}: ${nodeName(atlasOf(trace).nodes[path[step]])}`,
      ),
      html("p.step-text", {}, trace.steps[step]),
    );
  };
  const move = (by) => {
    slider.value = (slider.valueAsNumber + by + path.length) % path.length;
    remember({ trace: trace.id, step: slider.value });
    show(slider.valueAsNumber);
  };
  show(slider.valueAsNumber);
  const button = (label, text, by) =>
    html("button", { "aria-label": label, onclick: () => move(by) }, text);
  return [
    html("div.controls", {}, button("Previous step", "←", -1), slider, button("Next step", "→", 1)),
    detail,
  ];
}

const coordinates = (places) =>
  Object.fromEntries(
    [..."xyz"]
      .slice(0, places[0]?.length ?? 2)
      .map((name, at) => [name, places.map((place) => place[at])]),
  );

function nodeMarkers(trace, visited, space) {
  const { nodes, steps } = atlasOf(trace);
  const sizes = nodes.map((_, node) => steps.reduce((sum, counts) => sum + counts[node], 0));
  const largest = Math.max(...sizes);
  const [lit, unlit] = [groupColour(trace.group), themeColour("quiet")];
  return {
    ...coordinates(nodes.map((node) => node[space])),
    mode: "markers",
    hoverinfo: "text",
    hovertext: nodes.map((node, at) =>
      hover(`${at}: ${nodeName(node)}`, `${number(sizes[at])} steps`, ...node.examples.slice(0, 1)),
    ),
    marker: {
      size: sizes.map(
        (size) => (5 + 17 * Math.sqrt(size / largest)) * (space === "flat" ? 1 : 0.7),
      ),
      color: nodes.map((_, node) => (visited.has(node) ? lit : unlit)),
      opacity: space === "flat" ? nodes.map((_, node) => (visited.has(node) ? 1 : 0.25)) : 0.45,
      line: { width: 0 },
    },
  };
}

function drawFlat(element, trace, step) {
  const walk = walkOf(pathOf(trace).slice(0, step + 1));
  const { nodes } = atlasOf(trace);
  const places = walk.map((node) => nodes[node].flat);
  const arrows = (some, color, width) => ({
    ...coordinates(some),
    mode: "lines+markers",
    hoverinfo: "skip",
    line: { color, width },
    marker: { color, symbol: "arrow", angleref: "previous", size: 8 + 2 * width, standoff: 7 },
  });
  const ends = new Map([
    [walk[0], "start"],
    [walk.at(-1), `step ${step + 1}`],
  ]);
  const labels = {
    ...coordinates([...ends.keys()].map((node) => nodes[node].flat)),
    mode: "markers+text",
    text: [...ends.values()],
    textposition: "top center",
    textfont: { color: themeColour("ink") },
    hoverinfo: "skip",
    marker: { symbol: "circle-open", size: 24, color: themeColour("ink") },
  };
  const layers = [
    nodeMarkers(trace, new Set(walk), "flat"),
    arrows(places, groupColour(trace.group), 1.3),
    arrows(places.slice(-2), themeColour("ink"), 2),
    labels,
  ];
  draw(element, layers, { xaxis: HIDDEN, yaxis: HIDDEN, showlegend: false, uirevision: trace.id });
}

function drawSolid(element, trace) {
  const walk = walkOf(pathOf(trace));
  const { nodes } = atlasOf(trace);
  const places = walk.map((node) => nodes[node].solid);
  const color = groupColour(trace.group);
  const layers = [
    { ...nodeMarkers(trace, new Set(walk), "solid"), type: "scatter3d" },
    {
      ...coordinates(places),
      type: "scatter3d",
      mode: "lines",
      line: { color, width: 4 },
      hoverinfo: "skip",
    },
    ...(places.slice(1).length ? [arrowheads(places, color)] : []),
  ];
  const wall = {
    title: { text: "" },
    showticklabels: false,
    showspikes: false,
    zeroline: false,
    gridcolor: themeColour("rule"),
  };
  const camera = { eye: { x: 1.2, y: 1.2, z: 0.7 } };
  draw(element, layers, {
    scene: { xaxis: wall, yaxis: wall, zaxis: wall, camera, aspectmode: "cube" },
    showlegend: false,
  });
}

function arrowheads(places, color) {
  const directions = places.slice(1).map((to, at) => {
    const change = to.map((value, axis) => value - places[at][axis]);
    return change.map((value) => value / (Math.hypot(...change) || 1));
  });
  const { x: u, y: v, z: w } = coordinates(directions);
  const style = {
    anchor: "tip",
    sizemode: "raw",
    sizeref: 0.09,
    colorscale: [
      [0, color],
      [1, color],
    ],
    showscale: false,
  };
  return { ...coordinates(places.slice(1)), u, v, w, ...style, type: "cone", hoverinfo: "skip" };
}
