// One line for each figure. A missed target fails the run.
export const median = (values) => values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)];

const shown = (value) => Number(value.toPrecision(3)).toLocaleString("en");

/** `least` and `most` bound the figure. `ratio` is the least that the Go operators' figure may be, as a multiple of ours. */
export function report(work, figure, unit, { least, most, theirs, ratio } = {}) {
  const isMet =
    figure >= (least ?? -Infinity) &&
    figure <= (most ?? Infinity) &&
    (theirs === undefined || theirs >= figure * (ratio ?? 0));
  const notes = [
    least !== undefined && `at least ${least}`,
    most !== undefined && `at most ${most}`,
    theirs !== undefined && `Go ${shown(theirs)}, ${shown(theirs / figure)} times`,
    theirs !== undefined && ratio && `at least ${shown(ratio)} times`,
  ].filter(Boolean);
  console.log(
    `${isMet ? "ok  " : "MISS"} ${work}: ${shown(figure)} ${unit}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`,
  );
  if (!isMet) process.exitCode = 1;
}
