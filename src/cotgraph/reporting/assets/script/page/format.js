// Numbers and text, as the page writes them.

/** Rounded once and exactly as Python rounds, so that a cell agrees with the sentence about it. */
export function fixed(value, digits, signDisplay = "negative") {
  const style = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay };
  const writer = new Intl.NumberFormat("en", { ...style, roundingMode: "halfEven" });
  return writer.format(value.toFixed(digits + 30)).replace("-", "−");
}

/** To so many decimals, but what would then read as zero keeps its first figure. */
function visible(value, digits) {
  const first = value ? -Math.floor(Math.log10(Math.abs(value))) : 0;
  return fixed(value, digits && Math.min(8, Math.max(digits, first)));
}

/** A whole number as it is, and any other in about three figures, as the sentences have them. */
export function number(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  return visible(value, Number.isInteger(value) || size >= 100 ? 0 : size >= 10 ? 1 : 2);
}

export const percent = (share, digits = 1) =>
  share == null ? "–" : `${visible(100 * share, share === 1 ? 0 : digits)}%`;

export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

export const chance = (p) => (p == null ? "" : p < 0.001 ? "p < 0.001" : `p = ${fixed(p, 3)}`);
export const metricValue = (metric, value) => (metric.isShare ? percent(value) : number(value));
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Lines of at most `width` characters, broken after a space where there is one. */
export function wrap(text, width) {
  const line = new RegExp(`.{1,${width}}$|.{1,${width - 1}} |.{${width}}`, "gsu");
  return (String(text).match(line) ?? []).map((one) => one.trim());
}
