// The contrast that is being looked at, and its figures. Every view reads those from its table,
// so that one quantity never has two values.

import { note } from "cotgraph/page/dom.js";
import { fixed } from "cotgraph/page/format.js";
import { abridged } from "cotgraph/page/names.js";
import { data, index, metricNamed, part, setting } from "cotgraph/page/state.js";

// Of groups that follow one another, the last differs most from the first.
const isLast = ({ group }) => data.trends.some(({ last }) => data.sides[group].name === last);
const FIRST_SHOWN = Math.max(0, data.contrasts.findIndex(isLast));

export const contrastNumber = () => index("contrast", data.contrasts.length, FIRST_SHOWN);
export const contrast = () => data.contrasts[contrastNumber()];
export const findings = (name = part(), of = contrast()) => of.findings[name][setting()];

/** How often whole groups were cut off stands at the top of the page already. */
export function cautionNotes() {
  const { cautions, phrases } = contrast();
  return (!data.sidesAreGroups || !phrases) && cautions.map((text) => note(abridged(text)));
}

/** The contrast's two sides or, with no contrast, one group. */
export const shownSides = () =>
  contrast() ? [contrast().group, contrast().baseline] : [index("side", data.sides.length)];

/** The filter that lists one side's traces. */
export const ofSide = (side) => (data.sidesAreGroups ? { group: side } : { side });

/** Accuracy and a user's own columns are compared too, but no trace is sorted by them. */
export function compared(name) {
  const isShare = name === "accuracy";
  return metricNamed(name) ?? { name, label: isShare ? "Accuracy" : name, isShare };
}

/** A control's figures by name, or nothing if it does not apply or no question has them. */
export function cellOf(cells, control = "none") {
  const entries = data.cell.map((name, at) => [name, cells?.[control]?.[at]]);
  const cell = Object.fromEntries(entries);
  return cell.n ? cell : null;
}

/** The size of a metric's largest interval, and a writer with the decimals that suit it. */
export function scaleOf(cells, name) {
  const all = Object.keys(cells).map((control) => cellOf(cells, control) ?? {});
  const ends = all.flatMap(({ ci_low, ci_high, difference }) => [ci_low, ci_high, difference]);
  const reach = Math.max(...ends.map((end) => Math.abs(end ?? 0))) || 1;
  const [times, unit] = compared(name).isShare ? [100, "\u00a0points"] : [1, ""];
  const magnitude = Math.floor(Math.log10(reach * times));
  const digits = Math.min(6, Math.max(0, unit ? 1 : 2 - magnitude, (unit ? 0 : 1) - magnitude));
  const signed = (value) => fixed(value * times, digits, "exceptZero");
  return { reach, signed, withUnit: (value) => signed(value) + unit };
}

/** The sides that stand beside the contrast's, each with a function from a metric to its mean. */
export function meansBySide() {
  if (!contrast())
    return data.means[part()][setting()].map((means) => [means.side, (name) => means[name]?.[0]]);
  const read = (of, column) => (name) => cellOf(findings(part(), of).cells[name])?.[column];
  const alike = data.contrasts.filter(({ baseline }) => baseline === contrast().baseline);
  return [
    [contrast().baseline, read(contrast(), "baseline_mean")],
    ...alike.map((one) => [one.group, read(one, "group_mean")]),
  ];
}
