// Building elements. Strings only ever become text nodes, so a trace can never become markup.

/** Children may be nested, null or false. */
const present = (children) =>
  children.flat(Infinity).filter((child) => child !== false && child != null);

function fill(element, classes, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  if (classes.length) element.classList.add(...classes);
  for (const child of present(children)) element.append(child);
  return element;
}

/** `html("p.quiet", {title: "…"}, "text", child)`. */
export function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(element, classes, attributes, children);
}

export function replace(element, ...children) {
  element.replaceChildren(...present(children));
}

/** A labelled menu of [value, text] pairs. Its id lets it keep the focus when the view is redrawn. */
export function menu(label, choices, current, choose) {
  const options = choices.map(([value, text]) =>
    html("option", { value, selected: String(value) === String(current) }, text),
  );
  const id = `menu-${label.toLowerCase().replaceAll(" ", "-")}`;
  const onchange = (event) => choose(event.target.value);
  const select = html("select", { id, "aria-label": label, onchange }, options);
  return html("label", {}, html("span", {}, label), select);
}

export function field(type, label, value, change) {
  const oninput = (event) => change(event.target.value);
  const attributes = { type, value, placeholder: label, "aria-label": label, oninput };
  return html("input", { ...attributes, step: type === "number" && "any" });
}

export function checkbox(label, checked, change) {
  const onchange = (event) => change(event.target.checked);
  return html("label", {}, html("input", { type: "checkbox", checked, onchange }), label);
}

export function iconButton(label, icon, onclick) {
  return html("button.icon", { "aria-label": label, title: label, onclick }, icon);
}

export function card(title, ...children) {
  return html("section.card.stack", {}, title && html("h2", {}, title), children);
}

/** The page's own words. Their terms get explained, which users' text never does. */
export const prose = (...children) => html("p.quiet.prose", {}, children);
export const note = (...children) => html("p.note", {}, children);

/** `rows` may be a `tbody` that is filled later. */
export function table(label, header, rows) {
  const lines = rows instanceof Element ? rows : html("tbody", {}, rows);
  const body = [html("thead", {}, html("tr", {}, header)), lines];
  const region = { role: "group", "aria-label": label, tabindex: 0 };
  return html("div.scroll", region, html("table", {}, body));
}

/** Makes a list's items one stop of the Tab key, with the arrow keys moving among them. */
export function oneTabStop(list, items, current = items[0]) {
  for (const item of items) item.tabIndex = item === current ? 0 : -1;
  list.onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    const next = by && !event.altKey && items[items.indexOf(event.target) + by];
    if (!next) return;
    event.preventDefault();
    oneTabStop(list, items, next);
    next.focus();
  };
  return list;
}

/** Opens a popover at a point of the window, moved as far as it takes to show it whole. */
export function showNear(popover, x, y, ...children) {
  replace(popover, children);
  popover.showPopover();
  const { clientWidth, clientHeight } = document.documentElement;
  const left = Math.max(8, Math.min(x, clientWidth - popover.offsetWidth - 8));
  const top = y + popover.offsetHeight > clientHeight ? y - popover.offsetHeight - 32 : y;
  popover.style.translate = `${left}px ${top + window.scrollY}px`;
}

/** Runs a library that the page holds as text, the first time that it is needed. */
export function library(name) {
  if (!window[name]) {
    document.head.append(html("script", {}, document.getElementById(`${name}-source`).textContent));
  }
  return window[name];
}
