// Which questions got worse or better, which give no signal, and a list of them all.

import { contrast } from "cotgraph/page/contrast.js";
import { card, field, html, menu, prose, table } from "cotgraph/page/dom.js";
import { chance, counted, number, percent } from "cotgraph/page/format.js";
import { groupLabel, sampleNote } from "cotgraph/page/labels.js";
import { groupNames } from "cotgraph/page/names.js";
import { paged } from "cotgraph/page/places.js";
import { hasAll, wordsOf } from "cotgraph/page/search.js";
import {
  attemptsAt,
  data,
  get,
  link,
  questions,
  remember,
  toQuestion,
} from "cotgraph/page/state.js";
import { sparkline } from "cotgraph/parts/curves.js";
import { excerpt } from "cotgraph/reading/typeset.js";

const [LEADING, CHANGES, PAGE] = [3, 8, 40];
// With more groups than this, a question's accuracies are a curve.
const MOST_COLUMNS = 4;

const textOf = ({ id }) => attemptsAt(id)[0].question || attemptsAt(id)[0].text;
const questionLink = (question, words) =>
  link(toQuestion(question.id), { class: "clamp plain" }, excerpt(textOf(question), 220, words));

/** The changes between the contrast's two groups or, over training, along all of them. */
function changes() {
  const all = data.questions?.changes ?? [];
  return all.find(({ group }) => data.sidesAreGroups && group === contrast()?.group) ?? all.at(-1);
}

function changeRow(found) {
  const { right, labelled, clear, cut_off, p_value } = found;
  const tally = (at) => html("td.number", {}, `${right.at(at)} of ${labelled.at(at)}`);
  const shares = right.map((count, at) => (labelled[at] ? count / labelled[at] : null));
  const verdict = clear && html("span.tag.strong", {}, "clear");
  return html(
    "tr",
    {},
    html("td.wide", {}, questionLink({ id: found.question_id })),
    tally(0),
    right.length > 2 && html("td.curve", {}, sparkline(shares, 1)),
    tally(-1),
    html("td", { title: chance(p_value) }, verdict, cut_off && html("span.tag", {}, "cut off")),
  );
}

function changeTable(change, rows) {
  const { group, baseline, groups } = changes();
  const header = [
    html("th", {}, "Question, and attempts right"),
    html("th.number", {}, groupLabel(baseline)),
    groups.length > 2 && html("td.curve"),
    html("th.number", {}, groupLabel(group)),
    html("td"),
  ];
  return html("div.changes", {}, table(`Questions that got ${change}`, header, rows));
}

function headline(change) {
  const { count, clear, cut_off } = changes()[change];
  const facts = [
    `${counted(count, "question")} got ${change}`,
    count && `${clear ? number(clear) : "none"} clearly`,
    cut_off && `${number(cut_off)} through cut-offs alone`,
  ];
  return facts.filter(Boolean).join(", ");
}

/** For the first view. */
export function changesCard() {
  if (!changes()) return null;
  const { found } = changes().worse;
  return card(
    "On which questions",
    html("p.small", {}, `${headline("worse")}. ${headline("better")}.`),
    found.length > 0 && changeTable("worse", found.slice(0, LEADING).map(changeRow)),
    link({ view: "questions" }, { class: "small" }, "All questions"),
  );
}

function changeCard(change) {
  const { found, count } = changes()[change];
  if (!count) return card(headline(change));
  const rows = html("tbody");
  const pages = paged(change, rows, CHANGES, changeRow);
  pages.show(found);
  const { group, baseline } = changes();
  return card(
    headline(change),
    prose(
      `From ${groupNames[baseline]} to ${groupNames[group]}, the surest first. A change that is not marked clear may be chance.`,
      found.length < count && ` This page holds ${number(found.length)} of them.`,
    ),
    found.length > 0 && [changeTable(change, rows), pages.button],
  );
}

