// The map of nodes as a plotly figure, with a trace's path as far as one step. In three
// dimensions it is the same flat figure, seen from a direction that the reader turns.

import { groupColour, themeColour } from "cotgraph/page/labels.js";
import { hiddenAxes } from "cotgraph/page/plot.js";
import { atlasOf, pathOf, walkOf } from "cotgraph/reading/trace.js";

// Earlier moves are drawn faintly, or a long trace would hide the map.
const LATEST_MOVES = 12;
// Three axes through the centre, as one line, show which way the map is turned.
const AXES = [0, 1, 2].flatMap((axis) =>
  [-1, 1, 0].map((end) => [0, 1, 2].map((at) => (at === axis ? end : 0))),
);
AXES.unshift([0, 0, 0]);

/** A point in space as [x, y, nearness], where nearness is 1 at the centre. */
function projected([x, y, z], { turn, tilt }) {
  const [across, away] = [
    x * Math.cos(turn) - y * Math.sin(turn),
    x * Math.sin(turn) + y * Math.cos(turn),
  ];
  const nearness = 6 / (6 + away * Math.cos(tilt) - z * Math.sin(tilt));
  return [across * nearness, (z * Math.cos(tilt) + away * Math.sin(tilt)) * nearness, nearness];
}

const coordinates = (places) => ({ x: places.map(([x]) => x), y: places.map(([, y]) => y) });

function line(places, color, width, opacity) {
  const style = { mode: "lines", hoverinfo: "skip", line: { color, width }, opacity };
  return { ...coordinates(places), ...style };
}

/** Where nodes overlap, plotly names the smallest. So the smallest are drawn last, on top. */
function nodeMarkers(trace, visited, places) {
  const { nodes } = atlasOf(trace);
  const most = Math.max(...nodes.map(({ steps }) => steps));
  const sizes = nodes.map(
    ({ steps }, at) => (6 + 17 * Math.sqrt(steps / most)) * (places[at][2] ?? 1) ** 2,
  );
  const order = [...sizes.keys()].sort((one, other) => sizes[other] - sizes[one]);
  const [lit, unlit] = [groupColour(trace.group), themeColour("faint")];
  return {
    ...coordinates(order.map((at) => places[at])),
    customdata: order,
    mode: "markers",
    marker: {
      size: order.map((at) => sizes[at]),
      color: order.map((at) => (visited.has(at) ? lit : unlit)),
      opacity: 0.9,
      line: { width: 1, color: themeColour("card") },
    },
  };
}

/** The upper end has its label above it and the lower one below, so that the two never meet. */
function ends(walk, places, step) {
  const [start, end] = [places[walk[0]], places[walk.at(-1)]];
  const sides = ["bottom center", "top center"];
  const skipped = walk[0] === walk.at(-1) ? 1 : 0;
  return {
    ...coordinates([start, end].slice(skipped)),
    mode: "markers+text",
    text: ["start", `step ${step}`].slice(skipped),
    textposition: (start[1] > end[1] ? sides.toReversed() : sides).slice(skipped),
    textfont: { color: themeColour("ink"), weight: 600, shadow: "auto" },
    cliponaxis: false,
    hoverinfo: "skip",
    marker: { symbol: "circle-open", size: 26, color: themeColour("ink") },
  };
}

/** `direction` is the {turn, tilt} from which three dimensions are seen, or null for two. */
export function mapFigure(trace, step, direction) {
  const places = atlasOf(trace).nodes.map(({ flat, solid }) =>
    direction ? projected(solid, direction) : flat,
  );
  const walk = walkOf(pathOf(trace).slice(0, step + 1));
  const [visits, ink] = [walk.map((node) => places[node]), themeColour("ink")];
  const arrow = { color: ink, symbol: "arrow", angleref: "previous", size: 10, standoff: 6 };
  const data = [
    line(visits, groupColour(trace.group), 1, Math.min(0.6, 3 / Math.sqrt(walk.length))),
    nodeMarkers(trace, new Set(walk), places),
    {
      ...line(visits.slice(-LATEST_MOVES - 1), ink, 1.3, 0.85),
      mode: "lines+markers",
      marker: arrow,
    },
    ends(walk, places, step),
  ];
  const layout = { ...hiddenAxes(), hoverdistance: 4, margin: { l: 24, r: 24, t: 24, b: 24 } };
  if (!direction) return { data, layout };
  const frame = AXES.map((end) => projected(end, direction));
  // Fixed ranges, or the map would breathe as it turns.
  for (const name of ["xaxis", "yaxis"]) layout[name].range = [-1.3, 1.3];
  data.unshift(line(frame, themeColour("faint"), 1, 1));
  return { data, layout: { ...layout, dragmode: false } };
}
