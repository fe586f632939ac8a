// Compares two protections for a set of requests: before and after a change, or as stored and as wanted.

import type { Protection } from "../../model/config.ts";
import { meaningOf } from "../proof/meaning.ts";
import type { RequestSet } from "../proof/request-set.ts";
import { authDifferences } from "./auth.ts";
import { type Difference, keyOfProtection } from "./differences.ts";
import { limitDifferences } from "./limits.ts";

export function differencesBetween(before: Protection, after: Protection, requests: RequestSet): Difference[] {
  if (keyOfProtection(before) === keyOfProtection(after)) return [];
  const was = meaningOf(before);
  const is = meaningOf(after);
  return [...authDifferences(was, is, requests), ...limitDifferences(was, is, requests)];
}
