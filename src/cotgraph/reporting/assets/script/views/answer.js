// The first view: accuracy, phrases, trends and metrics, each leading to its evidence.

import { cautionNotes, contrast, findings, ofSide } from "cotgraph/page/contrast.js";
import { card, html, note, prose } from "cotgraph/page/dom.js";
import { IN_PART, PART_NAMES } from "cotgraph/page/labels.js";
import { abridged } from "cotgraph/page/names.js";
import { keepOpen } from "cotgraph/page/places.js";
import { data, link, metricNamed, otherPart, part, setting, toList } from "cotgraph/page/state.js";
import { TERMS } from "cotgraph/page/terms.js";
import { chartsFor } from "cotgraph/parts/chart.js";
import { curveTable, isClear } from "cotgraph/parts/curves.js";
import { groupsCard, kindsCard } from "cotgraph/parts/groups.js";
import { phraseTable } from "cotgraph/parts/phrase.js";
import { inBrief } from "cotgraph/views/metrics.js";
import { changesCard } from "cotgraph/views/questions.js";

const LEADING = 6;

export function answerView() {
  const caveats = [...data.caveats, data.settings[setting()]?.note].filter(Boolean);
  const leading = [
    data.trends.map(trendsCard),
    contrast() ? findingsCard() : card("No comparison", html("p", {}, data.whyNoContrast)),
  ];
  const beside = [
    groupsCard(),
    // The questions are tallied by group, which is no evidence for any other contrast.
    data.sidesAreGroups && changesCard(),
    kindsCard(),
    caveats.length > 0 &&
      card(
        "Bear in mind",
        caveats.map((text) => prose(text)),
      ),
  ];
  const terms = TERMS.map(([name, , meaning]) => [name, meaning]);
  const metrics = data.metrics.map(({ label, meaning }) => [label, meaning]);
  return [
    data.notes.map((text) => note(text)),
    html("div.opening", {}, html("div.stack", {}, leading), html("div.stack", {}, beside)),
    html("div.grid", {}, glossary("The terms", terms), glossary("The metrics", metrics)),
  ];
}

function trendsCard(trend) {
  const [metrics, phrases] = [
    trend.metrics.filter(({ leads }) => leads),
    trend.phrases.slice(0, LEADING),
  ];
  return card(
    abridged(trend.title),
    prose(`Tested over the whole series, ${IN_PART[data.parts[0]]}.`),
    curveTable("Metric", metrics),
    curveTable("Traces that say", phrases),
    ![...trend.metrics, ...phrases].some(isClear) &&
      html("p.small", {}, "Nothing clearly rises or falls."),
    link({ view: "trends" }, { class: "small" }, "All trends"),
  );
}

function findingsCard() {
  const { name, basis, phrases } = contrast();
  const { accuracy, ...sentences } = findings().sentences;
  const beside = (metric) =>
    otherPart() && inBrief(findings(otherPart()).cells[metric], metric, PART_NAMES[otherPart()]);
  const rows = Object.entries(sentences).map(([metric, sentence]) =>
    html("li", {}, finding(sentence, evidence(metric)), beside(metric)),
  );
  const toQuestions =
    data.sidesAreGroups && data.questions && link({ view: "questions" }, {}, "questions");
  return card(
    abridged(name),
    prose(basis),
    cautionNotes(),
    accuracy && html("div.lead", {}, finding(accuracy, toQuestions)),
    phrases && [
      html("h3.prose", {}, `In its own words, ${IN_PART[data.parts[0]]}`),
      phraseTable(contrast(), LEADING),
      phrases.length > LEADING &&
        link({ view: "phrases" }, { class: "small" }, `All ${phrases.length} phrases`),
    ],
    rows.length > 0 && [
      html(
        "div.finding-heads",
        {},
        html("h3.prose", {}, `By the metrics, ${IN_PART[part()]}`),
        otherPart() && html("p.quiet", { "aria-hidden": true }, PART_NAMES[otherPart()]),
      ),
      html("ul.findings", {}, rows),
      findings().remarks.map((text) => note(abridged(text))),
    ],
  );
}

/** A sentence's claim stands out from its figures, and from what the control adds. */
function finding(sentence, links) {
  const [claim, ...rest] = sentence.replaceAll(/(?<=[( ])-(?=\d)/g, "−").split(/(\([^)]*\))/);
  const details = rest.map((text, at) => (at % 2 ? text : html("span.quiet", {}, text)));
  const evidence = html("span.evidence", {}, links);
  return html("p.prose.small", {}, html("b.prose", {}, claim), details, " ", evidence);
}

/** Links to this contrast's figures of the metric, and to its group's traces that have most. */
function evidence(name) {
  const metric = metricNamed(name);
  if (!metric) return null;
  const list = toList({ sort: metric.sortedBy, ...ofSide(contrast().group) });
  const labelled = (what) => ({ "aria-label": `${metric.label}: ${what}` });
  const isDrawn = chartsFor({ metric: name }).some(({ only }) => only.metric);
  return [
    link(list, labelled("traces"), "traces"),
    isDrawn && link({ view: "figures", metric: name }, labelled("figures"), "figures"),
  ];
}

function glossary(title, entries) {
  const entry = ([term, meaning]) => html("li.quiet", {}, html("b", {}, `${term}. `), meaning);
  const list = html("ul.stack.tight", {}, entries.map(entry));
  return keepOpen(title, html("details.card", {}, html("summary", {}, title), list));
}
