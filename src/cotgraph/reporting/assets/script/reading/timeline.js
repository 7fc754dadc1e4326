// One whole trace as a strip, from its first character to its last.

import { replace, svg } from "cotgraph/page/dom.js";
import { counted, number, shorten } from "cotgraph/page/format.js";
import { kindColour, PART_NAMES } from "cotgraph/page/labels.js";
import {
  pathOf,
  revisitsOf,
  sentencesIn,
  stepAt,
  stepEnd,
  stepText,
} from "cotgraph/reading/trace.js";

// From the top: the arcs, the kinds, the parts and loops, and the step numbers.
const Y = { kinds: 42, parts: 72, numbers: 88, bottom: 102 };
const KINDS_HEIGHT = Y.parts - Y.kinds - 2;
const NARROWEST_COLUMN = 7;
const TICK_SPACING = 70;
const LETTER_WIDTH = 6.5;

const box = (left, top, width, height) => `M${left} ${top}h${width}v${height}h${-width}Z`;

export class Timeline {
  constructor(trace, hits, landmarks, onSelect) {
    Object.assign(this, { trace, hits, landmarks, onSelect, path: pathOf(trace), scale: 0 });
    this.revisits = revisitsOf(this.path);
    this.selection = svg("g.selection");
    const tip = svg("title");
    const stepUnder = ({ clientX }) =>
      stepAt(trace, (clientX - this.element.getBoundingClientRect().left) / this.scale);
    const onpointermove = (event) => {
      const step = stepUnder(event);
      tip.textContent = `Step ${step}: ${shorten(stepText(trace, step).trim(), 160)}`;
    };
    const onclick = (event) => onSelect(trace.steps[stepUnder(event)]);
    const label = `Timeline of ${counted(trace.steps.length, "step")}`;
    const attributes = { role: "img", "aria-label": label, height: Y.bottom, width: 0 };
    this.drawing = svg("g");
    this.element = svg("svg.timeline", { ...attributes, onclick, onpointermove });
    this.element.append(tip, this.drawing, this.selection);
  }

  /** `scale` is the pixels that one character takes. */
  draw(scale) {
    this.scale = scale;
    this.width = this.trace.text.length * scale;
    this.element.setAttribute("width", Math.max(this.width, 1));
    const opacity = Math.max(0.1, Math.min(0.7, this.width / this.revisits.length / 14));
    const hits = new Set(this.hits.map(({ start }) => Math.round(start * scale)));
    replace(
      this.drawing,
      svg("path.arcs", { d: this.#arcs(this.revisits), opacity }),
      this.#kinds(),
      this.#parts(),
      this.trace.loops.map(({ start, end, copies }) =>
        this.#stretch("loop", start, end, [`Loop, ${number(copies)} copies`, "Loop"]),
      ),
      this.#numbers(),
      svg("path.hits", { d: [...hits].map((x) => box(x - 1, Y.kinds - 7, 3, 7)).join("") }),
      this.landmarks.map((landmark, at) => this.#flag(landmark, at)),
    );
    this.mark(this.step, this.node);
  }

  /** The middle of a step, in pixels. */
  x(step) {
    return ((this.trace.steps[step] + stepEnd(this.trace, step)) / 2) * this.scale;
  }

  mark(step, node) {
    Object.assign(this, { step, node });
    const own = [...this.path.keys()].filter((at) => this.path[at] === node);
    const dot = (at) => `M${this.x(at)} ${Y.kinds}h0`;
    const outline = () => {
      const width = Math.max((stepEnd(this.trace, step) - this.trace.steps[step]) * this.scale, 4);
      return box(this.x(step) - width / 2, Y.kinds - 1, width, KINDS_HEIGHT + 2);
    };
    replace(
      this.selection,
      svg("path.arcs", { d: this.#arcs(this.revisits.filter((one) => one.node === node)) }),
      svg("path.visits", { d: own.map(dot).join("") }),
      step != null && svg("path.cursor", { d: outline() }),
    );
  }

  #arcs(revisits) {
    const arcs = revisits.map(({ left, step }) => {
      const [from, to] = [Math.round(this.x(left)), Math.round(this.x(step))];
      const height = Math.min(Y.kinds - 3, Math.round(3 + 1.6 * Math.sqrt(to - from)));
      return `M${from} ${Y.kinds}A${(to - from) / 2} ${height} 0 0 1 ${to} ${Y.kinds}`;
    });
    return [...new Set(arcs)].join("");
  }

  /** Sentences too narrow to see share a column, which their kinds fill in proportion. */
  #kinds() {
    const [boxes, widths] = [new Map(), new Map()];
    const sentences = sentencesIn(this.trace);
    let left = 0;
    sentences.forEach(({ start, end, kind }, at) => {
      widths.set(kind, (widths.get(kind) ?? 0) + end - start);
      const right = Math.round(end * this.scale);
      if (right - left < NARROWEST_COLUMN && at < sentences.length - 1) return;
      const total = [...widths.values()].reduce((one, other) => one + other);
      let top = Y.kinds;
      for (const [kind, width] of [...widths].sort(([one], [other]) => other - one)) {
        const height = (KINDS_HEIGHT * width) / total;
        const gap = right - left > 4 * NARROWEST_COLUMN ? 1 : 0;
        boxes.set(kind, (boxes.get(kind) ?? "") + box(left, top, right - left - gap, height));
        top += height;
      }
      widths.clear();
      left = right;
    });
    return [...boxes].map(([kind, d]) => svg("path.kind", { d, fill: kindColour(kind) }));
  }

  #parts() {
    const { parts, steps, text } = this.trace;
    return parts.map(({ name, step }, at) =>
      this.#stretch(name, steps[step], steps[parts[at + 1]?.step] ?? text.length, [
        PART_NAMES[name],
      ]),
    );
  }

