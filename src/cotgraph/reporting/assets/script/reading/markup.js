// Finding the mathematics, code, bold and headings that models write. The text is never changed:
// each is a span of offsets, with the selector of the element that shows it.

const BRACED = String.raw`\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*\})*\})*\}`;
// No formula holds a blank line or a second opener, so one that is never closed swallows nothing.
const DISPLAYED = String.raw`(?:[^\\$\n]|\n(?![ \t\r]*\n)|\\[^[\]]){1,4000}?`;
const VERBATIM = new RegExp(
  [
    "(?<fenced>^[ \\t]*```[^`\\n]*\\n[^]*?(?:```|(?![^])))",
    "`(?<code>[^`\\n]{1,200})`",
    String.raw`\\[\\$]`,
    String.raw`\\\[\s*(?<bracketed>${DISPLAYED})\\\]`,
    String.raw`\$\$\s*(?<doubled>${DISPLAYED})\$\$`,
    String.raw`(?<environment>\\begin\{(?<name>[a-zA-Z]+\*?)\}${DISPLAYED}\\end\{\k<name>\})`,
    String.raw`\\\((?<inline>(?:[^\\\n]|\\[^()\n]){1,1000})\\\)`,
    // In "$5 and $10" there is a space on one side only, and a digit after the second sign. In
    // "x$ meets $y" the first sign closes a broken formula.
    String.raw`(?:(?<![^\s(*])\$(?<pad> )|(?<!\d)\$)(?! )(?<dollars>(?:[^\\$\n]|\\.){1,500}?)(?<!\s)\k<pad>\$(?!\d)`,
    String.raw`(?<bare>\\(?:boxed|sqrt|d?frac${BRACED})${BRACED})`,
  ].join("|"),
  "dgm",
);
const FORMULAS = ["bracketed", "doubled", "environment", "inline", "dollars", "bare"];
const DISPLAYS = FORMULAS.slice(0, 3);
// Between two dollar signs, these are words that follow one formula and lead to the next.
const PROSE = /^[^\\{}]*(?:^|\s)(?:and|for|the|with|where|then|that|are|is|of|or|to)(?:\s|$)/;
const TEX_WORDS = /\\(?:text\w*|mathrm|begin|end)\{[^{}]*\}|\\[a-z]+/gi;
// A pattern's two groups are its opening and closing signs.
const EMPHASES = {
  sub: /(?<=(?<![\w\\])[\p{L}∑∏∫])(?:(_\{)[^{}\n]{1,20}(\})|(_)(?:\d+|[a-z])\b)/gu,
  sup: /(?<=[\p{L}\d)\]}])(?:(\^\{)[^{}\n]{1,20}(\})|(\^)(?:\d+|[a-z])\b(?!\.\d))/gu,
  strong: /(?<![\w)*])(\*\*)(?=[^\s*]).{1,500}?(?<=\S)(\*\*)(?!\w)/g,
  span: /(\\)[$%]/g,
  "b.heading": /^( {0,3}#{1,6} +).+/gm,
  "span.marker": /<\/?[\w:]*(?:think|thought)\w*>|<\|\w{1,30}\|>|\[\/?THINK\]/g,
};

/** Code and formulas, in order. They may cross steps, so they are found in the whole text. */
export function verbatimSpans(text) {
  return [...text.matchAll(VERBATIM)].flatMap(({ index, 0: whole, groups, indices }) => {
    const span = { start: index, end: index + whole.length };
    if (groups.fenced) return { ...span, selector: "code.fenced" };
    if (groups.code) return { ...span, selector: "code", signs: [1, 1] };
    const form = FORMULAS.find((name) => groups[name]);
    if (!form || (form === "dollars" && PROSE.test(groups.dollars))) return [];
    const body = indices.groups[form][0];
    return { ...span, tex: groups[form], body, displayed: DISPLAYS.includes(form) };
  });
}

/** The spans of a line by itself. An answer, or a line of a formula, may be TeX with no signs. */
export function spansOfLine(line) {
  const isBare =
    /\\[a-zA-Z$%!,;]|\{,\}/.test(line) &&
    !/(?<!\\)\$|\\[[(]|`/.test(line) &&
    !/[a-z]{2} +[a-z]{2}|[a-z]{5}/i.test(line.replaceAll(TEX_WORDS, "0"));
  const tex = line.replaceAll(/(?<!\\)&|\\\\\s*$|\\(?:begin|end)\{align\w*\*?\}/g, "");
  return isBare ? [{ start: 0, end: line.length, tex }] : verbatimSpans(line);
}

/** Bold, headings, indices, markers and escapes. `signs` is how much of each end is not to be shown. */
export function emphasisSpans(text, offset) {
  const find = ([selector, pattern]) =>
    [...text.matchAll(pattern)].map((match) => {
      const [whole, opener = "", closer = ""] = match.filter((group) => group !== undefined);
      const start = offset + match.index;
      return { start, end: start + whole.length, signs: [opener.length, closer.length], selector };
    });
  return Object.entries(EMPHASES).flatMap(find);
}
