// The tabs, the page's own controls, and drawing whichever view the address names.

import { contrastNumber, shownSides } from "cotgraph/page/contrast.js";
import { html, menu, note, replace } from "cotgraph/page/dom.js";
import { counted } from "cotgraph/page/format.js";
import { PART_NAMES, settingName } from "cotgraph/page/labels.js";
import { abridged } from "cotgraph/page/names.js";
import { changeEntry, keep } from "cotgraph/page/places.js";
import { freePlots } from "cotgraph/page/plot.js";
import { data, get, go, hasGraphs, link, part, setting } from "cotgraph/page/state.js";
import { explainTerms } from "cotgraph/page/terms.js";
import { answerView } from "cotgraph/views/answer.js";
import { figuresView } from "cotgraph/views/figures.js";
import { kindsView } from "cotgraph/views/kinds.js";
import { hasLoopsView, loopsView } from "cotgraph/views/loops.js";
import { mapView } from "cotgraph/views/map.js";
import { metricsView } from "cotgraph/views/metrics.js";
import { neighboursView } from "cotgraph/views/neighbours.js";
import { nodesView } from "cotgraph/views/nodes.js";
import { paperView } from "cotgraph/views/paper.js";
import { phrasesView } from "cotgraph/views/phrases.js";
import { questionView } from "cotgraph/views/question.js";
import { questionsView } from "cotgraph/views/questions.js";
import { tracesView } from "cotgraph/views/traces.js";
import { trendsView } from "cotgraph/views/trends.js";

const hasPhrases = data.contrasts.some(({ phrases }) => phrases?.length);
const hasKinds = data.traces.some(({ kinds }) => kinds.some((kind) => kind >= 0));
const hasChanges = data.sidesAreGroups && data.questions?.changes.length > 1;

/** `heeds` names the page's controls that change the view. One with no `label` has no tab. */
const view = (name, label, draw, heeds = "") => ({ name, label, draw, heeds });

// A view that would be empty is left out.
const SECTIONS = [
  [
    "What changed?",
    view("answer", "Answer", answerView, "contrast part codebook"),
    hasPhrases && view("phrases", "Phrases", phrasesView, "contrast"),
    data.trends.length > 0 && view("trends", "Trends", trendsView),
    view("metrics", "Metrics", metricsView, "contrast part codebook"),
    view("figures", "Figures", figuresView, "within part codebook"),
    hasKinds && view("kinds", "Kinds", kindsView, "contrast side part codebook"),
    hasGraphs && view("nodes", "Nodes", withAtlas(nodesView), "contrast side part codebook"),
    hasGraphs && view("paper", "The paper's figures", paperView, "within part codebook"),
  ],
  data.questions && [
    "On which questions?",
    view("questions", "Questions", questionsView, hasChanges ? "contrast" : ""),
    view("question", null, questionView),
  ],
  [
    "Show me",
    view("traces", "Traces", tracesView, "part codebook"),
    hasLoopsView && view("loops", "Loops", loopsView, "codebook"),
    hasGraphs && view("map", "Map", withAtlas(mapView), "codebook"),
    data.embedding && view("neighbours", "Neighbours", neighboursView, "part codebook"),
  ],
]
  .filter(Boolean)
  .map(([label, ...views]) => ({ label, views: views.filter(Boolean) }));
const VIEWS = SECTIONS.flatMap(({ views }) => views);
const THEMES = [
  ["", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
];

const byId = (id) => document.getElementById(id);

function tab(label, { name }, prefix, isCurrent) {
  const attributes = { id: `${prefix}-${name}`, "aria-current": isCurrent && "page" };
  return link({ view: name }, attributes, label);
}

function drawTabs(current) {
  const { views } = SECTIONS.find((section) => section.views.includes(current));
  const named = views.filter(({ label }) => label);
  replace(
    byId("sections"),
    SECTIONS.map((one) => tab(one.label, one.views[0], "section", one.views === views)),
  );
  replace(
    byId("tabs"),
    named.length > 1 && named.map((one) => tab(one.label, one, "tab", one === current)),
  );
}

function about() {
  const size = `${counted(data.total, "trace")} · ${counted(data.steps, "step")}`;
  if (!hasGraphs) return `${size} · from the text alone`;
  const codebook = ` · ${counted(data.settings[setting()].k, "node")}`;
  return [`${size} · observer `, html("span", {}, data.observers), codebook];
}

function viewControls({ heeds }) {
  const choice = (name, label, choices, current, more) =>
    choices.length > 1 && menu(label, choices, current, (value) => go({ [name]: value, ...more }));
  const named = (things) => things.map(({ name }, at) => [at, abridged(name)]);
  const byContrast =
    heeds.includes("contrast") || (heeds.includes("within") && data.contrasts[0]?.within);
  const parts = data.parts.map((name) => [name, PART_NAMES[name]]);
  const settings = data.settings.map((one, at) => [at, settingName(one)]);
  return [
    byContrast && choice("contrast", "Contrast", named(data.contrasts), contrastNumber()),
    heeds.includes("side") &&
      !data.contrasts.length &&
      choice("side", "Group", named(data.sides), shownSides()[0]),
    heeds.includes("part") && choice("part", "Part", parts, part()),
    // A node's number means nothing under another codebook. A step's does.
    heeds.includes("codebook") &&
      choice("setting", "Codebook", settings, setting(), { node: null }),
  ];
}

function withAtlas(draw) {
  const why = "This report has so many nodes that only its main codebook's are in the page. ";
  return () =>
    data.atlases[setting()] ? draw() : note(why, link({ setting: null }, {}, "Switch to it"));
}

function render() {
  const current = VIEWS.find(({ name }) => name === get("view")) ?? VIEWS[0];
  const [container, focused] = [byId("view"), document.activeElement?.id];
  changeEntry(container.dataset.view === current.name);
  const top = keep("window", () => window.scrollY) ?? 0;
  document.documentElement.dataset.theme = get("theme") ?? "";
  container.dataset.view = current.name;
  freePlots(container);
  replace(byId("about"), about());
  const chooseTheme = (theme) => go({ theme });
  replace(byId("theme"), menu("Theme", THEMES, get("theme") ?? "", chooseTheme));
  drawTabs(current);
  replace(byId("view-controls"), viewControls(current));
  // Every figure that compares groups partly measures a cut, so the caution comes before them all.
  const compares = current.name === "questions" || SECTIONS[0].views.includes(current);
  replace(container, compares && data.cutOff && note(abridged(data.cutOff)), current.draw());
  explainTerms();
  byId("skip").textContent =
    current.name === "traces" ? "Skip to the steps" : "Skip to the content";
  window.scrollTo(0, top);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

const heading = document.querySelector("h1");
heading.title = heading.textContent;
heading.textContent = abridged(heading.title);
byId("skip").onclick = () => (document.querySelector(".steps") ?? byId("view")).focus();
window.addEventListener("hashchange", render);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
render();
