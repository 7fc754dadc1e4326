// TeX as MathML, made to fit its column: a formula's result is at its right end.

import { html, library } from "cotgraph/page/dom.js";

const SMALLEST_SCALE = 0.65;
const sources = new WeakMap();

function render(element, tex, manner) {
  try {
    // Competition problems write arcs so.
    const macros = { "\\overarc": "\\overparen" };
    const options = { ...manner, macros, throwOnError: true, trust: false, maxSize: [8, 100] };
    // These two need a line of their own, and each has a twin that does not.
    const inline = tex.replaceAll(/(?<=\\(?:begin|end)\{)(align|gather)\*?(?=\})/g, "$1ed");
    library("temml").render(manner.displayMode ? tex : inline, element, options);
    return true;
  } catch {
    return false;
  }
}

/** Null if the TeX is broken, or would make a link or an anchor. */
export function mathml({ tex, displayed }) {
  const element = html(displayed ? "span.formula.displayed" : "span.formula");
  if (
    !render(element, tex, { displayMode: displayed }) ||
    element.querySelector("[href], [id], [src]")
  )
    return null;
  sources.set(element, { tex, whole: element.firstChild });
  return element;
}

/** How many times wider a formula's widest piece is than the text that it stands in. */
function excess(element) {
  const room = element.closest(".text").getBoundingClientRect();
  // In WebKit, a row's own box stops at the edge that its symbols run over.
  const pieces = [...element.querySelectorAll("math, mi, mn, mo, mtext")];
  const right = Math.max(...pieces.map((piece) => piece.getBoundingClientRect().right));
  return (right - room.left) / (room.width + 1);
}

/** With a place to break after each word of its prose. */
const breakable = (tex) =>
  tex.replaceAll(
    /\\text\{[^{}$\\]*\}(?!\s*[_^])/g,
    (prose) => `${prose.replaceAll(/(?<=\w) (?=\w)/g, " }\\allowbreak\\text{")}\\allowbreak `,
  );

// What to try, in turn, on a formula that is too wide. Only an inline one can break into lines.
const REMEDIES = [
  (element, { tex }) => render(element, breakable(tex), { wrap: "tex" }),
  (element, _, times) => {
    element.style.fontSize = `${Math.max(SMALLEST_SCALE, 0.97 / times)}em`;
  },
  (element, { tex }) => {
    element.style.fontSize = "";
    element.replaceChildren(html("code", {}, tex));
  },
];

/** All are measured before any is changed, since each change makes the browser lay out again. */
export function fitFormulas(container) {
  let formulas = [...container.querySelectorAll(".text .formula")];
  for (const element of formulas) {
    element.style.fontSize = "";
    const { whole } = sources.get(element);
    if (element.firstChild !== whole) element.replaceChildren(whole);
  }
  for (const remedy of REMEDIES) {
    const wide = formulas.map((one) => [one, excess(one)]).filter(([, times]) => times > 1);
    for (const [element, times] of wide) remedy(element, sources.get(element), times);
    formulas = wide.map(([element]) => element);
  }
}

/** Fits an element's formulas once it is in the page, and again whenever its width changes. */
export function keepFitted(element) {
  let width = 0;
  new ResizeObserver(() => {
    if (!element.clientWidth || element.clientWidth === width) return;
    width = element.clientWidth;
    // Not within the observer's own turn, since fitting changes the element's height.
    requestAnimationFrame(() => fitFormulas(element));
  }).observe(element);
  return element;
}
