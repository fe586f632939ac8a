// One line for each figure. A missed target fails the run.
export const median = (values) => values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)];

const shown = (value) => Number(value.toPrecision(3)).toLocaleString("en");

/** `most` bounds the figure. `ratio` is the least that the Go operators' figure may be, as a multiple of ours. */
export function report(work, figure, unit, { most, theirs, ratio } = {}) {
  const isMet = figure <= (most ?? Infinity) && (theirs === undefined || theirs >= figure * (ratio ?? 0));
  const notes = [
    most !== undefined && `at most ${most}`,
    theirs !== undefined && `Go ${shown(theirs)}, ${shown(theirs / figure)} times`,
    theirs !== undefined && ratio && `at least ${shown(ratio)} times`,
  ].filter(Boolean);
  console.log(
    `${isMet ? "ok  " : "MISS"} ${work}: ${shown(figure)} ${unit}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`,
  );
  if (!isMet) process.exitCode = 1;
}
