// The result of a comparison, and the verdict on it.

import type { RuleChange } from "../../functions/data-plane/inspect.ts";
import type { Finding } from "../manifests/findings.ts";
import type { ObjectChange } from "./objects.ts";

type InEnvironment = { environment?: string };

export interface Changes {
  rules: (RuleChange & InEnvironment)[];
  workloads: (ObjectChange & InEnvironment)[];
  /** The input that a change could hide in, since it cannot be read or built. */
  unread: Finding[];
  /** The errors and warnings that the old files do not have. */
  findings: Finding[];
  /** How many more both have. */
  knownFindings: number;
}

export type Comparison = Changes & Acceptances;

export type AnyDifference = Changes["rules" | "workloads"][number]["differences"][number];

export interface Acceptances {
  /** For each loss, its id and, if it is accepted, the reason. */
  losses: Map<AnyDifference, { id: string; reason?: string }>;
  /** About the acceptances that cover nothing. */
  notes: Finding[];
}

export type Verdict = "same" | "stronger" | "weaker" | "may be weaker";

export function differencesIn({ rules, workloads }: Changes): AnyDifference[] {
  return [...rules, ...workloads].flatMap(({ differences }): AnyDifference[] => differences);
}

/** An accepted loss does not count. */
export function verdictOf(comparison: Comparison): Verdict {
  const { unread, losses } = comparison;
  const open = [...losses].flatMap(([difference, { reason }]) => (reason ? [] : difference));
  if (open.some(({ isUncertain }) => !isUncertain)) return "weaker";
  if (open.length > 0 || unread.length > 0) return "may be weaker";
  return differencesIn(comparison).some(({ change }) => change === "gained") ? "stronger" : "same";
}

export function losesAny(comparison: Comparison): boolean {
  return verdictOf(comparison).endsWith("weaker");
}
