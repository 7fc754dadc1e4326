// A trace's text as a list of numbered steps. Only the rows near the window are built.

import { html, replace } from "cotgraph/page/dom.js";
import { counted, sum } from "cotgraph/page/format.js";
import { kindColour, PART_NAMES } from "cotgraph/page/labels.js";
import { data, hasGraphs } from "cotgraph/page/state.js";
import { fitFormulas, keepFitted } from "cotgraph/reading/formulas.js";
import { verbatimSpans } from "cotgraph/reading/markup.js";
import { folded, rowsOf } from "cotgraph/reading/rows.js";
import { describeNode, indexAt, pathOf, revisitsOf, sentencesIn } from "cotgraph/reading/trace.js";
import { excerpt, typeset } from "cotgraph/reading/typeset.js";

const ROWS_IN_A_BLOCK = 30;
const guessedHeight = ({ start, end, loop }) => 8 + 22 * (loop ? 2 : Math.ceil((end - start) / 80));

export class StepList {
  /** `hits` and `landmarks` are spans to mark; `unfolded` holds the loops shown in full. */
  constructor(trace, { raw, hits, landmarks, unfolded, onClick }) {
    Object.assign(this, { trace, landmarks, unfolded, onClick, path: pathOf(trace) });
    const spans = landmarks.map((one) => ({ ...one, selector: `span.landmark.${one.name}` }));
    this.highlights = [...hits, ...spans.filter(({ start, end }) => end > start)];
    this.verbatim = raw ? null : verbatimSpans(trace.text);
    this.returns = new Set(revisitsOf(this.path).map(({ step }) => step));
    const label = `Steps of ${data.groups[trace.group].name}`;
    this.element = html("div.steps", { role: "group", "aria-label": label, tabindex: 0 });
    keepFitted(this.element);
    this.observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries)
          if (isIntersecting) this.#build(this.blocks.indexOf(target));
      },
      { root: this.element, rootMargin: "600px 0px" },
    );
    this.#layOut();
  }

  #layOut() {
    const landmarks = this.landmarks.map(({ start }) => start);
    this.rows = this.trace.loops
      .filter((loop) => !this.unfolded.has(loop))
      .reduce(
        (rows, loop) => folded(this.trace, rows, loop),
        rowsOf(this.trace, this.verbatim ?? [], landmarks),
      );
    this.starts = this.rows.map((row) => row.start);
    this.items = new Map();
    this.blocks = Array.from({ length: Math.ceil(this.rows.length / ROWS_IN_A_BLOCK) }, (_, at) =>
      html("ol", { style: `height: ${sum(this.#rowsIn(at).map(guessedHeight))}px` }),
    );
    this.observer.disconnect();
    for (const block of this.blocks) this.observer.observe(block);
    replace(this.element, this.blocks);
    this.#build(0);
  }

  #rowsIn(block) {
    return this.rows.slice(block * ROWS_IN_A_BLOCK, (block + 1) * ROWS_IN_A_BLOCK);
  }

  #build(at) {
    const block = this.blocks[at];
    if (!block || block.firstChild) return;
    for (const row of this.#rowsIn(at)) {
      this.items.set(row, row.loop ? this.#fold(row) : this.#step(row));
      block.append(...this.#signposts(row), this.items.get(row));
      this.#markRow(row);
    }
    block.removeAttribute("style");
    if (block.isConnected) fitFormulas(block);
  }

  /** What begins at a row: a part, a loop, the first statement of the answer, or a fork. */
  #signposts({ start, end, loop }) {
    const { parts, loops, steps } = this.trace;
    const here = (offset) => offset >= start && offset < end;
    const loopStart = (one) =>
      html(
        "li.signpost.loop",
        {},
        `A loop begins: ${counted(one.copies, "copy", "copies")}`,
        this.unfolded.has(one) && html("button", { onclick: () => this.#toggle(one) }, "Fold"),
      );
    return [
      ...parts
        .filter(({ step }) => here(steps[step]))
        .map(({ name }) => html("li.signpost.part", {}, PART_NAMES[name])),
      ...loops.filter((one) => !loop && here(one.start)).map(loopStart),
      ...this.landmarks
        .filter((one) => here(one.start))
        .map(({ name, title, quoted }) =>
          html(`li.signpost.${name}`, {}, html("span", {}, title, quoted && excerpt(quoted, 80))),
        ),
    ];
  }

  #step(row) {
    const { trace } = this;
    const sentences = sentencesIn(trace, row.start, row.end);
    const kinds = [...new Set(sentences.map(({ kind }) => kind))].filter((kind) => kind >= 0);
    const bands = kinds.map((kind) => html("i", { style: `background: ${kindColour(kind)}` }));
    const names = kinds.map((kind) => data.kinds[kind].name).join(", ");
    const inLoop = trace.loops.some(({ start, end }) => start < row.end && end > row.start);
    return html(
      inLoop ? "li.step.looped" : "li.step",
      { "data-step": row.first, onclick: () => this.onClick(this.#opening(row)) },
      html("span.number", {}, row.last > row.first ? `${row.first}–${row.last}` : row.first),
      html("span.bands", { role: "img", "aria-label": names || "no kind", title: names }, bands),
      html("div.text", {}, typeset(trace.text, row, this.verbatim, this.highlights)),
      hasGraphs && html("span.about", {}, this.#nodes(row)),
    );
  }

  /** Every visit in a row, since one formula can span steps that are on different nodes. */
  #nodes({ first, last }) {
    const steps = Array.from({ length: last - first + 1 }, (_, at) => first + at);
    const arrivals = steps.filter((at) => at === first || this.path[at] !== this.path[at - 1]);
    return arrivals.map((step) => {
      const node = this.path[step];
      const attributes = { "data-node": node, title: describeNode(this.trace, node) };
      return html("span", attributes, this.returns.has(step) && "↩\ufe0e ", node);
    });
  }

  /** An offset that lies both in the row and in its first step. */
  #opening({ start, end, first }) {
    return Math.min(Math.max(start, this.trace.steps[first]), end - 1);
  }

  #fold({ loop, first, last }) {
    const where = last > first ? `Steps ${first} to ${last} repeat` : "The rest repeats";
    return html(
      "li.fold",
      {},
      html("b", {}, `× ${loop.copies.toLocaleString("en")}`),
      html("span", {}, `${where} the text above, or nearly so.`),
      html("button", { onclick: () => this.#toggle(loop) }, "Unfold"),
    );
  }

  #toggle(loop) {
    const place = this.place();
    if (!this.unfolded.delete(loop)) this.unfolded.add(loop);
    this.#layOut();
    this.scrollTo(place);
    this.element.focus({ preventScroll: true });
  }

  #markRow(row) {
    const item = this.items.get(row);
    const nodes = [...item.querySelectorAll("[data-node]")];
    const lit = nodes.filter((one) => one.classList.toggle("lit", +one.dataset.node === this.node));
    item.classList.toggle("lit", lit.length > 0);
    item.ariaCurrent = this.isSelected(row.start) ? "step" : null;
  }

  /** Marks the row at an offset, and lights all the steps of a node. Either may be undefined. */
  mark(offset, node) {
    Object.assign(this, { offset, node });
    for (const row of this.items.keys()) this.#markRow(row);
  }

  isSelected(offset) {
    return this.offset != null && this.#rowAt(offset) === this.#rowAt(this.offset);
  }

  /** Where the next or previous row opens, if there is one. A folded loop is a row too. */
  neighbour(offset, by) {
    const row = this.rows[offset == null ? 0 : indexAt(this.starts, offset) + by];
    return row && this.#opening(row);
  }

  isFolded(offset) {
    return this.#rowAt(offset).loop !== undefined;
  }

  #rowAt(offset) {
    return this.rows[indexAt(this.starts, offset)];
  }

  #itemAt(offset) {
    const at = indexAt(this.starts, offset);
    for (const near of [-1, 0, 1]) this.#build(Math.floor(at / ROWS_IN_A_BLOCK) + near);
    return this.items.get(this.rows[at]);
  }

  /** Scrolls the list to an offset, and returns the element there: a hit, or else the row. */
  reveal(offset, unfolds = true) {
    if (unfolds && this.isFolded(offset)) this.#toggle(this.#rowAt(offset).loop);
    const item = this.#itemAt(offset);
    const isTall = item.offsetHeight > this.element.clientHeight / 2;
    const isHit = this.highlights.some(({ start }) => start === offset);
    const spot = (isTall && isHit && this.#markNear(item, offset)) || item;
    const { top, height } = spot.getBoundingClientRect();
    const [below, room] = [
      top - this.element.getBoundingClientRect().top,
      this.element.clientHeight,
    ];
    if (below < 0 || below + height > 0.85 * room)
      this.element.scrollTop += below - Math.min(room / 4, 120);
    return spot;
  }

  /** Of the marks in a row, the one whose rank is that of the span at the offset. */
  #markNear(item, offset) {
    const { start: first } = this.#rowAt(offset);
    const before = this.highlights.filter(({ start }) => start >= first && start < offset);
    return item.querySelectorAll("mark, .landmark")[before.length];
  }

  heightAbove(offset) {
    return this.#itemAt(offset).offsetTop;
  }

  /** How far the list is scrolled, in terms that hold whichever rows are built. */
  place() {
    const { scrollTop } = this.element;
    const shown = (row) => this.items.get(row)?.offsetTop >= scrollTop;
    const row = this.rows.find(shown) ?? this.rows.findLast((one) => this.items.has(one));
    return { offset: row.start, below: this.items.get(row).offsetTop - scrollTop };
  }

  scrollTo({ offset, below }) {
    this.element.scrollTop = this.#itemAt(offset).offsetTop - below;
  }
}
