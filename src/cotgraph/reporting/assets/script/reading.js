// A trace's text beside its graph, or two answers to one question side by side.

import { card, counted, html, menu, number } from "cotgraph/dom.js";
import { graph } from "cotgraph/graph.js";
import { neighboursCard } from "cotgraph/likeness.js";
import { groupLabel, nodeColours, nodeName, traceTags } from "cotgraph/look.js";
import {
  atlasOf,
  data,
  go,
  index,
  link,
  metricNamed,
  pathOf,
  reader,
  remember,
  traceIn,
} from "cotgraph/state.js";

const SHOWN_METRICS = ["steps", "nodes", "cycle_count", "longest_stall", "hop_diameter"];
const ARROWS = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" };

export function reading(trace) {
  const others = data.traces.filter(
    (other) => other.questionId === trace.questionId && other !== trace,
  );
  const beside = others.find((other) => other === traceIn("beside"));
  const traces = beside ? [trace, beside] : [trace];
  const colours = nodeColours(traces.map(pathOf));
  const select = (origin, node, step) => {
    remember(origin === trace ? { trace: trace.id, node, step } : { trace: trace.id });
    // Node numbers mean the same in two traces only if they share a codebook.
    for (const one of panes)
      one.light(
        atlasOf(one.trace) === atlasOf(origin) ? node : null,
        one.trace === origin ? step : null,
      );
  };
  const panes = traces.map((one) => pane(one, colours, (node, step) => select(one, node, step)));

  const [node, step] = [
    index("node", atlasOf(trace).nodes.length, null),
    index("step", trace.steps.length, null),
  ];
  if (node != null) queueMicrotask(() => select(trace, node, step));
  const describe = (other) =>
    `${data.groups[other.group].name}, ${counted(other.steps.length, "step")}`;
  const choices = [["", "Nothing"], ...others.map((other) => [other.id, describe(other)])];
  return [
    card(
      null,
      html("p.question", {}, trace.question || "This trace has no question."),
      html(
        "div.controls",
        {},
        trace.gold && html("span.quiet", {}, `Reference answer: ${trace.gold}`),
        others.length > 0 &&
          menu("Beside it", choices, beside?.id ?? "", (id) => go({ trace: trace.id, beside: id })),
        html(
          "a.quiet",
          { href: link({ view: "map", trace: trace.id, step: null }) },
          "Follow it on the map →",
        ),
      ),
    ),
    html(
      "div.panes",
      {},
      panes.map(({ element }) => element),
    ),
    ...neighboursCard(trace),
  ];
}

function pane(trace, colours, select) {
  const [path, atlas] = [pathOf(trace), atlasOf(trace)];
  const items = trace.steps.map((text, step) =>
    html(
      "li",
      {
        "data-nodes": path[step],
        style: `--node: ${colours.get(path[step])}`,
        tabindex: step ? -1 : 0,
        onfocus: () => select(path[step], step),
      },
      html("span.badge", { title: nodeName(atlas.nodes[path[step]]) }, String(path[step])),
      html("span.step-text", {}, text),
    ),
  );
  const onkeydown = (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    event.target[ARROWS[event.key]]?.focus();
  };
  const list = html("ol.steps", { "aria-label": "Steps", onkeydown }, items);
  const hint = "Select a step or a node to see where the trace comes back to it.";
  const caption = html("figcaption.quiet", { "aria-live": "polite" }, hint);
  const facts = SHOWN_METRICS.map(
    (name) => `${metricNamed(name).label} ${number(reader(name)(trace))}`,
  );
  const element = html(
    "article.card.stack.pane",
    {},
    html("div.controls", {}, html("h3", {}, groupLabel(trace.group)), traceTags(trace)),
    html(
      "p.controls.quiet",
      {},
      facts.map((fact) => html("span", {}, fact)),
    ),
    html("div.reading", {}, html("figure", {}, graph(path, atlas, colours, select), caption), list),
  );

  function light(node, step) {
    for (const part of element.querySelectorAll("[data-nodes]")) {
      part.classList.toggle("lit", part.dataset.nodes.split(" ").includes(String(node)));
    }
    const own = items.filter((_, at) => path[at] === node);
    caption.textContent =
      node == null
        ? hint
        : `Node ${node}: ${nodeName(atlas.nodes[node])} · ${counted(own.length, "step")} here`;
    const first = items[step] ?? own[0];
    if (first && first !== document.activeElement) list.scrollTop = first.offsetTop - 40;
  }
  return { trace, element, light };
}
