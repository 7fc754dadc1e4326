// Every phrase that one side of the contrast says clearly more often than the other.

import { cautionNotes, contrast } from "cotgraph/page/contrast.js";
import { card, prose } from "cotgraph/page/dom.js";
import { IN_PART } from "cotgraph/page/labels.js";
import { abridged } from "cotgraph/page/names.js";
import { data } from "cotgraph/page/state.js";
import { phraseTable } from "cotgraph/parts/phrase.js";

export function phrasesView() {
  const { name, phrases } = contrast();
  return card(
    abridged(name),
    cautionNotes(),
    prose(
      `The phrases ${IN_PART[data.parts[0]]}, best first. Neither length, topic nor one looping trace can make one, and the p-values allow for every phrase that was tried. A phrase opens its sentences, marked within their traces.`,
    ),
    phrases && phraseTable(contrast()),
  );
}
