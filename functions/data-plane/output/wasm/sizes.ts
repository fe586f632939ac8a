// How much room the model takes in a gateway's wasm object. `isText` says that the object holds its JSON inside a string.
import { storedBytes } from "../../../../shared/util/json.ts";
import type { Auth, RuleConfig } from "../../model/config.ts";
import { requestDataOf } from "./config.ts";
import { actionSetsOf } from "./encode.ts";

/** What one object can hold, less room for all that surrounds the rules. */
export const LARGEST_RULES_BYTES = 1_490_000;

function encodedBytes(value: unknown, isText: boolean): number {
  const json = JSON.stringify(value);
  return storedBytes(isText ? JSON.stringify(json).slice(1, -1) : json);
}

export function bytesOfRules(rules: RuleConfig[], isText: boolean): number {
  return encodedBytes(actionSetsOf(rules), isText);
}

export function bytesOfWhen(auth: Auth | undefined, isText: boolean): number {
  return auth?.when ? encodedBytes(auth.when.predicates, isText) : 0;
}

export function bytesOfLabels(labels: Record<string, string>, isText: boolean): number {
  return encodedBytes(requestDataOf(labels) ?? {}, isText);
}
