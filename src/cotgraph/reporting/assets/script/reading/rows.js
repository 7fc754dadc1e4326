// The rows in which a trace is read. A row is one step, the steps that one formula spans, or a
// folded loop. It holds the steps `first` to `last`, and the text from `start` to `end`.

import { indexAt, stepAt } from "cotgraph/reading/trace.js";

// A fold moves to the end of a row that is at most this many characters away.
const NEAR = 400;

function withIndentation(text, start) {
  let at = start;
  while (text[at - 1] === " " || text[at - 1] === "\t") at--;
  return at === 0 || text[at - 1] === "\n" ? at : start;
}

/** `landmarks` are offsets that must be near the top of a row, however long their step is. */
export function rowsOf(trace, verbatim, landmarks) {
  const formulas = verbatim.filter((span) => span.tex);
  const starts = formulas.map((formula) => formula.start);
  const rows = [];
  trace.steps.forEach((offset, step) => {
    const [previous, formula] = [rows.at(-1), formulas[indexAt(starts, offset - 1)]];
    // A marker before the first step belongs to no step, but is part of the text.
    let start = previous ? withIndentation(trace.text, offset) : 0;
    if (previous && formula?.start < offset && offset < formula.end) {
      // A lone "\[" belongs to the step before it, but is read with its formula.
      if (formula.body < offset || formula.start <= previous.start) {
        previous.last = step;
        return;
      }
      start = formula.start;
    }
    if (previous) previous.end = start;
    rows.push({ first: step, last: step, start, end: trace.text.length });
  });
  const isInFormula = (offset) => formulas.some(({ start, end }) => start < offset && offset < end);
  const partings = [...trace.loops.map(({ start }) => start), ...landmarks];
  return partings.filter((offset) => !isInFormula(offset)).reduce(partedAt, rows);
}

/** The rows, with a new one at an offset that lies far into a long step. */
function partedAt(rows, start) {
  return rows.flatMap((row) =>
    row.start + NEAR < start && start < row.end
      ? [
          { ...row, end: start },
          { ...row, start },
        ]
      : row,
  );
}

/** The rows, with all but a loop's first copy replaced by one row that has the `loop`. */
export function folded(trace, rows, loop) {
  const [start, end] = [loop.firstCopyEnd, loop.end].map((offset) => {
    const row = rows.find(({ end }) => end >= offset);
    return row.end - offset <= NEAR ? row.end : offset;
  });
  if (start >= end) return rows;
  const first = stepAt(trace, start + trace.text.slice(start, end).search(/\S|$/));
  return [
    ...rows
      .filter((row) => row.start < start)
      .map((row) => ({ ...row, end: Math.min(row.end, start) })),
    { loop, start, end, first, last: stepAt(trace, end - 1) },
    ...rows
      .filter((row) => row.end > end)
      .map((row) => ({ ...row, start: Math.max(row.start, end) })),
  ];
}
