// One question: how each group answers it, the routes that its attempts take, and where the wrong
// ones leave the right ones.

import { card, html, note, prose, replace, table } from "cotgraph/page/dom.js";
import { counted, number, percent } from "cotgraph/page/format.js";
import { groupLabel, OUTCOME_COLOURS, swatch } from "cotgraph/page/labels.js";
import { paged } from "cotgraph/page/places.js";
import {
  attemptsAt,
  data,
  get,
  index,
  link,
  questions,
  ranked,
  remember,
  toTrace,
  traceWith,
} from "cotgraph/page/state.js";
import { byline, questionText } from "cotgraph/parts/entries.js";
import { Routes, showsGroups } from "cotgraph/parts/routes.js";
import { placeAt } from "cotgraph/reading/trace.js";
import { excerpt } from "cotgraph/reading/typeset.js";

const PAGE = 20;
const QUOTED = 260;

export function questionView() {
  const question = questions.get(get("question"));
  if (!question) return note("The question in this link is not in this page.");
  const attempts = attemptsAt(question.id);
  const [{ gold }] = attempts;
  return [
    html(
      "div.opening",
      {},
      card(
        null,
        link({ view: "questions" }, { class: "small" }, "← All questions"),
        questionText(attempts[0]),
        attempts.some((one) => one.question !== attempts[0].question) &&
          prose("The attempts' prompts differ. This is the first one's."),
        gold && html("p.quiet", {}, "Reference answer: ", excerpt(gold, 200)),
        question.groups[0].doubtful_gold &&
          note("Nearly all attempts agree on another answer than the reference."),
      ),
      answersCard(question),
    ),
    routesAndAttempts(question, attempts),
  ];
}

function answersCard({ groups }) {
  const answer = ([text, count]) =>
    html("span.given", {}, excerpt(text, 40), html("span.quiet", {}, ` (${count})`));
  const isGraded = groups.some(({ accuracy }) => accuracy != null);
  const rows = groups.map((row) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, groupLabel(row.group)),
      html("td.number", {}, number(row.attempts)),
      isGraded && html("td.number", {}, percent(row.accuracy, 0)),
      html("td.number", {}, number(row.words)),
      html("td", {}, row.answers.length ? row.answers.map(answer) : "none"),
    ),
  );
  const figures = ["Attempts", isGraded && "Right", "Mean words"].filter(Boolean);
  const header = [
    html("th", {}, "Group"),
    figures.map((title) => html("th.number", {}, title)),
    html("th", {}, "Commonest answers"),
  ];
  return card(null, table("Answers by group", header, rows));
}

function routesAndAttempts({ id, graph }, attempts) {
  const visitsOf = (trace) => trace.visits ?? [];
  const chosen = () => index("via", graph?.nodes.length ?? 0, null);
  const [heading, list] = [html("div.controls.spread"), html("ol.entries.attempts")];
  const entry = (trace) => {
    const follow = () => routes?.follow(visitsOf(trace).map(([node]) => node));
    const leave = () => routes?.follow();
    const visit = visitsOf(trace).find(([node, start, end]) => node === chosen() && end > start);
    const handlers = { onpointerenter: follow, onfocusin: follow, onpointerleave: leave };
    return html("li", { ...handlers, onfocusout: leave }, attempt(trace, visit));
  };
  const pages = paged(`attempts ${id}`, list, PAGE, entry);
  const show = (node) => {
    remember({ via: node });
    routes?.select(node);
    const passes = (trace) => node == null || visitsOf(trace).some(([one]) => one === node);
    const found = attempts.filter(passes);
    const title = counted(found.length, "attempt") + (node == null ? "" : " through this node");
    const all = node != null && html("button", { onclick: () => show(null) }, "Show all");
    replace(heading, html("h2", { "aria-live": "polite" }, title), all);
    pages.show(ranked(found, ({ fork, correct }) => Boolean(fork) + (correct === false)));
  };
  const select = (node) => {
    show(node === chosen() ? null : node);
    column.scrollTop = 0;
    // On a narrow screen the attempts lie below the graph.
    if (heading.getBoundingClientRect().top > innerHeight) heading.scrollIntoView();
  };
  const routes = graph && new Routes(graph, select);
  const column = html("div.column", {}, list, pages.button);
  show(chosen());
  const attemptsCard = card(null, heading, column);
  if (!routes) return [attemptsCard, attempts.length > 1 && whyNoGraph(id)];
  attemptsCard.classList.add("held");
  const key = ["right", "wrong"].map((name) => swatch({ name, colour: OUTCOME_COLOURS[name] }));
  const routesCard = card(
    "The routes that the attempts take",
    prose(
      "Each row is a node of like steps, with its most central one and the number of attempts through it. Colours say how those end. Only the main edges are drawn, and a dotted one goes back up. Choose a node to see its attempts.",
    ),
    html(
      "div.controls.key.spread",
      {},
      html("span.controls", {}, graph.nodes[0].share_right != null && key),
      showsGroups(graph.nodes) &&
        html(
          "span.controls",
          {},
          "Passing through:",
          data.groups.map((_, group) => groupLabel(group)),
        ),
    ),
    routes.element,
  );
  return html("div.opening", {}, routesCard, attemptsCard);
}

function whyNoGraph(id) {
  const { graphs, forked, total } = data.questions;
  return prose(
    `The report draws the graphs of ${number(graphs.length)} of its ${counted(total, "question")}, and looks for forks in ${number(forked.length)}: first those that changed, then those with right and wrong attempts. For this one, run `,
    html("code", {}, `cotgraph questions … --question ${id}`),
  );
}

function quote(label, { text }, start, end) {
  const words = excerpt(text.slice(start, end), QUOTED);
  return html(
    "p.quote",
    { style: label && `border-color: ${OUTCOME_COLOURS[label]}` },
    label && html("b", {}, `${label}: `),
    words,
  );
}

/** What it says at the chosen node or, with none chosen, at its fork. */
function attempt(trace, visit) {
  const { fork, finalAnswer } = trace;
  const right = traceWith(fork?.right);
  const read = toTrace(trace, visit && placeAt(trace, visit[1]));
  const heading = byline(trace);
  if (finalAnswer) heading.append(html("span.given", {}, "answers ", excerpt(finalAnswer, 40)));
  heading.append(link(read, { class: "last" }, "Read it"));
  return [
    heading,
    visit && quote(null, trace, visit[1], visit[2]),
    !visit &&
      fork && [
        html("p.quiet", {}, `Likely fork: ${fork.reason}`),
        quote("wrong", trace, fork.start, fork.end),
        right && quote("right", right, fork.rightStart, fork.rightEnd),
      ],
    right &&
      link(
        toTrace(trace, { beside: right.id }),
        { class: "small" },
        "Read beside the nearest right one",
      ),
  ];
}
