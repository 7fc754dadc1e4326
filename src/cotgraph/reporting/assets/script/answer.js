// The first view: what differs, in sentences, then the table behind them.

import { card, html, menu, number, percent, svg, table } from "cotgraph/dom.js";
import { groupLabel } from "cotgraph/look.js";
import { data, go, index, link, setting } from "cotgraph/state.js";

const CONTROLS = [
  ["none", "Raw"],
  ["same_length", "Over an equal stretch"],
  ["shuffled", "Beyond a shuffled order"],
];
const TONES = { remains: ".strong", higher: ".strong", lower: ".strong", reverses: ".warm" };

export function answerView() {
  const notes = data.notes.map((note) => html("p.note", {}, note));
  if (data.overTraining) {
    const curves = html("a", { href: link({ view: "figures" }) }, "See the curves over training.");
    notes.push(html("p.note", {}, "These groups are checkpoints. ", curves));
  }
  const first = data.overTraining ? data.contrasts.length - 1 : 0;
  const contrast = data.contrasts[index("contrast", data.contrasts.length, first)];
  if (!contrast) {
    const advice =
      "Add another file to compare against, or split this one with “cotgraph compare --by”.";
    return [notes, card("One group, so nothing to compare", html("p", {}, advice)), groupsCard()];
  }
  return [
    notes,
    html("div.with-aside", {}, findingsCard(contrast), groupsCard()),
    tableCard(contrast),
    legendCard(),
  ];
}

const nameOf = ({ by, group, baseline, within }) =>
  `${by ? `${by} = ` : ""}${group} against ${baseline}${within ? ` (${within})` : ""}`;

function findingsCard(contrast) {
  const choices = data.contrasts.map((one, at) => [at, nameOf(one)]);
  const sentences = contrast.settings[setting()].sentences.map((sentence) =>
    sentence.split(/(\([^)]*\))/).map((part, at) => (at % 2 ? html("span.quiet", {}, part) : part)),
  );
  return card(
    null,
    html(
      "div.controls.spread",
      {},
      html("h2", {}, nameOf(contrast)),
      choices.length > 1 &&
        menu("Contrast", choices, data.contrasts.indexOf(contrast), (at) => go({ contrast: at })),
    ),
    html(
      "ul.findings",
      {},
      sentences.map((parts) => html("li", {}, parts)),
    ),
    html("p.quiet", {}, `On ${contrast.basis}.`),
  );
}

function groupsCard() {
  const entries = data.groups.map((group, at) => {
    const facts = [
      `${number(group.traces)} traces`,
      `${number(group.steps)} steps each`,
      group.accuracy != null && `${percent(group.accuracy)} right`,
      group.truncated > 0 && `${number(group.truncated)} cut off`,
    ];
    const href = link({ view: "traces", group: at, trace: null, beside: null });
    return html(
      "li",
      {},
      html("a", { href }, groupLabel(at)),
      html("span.quiet", {}, facts.filter(Boolean).join(" · ")),
    );
  });
  return card("Groups", html("ul.entries.few", {}, entries));
}

function tableCard(contrast) {
  const { cells } = contrast.settings[setting()];
  const header = [
    html("th", {}, "Metric"),
    CONTROLS.map(([, title]) => html("th.opens", { colspan: 3 }, title)),
  ];
  const rows = data.metrics.map((metric) => {
    const own = CONTROLS.map(([control]) => cells[metric.name][control]);
    const ends = own.flatMap((cell) => [cell?.ci_low, cell?.ci_high, cell?.difference]);
    const reach = Math.max(...ends.map((end) => Math.abs(end ?? 0))) || 1;
    const sort = metric.name === "has_cycle" ? "cycle_count" : metric.name;
    const href = link({ view: "traces", sort, trace: null, beside: null, node: null });
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, html("a", { href, title: metric.meaning }, metric.label)),
      own.map((cell) => controlCells(cell, reach)),
    );
  });
  const element = card("Differences, with 95% intervals", table(header, rows));
  element.classList.add("comparison");
  return element;
}

function controlCells(cell, reach) {
  if (!cell?.n)
    return html("td.opens.quiet", { colspan: 3 }, cell ? "undefined for every question" : "–");
  const { group_mean, baseline_mean, difference, ci_low, ci_high, p_value, missing, verdict } =
    cell;
  // One number of decimals for a whole row, by the size of its widest interval.
  const digits = decimalsFor(reach);
  const fixed = (value) =>
    value == null ? "–" : Number(value.toFixed(digits)).toFixed(digits).replace("-", "−");
  const chance = p_value == null ? "" : p_value < 0.001 ? "p < 0.001" : `p = ${p_value.toFixed(3)}`;
  return [
    html(
      "td.opens",
      {},
      html("b", {}, (difference > 0 ? "+" : "") + fixed(difference)),
      html("small", {}, `${fixed(group_mean)} vs ${fixed(baseline_mean)}`),
    ),
    html(
      "td",
      {},
      interval(cell, reach),
      html(
        "small",
        {},
        ci_low == null ? "too few questions" : `${fixed(ci_low)} to ${fixed(ci_high)}`,
      ),
    ),
    html(
      "td",
      {},
      html(`span.tag${TONES[verdict] ?? ""}`, {}, verdict),
      html("small", {}, chance, missing > 0 && ` · ${number(missing)} missing`),
    ),
  ];
}

function decimalsFor(size) {
  const magnitude = Math.floor(Math.log10(size));
  return magnitude > 0 ? Math.max(0, 2 - magnitude) : Math.min(6, Math.max(2, 1 - magnitude));
}

function interval({ difference, ci_low, ci_high, p_value }, reach) {
  if (ci_low == null) return null;
  const x = (value) => 48 + (44 * value) / reach;
  return svg(
    "svg",
    {
      class: `interval ${p_value < 0.05 ? "clear" : ""}`,
      viewBox: "0 0 96 18",
      "aria-hidden": true,
    },
    svg("line", { class: "zero", x1: 48, x2: 48, y1: 0, y2: 18 }),
    svg("line", { x1: x(ci_low), x2: x(ci_high), y1: 9, y2: 9, "stroke-width": 2 }),
    svg("circle", { cx: x(difference), cy: 9, r: 2.5 }),
  );
}

function legendCard() {
  const entry = (term, meaning) => html("li.quiet", {}, html("b", {}, `${term}. `), meaning);
  const method = [
    entry(
      "Over an equal stretch",
      "Of two answers, the longer walk is cut to a random stretch as long as the shorter. Longer traces revisit more by length alone.",
    ),
    entry(
      "Beyond a shuffled order",
      "Each trace's value less its mean over shuffles of the same visits: what the order adds.",
    ),
    entry(
      "No more than length",
      `Over an equal stretch no difference is clear, and the whole interval lies within ${100 * data.margin}% of the raw difference from zero. “Unclear” only means that the data do not settle it.`,
    ),
    entry(
      "Intervals and p-values",
      "The question is the unit. Intervals are pointwise, and hold for this codebook. p-values allow for testing every metric, depth and k.",
    ),
    entry("Missing", "Questions left out of a row because a graph is too small for that metric."),
  ];
  return html(
    "div.halves",
    {},
    card("How to read this", html("ul.stack", {}, method)),
    card(
      "The metrics",
      html(
        "ul",
        {},
        data.metrics.map(({ label, meaning }) => entry(label, meaning)),
      ),
    ),
  );
}
