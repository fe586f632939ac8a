// A bad edit must not open a route. Its requests keep the auth that the same policies gave them, or else are denied.

import { kinds } from "../../../shared/api/kinds.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { NodeId } from "../../../shared/gateway-api/graph.ts";
import { unique } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { checkExpression } from "../expressions/check.ts";
import { needsCredentials } from "../model/auth.ts";
import { type Auth, sourcesOf, UNPROTECTED } from "../model/config.ts";
import { isAuth, isUnnamed, locatorOf } from "../model/identity.ts";
import { rulesOfSpec } from "../output/auth-configs.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { absent, type PathPlan, type PolicyPlan, withAuth } from "../translate/plan.ts";
import { storedAuthOf } from "../translate/same-requests.ts";
import { storedTiersFor, tierFiltersIn, withTiers } from "../translate/tiers.ts";

/** Gives back the same plan for a path that has nothing to keep. `noRoom` is why its auth gets no new `when`. */
export function withLastGoodAuth(plan: PathPlan, stored: StoredGateway, noRoom: Problem | undefined): PathPlan {
  const { authName, policies } = plan;
  if (authName === undefined) return plan;
  const wanted = policies.find(isAuth);
  const keep = (auth: Auth): PathPlan => {
    const given = { auth: { ...auth, when: soundWhen(auth) }, limits: [] };
    return withAuth(
      { ...plan, authName: auth.name },
      { ...(wanted ?? absent(kinds.AuthPolicy.kind)), given, isLastGood: true },
    );
  };
  const asked = wanted?.asked.auth;
  if (!wanted || !asked) {
    const auth = stored.authByName.get(authName);
    return auth ? keep(auth) : plan;
  }

  const fault = wanted.badAuthRules ?? wanted.blockedBy;
  if (fault) {
    const auth = storedAuthOf(plan, stored);
    // A route's own fault must not keep a new policy of its gateway away from it.
    const isRoutes = wanted.contenders?.some(
      (one) => locatorOf(one.object) === locatorOf(fault.object) && isOfRoute(one.target),
    );
    const isKept = auth && (haveSameSources(auth, asked) || (!isRoutes && mayStandIn(auth, wanted, stored)));
    return isKept ? keep(auth) : plan;
  }

  let changes = keptTiers(plan, asked, stored);
  const keepsWhen = asked.when && (wanted.badExpressions.length > 0 || noRoom);
  if (keepsWhen) {
    // Another policy's predicates could exempt requests that these policies mean to check. With none, all are checked.
    const auth = storedAuthOf(plan, stored);
    changes = { ...changes, when: auth && haveSameSources(auth, asked) ? soundWhen(auth) : undefined };
  }
  if (!changes) return plan;
  return withAuth(plan, {
    ...wanted,
    asked: { auth: { ...asked, ...changes, when: asked.when }, limits: [] },
    given: { auth: { ...asked, ...changes }, limits: [] },
    blockedBy: keepsWhen ? noRoom : undefined,
  });
}

/** Tiers and limits must agree. So while a plan's limits cannot change, the tiers that are stored with them stay too. */
function keptTiers(plan: PathPlan, { name, rules = [] }: Auth, stored: StoredGateway): Partial<Auth> | undefined {
  const { tiers, oversizedTiers, policies } = plan;
  const limits = policies.find(({ kind }) => kind === kinds.RateLimitPolicy.kind);
  if (!tiers || (tiers.tierFilters && !oversizedTiers && !(limits?.isLastGood && limits.blockedBy))) return undefined;
  const own = tierFiltersIn(stored.authConfigs.get(storedAuthOf(plan, stored)?.name ?? name), tiers.object);
  const sources = oversizedTiers ? [] : unique(sourcesOf(limits?.given ?? UNPROTECTED));
  const paired = sources.map((source) => storedTiersFor(source, tiers.object, stored)).find(({ length }) => length > 0);
  return { rules: withTiers(rules, paired ?? own) };
}

export function haveSameSources(left: Auth, right: Auth): boolean {
  return sameJson(left.sources.map(locatorOf).sort(), right.sources.map(locatorOf).sort());
}

/** Whether stored auth may go on serving requests whose policies have changed: it needs credentials, and the route's own are the same. */
export function mayStandIn(auth: Auth, { asked, contenders = [] }: PolicyPlan, stored: StoredGateway): boolean {
  const spec = stored.authConfigs.get(auth.name)?.spec;
  if (needsCredentials({ ...auth, rules: rulesOfSpec(spec, auth.sources[0]) }) !== "yes") return false;
  if (auth.sources.some(isUnnamed)) return true;
  const before = auth.sources.map(locatorOf).filter((locator) => isOfRoute(stored.policies.get(locator)?.target));
  const now = contenders.flatMap(({ object, target }) =>
    isOfRoute(target) && asked.auth?.sources.includes(object) ? locatorOf(object) : [],
  );
  return sameJson(before.sort(), unique(now).sort());
}

function isOfRoute(target: NodeId | undefined): boolean {
  return !target?.startsWith(`${kinds.Gateway.kind} `);
}

/** Kuadrant stores predicates that wait for the request's body, and the request passes meanwhile. */
function soundWhen({ when }: Auth): Auth["when"] {
  return when?.predicates.every((text) => checkExpression(text, "predicate").value) ? when : undefined;
}
