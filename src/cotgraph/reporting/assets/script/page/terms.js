// The project's own words, each explained where a view first uses it.

import { html, showNear } from "cotgraph/page/dom.js";

export const TERMS = [
  ["Trace", /\btraces?\b/i, "One response to one question."],
  ["Attempts", /\battempts?\b/i, "The traces of one question."],
  ["Step", /\bsteps?\b(?![- ]\d)/i, "One line of a trace, unless it was split in another way."],
  [
    "Phrase",
    /\bphrases?\b/i,
    "A few words in a row that one group says clearly more often than another.",
  ],
  ["Fork", /\bforks?\b/i, "The step at which a wrong attempt leaves the right ones."],
  ["Paired", /\bpaired\b/i, "Each question's traces are held only against each other."],
  [
    "Thinking",
    /\bthinking\b/i,
    "What lies inside a trace's thinking markers. A trace with none has one text, which serves as either part.",
  ],
  ["Reply", /\brepl(?:y|ies)\b/i, "The rest of a trace, outside its thinking."],
  ["Observer", /\bobserver\b/i, "The model whose hidden states describe the steps."],
  ["Node", /\bnodes?\b/i, "A cluster of steps that look alike."],
  [
    "Codebook",
    /\bcodebooks?\b/i,
    "A set of k nodes, fitted by k-means to the observer's states at one depth of its layers.",
  ],
  ["Graph", /\bgraphs?\b/i, "The nodes that a trace visits, with an edge for each move it makes."],
  [
    "Revisit",
    /\brevisits?\b/i,
    "A return to a node that the trace had left. No words need repeat, so it is not a loop.",
  ],
  ["Loop", /\bloops?\b/i, "A long stretch of text that keeps repeating itself."],
  ["Kind", /\bkinds?\b/i, "What a sentence does, as a small classifier judges from its words."],
  ["Hop", /\bhops?\b/i, "One edge of a graph. Hops mean the same under any observer."],
  [
    "Small-world index",
    /\bsmall-world index\b/i,
    "How tightly a graph's nodes cluster, over how far apart they lie, against a random graph.",
  ],
  ["Stall", /\bstalls?\b/i, "A run of steps that stay on one node."],
  [
    "Equal length",
    /\bequal (?:length|stretch)\b/i,
    "Longer traces revisit more by length alone. So, of two answers, the longer is cut to the shorter one's length in four ways: to a random stretch, its opening, its ending, and both its ends.",
  ],
  [
    "Remains",
    /\bremains\b/,
    "The difference is clear, in the same direction, under all four cuts.",
  ],
  ["Reverses", /\breverses\b/, "It is clear under all four cuts, but in the other direction."],
  [
    "No more than length",
    /\bno more than length\b/,
    "Every one of the four cuts removes most of the raw difference.",
  ],
  ["Unclear", /\bunclear\b/, "The data do not settle it. There may still be a difference."],
  [
    "Shuffled order",
    /\bshuffled order\b/,
    "Each trace's value less its mean over shuffles of the same visits: what the order adds.",
  ],
  ["Embedding", /\bembeddings?\b/i, "Numbers that describe a trace's graph, from an autoencoder."],
  ["t-SNE", /\bt-SNE\b/, "A way to draw points of many dimensions so that near ones stay near."],
];

function explain(button, name, meaning) {
  const [popover, { left, bottom }] = [
    document.getElementById("definition"),
    button.getBoundingClientRect(),
  ];
  showNear(popover, left, bottom + 4, html("b", {}, `${name}. `), meaning);
}

function textsOfProse() {
  const texts = [...document.querySelectorAll(".prose")].flatMap((one) => [...one.childNodes]);
  return texts.filter((node) => node.nodeType === Node.TEXT_NODE);
}

/** Turns each term's first use into a button that shows what it means. */
export function explainTerms() {
  for (const [name, pattern, meaning] of TERMS) {
    const text = textsOfProse().find((node) => pattern.test(node.data));
    if (!text) continue;
    const { index, 0: word } = pattern.exec(text.data);
    const button = html("button.term", { title: meaning }, word);
    button.onclick = () => explain(button, name, meaning);
    text.replaceWith(text.data.slice(0, index), button, text.data.slice(index + word.length));
  }
}