  /** A bar under the kinds, with the first of its labels that fits before any loop covers it. */
  #stretch(name, start, end, labels) {
    const [x, width] = [start * this.scale, Math.max((end - start) * this.scale, 2)];
    const over = this.trace.loops.find((loop) => name !== "loop" && loop.end > start);
    const room = Math.min(width, over ? (over.start - start) * this.scale : width);
    const label = labels.find((text) => text.length * LETTER_WIDTH + 8 < room);
    return svg(
      `g.stretch.${name}`,
      {},
      svg("rect", { x, y: Y.parts, width, height: Y.numbers - Y.parts - 1, rx: 2 }),
      label && svg("text", { x: x + 5, y: Y.numbers - 5 }, label),
    );
  }

  #numbers() {
    const { steps } = this.trace;
    const least = (steps.length * TICK_SPACING) / this.width;
    const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
    const every = power * [1, 2, 5, 10].find((times) => times * power >= least);
    const ticks = [];
    for (let [step, free] = [0, 0]; step < steps.length; step += every) {
      const x = steps[step] * this.scale;
      if (x < free || x + 30 > this.width) continue;
      free = x + 36;
      ticks.push(
        svg("path.tick", { d: `M${x + 0.5} ${Y.numbers}v10` }),
        svg("text", { x: x + 4, y: Y.bottom - 3 }, String(step)),
      );
    }
    return ticks;
  }

  /** A flag leads to its own sentence, whichever steps lie under its head and its label. */
  #flag({ name, label, start }, rank) {
    const [x, y] = [Math.max(4, Math.min(start * this.scale, this.width - 4)), 7 + 15 * rank];
    const side = x > 90 ? -1 : 1;
    const onclick = (event) => {
      event.stopPropagation();
      this.onSelect(start);
    };
    return svg(
      `g.flag.${name}`,
      { onclick },
      svg("path.pole", { d: `M${x} ${Y.parts}V${y}` }),
      svg("path.head", { d: `M${x} ${y + 5}l-4 -5 4 -5 4 5Z` }),
      svg("path.reach", { d: box(x - 10, y - 7, 20, 15) }),
      svg("text", { x: x + 9 * side, y: y + 4, "text-anchor": side < 0 ? "end" : "start" }, label),
    );
  }
}
