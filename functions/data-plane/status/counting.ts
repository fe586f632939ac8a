// Finds limits that count nothing, because they read a part of `auth` that no AuthConfig on their rules exports.
import { type DesiredCondition, falseCondition } from "../../../shared/api/conditions.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import { summarise } from "../../../shared/util/format.ts";
import { FILTERS, firstUnexported, rulesIn } from "../model/auth.ts";
import { rulesOfSpec } from "../output/auth-configs.ts";
import { limitsAmong } from "../policies/rate-limit/policy.ts";
import { type Outcome, winsOf } from "./outcome.ts";

/**
 * The condition `Counting`, which a policy has only while it is false. `Enforced` stays true meanwhile, as it does under
 * kuadrant-operator: the limit is in place, and a request that lacks what it reads skips it.
 */
export function countingOf({ object, entries }: Policy, outcome: Outcome): DesiredCondition | undefined {
  const limits = limitsAmong(entries);
  if (!limits.some(({ withoutAuth, guard }) => withoutAuth ?? guard?.withoutAuth)) return undefined;
  const filters = winsOf(object, outcome).flatMap(({ gateway, plan }) => {
    const { rules, stored } = gateway.outputs.authConfigs.get(plan.path) ?? {};
    return rulesIn(FILTERS, rules ?? rulesOfSpec(stored?.spec, object));
  });
  const idle = limits.flatMap(({ name, authFields, guard }) => {
    const [, filter, property] = firstUnexported([...(guard?.authFields ?? []), ...authFields], filters) ?? [];
    if (filter === undefined) return [];
    const lacking = property === undefined ? "" : ` with the property ${property}`;
    return `the limit ${name} counts nothing: no AuthPolicy on its rules has a success filter named ${filter}${lacking}`;
  });
  return idle.length > 0 ? falseCondition("AuthNotExported", summarise(idle)) : undefined;
}
