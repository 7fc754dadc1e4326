// One trace's graph as SVG. Nodes and edges carry `data-nodes`, by which they are lit.

import { svg } from "cotgraph/dom.js";
import { place } from "cotgraph/layout.js";
import { nodeName, tally, walkOf } from "cotgraph/look.js";

const [WIDTH, HEIGHT, MARGIN] = [420, 360, 34];
const SMALLEST_LABELLED = 7;

export function graph(path, atlas, colours, select) {
  const walk = walkOf(path);
  const steps = tally(path);
  const unit = Math.min(13, 75 / Math.sqrt(steps.size));
  const discs = new Map(
    [...place(walk)].map(([node, [x, y]]) => [
      node,
      {
        x: MARGIN + x * (WIDTH - 2 * MARGIN),
        y: MARGIN + y * (HEIGHT - 2 * MARGIN),
        r: unit * Math.min(1.7, steps.get(node) ** 0.22),
      },
    ]),
  );
  const moves = tally(walk.slice(1).map((to, at) => `${walk[at]} ${to}`));
  const edges = [...moves].map(([ends, count]) => {
    const [from, to] = ends.split(" ").map((node) => discs.get(Number(node)));
    const width = Math.min(2.6, (unit / 10) * Math.sqrt(count));
    return svg("path", {
      class: "edge",
      "data-nodes": ends,
      d: curve(from, to),
      "stroke-width": width,
      "marker-end": "url(#head)",
    });
  });
  const nodes = [...discs].map(([node, { x, y, r }]) =>
    svg(
      "g",
      { class: "node", "data-nodes": node, onclick: () => select(node) },
      svg("title", {}, `${node}: ${nodeName(atlas.nodes[node])}`),
      svg("circle", { cx: x, cy: y, r, fill: colours.get(node) }),
      r >= SMALLEST_LABELLED &&
        svg("text", { x, y, "font-size": Math.min(12, r * 0.9) }, String(node)),
    ),
  );
  const ends = [
    [walk[0], "start", -1],
    [walk.at(-1), "end", 1],
  ].map(([node, text, side]) => {
    const { x, y, r } = discs.get(node);
    return svg("text", { class: "end", x, y: y + side * (r + 8) }, text);
  });
  const head = {
    id: "head",
    viewBox: "0 0 8 8",
    refX: 6,
    refY: 4,
    orient: "auto",
    markerUnits: "userSpaceOnUse",
    markerWidth: 0.85 * unit,
    markerHeight: 0.85 * unit,
  };
  return svg(
    "svg",
    {
      class: "graph",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `A graph of ${steps.size} nodes and ${moves.size} edges`,
    },
    svg("marker", head, svg("path", { d: "M0 0.8 8 4 0 7.2Z" })),
    edges,
    nodes,
    ends,
  );
}

/** Bent to one side, so that a move and its return do not lie on each other. */
function curve(from, to) {
  const bend = {
    x: (from.x + to.x) / 2 + (to.y - from.y) * 0.14,
    y: (from.y + to.y) / 2 - (to.x - from.x) * 0.14,
  };
  const rim = ({ x, y, r }) => {
    const share = (r + 3) / (Math.hypot(bend.x - x, bend.y - y) || 1);
    return `${x + (bend.x - x) * share} ${y + (bend.y - y) * share}`;
  };
  return `M${rim(from)}Q${bend.x} ${bend.y} ${rim(to)}`;
}
