// What a redraw would lose and the address does not hold, such as how far a list is scrolled.

import { html, replace } from "cotgraph/page/dom.js";
import { number } from "cotgraph/page/format.js";

const placesByEntry = new Map();
const readers = new Map();
let places = new Map();

history.scrollRestoration = "manual";

/** Files the present places under the history entry that is being left, and takes up the next's. */
export function changeEntry(sameView) {
  for (const [name, read] of readers) places.set(name, read());
  readers.clear();
  if (!placesByEntry.has(history.state)) {
    history.replaceState(Math.random(), "");
    placesByEntry.set(history.state, new Map(sameView ? places : []));
  }
  places = placesByEntry.get(history.state);
}

/** Has `read` asked for a place whenever it is about to be lost, and returns the last answer. */
export function keep(name, read) {
  const last = readers.has(name) ? readers.get(name)() : places.get(name);
  readers.set(name, read);
  return last;
}

export function keepScroll(name, element) {
  const top = keep(name, () => element.scrollTop) ?? 0;
  queueMicrotask(() => element.scrollTo(0, top));
  return element;
}

/** A `details` element that is open again on the way back, if it was left open. */
export function keepOpen(name, details) {
  details.open = keep(name, () => details.open) ?? details.open;
  return details;
}

/** Fills `list` a page at a time. Returns the button for more, and a function to give it items. */
export function paged(name, list, size, draw) {
  let limit = keep(`shown ${name}`, () => limit) ?? size;
  const button = html("button.more");
  const show = (items) => {
    replace(list, items.slice(0, limit).map(draw));
    button.hidden = items.length <= limit;
    button.textContent = `Show more (${number(items.length - limit)} left)`;
    button.onclick = () => {
      limit += size;
      show(items);
    };
  };
  return { button, show };
}
