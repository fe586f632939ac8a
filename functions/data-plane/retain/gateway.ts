// From what a gateway should do to what it gets: where a policy is faulty or a budget is used up, what is stored stays.

import { formatRef } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { sameItems } from "../../../shared/util/collections.ts";
import { type BlockedRoutes, LARGEST_SHARE, NONE_BLOCKED } from "../model/budget.ts";
import { type GatewayConfig, isProtectedBy, type RuleConfig, UNPROTECTED } from "../model/config.ts";
import { routeIdOf, routesNamed, spansRoutes } from "../model/identity.ts";
import type { WasmForm } from "../output/providers/provider.ts";
import type { Encoder } from "../output/wasm/encode.ts";
import { bytesOfSets, LARGEST_SETS_BYTES } from "../output/wasm/sizes.ts";
import { withPaths } from "../translate/config.ts";
import { type GatewayPlan, type PathPlan, protectionOf } from "../translate/plan.ts";
import { withSafeAuthNames } from "./auth-names.ts";
import { CONCESSIONS, type Concession, routesToConcede } from "./budget.ts";
import { frozenProblem, whyUnkeepable } from "./frozen.ts";
import { lastGoodLabels, RESERVED_BYTES, retainLabels } from "./labels.ts";
import { lastGoodLimitsOf } from "./last-good.ts";
import { withLastGoodAuth } from "./last-good-auth.ts";
import { withFallbacksFor, withStoredRules } from "./stored-rules.ts";

export interface Constraints {
  /** The form of its wasm object. Undefined if it has no provider. */
  form: WasmForm | undefined;
  encode: Encoder;
  frozenBecause: string | undefined;
  /** The routes that get no new limits, because Limitador cannot take them. */
  withoutNewLimits: BlockedRoutes;
  /** An invalid route is on no path, but must not lose its rules for that. */
  invalidRoutes: Problem[];
  /** Set while AuthPolicies cannot be read or served. */
  keepsStoredAuth: boolean;
  /** Set while the gateway may not have loaded its stored configuration yet. */
  isSettling: boolean;
}

type Conceded = Record<Concession, BlockedRoutes>;

export function retain(wanted: GatewayPlan, constraints: Constraints): GatewayPlan {
  const { form, encode, frozenBecause, withoutNewLimits, invalidRoutes } = constraints;
  if (frozenBecause) return frozen(wanted, frozenBecause);
  if (!form)
    return withPaths(
      wanted,
      wanted.paths.map((plan) => unwritten(plan, withoutNewLimits)),
    );

  const bytesOf = ({ config }: GatewayPlan, labels: GatewayConfig["labels"]): number =>
    bytesOfSets(encode({ ...config, labels }), form.isText);
  const storedLabels = lastGoodLabels(wanted);
  let conceded: Conceded = { limits: withoutNewLimits, when: NONE_BLOCKED, route: wanted.oversized };
  let target = concede(wanted, conceded, constraints);
  let bytes = bytesOf(target, storedLabels);
  for (const concession of CONCESSIONS) {
    while (bytes > LARGEST_SETS_BYTES * LARGEST_SHARE) {
      const routes = routesToConcede(target, concession, bytes);
      if ([...routes.keys()].every((route) => conceded[concession].has(route))) break;
      conceded = { ...conceded, [concession]: new Map([...routes, ...conceded[concession]]) };
      target = concede(wanted, conceded, constraints);
      bytes = bytesOf(target, storedLabels);
    }
  }

  const unkeepable = whyUnkeepable(target, invalidRoutes);
  if (unkeepable) return frozen(wanted, unkeepable);
  // The rules that another version stored can take more room as this one compiles them.
  if (bytes > LARGEST_SETS_BYTES + RESERVED_BYTES)
    return frozen(wanted, `even its stored rules would be over the limit of ${LARGEST_SETS_BYTES} bytes`);
  const telemetry = retainLabels(target, (labels) => bytesOf(target, labels));
  const config = { ...target.config, labels: telemetry.labels };
  return { ...target, telemetry, config, actionSets: encode(config) };
}

/** The wanted plan with the last good limits, auth and rules wherever the wanted ones cannot be had. */
function concede(wanted: GatewayPlan, conceded: Conceded, constraints: Constraints): GatewayPlan {
  const { stored } = wanted;
  const withLastGoodLimits = lastGoodLimitsOf(stored);
  const lastGood = wanted.paths.map((plan) => {
    const route = routeIdOf(plan.path);
    return withLastGoodAuth(
      withLastGoodLimits(plan, whyNoNewLimits(plan, conceded.limits)),
      stored,
      conceded.when.get(route),
    );
  });
  const paths = withSafeAuthNames(lastGood, stored, constraints.isSettling).map((plan) =>
    conceded.route.has(routeIdOf(plan.path)) ? unwritten(plan, conceded.route) : plan,
  );
  const plan = sameItems(paths, wanted.paths) ? wanted : withPaths({ ...wanted, oversized: conceded.route }, paths);
  const kept = keptRules(plan, constraints);
  if (kept.length === 0) return plan;
  const { rules, fallbacks, labels } = plan.config;
  const config = {
    rules: withStoredRules(rules, stored.config.rules, kept),
    fallbacks: withFallbacksFor(kept, fallbacks),
    labels,
  };
  return { ...plan, config };
}

/** Limits that span routes are blocked as if their namespace were a route. That holds for each path that wants one. */
function whyNoNewLimits(plan: PathPlan, blocked: BlockedRoutes): Problem | undefined {
  if (blocked.size === 0) return undefined;
  const shared = protectionOf(plan, "asked").limits.filter(spansRoutes);
  const routes = [routeIdOf(plan.path), ...shared.flatMap(({ namespace }) => routesNamed(namespace))];
  return routes.map((route) => blocked.get(route)).find(Boolean);
}

/** The stored rules that stay, though no path gives them. */
function keptRules(
  { stored, paths, oversized, stranded }: GatewayPlan,
  { invalidRoutes, keepsStoredAuth }: Constraints,
): RuleConfig[] {
  const keeping = new Set([...invalidRoutes.map(({ object }) => formatRef(object)), ...oversized.keys()]);
  if (keeping.size === 0 && !keepsStoredAuth && stranded.length === 0) return [];
  const written = new Set(paths.map(({ isWritten, authName }) => isWritten && authName));
  // Without its open rules, a route whose auth does not fit is denied.
  const wantingAuth = new Set(paths.flatMap(({ path, authName }) => (authName ? routeIdOf(path) : [])));
  return stored.config.rules.filter((rule) => {
    const { name, routes, protection } = rule;
    const { auth } = protection;
    // One without a name only ends a search, and is made anew.
    if (!name || (!auth && routes.every((route) => wantingAuth.has(route)))) return false;
    if (routes.some((route) => keeping.has(route)) || stranded.some((policy) => isProtectedBy(rule, policy)))
      return true;
    // A rule with auth whose route is unknown may belong to one of those routes.
    return auth && !written.has(auth.name) && (keepsStoredAuth || (keeping.size > 0 && routes.length === 0));
  });
}

/** For a path that Sluice writes no rules for. */
function unwritten(plan: PathPlan, blocked: BlockedRoutes): PathPlan {
  const reason = blocked.get(routeIdOf(plan.path));
  const policies = plan.policies.map((one) => ({
    ...one,
    given: UNPROTECTED,
    badExpressions: [],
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
