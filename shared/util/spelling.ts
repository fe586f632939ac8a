import distanceBetween from "damerau-levenshtein";

/** Comparing takes quadratic time, and no name in Kubernetes is longer. */
const LONGEST_WORD = 320;

/** How many letters must be added, removed, replaced or swapped. Case does not count. */
export function editsBetween(left: string, right: string): number {
  if (Math.max(left.length, right.length) > LONGEST_WORD) return Infinity;
  return distanceBetween(left.toLowerCase(), right.toLowerCase()).steps;
}

/** The known word that `written` is most likely a misspelling of. Undefined if it is known itself, or near to none. */
export function nearest(
  written: string,
  known: Iterable<string>,
  mostEdits = written.length < 7 ? 1 : 2,
): string | undefined {
  let best: { word?: string; edits: number } = { edits: mostEdits + 1 };
  for (const word of known) {
    if (word === written) return undefined;
    if (Math.abs(word.length - written.length) >= best.edits) continue;
    const edits = editsBetween(written, word);
    if (edits < best.edits) best = { word, edits };
  }
  return best.word;
}

/** Adds the suggestion to a message, if there is one. */
export function didYouMean(message: string, suggestion: string | undefined): string {
  return suggestion === undefined ? message : `${message}; did you mean ${suggestion}?`;
}
