// What the nodes are, and which of them one side clearly uses more than the other.

import { contrastNumber, ofSide, shownSides } from "cotgraph/page/contrast.js";
import { card, field, html, menu, prose, table } from "cotgraph/page/dom.js";
import { counted, number, percent } from "cotgraph/page/format.js";
import { bar, IN_PART, nodeName, sideLabel, sideName } from "cotgraph/page/labels.js";
import { groupNames } from "cotgraph/page/names.js";
import { keepOpen, paged } from "cotgraph/page/places.js";
import { hasAll, wordsOf } from "cotgraph/page/search.js";
import {
  data,
  get,
  go,
  index,
  link,
  part,
  ranked,
  remember,
  setting,
  toTrace,
} from "cotgraph/page/state.js";
import { atlasOf, isInPart, pathOf, revisitsOf } from "cotgraph/reading/trace.js";
import { excerpt } from "cotgraph/reading/typeset.js";

const CATALOGUE = 60;

// `steps` gives the steps at which a path does the thing, each with a key that says where.
const USES = {
  steps: {
    title: (name, how) => `Nodes that ${name} uses ${how}`,
    unit: "Share of a trace's steps",
    steps: (path) => path.map((node, step) => [node, step]),
  },
  revisits: {
    title: (name, how) => `Nodes that ${name} revisits ${how}`,
    unit: "Traces that revisit it",
    steps: (path) => revisitsOf(path).map(({ node, step }) => [node, step]),
  },
  moves: {
    title: (name, how) => `Moves that ${name} makes ${how}`,
    unit: "Share of a trace's moves",
    steps: (path) => path.map((node, step) => [`${path[step - 1]},${node}`, step]),
  },
};

export function nodesView() {
  const atlases = data.atlases[setting()];
  const atlas = atlases[index("atlas", atlases.length)];
  const { differences, commonest } = atlas.usage[part()];
  const tested = differences[contrastNumber()];
  const cards = (sides, how, rowsOf) =>
    html(
      "div.halves",
      {},
      Object.keys(USES).map((use) =>
        sides.map((side, at) => usageCard(atlas, USES[use], side, how, rowsOf(use, side, at))),
      ),
    );
  const sides = shownSides().filter((side) => commonest[side]);
  const most = cards(sides, "most", (use, side) => commonest[side][use]);
  const folded = () => html("details", {}, html("summary", {}, "What each side uses most"), most);
  const owners = atlases.map(({ groups }, at) => [
    at,
    groups.map((group) => groupNames[group]).join(", "),
  ]);
  const isAnyClear = tested && Object.values(tested).flat(2).length > 0;
  return [
    html(
      "div.controls",
      {},
      owners.length > 1 &&
        menu("Nodes of", owners, atlases.indexOf(atlas), (at) => go({ atlas: at })),
      prose(
        `Measured ${IN_PART[part()]}. Every trace of a question, and every question, counts the same. `,
        tested && "Only clear differences are listed, allowing for the number of nodes or moves. ",
        "A node leads to the traces that use it.",
      ),
    ),
    isAnyClear && cards(shownSides(), "more", (use, _, at) => tested[use][at]),
    tested && !isAnyClear && card("Neither side clearly uses any node or move more than the other"),
    isAnyClear ? keepOpen("commonest", folded()) : most,
    catalogue(atlas),
  ];
}

/** By key, the first of these traces that does the thing there, and the step at which it does. */
function examples(traces, { steps }, name = part()) {
  const found = new Map();
  for (const trace of traces)
    for (const [key, step] of steps(pathOf(trace)))
      if (!found.has(String(key)) && isInPart(trace, step, name))
        found.set(String(key), { trace, step });
  return found;
}

/** The name of a node, or of the two ends of a move, as a link to its example. */
function named(atlas, ends, found, filter) {
  const names = ends.map((node, at) =>
    html(
      "span.clamp.single",
      {},
      html("span.quiet", {}, `${at ? "→ " : ""}${node} `),
      nodeName(atlas.nodes[node]),
    ),
  );
  const { trace, step } = found.get(String(ends)) ?? {};
  return trace ? link(toTrace(trace, { step, node: ends.at(-1), ...filter }), {}, names) : names;
}

function usageCard(atlas, use, side, how, rows) {
  const title = use.title(sideName(side), how);
  if (!rows.length) return card(title, prose(how === "more" ? "None, clearly." : "None."));
  const sides = how === "more" ? shownSides() : [side];
  const members = data.traces.filter((trace) => trace.side === side);
  const found = examples(members, use);
  const largest = Math.max(...rows.flatMap(({ shares }) => shares));
  const row = ({ ends, shares, traces }) => {
    const { name, examples: texts } = atlas.nodes[ends[0]];
    // A name in quotation marks is the most central step already.
    const central = ends.length === 1 && texts[name.startsWith("“") ? 1 : 0];
    const bars = shares.map((share, at) => bar(share / largest, data.sides[sides[at]].colour));
    const counts = `in ${traces.map(number).join(" / ")} ${String(traces) === "1" ? "trace" : "traces"}`;
    return html(
      "tr",
      {},
      html(
        "td.wide",
        {},
        named(atlas, ends, found, ofSide(side)),
        central && html("span.quiet.clamp.single", {}, excerpt(central, 160)),
      ),
      html("td.bars", {}, bars),
      html(
        "td.number",
        {},
        shares.map((share) => percent(share)).join(" / "),
        html("small", {}, counts),
      ),
    );
  };
  const key = html(
    "div.controls",
    {},
    how === "more" ? use.unit : "Share of traces",
    sides.map(sideLabel),
  );
  return card(title, table(title, html("th", { colspan: 3 }, key), rows.map(row)));
}

function catalogue(atlas) {
  const order = ranked([...atlas.nodes.keys()], (at) => atlas.nodes[at].traces);
  const members = data.traces.filter((trace) => atlasOf(trace) === atlas);
  const [found, list] = [examples(members, USES.steps, "all"), html("ul.grid")];
  const entry = (at) => {
    const { theme, model, name, steps, traces, examples: central } = atlas.nodes[at];
    const origin = theme ? ` · words: ${name} · theme by ${model}` : "";
    const words = wordsOf(get("node_search"));
    return html(
      "li.stack.tight",
      {},
      html("h3", {}, named(atlas, [at], found, { part: data.parts.length > 1 ? "all" : null })),
      html("span.quiet", {}, `${counted(steps, "step")} in ${counted(traces, "trace")}${origin}`),
      central.map((text) => html("p.quote.clamp", {}, excerpt(text, 240, words))),
    );
  };
  const pages = paged("nodes", list, CATALOGUE, entry);
  const show = () => {
    const words = wordsOf(get("node_search"));
    const textOf = (at) => (node) => [at, nodeName(node), ...node.examples].join("\n");
    pages.show(order.filter((at) => hasAll(words, atlas.nodes[at], textOf(at))));
  };
  show();
  const search = field("search", "Search nodes", get("node_search"), (text) => {
    remember({ node_search: text });
    show();
  });
  return card(
    null,
    html("div.controls.spread", {}, html("h2", {}, "All nodes"), search),
    prose(
      "Over whole traces, those in most traces first. Each is named by its most distinctive words or, if it has none, by its most central step.",
    ),
    list,
    pages.button,
  );
}
