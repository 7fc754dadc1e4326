// One trace's graph as SVG. A large one shows the neighbourhood of the selected step.

import { checkbox, html, replace, svg } from "cotgraph/page/dom.js";
import { counted } from "cotgraph/page/format.js";
import { kindColour } from "cotgraph/page/labels.js";
import { keep } from "cotgraph/page/places.js";
import { place, separate } from "cotgraph/reading/layout.js";
import {
  commonest,
  describeNode,
  pathOf,
  sentencesIn,
  stepAt,
  tally,
  visitsTo,
  walkOf,
} from "cotgraph/reading/trace.js";

const [WIDTH, HEIGHT, MARGIN] = [380, 340, 38];
const SMALLEST_LABELLED = 7;
// The room that a node keeps free around it for the label of the path's start or end.
const LABEL_ROOM = 18;
const MOST_NODES_SHOWN_WHOLE = 20;
const NEIGHBOURHOOD = { nodes: 12, steps: 30 };

/** The first and last of the steps around one, as many as make a graph that can be read. */
function neighbourhood(path, step) {
  let [first, last] = [step, step];
  const fits = () =>
    last - first < Math.min(NEIGHBOURHOOD.steps, path.length - 1) &&
    new Set(path.slice(first, last + 1)).size < NEIGHBOURHOOD.nodes;
  while (fits()) {
    if (first > 0 && (step - first < last - step || last === path.length - 1)) first--;
    else last++;
  }
  return [first, last];
}

export class Graph {
  constructor(trace, onSelect) {
    Object.assign(this, { trace, onSelect, path: pathOf(trace) });
    this.sentences = Map.groupBy(
      sentencesIn(trace),
      ({ start }) => this.path[stepAt(trace, start)],
    );
    const isLarge = new Set(this.path).size > MOST_NODES_SHOWN_WHOLE;
    this.whole = !isLarge || (keep(`whole graph ${trace.id}`, () => this.whole) ?? false);
    const showWhole = (whole) => {
      Object.assign(this, { whole, range: null });
      this.mark(this.step, this.node);
    };
    this.title = html("h3.prose");
    this.drawing = html("div");
    this.caption = html("figcaption.quiet", { "aria-live": "polite" });
    const toggle = isLarge && checkbox("Whole graph", this.whole, showWhole);
    const heading = html("div.controls.spread", {}, this.title, toggle);
    this.element = html("figure.stack.tight", {}, heading, this.drawing, this.caption);
    this.mark();
  }

  mark(step, node) {
    Object.assign(this, { step, node });
    // The picture holds still for as long as the step is in it.
    if (!this.range || step < this.range[0] || step > this.range[1]) {
      this.range = this.whole ? [0, this.path.length - 1] : neighbourhood(this.path, step ?? 0);
      this.title.textContent = this.whole ? "Graph" : `Graph of steps ${this.range.join(" to ")}`;
      replace(this.drawing, this.#draw(...this.range));
    }
    for (const shape of this.drawing.querySelectorAll("[data-nodes]"))
      shape.classList.toggle("lit", shape.dataset.nodes.split(" ").includes(String(node)));
    const visits = `${counted(visitsTo(this.path, node).length, "visit")} to`;
    this.caption.textContent =
      node == null
        ? "Select a step or a node to see where the trace comes back to it. A node has the colour of its commonest kind."
        : `The trace makes ${visits} ${describeNode(this.trace, node)}`;
  }

  #draw(first, last) {
    const path = this.path.slice(first, last + 1);
    const [walk, steps] = [walkOf(path), tally(path)];
    const unit = Math.min(13, 62 / Math.sqrt(steps.size));
    const [start, end] = [walk[0], walk.at(-1)];
    const discs = new Map(
      [...place(walk)].map(([node, [x, y]]) => [
        node,
        {
          x: MARGIN + x * (WIDTH - 2 * MARGIN),
          y: MARGIN + y * (HEIGHT - 2 * MARGIN),
          r: unit * Math.min(1.6, steps.get(node) ** 0.2),
          room: node === start || node === end ? LABEL_ROOM : 1.5,
        },
      ]),
    );
    separate([...discs.values()], WIDTH, HEIGHT);
    const moves = tally(walk.slice(1).map((to, at) => `${walk[at]} ${to}`));
    const edges = [...moves].map(([ends, count]) =>
      svg("path.edge", {
        "data-nodes": ends,
        d: curve(...ends.split(" ").map((node) => discs.get(Number(node)))),
        "stroke-width": Math.min(2.6, (unit / 10) * Math.sqrt(count)),
        "marker-end": "url(#arrowhead)",
      }),
    );
    // The small ones go on top, so that each can be pointed at.
    const nodes = [...discs]
      .sort(([, one], [, other]) => other.r - one.r)
      .map(([node, disc]) => this.#node(node, disc, first));
    // Each label goes on the outer side of its node, where there are fewest edges.
    const outward = (node) => (discs.get(node).y < HEIGHT / 2 ? -1 : 1);
    const ends = [
      [start, first ? `step ${first}` : "start", outward(start) * (start === end ? -1 : 1)],
      [end, last < this.path.length - 1 ? `step ${last}` : "end", outward(end)],
    ].map(([node, text, side]) => {
      const { x, y, r } = discs.get(node);
      return svg("text.end", { x, y: y + side * (r + 8) }, text);
    });
    const label = `A graph of ${counted(steps.size, "node")} and ${counted(moves.size, "edge")}`;
    const attributes = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label };
    return svg("svg.graph", attributes, edges, nodes, ends);
  }

  #node(node, { x, y, r }, first) {
    const kind = commonest((this.sentences.get(node) ?? []).map(({ kind }) => kind));
    return svg(
      "g.node",
      {
        "data-nodes": node,
        onclick: () => this.onSelect(this.trace.steps[this.path.indexOf(node, first)]),
      },
      svg("title", {}, describeNode(this.trace, node)),
      svg("circle", { cx: x, cy: y, r, fill: kindColour(kind) }),
      r >= SMALLEST_LABELLED &&
        svg("text", { x, y, "font-size": Math.min(12, r * 0.85) }, String(node)),
    );
  }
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
