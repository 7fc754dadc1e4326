// Building elements. Strings only ever become text nodes, so a trace can never become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

/** `html("p.quiet", {title: "…"}, "text", child)`. Children may be nested, null or false. */
export function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A labelled menu of [value, text] pairs. Its id lets it keep the focus when the view is redrawn. */
export function menu(label, choices, current, choose) {
  const options = choices.map(([value, text]) =>
    html("option", { value, selected: String(value) === String(current) }, text),
  );
  const id = `menu-${label.toLowerCase().replaceAll(" ", "-")}`;
  const onchange = (event) => choose(event.target.value);
  return html("label", {}, label, html("select", { id, "aria-label": label, onchange }, options));
}

export function card(title, ...children) {
  return html("section.card.stack", {}, title && html("h2", {}, title), children);
}

export function table(header, rows) {
  return html(
    "div.scroll",
    {},
    html("table", {}, html("thead", {}, html("tr", {}, header)), html("tbody", {}, rows)),
  );
}

export function number(value) {
  if (value == null) return "–";
  const digits =
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", digits).replace("-", "−");
}

export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