function signalCard(choose) {
  const { signal } = data.questions;
  if (!signal.length) return null;
  const rows = signal.map(({ group, questions: count, all_right, all_wrong }) => {
    const cell = (share, only) => {
      const onclick = () => choose({ only, of: group });
      const text = percent(share, 0);
      return html("td.number", {}, share ? html("button.link", { onclick }, text) : text);
    };
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, groupLabel(group)),
      html("td.number", {}, number(count)),
      cell(all_right, "all right"),
      cell(all_wrong, "all wrong"),
    );
  });
  const titles = ["Questions", "All right", "All wrong"];
  const header = [html("th", {}, "Group"), titles.map((title) => html("th.number", {}, title))];
  return card(
    "Prompts with no signal",
    prose("Where a group's attempts are all right or all wrong, GRPO has nothing to learn from."),
    table("Prompts with no signal", header, rows),
  );
}

const ONLY = new Map([
  ["all right", (_, rows) => rows.every((row) => row.attempts > 1 && row.accuracy === 1)],
  ["all wrong", (_, rows) => rows.every((row) => row.attempts > 1 && row.accuracy === 0)],
  ["with a fork", ({ id }) => attemptsAt(id).some(({ fork }) => fork)],
  ["with a graph", ({ graph }) => graph],
  ["doubtful gold", (_, [row]) => row.doubtful_gold],
]);

function passes(question, only, group) {
  const rows = question.groups.filter((row) => !group || row.group === Number(group));
  return rows.length > 0 && (ONLY.get(only)?.(question, rows) ?? true);
}

function listCard() {
  const list = [...questions.values()];
  const isGraded = data.groups.some(({ accuracy }) => accuracy != null);
  const isWide = data.groups.length > MOST_COLUMNS;
  const figuresOf = (question) =>
    data.groups.map((_, at) => {
      const row = question.groups.find(({ group }) => group === at);
      return isGraded ? row?.accuracy : row?.words;
    });
  const row = (question) => {
    const write = (value) => html("td.number", {}, isGraded ? percent(value, 0) : number(value));
    const figures = figuresOf(question);
    return html(
      "tr",
      {},
      html("td.wide", {}, questionLink(question, wordsOf(get("question_search")))),
      isWide ? html("td", {}, sparkline(figures, isGraded ? 1 : undefined)) : figures.map(write),
    );
  };
  const [rows, count] = [html("tbody"), html("span.quiet", { "aria-live": "polite" })];
  const pages = paged("questions", rows, PAGE, row);
  const set = (changed) => {
    remember(changed);
    const words = wordsOf(get("question_search"));
    const found = list.filter(
      (one) => passes(one, get("only"), get("of")) && hasAll(words, one, textOf),
    );
    count.textContent = counted(found.length, "question");
    pages.show(found);
    for (const [name, control] of Object.entries(menus))
      if (control) control.control.value = get(name) ?? "";
  };
  const used = [...ONLY.keys()].filter((only) =>
    list.some((one) => one.groups.some(({ group }) => passes(one, only, String(group)))),
  );
  const choice = (label, name, choices) =>
    menu(label, [["", "Any"], ...choices], "", (value) => set({ [name]: value }));
  const onlyChoices = used.map((name) => [name, name]);
  const menus = {
    only: used.length > 0 && choice("Only", "only", onlyChoices),
    of: data.groups.length > 1 && choice("In group", "of", [...groupNames.entries()]),
  };
  set({});
  const search = field("search", "Search questions", get("question_search"), (text) =>
    set({ question_search: text }),
  );
  const header = [
    html("th", {}, isGraded ? "Question, and accuracy" : "Question, and mean words"),
    isWide
      ? html("th", {}, "By group")
      : data.groups.map((_, group) => html("th.number", {}, groupLabel(group))),
  ];
  const element = card(
    "All questions",
    html("div.controls", {}, search, Object.values(menus), count),
    html("div.changes", {}, table("All questions", header, rows)),
    pages.button,
  );
  const choose = (filter) => {
    set({ ...filter, question_search: null });
    search.value = "";
    element.scrollIntoView();
  };
  return { element, choose };
}

export function questionsView() {
  const list = listCard();
  return [
    sampleNote(),
    changes() && html("div.halves.top", {}, ["worse", "better"].map(changeCard)),
    html("div.with-aside", {}, list.element, signalCard(list.choose)),
  ];
}
