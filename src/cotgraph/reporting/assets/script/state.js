// The report's data, and what is being looked at. That lives in the address, so links reopen it.

export const data = JSON.parse(document.getElementById("data").textContent);

const tracesById = new Map(data.traces.map((trace) => [trace.id, trace]));
const parameters = () => new URLSearchParams(location.hash.slice(1));

export const get = (name) => parameters().get(name);
export const traceIn = (name) => tracesById.get(get(name));

/** A parameter that picks one of `count` things. */
export function index(name, count, otherwise = 0) {
  const value = Number.parseInt(get(name), 10);
  return value >= 0 && value < count ? value : otherwise;
}

/** The address with some parameters changed; null removes one. */
export function link(changes) {
  const changed = parameters();
  for (const [name, value] of Object.entries(changes)) {
    if (value == null || value === "") changed.delete(name);
    else changed.set(name, value);
  }
  return `#${changed}`;
}

export function go(changes) {
  location.hash = link(changes);
}

/** Note a change that the view has already drawn. */
export function remember(changes) {
  history.replaceState(null, "", link(changes));
}

export const setting = () => index("setting", data.settings.length, data.mainSetting);
export const pathOf = (trace) => trace.paths[setting()];
export const atlasOf = (trace) => data.atlases[setting()][trace.parts[setting()]];
export const metricNamed = (name) => data.metrics.find((metric) => metric.name === name);

export function reader(name) {
  const [at, { column }] = [setting(), metricNamed(name)];
  return (trace) => trace.metrics[at][column];
}

export function ranked(traces, metric, ascending = false) {
  const read = reader(metric);
  const key = (trace) =>
    read(trace) == null ? -Number.MAX_VALUE : read(trace) * (ascending ? -1 : 1);
  return traces.toSorted((one, other) => key(other) - key(one));
}

export function traceLink(trace, more = {}) {
  return link({ view: "traces", trace: trace.id, beside: null, node: null, step: null, ...more });
}
