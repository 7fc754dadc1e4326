// One question's graph: a row for each node, from the question down to the answers.

import { html, oneTabStop, svg } from "cotgraph/page/dom.js";
import { counted } from "cotgraph/page/format.js";
import { groupColour, OUTCOME_COLOURS } from "cotgraph/page/labels.js";
import { groupNames } from "cotgraph/page/names.js";
import { excerpt } from "cotgraph/reading/typeset.js";

// The drawing is stretched over the rows, so its units are a row down and its whole width across.
const MARGIN = 0.1;
const MOST_DOTS = 8;

/** From the colour of wrong, through grey, to that of right. */
function colourOf({ share_right: share }) {
  const { right, wrong, "not graded": grey } = OUTCOME_COLOURS;
  if (share == null) return grey;
  const strength = 100 * Math.abs(2 * share - 1);
  return `color-mix(in srgb, ${share > 0.5 ? right : wrong} ${strength}%, ${grey})`;
}

/** Whether each row gets a dot for each group. The first node has all the attempts. */
export function showsGroups([{ groups }]) {
  return groups.filter(Boolean).length > 1 && groups.length <= MOST_DOTS;
}

/** Its area is the share of the group's attempts that pass through the node. */
function dot(node, first, group) {
  const [passing, all] = [node.groups[group], first.groups[group]];
  const style = `background: ${groupColour(group)}; scale: ${Math.sqrt(passing / (all || 1))}`;
  return html("span", { style, title: `${groupNames[group]}: ${passing} of ${all}` });
}

export class Routes {
  constructor({ nodes, edges }, onSelect) {
    const most = nodes[0].attempts;
    this.point = (node) => [MARGIN + (1 - 2 * MARGIN) * nodes[node].x, node + 0.5];
    const lines = edges.map((edge) => {
      const style = `stroke: ${colourOf(edge)}; stroke-width: ${1 + (7 * edge.attempts) / most}`;
      return svg(edge.ends[0] < edge.ends[1] ? "path" : "path.back", {
        d: this.#curve(...edge.ends, edge.bend),
        style,
      });
    });
    this.bends = new Map(edges.map(({ ends, bend }) => [String(ends), bend]));
    this.route = svg("path.route");
    this.rows = nodes.map((node, at) => {
      const size = 9 + 13 * Math.sqrt(node.attempts / most);
      const style = `left: ${100 * this.point(at)[0]}%; width: ${size}px; background: ${colourOf(node)}`;
      const outcomes = `${counted(node.attempts, "attempt")}: ${node.right} right, ${node.wrong} wrong`;
      const label = node.role === "question" ? "The question" : excerpt(node.label, 200);
      return html(
        `button.${node.role}-node`,
        { title: outcomes, "aria-pressed": "false", onclick: () => onSelect(at) },
        html("span.lanes", {}, html("i", { style })),
        html("span.clamp", {}, node.role === "answer" && "Ends with: ", label),
        html(
          "span.passing",
          {},
          showsGroups(nodes) && node.groups.map((_, group) => dot(node, nodes[0], group)),
        ),
        html("span.quiet", {}, node.attempts),
      );
    });
    const frame = { viewBox: `0 0 1 ${nodes.length}`, preserveAspectRatio: "none" };
    const drawing = svg("svg.lanes", { ...frame, "aria-hidden": true }, lines, this.route);
    this.element = oneTabStop(html("div.routes", {}, drawing, this.rows), this.rows);
  }

  #curve(from, to, bend = 0) {
    const [[x1, y1], [x2, y2]] = [from, to].map(this.point);
    return `M${x1} ${y1}Q${(x1 + x2) / 2 + bend} ${(y1 + y2) / 2} ${x2} ${y2}`;
  }

  select(node) {
    this.rows.forEach((row, at) => {
      row.ariaPressed = at === node;
    });
  }

  /** Lights one attempt's way through the nodes, or none. */
  follow(nodes = []) {
    const moves = nodes.slice(1).map((to, at) => [nodes[at], to]);
    const curves = moves.map((ends) => this.#curve(...ends, this.bends.get(String(ends))));
    this.route.setAttribute("d", curves.join(""));
    this.rows.forEach((row, at) => {
      row.classList.toggle("passed-by", nodes.length > 0 && !nodes.includes(at));
    });
  }
}
