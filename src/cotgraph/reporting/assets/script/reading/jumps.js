// Going to the next or previous return, sentence of one kind, or hit of the search or phrase.
// A stop is a pane and an offset into its text.

import { html, iconButton, menu } from "cotgraph/page/dom.js";
import { number } from "cotgraph/page/format.js";
import { data, get, hasGraphs, remember } from "cotgraph/page/state.js";
import { pathOf, revisitsOf, stepAt, visitsTo } from "cotgraph/reading/trace.js";

/** The visits to the selected node or, if the trace never comes back to it, every return. */
function returns({ pane, offset }) {
  const path = pathOf(pane.trace);
  const node = offset == null ? null : path[stepAt(pane.trace, offset)];
  const visits = visitsTo(path, node);
  const steps = visits.length > 1 ? visits : revisitsOf(path).map(({ step }) => step);
  return {
    label: visits.length > 1 ? `Visit to node ${node}:` : "Return to any node:",
    stops: steps.map((step) => ({ pane, offset: pane.trace.steps[step] })),
  };
}

function chosenKind() {
  const named = (name) => data.kinds.findIndex((kind) => kind.name === name);
  return [named(get("kind")), named("doubt"), 0].find((kind) => kind >= 0);
}

function ofChosenKind({ pane }) {
  const kind = chosenKind();
  const starts = pane.trace.sentences.filter((_, at) => pane.trace.kinds[at] === kind);
  return { stops: starts.map((offset) => ({ pane, offset })) };
}

/** `selected()` gives the stop that is selected, and `select` changes it. */
export function jumps(panes, selected, select) {
  const after = (one, other) =>
    panes.indexOf(one.pane) - panes.indexOf(other.pane) || one.offset - (other.offset ?? -1);
  const isFolded = ({ pane, offset }) => pane.list.isFolded(offset);

  const jump = (noun, key, find, control) => {
    const [label, count] = [html("span"), html("span.count")];
    // Past the last comes the first. A loop's later copies are passed over while they are folded.
    const move = (forward) => {
      const { stops } = find(selected());
      const open = stops.every(isFolded) ? stops : stops.filter((stop) => !isFolded(stop));
      const stop = forward
        ? (open.find((one) => after(one, selected()) > 0) ?? open[0])
        : (open.findLast((one) => after(one, selected()) < 0) ?? open.at(-1));
      if (stop) select(stop);
    };
    const buttons = [
      iconButton(`Previous ${noun} (Shift+${key.toUpperCase()})`, "‹", () => move(false)),
      iconButton(`Next ${noun} (${key.toUpperCase()})`, "›", () => move(true)),
    ];
    const refresh = () => {
      const { stops, label: name } = find(selected());
      const at = stops.findLastIndex((one) => after(one, selected()) <= 0);
      const isOn = at >= 0 && stops[at].pane.list.isSelected(stops[at].offset);
      const folded = stops.filter(isFolded).length;
      label.textContent = name ?? "";
      count.textContent = [
        isOn ? `${number(at + 1)} of ` : "",
        number(stops.length),
        folded ? `, ${number(folded)} folded` : "",
      ].join("");
      for (const button of buttons) button.disabled = stops.length === 0;
    };
    const parts = [html("div.buttons", {}, buttons), control ?? label, count];
    return { key, move, refresh, element: html("div.jump", { "data-key": key }, parts) };
  };

  const choose = (kind) => {
    remember({ kind });
    byKind.refresh();
  };
  const names = data.kinds.map(({ name }) => [name, name]);
  const byKind =
    panes.some(({ trace }) => trace.kinds.some((kind) => kind >= 0)) &&
    jump("of this kind", "d", ofChosenKind, menu("Kind", names, names[chosenKind()][0], choose));
  const hits = panes.flatMap((pane) => pane.hits.map(({ start }) => ({ pane, offset: start })));
  return [
    hits.length > 0 && jump("hit", "n", () => ({ label: "Hit:", stops: hits })),
    byKind,
    hasGraphs && jump("return", "r", returns),
  ].filter(Boolean);
}
