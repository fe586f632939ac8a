// From what a gateway should do to what it gets: where a policy is faulty or a budget is used up, what is stored stays.
import { formatRef } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { sameItems } from "../../../shared/util/collections.ts";
import { type BlockedRoutes, NONE_BLOCKED } from "../model/budget.ts";
import { type RuleConfig, UNPROTECTED } from "../model/config.ts";
import { routeIdOf } from "../model/identity.ts";
import type { WasmForm } from "../output/providers/provider.ts";
import { bytesOfRules, LARGEST_RULES_BYTES } from "../output/wasm/sizes.ts";
import { withPaths } from "../translate/config.ts";
import type { GatewayPlan, PathPlan } from "../translate/plan.ts";
import { CONCESSIONS, type Concession, routesToConcede } from "./budget.ts";
import { frozenProblem, whyUnkeepable } from "./frozen.ts";
import { retainLabels } from "./labels.ts";
import { lastGoodOf } from "./last-good.ts";
import { inStoredOrder, withStoredRules } from "./stored-rules.ts";

export interface Constraints {
  /** The form of its wasm object. Undefined if it has no provider. */
  form: WasmForm | undefined;
  frozenBecause: string | undefined;
  /** The routes that get no new limits, because Limitador cannot take them. */
  withoutNewLimits: BlockedRoutes;
  /** False if the filter that lowers hosts was not stored, or is not used. */
  lowersHosts: boolean;
  /** An invalid route is on no path, but must not lose its rules for that. */
  invalidRoutes: Problem[];
  /** Set while AuthPolicies cannot be read or served. */
  keepsStoredAuth: boolean;
}

type Conceded = Record<Concession, BlockedRoutes>;

export function retain(wanted: GatewayPlan, constraints: Constraints): GatewayPlan {
  const { form, frozenBecause, withoutNewLimits, invalidRoutes } = constraints;
  if (frozenBecause) return frozen(wanted, frozenBecause);
  if (!form)
    return withPaths(
      wanted,
      wanted.paths.map((plan) => unwritten(plan, withoutNewLimits)),
      false,
    );

  let conceded: Conceded = { limits: withoutNewLimits, when: NONE_BLOCKED, route: wanted.oversized };
  let target = concede(wanted, conceded, constraints);
  let bytes = bytesOfRules(target.config.rules, form.isText);
  for (const concession of CONCESSIONS) {
    if (bytes <= LARGEST_RULES_BYTES) break;
    const routes = routesToConcede(target, concession, bytes - LARGEST_RULES_BYTES, form.isText);
    if (routes.size === 0) continue;
    conceded = { ...conceded, [concession]: new Map([...routes, ...conceded[concession]]) };
    target = concede(wanted, conceded, constraints);
    bytes = bytesOfRules(target.config.rules, form.isText);
  }

  const unkeepable = whyUnkeepable(target, invalidRoutes);
  if (unkeepable) return frozen(wanted, unkeepable);
  const telemetry = retainLabels(target, bytes, form.isText);
  const rules = inStoredOrder(target.config.rules, wanted.stored.config.rules);
  return { ...target, telemetry, config: { ...target.config, rules, labels: telemetry.labels } };
}

/** The wanted plan with the last good limits, auth and rules wherever the wanted ones cannot be had. */
function concede(wanted: GatewayPlan, conceded: Conceded, constraints: Constraints): GatewayPlan {
  const { stored, config } = wanted;
  const withLastGood = lastGoodOf(stored);
  const paths = wanted.paths.map((plan) => {
    const route = routeIdOf(plan.path);
    if (conceded.route.has(route)) return unwritten(plan, conceded.route);
    return withLastGood(plan, { limits: conceded.limits.get(route), when: conceded.when.get(route) });
  });
  const isAsWanted = constraints.lowersHosts === config.lowersHosts && sameItems(paths, wanted.paths);
  const plan = isAsWanted
    ? wanted
    : withPaths({ ...wanted, oversized: conceded.route }, paths, constraints.lowersHosts);
  const rules = withStoredRules(plan.config.rules, stored.config.rules, keptRules(plan, constraints));
  return { ...plan, config: { ...plan.config, rules } };
}

/** The stored rules that stay, though no path gives them. */
function keptRules(
  { stored, paths, oversized }: GatewayPlan,
  { invalidRoutes, keepsStoredAuth }: Constraints,
): RuleConfig[] {
  const keeping = new Set([...invalidRoutes.map(({ object }) => formatRef(object)), ...oversized.keys()]);
  if (keeping.size === 0 && !keepsStoredAuth) return [];
  const written = new Set(paths.map(({ isWritten, authName }) => isWritten && authName));
  return stored.config.rules.filter(({ routes, protection: { auth } }) => {
    if (routes.some((route) => keeping.has(route))) return true;
    // A rule with auth whose route is unknown may belong to one of those routes.
    return auth && !written.has(auth.name) && (keepsStoredAuth || routes.length === 0);
  });
}

/** For a path that Sluice writes no rules for. */
function unwritten(plan: PathPlan, blocked: BlockedRoutes): PathPlan {
  const reason = blocked.get(routeIdOf(plan.path));
  const policies = plan.policies.map((one) => ({
    ...one,
    given: UNPROTECTED,
    badExpression: undefined,
    blockedBy: reason ?? one.blockedBy,
  }));
  return { ...plan, isWritten: false, policies };
}

function frozen(wanted: GatewayPlan, reason: string): GatewayPlan {
  const paths = wanted.paths.map((plan) => unwritten(plan, NONE_BLOCKED));
  return {
    ...wanted,
    paths,
    config: wanted.stored.config,
    limits: new Map(),
    frozen: frozenProblem(wanted.gateway, reason),
  };
}
