import distanceBetween from "damerau-levenshtein";

/** Comparing takes quadratic time, and no name in Kubernetes is longer. */
const LONGEST_WORD = 320;

/** How many letters must be added, removed, replaced or swapped. Case does not count. */
export function editsBetween(left: string, right: string): number {
  if (Math.max(left.length, right.length) > LONGEST_WORD) return Infinity;
  return distanceBetween(left.toLowerCase(), right.toLowerCase()).steps;
}

/**
 * The known word that `written` is most likely a misspelling of. Undefined if it is known itself, or near to none.
 * Without `mostEdits`, a short word may be one edit away and a longer one two.
 */
export function nearest(written: string, known: Iterable<string>, mostEdits?: number): string | undefined {
  let best: { word?: string; edits: number } = { edits: Infinity };
  for (const word of known) {
    if (word === written) return undefined;
    const most = mostEdits ?? (Math.max(word.length, written.length) < 7 ? 1 : 2);
    const edits = Math.abs(word.length - written.length) > most ? Infinity : editsBetween(written, word);
    if (edits <= most && edits < best.edits) best = { word, edits };
  }
  return best.word;
}

/** For a word that is known to be wrong. Failing a near miss, it takes the closest known word that starts alike, or holds it. */
export function likeliest(written: string, known: string[]): string | undefined {
  if (known.includes(written)) return undefined;
  const plain = (word: string): string => word.toLowerCase().replace(/[-_]/g, "");
  const overlapWith = (word: string): number => {
    const left = plain(written);
    const right = plain(word);
    if (left.includes(right) || right.includes(left)) return Math.min(left.length, right.length);
    return [...left].findIndex((letter, index) => letter !== right[index]);
  };
  const related = known.filter((word) => overlapWith(word) >= 3);
  const closest = related.toSorted((left, right) => editsBetween(written, left) - editsBetween(written, right));
  return nearest(written, known) ?? closest[0];
}

/** Adds the suggestion to a message, if there is one. */
export function didYouMean(message: string, suggestion: string | undefined): string {
  return suggestion === undefined ? message : `${message}; did you mean ${suggestion}?`;
}
