// How much room the model takes in a gateway's wasm object.
import { sumOf } from "../../../../shared/util/collections.ts";
import { storedBytes } from "../../../../shared/util/json.ts";
import type { Auth, Limit, RuleConfig } from "../../model/config.ts";
import type { ActionSet } from "./types.ts";

/** What one object can hold, less room for all that surrounds the action sets. */
export const LARGEST_SETS_BYTES = 1_490_000;

/** `isText` says that the object holds its JSON inside a string. */
export function bytesOfSets(sets: ActionSet[], isText: boolean): number {
  const json = JSON.stringify(sets);
  return storedBytes(isText ? JSON.stringify(json) : json);
}

// Rules share their sets and their code, so these three only tell which of them take more room than others.

export function weightOfRule({ hostnames, match, protection: { auth, limits } }: RuleConfig): number {
  const texts = [...hostnames, ...match.map(({ cel }) => cel), auth?.name ?? ""];
  return weightOf(texts) + weightOfWhen(auth) + weightOfLimits(limits);
}

export function weightOfWhen(auth: Auth | undefined): number {
  return weightOf(auth?.when?.predicates ?? []);
}

export function weightOfLimits(limits: Limit[]): number {
  return sumOf(limits, ({ namespace, identifier, presence, predicates, counters, usagePointers = [] }) =>
    weightOf([namespace, identifier, ...presence, ...predicates, ...counters, ...usagePointers]),
  );
}

function weightOf(texts: string[]): number {
  return sumOf(texts, (text) => storedBytes(JSON.stringify(text)));
}
