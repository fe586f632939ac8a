// All the routes of a gateway share one wasm object. This decides what gives way when they outgrow it.
import { formatRef } from "../../../shared/api/object.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import { type BlockedRoutes, overgrownRoutes, type RouteBytes, tooLarge } from "../model/budget.ts";
import type { RuleConfig } from "../model/config.ts";
import { routeIdOf } from "../model/identity.ts";
import { LARGEST_SETS_BYTES, weightOfLimits, weightOfRule, weightOfWhen } from "../output/wasm/sizes.ts";
import type { GatewayPlan } from "../translate/plan.ts";

/** In the order in which they give way: new limits, new exemptions from auth, and then all that is new in a route. */
export const CONCESSIONS = ["limits", "when", "route"] as const;

export type Concession = (typeof CONCESSIONS)[number];

/** The routes that must make this concession, if the plan's action sets take `bytes`. The result is an estimate. */
export function routesToConcede(plan: GatewayPlan, concession: Concession, bytes: number): BlockedRoutes {
  const { gateway, config, stored, paths } = plan;
  const wanted = indexBy(config.rules, ({ name }) => name);
  // A rule that Kuadrant stored does not name its route, unless it has limits.
  const weightOf = (rule: RuleConfig): RouteBytes => [
    rule.routes[0] ?? wanted.get(rule.name)?.routes[0],
    concededWeight(rule, concession),
  ];
  const spared = new Set(
    concession === "route" ? paths.flatMap(({ path, authName }) => (authName ? routeIdOf(path) : [])) : [],
  );
  return overgrownRoutes({
    fullness: bytes / LARGEST_SETS_BYTES,
    total: config.rules.map((rule) => [rule.routes[0], weightOfRule(rule)]),
    wanted: config.rules.map(weightOf),
    stored: () => stored.config.rules.map(weightOf),
    problem: tooLarge(gateway.object, `the action sets of ${formatRef(gateway.object)}`, LARGEST_SETS_BYTES),
    spared,
  });
}

function concededWeight(rule: RuleConfig, concession: Concession): number {
  const { auth, limits } = rule.protection;
  if (concession === "when") return weightOfWhen(auth);
  if (concession === "route") return weightOfRule(rule);
  // A rule without auth goes with its limits.
  return auth || limits.length === 0 ? weightOfLimits(limits) : weightOfRule(rule);
}
