// Durations in Go's syntax, such as `1m30s`.
const UNIT_NS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };
/** Go takes both the micro sign and the Greek letter. */
const TERM = /(?=\.?\d)(\d*)(?:\.(\d*))?(ns|us|µs|μs|ms|s|m|h)/gy;
/** For CRDs. It admits no sign. */
export const DURATION_PATTERN = /^(0|((\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h))+)$/;
const LONGEST_NS = 2n ** 63n - 1n;
const SECOND = 1_000_000_000n;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;

function parseNs(text: string): bigint | undefined {
  if (text === "0") return 0n;
  const terms = [...text.matchAll(TERM)];
  if (!text || terms.map(([term]) => term).join("") !== text) return undefined;
  let total = 0n;
  for (const [, whole = "", fraction = "", unit = ""] of terms) {
    // Go works out the fraction in floating point, from the digits that fit in 63 bits.
    const unitNs = UNIT_NS[unit] ?? 0;
    const digits = fraction.slice(0, 18);
    const fractionNs = Math.trunc(Number(digits) * (unitNs / Number(`1e${digits.length}`)));
    if (Number(whole) > 1e19) return undefined;
    total += BigInt(whole) * BigInt(unitNs) + BigInt(fractionNs);
  }
  return total <= LONGEST_NS ? total : undefined;
}

function formatNs(ns: bigint): string {
  const decimal = (amount: bigint, places: number): string => {
    const digits = String(amount).padStart(places + 1, "0");
    return `${digits.slice(0, -places)}.${digits.slice(-places)}`.replace(/\.?0*$/, "");
  };
  if (ns > 0n && ns < 1000n) return `${ns}ns`;
  if (ns > 0n && ns < SECOND) return ns < 1_000_000n ? `${decimal(ns, 3)}µs` : `${decimal(ns, 6)}ms`;
  const hours = ns >= HOUR ? `${ns / HOUR}h` : "";
  const minutes = ns >= MINUTE ? `${(ns % HOUR) / MINUTE}m` : "";
  return `${hours}${minutes}${decimal(ns % MINUTE, 9)}s`;
}

/** Undefined if the text is no duration, or has a sign. */
export function durationMs(text: string): number | undefined {
  const ns = parseNs(text);
  return ns === undefined ? undefined : Number(ns) / 1e6;
}

/** Prints a duration as Go does, to the millisecond: `90s` becomes `1m30s`. */
export function formatDuration(ms: number): string {
  return formatNs(BigInt(Math.floor(ms)) * 1_000_000n);
}

/** The text that a Go program stores for a duration that it has read. Undefined if it cannot read it. */
export function canonicalDuration(text: string): string | undefined {
  const ns = parseNs(text.replace(/^[+-]/, ""));
  return ns === undefined ? undefined : (text.startsWith("-") && ns > 0n ? "-" : "") + formatNs(ns);
}
