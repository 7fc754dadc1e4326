// A stretch of text as elements, with its formulas as MathML.

import { html } from "cotgraph/page/dom.js";
import { shorten } from "cotgraph/page/format.js";
import { hitsIn } from "cotgraph/page/search.js";
import { mathml } from "cotgraph/reading/formulas.js";
import { emphasisSpans, spansOfLine } from "cotgraph/reading/markup.js";

/** The range without the blank lines before it and the spaces after it. Indentation stays. */
function trimmed(text, start, end) {
  const own = text.slice(start, end);
  return [start + own.match(/^(?:\s*\n)?/)[0].length, start + own.trimEnd().length];
}

/** A displayed formula has a line of its own, so it takes in the line breaks around it. */
function withBreaks(formula, text, start, end) {
  if (!formula.displayed) return formula;
  const [before, after] = [text.slice(start, formula.start), text.slice(formula.end, end)];
  return {
    ...formula,
    start: start + before.trimEnd().length,
    end: end - after.trimStart().length,
  };
}

/**
 * The text between two offsets. `verbatim` is the whole text's code and formulas, or null for the
 * text as it was written. `highlights` are further spans to show, such as the hits of a search.
 */
export function typeset(text, range, verbatim, highlights = []) {
  const [start, end] = trimmed(text, range.start, range.end);
  const within = (from, to) => (span) => span.start < to && span.end > from;
  const own = (verbatim ?? []).filter(within(start, end));
  const formulas = own
    .filter((span) => span.tex && span.start >= start && span.end <= end)
    .map((span) => ({ ...span, element: mathml(span) }))
    .filter(({ element }) => element)
    .map((formula) => withBreaks(formula, text, start, end));
  const spans = [
    ...own.filter((span) => span.selector),
    ...(verbatim ? emphasisSpans(masked(text, start, end, own), start) : []),
    ...highlights.filter(within(start, end)),
  ];
  const edges = [...formulas, ...spans].flatMap(({ start, end, signs = [0, 0] }) => [
    start,
    start + signs[0],
    end - signs[1],
    end,
  ]);
  const cuts = [...new Set([start, end, ...edges])].filter((at) => at >= start && at <= end);
  const pieces = [];
  let from = start;
  for (const cut of cuts.sort((one, other) => one - other)) {
    if (cut <= from) continue;
    const formula = formulas[0]?.start <= from ? formulas.shift() : null;
    const to = formula?.end ?? cut;
    const around = spans.filter(within(from, to));
    const isSign = ({ start, end, signs }) =>
      signs && (to <= start + signs[0] || from >= end - signs[1]);
    const wrap = (child, { selector, style }) => html(selector, { style }, child);
    if (!around.some(isSign))
      pieces.push(around.reduce(wrap, formula?.element ?? text.slice(from, to)));
    from = to;
  }
  return pieces;
}

/** The stretch with its code and formulas blanked out, since `**` means something else there. */
function masked(text, start, end, verbatim) {
  const characters = text.slice(start, end).split("");
  for (const span of verbatim)
    characters.fill("x", Math.max(span.start - start, 0), span.end - start);
  return characters.join("");
}

/** A text that stands by itself, such as a question, with the words of a search marked. */
export function typesetAll(text, words = []) {
  return typeset(text, { start: 0, end: text.length }, spansOfLine(text), hitsIn(text, words));
}

/** One step by itself. A displayed formula may have its signs in the steps around it. */
export function mended(text) {
  const line = text.trimEnd().replace(/\\\[$/, "");
  const [opens, closes] = ["\\[", "\\]"].map((sign) => line.indexOf(sign));
  return closes >= 0 && (opens < 0 || closes < opens) ? `\\[${line}` : line;
}

/** The sentences that a span of a trace lies in, to run on in a list, with the span marked. */
export function quotation({ text, sentences }, span, most = 240) {
  const start = Math.max(sentences.findLast((at) => at <= span.start) ?? 0, span.start - most / 2);
  const end = Math.min(sentences.find((at) => at >= span.end) ?? text.length, start + 2 * most);
  const line = text.slice(start, Math.max(end, span.end)).replaceAll(/\s/g, " ");
  const inline = spansOfLine(line).map((one) => ({ ...one, displayed: false }));
  const marked = { start: span.start - start, end: span.end - start, selector: "mark" };
  const opening = sentences.includes(start) ? "" : "…";
  return [opening, typeset(line, { start: 0, end: line.length }, inline, [marked])];
}

/** The opening of a text, to run on in a list: no formula is cut, or takes a line of its own. */
export function excerpt(text, most, words = []) {
  const whole = mended(text.slice(0, 4 * most).replaceAll(/\s+/g, " "));
  const inline = spansOfLine(whole).map((span) => ({ ...span, displayed: false }));
  const end = Math.max(most, inline.findLast(({ start }) => start < most)?.end ?? 0);
  const line = shorten(whole, end + 1);
  return typeset(line, { start: 0, end: line.length }, inline, hitsIn(line, words));
}
