// The tabs, the page's own controls, and drawing whichever view the address names.

import { answerView } from "cotgraph/answer.js";
import { html, menu } from "cotgraph/dom.js";
import { explorerView } from "cotgraph/explorer.js";
import { figuresView } from "cotgraph/figures.js";
import { likenessView } from "cotgraph/likeness.js";
import { loopsView } from "cotgraph/loops.js";
import { mapView } from "cotgraph/map.js";
import { nodesView } from "cotgraph/nodes.js";
import { freePlots } from "cotgraph/plot.js";
import { data, get, go, link, setting } from "cotgraph/state.js";

const VIEWS = new Map([
  ["answer", ["Answer", answerView]],
  ["figures", ["Figures", figuresView]],
  ["map", ["Map", mapView]],
  ["traces", ["Traces", explorerView]],
  ["loops", ["Loops", loopsView]],
  ["nodes", ["Nodes", nodesView]],
]);
if (data.likeness) VIEWS.set("likeness", ["Likeness", likenessView]);

function tabs(current) {
  return [...VIEWS].map(([view, [label]]) => {
    // The address may have changed since this link was made.
    const onclick = (event) => event.currentTarget.setAttribute("href", link({ view }));
    const attributes = { id: `tab-${view}`, href: link({ view }), onclick };
    return html("a", { ...attributes, "aria-current": view === current && "page" }, label);
  });
}

function pageControls() {
  const settings = data.settings.map(({ depth, k }, at) => [at, `depth ${depth}, k = ${k}`]);
  const themes = [
    ["", "System"],
    ["light", "Light"],
    ["dark", "Dark"],
  ];
  return [
    menu("Codebook", settings, setting(), (at) => go({ setting: at, node: null })),
    menu("Theme", themes, get("theme") ?? "", (theme) => go({ theme })),
  ];
}

function unmappedView() {
  const main = html("a", { href: link({ setting: null }) }, "Switch to it");
  return [
    html(
      "p.note",
      {},
      "This report has so many nodes that only its main codebook's are in the page. ",
      main,
    ),
  ];
}

function render() {
  const current = VIEWS.has(get("view")) ? get("view") : "answer";
  const container = document.getElementById("view");
  const focused = document.activeElement?.id;
  document.documentElement.dataset.theme = get("theme") ?? "";
  const needsNodes = !["answer", "figures"].includes(current);
  const draw = needsNodes && !data.atlases[setting()] ? unmappedView : VIEWS.get(current)[1];
  freePlots(container);
  document.getElementById("tabs").replaceChildren(...tabs(current));
  document.getElementById("page-controls").replaceChildren(...pageControls());
  container.replaceChildren(...draw().flat().filter(Boolean));
  if (container.dataset.view !== current) window.scrollTo(0, 0);
  container.dataset.view = current;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

window.addEventListener("hashchange", render);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
render();
