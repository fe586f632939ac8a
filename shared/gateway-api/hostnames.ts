// The hostnames of listeners and routes. `*` stands for any host, and `*.a.com` for any host that ends in `.a.com`.
import { compareText } from "../util/collections.ts";

export function isWildcard(hostname: string): boolean {
  return hostname.startsWith("*");
}

/** `hostname` may be a wildcard too. */
export function covers(pattern: string, hostname: string): boolean {
  return isWildcard(pattern) ? hostname.endsWith(pattern.slice(1)) : hostname === pattern;
}

/** The hosts that both take, if there are any. */
export function intersection(left: string, right: string): string | undefined {
  if (covers(left, right)) return right;
  return covers(right, left) ? left : undefined;
}

/** Every wildcard that covers this hostname and more, the most specific first. */
export function widerHostnames(hostname: string): string[] {
  if (hostname === "*") return [];
  const dots = [...hostname.matchAll(/(?<!^\*)\./g)];
  return [...dots.map(({ index }) => `*${hostname.slice(index)}`), "*"];
}

/** The value under the most specific hostname that covers this one. */
export function mostSpecific<Value>(byHostname: ReadonlyMap<string, Value>, hostname: string): Value | undefined {
  const covering = byHostname.has(hostname) ? hostname : widerHostnames(hostname).find((one) => byHostname.has(one));
  return covering === undefined ? undefined : byHostname.get(covering);
}

/** Sorts a hostname before all that cover it. */
export function bySpecificity(left: string, right: string): number {
  const labels = (hostname: string): number => hostname.split(".").length;
  return (
    labels(right) - labels(left) || Number(isWildcard(left)) - Number(isWildcard(right)) || compareText(left, right)
  );
}
