const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy;
export const DURATION_PATTERN = new RegExp(`^(0|(${TERM.source})+)$`);
/** A Go duration holds at most 2^63 nanoseconds. */
const LONGEST_MS = 9.2e12;

/** Parses a Go duration such as `1m30s`. Undefined if the text is not one. */
export function durationMs(text: string): number | undefined {
  if (text === "0") return 0;
  const terms = [...text.matchAll(TERM)];
  const total = terms.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
  return text && terms.map(([term]) => term).join("") === text && total <= LONGEST_MS ? total : undefined;
}

/** Prints a duration as Go does, to the millisecond: `90s` becomes `1m30s`. */
export function formatDuration(ms: number): string {
  if (ms >= 1 && ms < 1000) return `${Math.floor(ms)}ms`;
  const hours = ms >= 3_600_000 ? `${Math.floor(ms / 3_600_000)}h` : "";
  const minutes = ms >= 60_000 ? `${Math.floor(ms / 60_000) % 60}m` : "";
  return `${hours}${minutes}${Math.floor(ms % 60_000) / 1000}s`;
}
