// Drawing with plotly, which is only parsed once a chart is needed.

import { html } from "cotgraph/dom.js";
import { themeColour } from "cotgraph/look.js";

export const HIDDEN = { visible: false };
const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };

function plotly() {
  if (!window.Plotly) {
    document.head.append(html("script", {}, document.getElementById("plotly-source").textContent));
  }
  return window.Plotly;
}

/** plotly reads tags in any string that it shows, so users' text must pass through here. */
export function inert(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Lines of users' text as a hover label. */
export function hover(...lines) {
  return lines.map((line) => inert(line.length > 80 ? `${line.slice(0, 79)}…` : line)).join("<br>");
}

export function axis(title, more = {}) {
  const rule = themeColour("rule");
  return {
    title: { text: inert(title), standoff: 8 },
    gridcolor: rule,
    linecolor: rule,
    zeroline: false,
    automargin: true,
    ...more,
  };
}

export async function draw(element, traces, layout) {
  // The element gets its size only once its view is in the page.
  await new Promise(requestAnimationFrame);
  if (!element.isConnected) return false;
  const [ink, card] = [themeColour("ink"), themeColour("card")];
  const common = {
    font: {
      family: getComputedStyle(document.body).fontFamily,
      size: 12,
      color: themeColour("quiet"),
    },
    paper_bgcolor: card,
    plot_bgcolor: card,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { color: ink } },
    hoverlabel: {
      align: "left",
      bgcolor: card,
      bordercolor: themeColour("rule"),
      font: { color: ink },
      namelength: -1,
    },
  };
  await plotly().react(element, traces, { ...common, ...layout }, CONFIG);
  return true;
}

export function saveButton(element, name) {
  const filename = name.toLowerCase().replaceAll(/\W+/g, "-");
  const onclick = () =>
    plotly().downloadImage(element, { format: "svg", filename, width: 720, height: 440 });
  return html("button", { onclick, "aria-label": `Save ${name} as SVG` }, "Save SVG");
}

/** Browsers allow only a few WebGL contexts, so a view's plots are freed when it is left. */
export function freePlots(container) {
  for (const element of container.querySelectorAll(".js-plotly-plot")) plotly().purge(element);
}
