// The success filters by which Authorino tells the limits a caller's tier, and who the caller is.

import type { Plan } from "../../../../shared/api/kuadrant/extension-policies.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import { celString, treeOf } from "../../../../shared/cel/syntax.ts";
import { stringLiteral } from "../../../../shared/cel/tree.ts";
import { indexBy } from "../../../../shared/util/collections.ts";
import { fieldAt, type JsonRecord, listAt, sameJson } from "../../../../shared/util/json.ts";
import { FILTERS } from "../../model/auth.ts";
import type { AuthRule } from "../../model/config.ts";

/** Limits read it as `auth.kuadrant.plan` and `auth.kuadrant.caller`. */
export const TIER_FILTER = "kuadrant";
const TEST_PREFIX = `${TIER_FILTER}-tier-`;

/** The subject of a token, the Secret of an API key, a Kubernetes user, a certificate's name, or a plain identity. */
const CALLER = `[auth.identity].map(i, type(i) == string ? i : type(i) != map ? 'anonymous'
  : has(i.sub) ? (has(i.iss) ? string(i.iss) + ' ' : '') + string(i.sub)
  : has(i.data) && has(i.metadata) ? i.metadata['namespace'] + '/' + i.metadata.name
  : has(i.user) && type(i.user) == map && has(i.user.username) ? string(i.user.username)
  : ['CommonName', 'username', 'client_id', 'email'].filter(k, k in i).map(k, string(i[k]))[?0].orValue('anonymous'))[0]`;

/**
 * CEL cannot catch an error, and a caller without a tier is not counted. So each predicate is the `when` of a filter of its
 * own, which Authorino skips if that is false or fails. The last filter takes the first tier whose filter has run.
 */
export function tierFilters(plans: Plan[], source: KubeObject): AuthRule[] {
  const filter = (name: string, value: JsonRecord): AuthRule => ({
    family: FILTERS,
    name,
    value: { ...value, metrics: false },
    source,
  });
  const tiers = plans.map(({ tier }) => celString(tier, '"')).join(", ");
  const first = `[${plans.map((_, index) => index).join(", ")}].filter(i, '${TEST_PREFIX}' + string(i) in auth.response)[0]`;
  const properties = { plan: { expression: `[${tiers}][${first}]` }, caller: { expression: CALLER } };
  // The priorities put these before the policy's own filters, which may read the tier.
  return [
    ...plans.map(({ predicate }, index) =>
      filter(TEST_PREFIX + index, { when: [{ predicate }], plain: { expression: "true" }, priority: -2 }),
    ),
    filter(TIER_FILTER, { json: { properties }, priority: -1 }),
  ];
}

export function isTierFilter({ family, name }: Pick<AuthRule, "family" | "name">): boolean {
  return (name === TIER_FILTER || name.startsWith(TEST_PREFIX)) && sameJson(family, FILTERS);
}

export type Tier = Pick<Plan, "tier" | "predicate"> & { source: KubeObject };

/** The reverse of `tierFilters`. It is empty for any other filters, such as Kuadrant's. */
export function tiersIn(rules: AuthRule[]): Tier[] {
  const filters = indexBy(rules.filter(isTierFilter), ({ name }) => name);
  const choice = fieldAt(filters.get(TIER_FILTER)?.value, ["json", "properties", "plan", "expression"]);
  const tree = typeof choice === "string" ? treeOf(choice) : undefined;
  const names = tree?.op === "[]" && tree.args[0].op === "list" ? tree.args[0].args.map(stringLiteral) : [];
  return names.flatMap((tier, index) => {
    const filter = filters.get(TEST_PREFIX + index);
    const predicate = fieldAt(listAt(filter?.value, ["when"])[0], ["predicate"]);
    return filter && tier !== undefined && typeof predicate === "string"
      ? { tier, predicate, source: filter.source }
      : [];
  });
}
