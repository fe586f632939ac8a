import type { Kind } from "../../shared/api/kinds.ts";
import { hashedName, isObjectName, LONGEST_NAME, withSuffix } from "../../shared/api/names.ts";
import { sha256 } from "../../shared/util/hash.ts";
import type { NamespaceState } from "./state.ts";

const SHORTEST_PART = 80;
/** A Job's name becomes a label of its pods. */
const LONGEST_JOB_NAME = 63;
/** If a webhook changes each new check so that its version does not recognise it, Sluice stops after this many. */
const CHECK_NAMES = 10;

/** The name that Keptn gives. If that is not a valid name, a valid one is derived from it. */
export function keptnName(...parts: string[]): string {
  const whole = parts.join("-");
  let excess = whole.length - LONGEST_NAME;
  const shortened = parts.map((part, index) => {
    const cut = index === parts.length - 1 ? 0 : Math.max(0, Math.min(excess, part.length - SHORTEST_PART));
    excess -= cut;
    return part.slice(0, part.length - cut);
  });
  const name = plain(shortened.join("-"));
  return isObjectName(name) ? name : hashedName(plain(whole));
}

function plain(text: string): string {
  return text.toLowerCase().replaceAll("_", "-");
}

/** Different parts can give one name, as versions `1_0` and `1-0` do. The object that comes second gets the fallback. */
export function nameChoices(...parts: string[]): [usual: string, fallback: string] {
  const usual = keptnName(...parts);
  return [usual, hashedName(usual, JSON.stringify(parts))];
}

export function firstFree(state: NamespaceState, kind: Kind, [usual, fallback]: [string, string]): string {
  return state.named(kind, usual) ? fallback : usual;
}

/** Five digits that look random, but that every reconcile derives alike. */
function digits(...seed: unknown[]): string {
  return String(10_000 + (Number.parseInt(sha256(JSON.stringify(seed)).slice(0, 8), 16) % 89_999));
}

/** The name of a check that was retried is never given again, even if that check has been deleted. */
export function checkName(
  state: NamespaceState,
  kind: Kind,
  prefix: string[],
  ownerUid = "",
  retried: string[],
): string {
  for (let attempt = 0; ; attempt++) {
    const name = keptnName(...prefix, digits(ownerUid, prefix, attempt));
    if (retried.includes(name)) continue;
    if (!state.named(kind, name) || attempt >= retried.length + CHECK_NAMES - 1) return name;
  }
}

export function jobName(taskName: string, ...seed: unknown[]): string {
  return withSuffix(taskName, `-${digits(...seed)}`, LONGEST_JOB_NAME);
}

export function generationTag(generation: number): string {
  return sha256(String(generation)).slice(0, 8);
}
