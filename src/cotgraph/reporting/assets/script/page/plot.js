// Drawing with plotly. A figure is given as a function, since its colours follow the theme.

import { html, library, oneTabStop, showNear, svg } from "cotgraph/page/dom.js";
import { wrap } from "cotgraph/page/format.js";
import { themeColour } from "cotgraph/page/labels.js";
import { abridged } from "cotgraph/page/names.js";
import { keep } from "cotgraph/page/places.js";
import { data } from "cotgraph/page/state.js";

const CONFIG = {
  displayModeBar: false,
  showSendToCloud: false,
  showTips: false,
  responsive: true,
  doubleClick: false,
};
const SAVED = { width: 720, height: 400, line: 17, charactersInALine: 104 };
const DOUBLE_CLICK_MILLISECONDS = 400;
const AXES = ["xaxis", "yaxis"];
const DASHES = {
  dash: "7 4",
  dot: "2 3",
  dashdot: "7 3 2 3",
  longdash: "12 4",
  longdashdot: "12 3 2 3",
};

/** plotly writes the zoom into the axis that it is given, so no two axes may be one object. */
export const hiddenAxes = () => ({ xaxis: { visible: false }, yaxis: { visible: false } });

/** plotly reads tags in any string that it shows, so users' text must pass through here. */
export function inert(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export const plain = (text) =>
  text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

/** An axis in the colours of the theme. */
export function axis(given) {
  const [rule, title] = [themeColour("rule"), { ...given.title, standoff: 8 }];
  return { ...given, title, gridcolor: rule, linecolor: rule, zeroline: false, automargin: true };
}

let queue = Promise.resolve();

const tooltip = document.getElementById("tooltip");
document.addEventListener("pointerdown", () => tooltip.hidePopover(), { capture: true });

export class Plot {
  /**
   * `name` tells it from every other figure: its zoom and hidden series are kept, and its file is
   * saved, under that. `tip` gives what to show of a point, and `onPick` takes a clicked one.
   */
  constructor(name, figure, { label, tip, onPick, isTall }) {
    Object.assign(this, { name, figure, label, tip, onPick });
    this.element = html(isTall ? "div.chart.tall" : "div.chart", {
      role: "img",
      "aria-label": label,
    });
    this.state = keep(`plot ${name}`, () => this.state) ?? { zoom: {}, hidden: [] };
    this.draw();
  }

  /** Draws one figure a frame, so that the page stays alive. Calls that pile up draw once. */
  draw() {
    if (this.isQueued) return;
    this.isQueued = true;
    queue = queue.then(() => this.#drawNow()).catch(reportError);
  }

  async #drawNow() {
    if (this.element.isConnected) await new Promise(requestAnimationFrame);
    this.isQueued = false;
    if (!this.element.isConnected) return;
    const isNew = !this.element.on;
    await library("Plotly").react(this.element, { ...this.#asSeen(), config: CONFIG });
    if (isNew && this.element.isConnected) this.#listen();
  }

  #listen() {
    const { element, tip, onPick } = this;
    element.on("plotly_relayout", () => {
      const zoomed = AXES.filter((name) => element.layout[name].autorange === false);
      const zoom = zoomed.map((name) => [name, [...element.layout[name].range]]);
      this.state = { ...this.state, zoom: Object.fromEntries(zoom) };
    });
    // plotly's own labels are cut off at the figure's edge, and cannot show a formula.
    let pointer;
    const showTip = ({ points: [point] }) =>
      pointer && showNear(tooltip, pointer.clientX + 12, pointer.clientY + 16, tip(point));
    for (const name of ["pointermove", "pointerdown"])
      element.addEventListener(name, (event) => {
        pointer = event;
      });
    // A tap is a click with no hover.
    for (const name of ["plotly_hover", "plotly_click"]) element.on(name, showTip);
    element.on("plotly_unhover", () => pointer?.pointerType === "touch" || tooltip.hidePopover());
    // In a zoomed figure, a click may be the first of the two that zoom out.
    let [clicks, waiting] = [0];
    element.on("plotly_click", ({ points: [point] }) => {
      const delay = Object.keys(this.state.zoom).length ? DOUBLE_CLICK_MILLISECONDS : 0;
      if (onPick && clicks < 2) waiting = setTimeout(onPick, delay, point);
    });
    // The browser counts the clicks, since plotly loses its own count when it redraws.
    const count = ({ detail }) => {
      clicks = detail;
      if (clicks < 2) return;
      clearTimeout(waiting);
      this.state = { ...this.state, zoom: {} };
      this.draw();
    };
    element.addEventListener("mousedown", count, { capture: true });
    element.classList.toggle("pickable", Boolean(onPick));
  }

  /** The figure in the theme's colours, with its zoom and without its hidden series. */
  #asSeen() {
    const { data, layout } = this.figure();
    for (const [name, range] of Object.entries(this.state.zoom))
      layout[name] = { ...layout[name], range: [...range], autorange: false };
    const common = {
      font: {
        family: getComputedStyle(document.body).fontFamily,
        size: 12,
        color: themeColour("quiet"),
      },
      paper_bgcolor: themeColour("card"),
      plot_bgcolor: themeColour("card"),
      margin: { l: 8, r: 8, t: 8, b: 8 },
      showlegend: false,
      // Under a finger, a drag has to scroll the page.
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    };
    const seen = (series, at) => ({
      hoverinfo: "none",
      ...series,
      visible: !this.state.hidden.includes(at),
    });
    return { data: data.map(seen), layout: { ...common, ...layout } };
  }

  /** The names of the series, each a switch. Unlike plotly's, it wraps and is never cut. */
  legend() {
    const switches = this.figure().data.flatMap((series, at) => {
      if (!series.name || series.showlegend === false) return [];
      const isShown = () => !this.state.hidden.includes(at);
      const onclick = ({ currentTarget: button }) => {
        const others = this.state.hidden.filter((one) => one !== at);
        this.state = { ...this.state, hidden: isShown() ? [...others, at] : others };
        button.ariaPressed = isShown();
        this.draw();
      };
      const attributes = { "aria-pressed": String(isShown()), onclick };
      return html("button", attributes, sampleOf(series), abridged(plain(series.name)));
    });
    return switches.length > 1 && oneTabStop(html("div.legend", {}, switches), switches);
  }

  saveButton(caption, title = this.label) {
    const onclick = () => {
      const report = document.querySelector("h1").title;
      const reader = data.observers ? `, read by ${data.observers}` : "";
      const saved = this.#standalone(title, `${caption} From ${report}${reader}.`);
      const { width, height } = saved.layout;
      const words = `${report} ${this.name}`.toLowerCase().match(/[\p{L}\p{N}]+/gu);
      const options = { format: "svg", filename: words.join("-"), width, height };
      library("Plotly").downloadImage(saved, options);
    };
    return html("button", { onclick, "aria-label": `Save SVG of ${title}` }, "Save SVG");
  }

  /** The figure as it is seen, but on white, with its title, caption and legend. */
  #standalone(title, caption) {
    const root = document.documentElement.dataset;
    const chosen = root.theme;
    root.theme = "light";
    const [{ data, layout }, ink] = [this.#asSeen(), themeColour("ink")];
    root.theme = chosen;
    for (const series of data) series.showlegend ??= Boolean(series.name);
    const names = data.filter((one) => one.showlegend && one.visible).map((one) => one.name);
    const lines = wrap(caption, SAVED.charactersInALine);
    const top = 56 + SAVED.line * lines.length;
    const longest = Math.max(0, ...names.map((name) => name.length));
    Object.assign(layout, {
      width: SAVED.width + (names.length ? 90 + 7 * longest : 0),
      height: top + Math.max(SAVED.height, 60 + 20 * names.length),
      margin: { l: 60, r: 24, t: top, b: 56 },
      font: { ...layout.font, family: "Helvetica, Arial, sans-serif" },
      showlegend: names.length > 0,
      legend: { itemwidth: 50 },
      title: {
        text: inert(title),
        subtitle: { text: lines.map(inert).join("<br>"), font: { size: 12 } },
        font: { size: 17, color: ink },
        pad: { l: 16, t: 16 },
        x: 0,
        y: 1,
        xanchor: "left",
        yanchor: "top",
      },
    });
    return { data, layout };
  }
}

/** A series' stroke, long enough to show its dashes, or else a square of its colour. */
function sampleOf({ marker, line }) {
  const stroke = { stroke: marker.color, "stroke-dasharray": DASHES[line?.dash] };
  const [width, thickness] = line ? [28, 2.5] : [10, 10];
  const shape = svg("path", { d: `M0 5h${width}`, "stroke-width": thickness, ...stroke });
  return svg("svg.stroke", { width, height: 10, "aria-hidden": true }, shape);
}

/** A plot listens to the window's size until it is freed. */
export function freePlots(container) {
  tooltip.hidePopover();
  for (const plot of container.querySelectorAll(".js-plotly-plot")) library("Plotly").purge(plot);
}
