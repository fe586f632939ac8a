// Finds limits that count nothing, because they read a part of `auth` that no AuthConfig on their rules exports.
import { type DesiredCondition, falseCondition } from "../../../shared/api/conditions.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { present } from "../../../shared/util/collections.ts";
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
  const specs = paths().map((path) => {
    const { write, stored } = plan.byPath.get(path) ?? {};
    return (write?.desired ?? stored)?.spec;
  });
  const idle = guardedLimits(policy.entries).flatMap(({ name, presence }) => {
    const [, filter, property] = unexportedBy(specs, presence) ?? [];
    if (filter === undefined) return [];
    const lacking = property === undefined ? "" : ` with the property ${property}`;
    return `the limit ${name} counts nothing: no AuthPolicy on its rules has a success filter named ${filter}${lacking}`;
  });
  return idle.length > 0 ? falseCondition("AuthNotExported", summarise(idle)) : undefined;
}

/** A presence test such as `'user' in auth.identity`. */
const NEEDS_EXPORT = /^'([^'\\]*)' in auth(?:\.(\w+)|\[['"]([^'"\\]*)['"]\])?$/;

/** The first field that a limit needs and that none of these AuthConfig specs exports, such as `["auth", "identity", "user"]`. */
export function unexportedBy(specs: unknown[], presence: string[]): string[] | undefined {
  const needed = presence.flatMap((test) => {
    const [, key, dotted, indexed] = NEEDS_EXPORT.exec(test) ?? [];
    return key === undefined ? [] : [present([dotted ?? indexed, key])];
  });
  const missing = needed.find((field) => !specs.some((spec) => mayExport(spec, field)));
  return missing && ["auth", ...missing];
}

/** Only a `json` filter lists its properties. A `plain` one may give any. */
function mayExport(spec: unknown, [filter, property]: string[]): boolean {
  return Object.entries(recordAt(spec, FILTERS)).some(([name, rule]) => {
    if ((fieldAt(rule, ["key"]) || name) !== filter) return false;
    return (
      property === undefined ||
      !fieldAt(rule, ["json"]) ||
      Object.hasOwn(recordAt(rule, ["json", "properties"]), property)
    );
  });
}
