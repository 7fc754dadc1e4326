// What the nodes are, which of them one group uses more than another, and where revisits land.

import { card, html, menu, number, percent, table } from "cotgraph/dom.js";
import { groupColour, groupLabel, nodeName } from "cotgraph/look.js";
import { atlasOf, data, go, index, pathOf, setting, traceLink } from "cotgraph/state.js";

const ROWS = 10;
const CATALOGUE = 300;

const sum = (values) => values.reduce((total, value) => total + value, 0);

export function nodesView() {
  const atlases = data.atlases[setting()];
  const atlas = atlases[index("atlas", atlases.length)];
  const names = atlas.groups.map((group, at) => [at, data.groups[group].name]);
  const sides =
    names.length > 1 ? [index("one", names.length, 1), index("other", names.length, 0)] : [0];
  const owners = atlases.map(({ groups }, at) => [
    at,
    groups.map((group) => data.groups[group].name).join(", "),
  ]);
  const controls = html(
    "div.controls",
    {},
    atlases.length > 1 &&
      menu("Nodes of", owners, atlases.indexOf(atlas), (at) => go({ atlas: at })),
    sides.length > 1 && [
      menu("Group", names, sides[0], (one) => go({ one })),
      menu("Against", names, sides[1], (other) => go({ other })),
    ],
    html(
      "span.quiet",
      {},
      "Shares describe these traces; they are not tested. A node's link opens a trace that uses it.",
    ),
  );

  const toNode = nodeLinks(atlas);
  const nodeRows = (counts) => {
    const totals = sides.map((side) => sum(counts[side]) || 1);
    return atlas.nodes.map((node, at) => ({
      label: [toNode(at), html("div.quiet.clamp.single", {}, node.examples[0])],
      shares: sides.map((side, which) => counts[side][at] / totals[which]),
    }));
  };
  const moveRows = atlas.transitions.map(({ from, to, shares }) => ({
    label: [toNode(from), html("div", {}, "→ ", toNode(to))],
    shares: sides.map((side) => shares[side]),
  }));
  const groups = sides.map((side) => atlas.groups[side]);
  const favoured = (noun, rows, unit) =>
    groups.map((group, which) => {
      const title = `${noun} that ${data.groups[group].name} uses ${groups.length > 1 ? "more" : "most"}`;
      return sharesCard(
        title,
        unit,
        groups,
        rows,
        ({ shares }) => shares[which] - (shares[1 - which] ?? 0),
      );
    });
  const landings = groups.map((group, which) =>
    sharesCard(
      `Where the revisits of ${data.groups[group].name} land`,
      "Share of revisits",
      groups,
      nodeRows(atlas.revisits),
      ({ shares }) => shares[which],
    ),
  );
  return [
    controls,
    html(
      "div.halves.pairs",
      {},
      favoured("Nodes", nodeRows(atlas.steps), "Share of steps"),
      landings,
      favoured("Transitions", moveRows, "Share of moves"),
    ),
    catalogue(atlas, toNode),
  ];
}

/** A function from a node to its name, linked to the carried trace that has most steps on it. */
function nodeLinks(atlas) {
  const best = new Map();
  for (const trace of data.traces.filter((one) => atlasOf(one) === atlas)) {
    const counts = new Map();
    for (const node of pathOf(trace)) {
      counts.set(node, (counts.get(node) ?? 0) + 1);
      if (counts.get(node) > (best.get(node)?.count ?? 0))
        best.set(node, { trace, count: counts.get(node) });
    }
  }
  return (node) => {
    const href = best.has(node) && traceLink(best.get(node).trace, { node });
    return html("a", { href }, html("span.quiet", {}, `${node} `), nodeName(atlas.nodes[node]));
  };
}

function sharesCard(title, unit, groups, rows, score) {
  const top = rows
    .filter((row) => score(row) > 0)
    .sort((one, other) => score(other) - score(one))
    .slice(0, ROWS);
  const largest = Math.max(...top.flatMap(({ shares }) => shares));
  const bar = (share, which) =>
    html("div.bar", {
      style: `width: ${(100 * share) / largest}%; background: ${groupColour(groups[which])}`,
    });
  const body = top.map(({ label, shares }) =>
    html(
      "tr",
      {},
      html("td", {}, label),
      html("td.bars", {}, shares.map(bar)),
      html("td.number", {}, shares.map(percent).join(" / ")),
    ),
  );
  const key = html("div.controls", {}, unit, groups.map(groupLabel));
  return card(
    title,
    top.length ? table(html("th", { colspan: 3 }, key), body) : html("p.quiet", {}, "None."),
  );
}

function catalogue(atlas, toNode) {
  const sizes = atlas.nodes.map((_, node) => sum(atlas.steps.map((counts) => counts[node])));
  const order = [...sizes.keys()].sort((one, other) => sizes[other] - sizes[one]);
  const list = html("ul.grid");
  const entry = (at) => {
    const { theme, model, name, examples } = atlas.nodes[at];
    const origin = theme ? ` · words: ${name} · theme by ${model}` : "";
    return html(
      "li.stack.tight",
      {},
      html("h3", {}, toNode(at), html("span.quiet", {}, ` · ${number(sizes[at])} steps${origin}`)),
      examples.map((text) => html("p.quote.clamp", {}, text)),
    );
  };
  const show = (words) => {
    const text = (at) =>
      [at, nodeName(atlas.nodes[at]), ...atlas.nodes[at].examples].join("\n").toLowerCase();
    list.replaceChildren(
      ...order
        .filter((at) => text(at).includes(words.toLowerCase()))
        .slice(0, CATALOGUE)
        .map(entry),
    );
  };
  show("");
  const search = html("input", {
    type: "search",
    placeholder: "Search nodes",
    "aria-label": "Search nodes",
    oninput: (event) => show(event.target.value),
  });
  const shown = order.length > CATALOGUE ? ` The ${CATALOGUE} largest that match are shown.` : "";
  return card(
    null,
    html("div.controls.spread", {}, html("h2", {}, "All nodes"), search),
    html(
      "p.quiet",
      {},
      `Each is named by its most distinctive words, and shown with its most central steps.${shown}`,
    ),
    list,
  );
}
