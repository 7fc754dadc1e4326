// Short names for groups whose long ones differ only in the middle. The table of groups, a
// hover and a saved figure give them in full.

import { data } from "cotgraph/page/state.js";

const LONG = 32;

/** How many pieces all the lists begin with, leaving each at least one. */
function sharedPieces(lists) {
  const differs = (piece, at) => lists.some((list) => list[at] !== piece || at === list.length - 1);
  return lists[0].findIndex(differs);
}

function shortNames(names) {
  if (names.length < 2 || names.every((name) => name.length <= LONG)) return names;
  const pieces = names.map((name) => name.split(/(?<=.)(?=[-_/ ])/));
  // One shared piece stays, since "Qwen-7B" says more than "7B".
  const before = Math.max(0, sharedPieces(pieces) - 1);
  const after = sharedPieces(pieces.map((own) => own.slice(before).reverse()));
  const middleOf = (own) => own.slice(before, own.length - after).join("");
  return pieces.map((own) => middleOf(own).slice(before ? 1 : 0));
}

const names = data.groups.map(({ name }) => name);
export const groupNames = shortNames(names);

/** A text with each group's name made short. */
export function abridged(text) {
  const isChanged = names.some((name, at) => name !== groupNames[at]);
  const shortened = (line, name, at) => line.replaceAll(name, () => groupNames[at]);
  return isChanged ? names.reduce(shortened, text) : text;
}
