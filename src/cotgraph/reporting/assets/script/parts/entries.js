// A trace as one entry of a list, and its question in full.

import { html } from "cotgraph/page/dom.js";
import { counted } from "cotgraph/page/format.js";
import { groupLabel, traceTags } from "cotgraph/page/labels.js";
import { keepOpen } from "cotgraph/page/places.js";
import { hitsIn } from "cotgraph/page/search.js";
import { link } from "cotgraph/page/state.js";
import { keepFitted } from "cotgraph/reading/formulas.js";
import { excerpt, typesetAll } from "cotgraph/reading/typeset.js";

const FOLDED_BEYOND = { characters: 600, lines: 8 };

/** A long question is folded, unless a search for these words has a hit in it. */
export function questionText({ question: text, questionId }, words = []) {
  const body = keepFitted(
    html("div.text", {}, typesetAll(text || "This trace has no question.", words)),
  );
  const { characters, lines } = FOLDED_BEYOND;
  if (text.length <= characters && text.split("\n").length <= lines) return body;
  const summary = html(
    "summary",
    {},
    html("span.clamp", {}, excerpt(text, characters)),
    html("span.small", {}, `The whole question, ${counted(text.length, "character")}`),
  );
  const details = keepOpen(`question ${questionId}`, html("details.question", {}, summary, body));
  details.open ||= hitsIn(text, words).length > 0;
  return details;
}

export function byline(trace) {
  const length = counted(trace.steps.length, "step");
  return html("div.controls.quiet", {}, groupLabel(trace.group), length, traceTags(trace));
}

/** Its question is a link that makes `changes` to the address. */
export function traceEntry(trace, changes, words = []) {
  const question = excerpt(trace.question || trace.text, 160, words);
  return html("li", {}, byline(trace), link(changes, { class: "clamp small" }, question));
}

export const absentEntry = (id) =>
  html("li.quiet", {}, html("span", {}, html("code", {}, id), " is not in this page."));
