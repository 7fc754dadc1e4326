// Searching for all of several words, in any order. Quotation marks make a phrase.

import { get } from "cotgraph/page/state.js";

const lowered = new WeakMap();

export function wordsOf(query) {
  const found = (query ?? "").toLowerCase().matchAll(/"([^"]+)"|[^\s"]+/g);
  return [...found].map(([word, phrase]) => phrase ?? word);
}

export const searchWords = () => wordsOf(get("search"));

/** Whether a thing has all the words. Its text is asked for only once. */
export function hasAll(words, thing, textOf) {
  if (words.length && !lowered.has(thing)) lowered.set(thing, textOf(thing).toLowerCase());
  return words.every((word) => lowered.get(thing).includes(word));
}

/** Only what a reader can see, and so find marked. */
export const searchedText = (trace) => `${trace.question}\n${trace.text}`;

/** Where a trace says a phrase, as spans to mark. */
export function sayingsIn({ phrases }, phrase) {
  const spans = phrase && Object.hasOwn(phrases, phrase) ? phrases[phrase] : [];
  return spans.map(([start, end]) => ({ start, end, selector: "mark" }));
}

/** The hits of the search and of the chosen phrase, in order. */
export function hitsOf(trace) {
  const hits = [...hitsIn(trace.text, searchWords()), ...sayingsIn(trace, get("phrase"))];
  return hits.sort((one, other) => one.start - other.start);
}

/** Where the words are in a text, as spans to mark. */
export function hitsIn(text, words) {
  if (!words.length) return [];
  const literal = words.map((word) => word.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return [...text.matchAll(new RegExp(literal.join("|"), "gi"))].map((hit) => ({
    start: hit.index,
    end: hit.index + hit[0].length,
    selector: "mark",
  }));
}
