// All the routes of a gateway share one wasm object. This decides what gives way when they outgrow it.
import { formatRef } from "../../../shared/api/object.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import { type BlockedRoutes, overgrownRoutes, type RouteBytes, tooLarge } from "../model/budget.ts";
import type { RuleConfig } from "../model/config.ts";
import { type RouteId, routeIdOf } from "../model/identity.ts";
import { isInexact } from "../model/match.ts";
import { bytesOfRules, bytesOfWhen, LARGEST_RULES_BYTES } from "../output/wasm/sizes.ts";
import type { GatewayPlan } from "../translate/plan.ts";

/** In the order in which they give way: new limits, new exemptions from auth, and then all that is new in a route. */
export const CONCESSIONS = ["limits", "when", "route"] as const;

export type Concession = (typeof CONCESSIONS)[number];

/** The routes that must make this concession for `excess` bytes to go. */
export function routesToConcede(
  plan: GatewayPlan,
  concession: Concession,
  excess: number,
  isText: boolean,
): BlockedRoutes {
  const { gateway, config, stored, paths } = plan;
  const wanted = indexBy(config.rules, ({ name }) => name);
  // A stored rule that calls nothing does not name its route.
  const bytesOf = (rule: RuleConfig): RouteBytes => [
    rule.routes[0] ?? wanted.get(rule.name)?.routes[0],
    concededBytes(rule, concession, isText),
  ];
  const spared = new Set(
    concession === "route" ? paths.flatMap(({ path, authName }) => (authName ? routeIdOf(path) : [])) : [],
  );
  const routes = overgrownRoutes({
    excess,
    wanted: config.rules.map(bytesOf),
    stored: () => stored.config.rules.map(bytesOf),
    problem: tooLarge(gateway.object, `the action sets of ${formatRef(gateway.object)}`, LARGEST_RULES_BYTES),
    spared,
  });
  return concession === "route" ? withAllInexact(routes, stored.config.rules, spared) : routes;
}

function concededBytes(rule: RuleConfig, concession: Concession, isText: boolean): number {
  const { auth } = rule.protection;
  if (concession === "when") return bytesOfWhen(auth, isText);
  const staying = concession === "limits" && auth ? [{ ...rule, protection: { auth, limits: [] } }] : [];
  return bytesOfRules([rule], isText) - bytesOfRules(staying, isText);
}

/**
 * Exact predicates are longer. If an upgrade to them does not fit, it is put off for all routes, and the stored rules stay
 * whole. The routes that are `spared` go ahead if they can, since an inexact rule lets some requests past auth.
 */
function withAllInexact(unfit: BlockedRoutes, stored: RuleConfig[], spared: Set<RouteId>): BlockedRoutes {
  const inexact = stored.filter(isInexact).flatMap(({ routes }) => routes);
  const problem = inexact.map((route) => unfit.get(route)).find(Boolean);
  const waiting = inexact.filter((route) => !spared.has(route));
  return problem ? new Map([...waiting.map((route) => [route, problem] as const), ...unfit]) : unfit;
}
