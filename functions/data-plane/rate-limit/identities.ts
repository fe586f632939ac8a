// Finds limits that count nothing, because they read a part of `auth` that no AuthConfig on their rules exports.
import { type DesiredCondition, falseCondition } from "../../../shared/api/conditions.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { summarise } from "../../../shared/util/format.ts";
import { fieldAt, recordAt } from "../../../shared/util/json.ts";
import type { AuthConfigsPlan } from "../auth/auth-configs.ts";
import { FILTERS } from "../auth/policy.ts";
import { guardedLimits } from "./policy.ts";

/**
 * The condition `Counting`, which a policy has only while it is false. `Enforced` stays true meanwhile, as it does under
 * kuadrant-operator: the limit is in place, and a request that lacks what it reads skips it.
 */
export function countingCondition(
  policy: Policy,
  paths: () => Path[],
  plan: AuthConfigsPlan,
): DesiredCondition | undefined {
  if (!policy.entries.some((entry) => "withoutAuth" in entry)) return undefined;
  const exported = new Set(
    paths().flatMap((path) => {
      const { write, stored } = plan.byPath.get(path) ?? {};
      return filtersOf(write?.desired ?? stored);
    }),
  );
  const idle = guardedLimits(policy.entries).flatMap(({ name, presence }) => {
    const needed = presence.flatMap((test) => /^'([^'\\]*)' in auth$/.exec(test)?.[1] ?? []);
    const missing = needed.find((filter) => !exported.has(filter));
    return missing
      ? `the limit ${name} counts nothing: no AuthPolicy on its rules has a success filter named ${missing}`
      : [];
  });
  return idle.length > 0 ? falseCondition("AuthNotExported", summarise(idle)) : undefined;
}

function filtersOf(authConfig: KubeObject | undefined): unknown[] {
  return Object.entries(recordAt(authConfig?.spec, FILTERS)).map(([name, rule]) => fieldAt(rule, ["key"]) ?? name);
}
