/** Doubles from `firstMs` with each attempt, counted from 0, up to `longestMs`. */
export function backoffMs(attempt: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** attempt, longestMs);
}
