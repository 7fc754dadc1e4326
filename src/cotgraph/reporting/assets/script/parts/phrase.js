// A phrase as the page names it, and a list of phrases with the share of each side that says them.

import { ofSide } from "cotgraph/page/contrast.js";
import { html, prose, table } from "cotgraph/page/dom.js";
import { chance, number, percent } from "cotgraph/page/format.js";
import { bar, sideLabel } from "cotgraph/page/labels.js";
import { data, link, toList } from "cotgraph/page/state.js";
import { excerpt } from "cotgraph/reading/typeset.js";

// Where most traces of both sides say a phrase, their shares hide the difference.
const SHARE_TO_SHOW_RATES = 0.6;

export const phraseTags = ({ name, metric, echoes_prompt }) => [
  echoes_prompt &&
    html("span.tag", { title: "The trace's own prompt says it too" }, "in the prompt"),
  !metric && /\d/.test(name) && html("span.tag", {}, "with any number"),
];

/** Each opens the traces that say it, of the side that says it more. */
export function phraseTable({ group, baseline, phrases }, most = phrases.length) {
  if (!phrases.length) return prose("No phrase is clearly more common on one side.");
  const row = (found) => {
    const sides = [
      [group, found.share, found.rate],
      [baseline, found.baseline_share, found.baseline_rate],
    ];
    const [more] = sides[found.rate > found.baseline_rate ? 0 : 1];
    const isCommon = sides.every(([, share]) => share > SHARE_TO_SHOW_RATES);
    const name = link(toList({ phrase: found.name, ...ofSide(more) }), {}, `“${found.name}”`);
    const shares = sides.map(([side, share, rate]) =>
      html(
        "td.number.share",
        {},
        percent(share, 0),
        html("div.track", {}, bar(share, data.sides[side].colour)),
        isCommon && html("small", {}, `${number(rate)} in 1,000 words`),
      ),
    );
    const p = most === phrases.length && html("span.quiet.chance", {}, chance(found.p_value));
    const example = html("span.quiet.clamp", {}, excerpt(found.example, 200));
    const heading = html("div.controls", {}, html("b", {}, name), phraseTags(found), p);
    return html("tr", {}, html("td.wide", {}, heading, example), shares);
  };
  const header = [
    html("th", {}, html("span.prose", {}, "Traces that say the phrase")),
    [group, baseline].map((side) => html("th.number", {}, sideLabel(side))),
  ];
  return html("div.phrases", {}, table("Phrases", header, phrases.slice(0, most).map(row)));
}
