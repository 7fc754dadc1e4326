// Which kinds of sentence follow which on each side, and which kinds the revisits land on.

import { ofSide, shownSides } from "cotgraph/page/contrast.js";
import { card, html, oneTabStop, prose, table } from "cotgraph/page/dom.js";
import { counted, fixed, number, percent } from "cotgraph/page/format.js";
import { bar, IN_PART, sideName, swatch } from "cotgraph/page/labels.js";
import { data, hasGraphs, link, part, setting, toTrace } from "cotgraph/page/state.js";
import { kindsCard } from "cotgraph/parts/groups.js";
import { isInPart, placeAt } from "cotgraph/reading/trace.js";

export function kindsView() {
  const sides = shownSides();
  const meanings = data.kinds.map((kind) =>
    html("li", {}, swatch(kind), html("span.quiet", {}, ` ${kind.meaning}`)),
  );
  return [
    html(
      "div.halves",
      {},
      kindsCard(),
      card(
        "The kinds",
        prose(
          "A small classifier gives each sentence a kind, and is often wrong about a single one. The manual's page on kinds says which of them to trust. Repeated sentences are left out below.",
        ),
        html("ul.small", {}, meanings),
      ),
    ),
    html("div.halves", {}, sides.map(successionsCard)),
    hasGraphs && html("div.halves", {}, sides.map(landingsCard)),
  ];
}

/** By "from to", a sentence in one of the side's traces where the one kind follows the other. */
function examplesOf(side) {
  const found = new Map();
  for (const trace of data.traces.filter((one) => one.side === side)) {
    for (let at = 1; at < trace.kinds.length; at++) {
      const pair = `${trace.kinds[at - 1]} ${trace.kinds[at]}`;
      if (found.has(pair)) continue;
      const [place, kind] = [placeAt(trace, trace.sentences[at]), data.kinds[trace.kinds[at]]];
      const list = { ...ofSide(side), sort: kind?.metric, kind: kind?.name };
      if (isInPart(trace, place.step)) found.set(pair, toTrace(trace, { ...place, ...list }));
    }
  }
  return found;
}

function successionsCard(side) {
  const [{ shares, traces }, examples] = [data.kindUsage[part()][side], examplesOf(side)];
  const cell = (from, to) => {
    const share = shares[from][to];
    if (!share) return html("td", {}, "");
    const [example, text] = [examples.get(`${from} ${to}`), percent(share, 0)];
    return html("td", { style: `--share: ${share}` }, example ? link(example, {}, text) : text);
  };
  const header = [
    html("th", {}, "After"),
    [...data.kinds.map(({ name }) => name), "traces"].map((name) => html("th", {}, name)),
  ];
  const rows = data.kinds.map((kind, from) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, swatch(kind)),
      data.kinds.map((_, to) => cell(from, to)),
      html("td.quiet", {}, number(traces[from])),
    ),
  );
  const title = `What follows what in ${sideName(side)}`;
  const matrix = html("div.matrix", {}, table(title, header, rows));
  return card(
    title,
    prose(
      `The kind of the next sentence, ${IN_PART[part()]}. Each trace that has the first kind counts the same. A cell leads to an example.`,
    ),
    oneTabStop(matrix, [...matrix.querySelectorAll("a")]),
  );
}

const directionOf = ({ low, high }) => (low > 0 ? "more" : high < 0 ? "less" : null);
const points = (share) => fixed(100 * share, 1);

function landingsCard(side) {
  const landings = data.kindUsage[part()][side].landings[setting()];
  const title = `Where the revisits of ${sideName(side)} land`;
  if (!landings) return card(title, prose("It has no revisits here."));
  const { revisits, firstVisits, low, high, questions } = landings;
  const byKind = data.kinds.map((kind, at) => ({
    kind,
    revisits: revisits[at],
    firstVisits: firstVisits[at],
    low: low[at],
    high: high[at],
  }));
  const largest = Math.max(...revisits, ...firstVisits);
  const rows = byKind.map((row) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, swatch(row.kind)),
      html(
        "td.bars",
        {},
        bar(row.revisits / largest, data.sides[side].colour),
        bar(row.firstVisits / largest, "var(--faint)"),
      ),
      [row.revisits, row.firstVisits].map((share) => html("td.number", {}, percent(share))),
      html(
        directionOf(row) ? "td.number.clear" : "td.number.quiet",
        {},
        row.low == null ? "–" : `${points(row.low)} to ${points(row.high)}`,
      ),
    ),
  );
  const header = [
    html("th", { colspan: 2 }, "Opens with"),
    ["Revisits", "First visits", "Difference"].map((name) => html("th.number", {}, name)),
  ];
  return card(
    title,
    doubtFinding(byKind.find(({ kind }) => kind.name === "doubt")),
    table(title, header, rows),
    prose(
      `The kind of the sentence with which a move to a node opens, over ${counted(questions, "question")}. The difference is a 95% interval, in points.`,
    ),
  );
}

/** The paper reads its cycles as moments of doubt. This is the test of that. */
function doubtFinding(row) {
  if (row?.low == null) return null;
  const shares = `${percent(row.revisits)} of them open with it, against ${percent(row.firstVisits)} of first visits.`;
  const claim = directionOf(row)
    ? `Revisits land on doubt ${directionOf(row)} often: `
    : "Revisits show no clear leaning to doubt: ";
  return html("p.small", {}, html("b.prose", {}, claim), shares);
}
