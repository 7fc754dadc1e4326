// The traces that loop, go on after their answer, revisit or stall, each opening at that place.

import { card, html, menu, prose } from "cotgraph/page/dom.js";
import { counted, number, percent } from "cotgraph/page/format.js";
import { groupLabel, sampleNote, traceTags } from "cotgraph/page/labels.js";
import { groupNames } from "cotgraph/page/names.js";
import {
  data,
  go,
  index,
  link,
  measure,
  metricNamed,
  ranked,
  toList,
  toTrace,
} from "cotgraph/page/state.js";
import { evidenceOf, longestLoop } from "cotgraph/reading/evidence.js";
import { pathOf, placeAt, sentencesIn, stepText } from "cotgraph/reading/trace.js";
import { excerpt } from "cotgraph/reading/typeset.js";

const LISTED = 6;
const QUOTED = 240;

const LISTINGS = [
  {
    title: "Loops",
    about:
      "Traces with a loop, beginning with those that have most of their words repeated. The bar shows where in the trace it lies.",
    metric: "repeated_share",
    outcome: "looping",
    holds: (trace) => trace.loops.length > 0,
    describe(trace, share) {
      const { start, end, firstCopyEnd, copies } = longestLoop(trace);
      // Each copy is the same, so the quotation may as well begin where a sentence does.
      const from = sentencesIn(trace, start, firstCopyEnd)[0]?.start ?? start;
      return {
        summary: `${counted(copies, "copy", "copies")}; ${percent(share)} of its words repeated`,
        quote: trace.text.slice(from, end),
        stretch: [start, end],
      };
    },
  },
  {
    title: "Thinking after the answer",
    about: "Traces that state their final answer early, and go on thinking.",
    metric: "after_answer_share",
    holds: (trace, share) => share > 0 && trace.firstAnswer,
    describe: ({ text, firstAnswer: { start, end } }, share) => ({
      summary: `${percent(share)} of its thinking comes after this`,
      quote: text.slice(start, end),
      stretch: [start, text.length],
    }),
  },
  {
    title: "Revisits",
    about: "Traces that leave a node and come back to it most often. A revisit is not a loop.",
    metric: "cycle_count",
    holds: (_, count) => count > 0,
    describe: (_, count, node) => ({
      summary: `Keeps coming back to node ${node}. Revisits: ${number(count)}`,
    }),
  },
  {
    title: "Stalls",
    about: "Traces with the longest stall on one node.",
    metric: "longest_stall",
    holds: (_, steps) => steps > 1,
    describe: (_, steps, node) => ({
      summary: `Stays on node ${node}. Longest stall: ${number(steps)}`,
    }),
  },
];

const listings = LISTINGS.filter(({ metric }) => metricNamed(metric));

export const hasLoopsView = listings.some(({ metric, holds }) => {
  const read = measure(metric, "all");
  return data.traces.some((trace) => holds(trace, read(trace)));
});

export function loopsView() {
  const group = index("group", data.groups.length, null);
  const traces = data.traces.filter((trace) => group == null || trace.group === group);
  const choices = [["", "All"], ...groupNames.entries()];
  return [
    sampleNote(),
    choices.length > 2 && menu("Group", choices, group ?? "", (at) => go({ group: at })),
    listings.map((listing) => listingCard(listing, traces, group)),
  ];
}

function listingCard({ title, about, metric, outcome, holds, describe }, traces, group) {
  const read = measure(metric, "all");
  const found = ranked(
    traces.filter((trace) => holds(trace, read(trace))),
    read,
  );
  const list = { group, outcome, sort: metric, part: data.parts.length > 1 ? "all" : null };
  const entries = found.slice(0, LISTED).map((trace) => {
    const place = placeAt(trace, evidenceOf(trace, metric, "all") ?? 0);
    const about = describe(trace, read(trace), pathOf(trace)[place.step]);
    return entry(trace, place.step, toTrace(trace, { ...place, ...list }), about);
  });
  // An empty listing takes one line.
  if (!found.length)
    return html("p.card.quiet", {}, html("b", {}, `${title}: `), "none in this page.");
  return card(
    title,
    prose(about),
    html("ol.entries.halves", {}, entries),
    found.length > LISTED && link(toList(list), { class: "small" }, "More, in Traces"),
  );
}

function entry(trace, step, changes, { summary, quote = stepText(trace, step), stretch }) {
  const [start, end] = (stretch ?? []).map((offset) => (100 * offset) / trace.text.length);
  const where = html("i", { style: `margin-left: ${start}%; width: ${end - start}%` });
  return html(
    "li",
    {},
    html(
      "div.controls.spread",
      {},
      link(changes, {}, html("b", {}, summary)),
      html("span.controls.quiet", {}, groupLabel(trace.group), traceTags(trace)),
    ),
    stretch && html("div.stretch-of", { title: `From step ${step}` }, where),
    html("p.quote.clamp", {}, excerpt(quote, QUOTED)),
    html("p.quiet.clamp.single", {}, excerpt(trace.question, QUOTED)),
  );
}
