// A bad edit must not lift a limit, so a path that cannot get what its policies ask for keeps what it has. Sluice keeps no
// other copy of that than the gateway's stored rules.

import { kinds } from "../../../shared/api/kinds.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { indexBy, present, sameItems, unique } from "../../../shared/util/collections.ts";
import { type Limit, sourcesOf, UNPROTECTED } from "../model/config.ts";
import { isAuth, locatorOf, routeIdOf, ruleNameOf } from "../model/identity.ts";
import type { KnownPolicy, StoredGateway } from "../output/stored-gateway.ts";
import { matchesOn } from "../translate/matches.ts";
import { absent, type PathPlan, type PolicyPlan } from "../translate/plan.ts";
import { storedRuleFor } from "../translate/same-requests.ts";

const UNITS = [
  [kinds.RateLimitPolicy.kind, "requests"],
  [kinds.TokenRateLimitPolicy.kind, "tokens"],
] as const;

/** The function that it returns gives back the same plan for a path that has nothing to keep. `blocked` is why it gets no new limits. */
export function lastGoodLimitsOf(stored: StoredGateway): (plan: PathPlan, blocked: Problem | undefined) => PathPlan {
  const hasUnusableSource = [...stored.policies.values()].some(({ problem }) => problem);

  return (plan, blocked) => {
    const { policies } = plan;
    const hasFault = policies.some(({ badExpressions, blockedBy }) => badExpressions[0] ?? blockedBy);
    if (!hasFault && !blocked && !hasUnusableSource) return plan;

    const enforced = UNITS.map(([kind, unit]) => {
      const wanted = policies.find((one) => one.kind === kind && !one.effective?.ifEnforced) ?? absent(kind);
      return retainLimits(wanted, lastGoodLimits(plan, unit, stored), blocked, stored);
    });
    const shadows = policies.filter(({ effective }) => effective?.ifEnforced);
    const retained = [
      ...policies.filter(isAuth),
      ...enforced.filter(({ effective, isLastGood }) => effective ?? isLastGood),
      ...shadows.map((shadow) => retainShadow(shadow, enforced, blocked)),
    ];
    return sameItems(retained, policies) ? plan : { ...plan, policies: retained };
  };
}

function retainLimits(
  wanted: PolicyPlan,
  lastGood: Limit[],
  blocked: Problem | undefined,
  stored: StoredGateway,
): PolicyPlan {
  const { effective, given, badExpressions } = wanted;
  const outcomes = effective?.outcomes ?? [];
  const joined = (fresh: Limit[], old: Limit[], blockedBy?: Problem): PolicyPlan => {
    const replaced = new Set(fresh.map(({ identifier }) => identifier));
    const kept = old.filter(({ identifier }) => !replaced.has(identifier));
    if (kept.length === 0 && !blockedBy) return wanted;
    return { ...wanted, given: { limits: [...fresh, ...kept] }, isLastGood: kept.length > 0, blockedBy };
  };

  const noRoom = wanted.blockedBy ?? blocked;
  if (noRoom) return joined([], lastGood, noRoom);
  // An invalid policy has no place in the merge. It might displace any limit but those of `overrides`.
  const invalid = knownSourcesOf(lastGood, stored).find(({ problem }) => problem)?.problem;
  const overriding = outcomes.flatMap(({ policy: { object, overrides } }) => (overrides ? object : []));
  if (invalid)
    return joined(
      given.limits.filter(({ sources }) => overriding.includes(sources[0])),
      lastGood,
      invalid,
    );
  if (badExpressions.length === 0) return wanted;

  // The good limits apply. Beside them stay those that a faulty policy had, and those that it may have displaced.
  const displaced = outcomes.flatMap(({ policy, lostTo }) => (lostTo.length > 0 ? policy : []));
  const keeping = new Set([...badExpressions, ...displaced].map(({ object }) => locatorOf(object)));
  return joined(
    given.limits,
    lastGood.filter(({ sources }) => sources.some((one) => keeping.has(locatorOf(one)))),
  );
}

/** A shadow policy has no last good limits, since it protects nothing. */
function retainShadow(wanted: PolicyPlan, enforced: PolicyPlan[], blocked: Problem | undefined): PolicyPlan {
  const own = wanted.effective?.outcomes.map(({ policy }) => locatorOf(policy.object)) ?? [];
  // Last good limits can date from when this policy was enforced. They go on refusing requests, and counting them.
  const kept = enforced.find(({ given }) => sourcesOf(given).some((source) => own.includes(locatorOf(source))));
  const blockedBy = wanted.blockedBy ?? blocked ?? kept?.blockedBy ?? kept?.badExpressions[0];
  return blockedBy ? { ...wanted, given: UNPROTECTED, blockedBy } : wanted;
}

function knownSourcesOf(limits: Limit[], { policies }: StoredGateway): KnownPolicy[] {
  return present(unique(sourcesOf({ limits }).map(locatorOf)).map((locator) => policies.get(locator)));
}

/**
 * The limits that the path's requests have now. If its matches have changed too, it takes those of the stored rule of its
 * name, or else those that its route has elsewhere, if their policies apply to this path too.
 */
function lastGoodLimits({ path, rule }: PathPlan, unit: Limit["unit"], stored: StoredGateway): Limit[] {
  const rules = stored.rulesByRoute.get(routeIdOf(path)) ?? [];
  const names = path.hostnames.map((hostname) => ruleNameOf({ path, index: 0, hostname }));
  // Once all the policies behind some limits have been deleted, those limits must go too.
  const candidates = rules.flatMap((one) => {
    const { name, routes, protection } = one;
    const limits = protection.limits.filter((limit) => limit.unit === unit && !limit.isShadow);
    const depths = knownSourcesOf(limits, stored).map(({ target }) => path.nodes.indexOf(target ?? ""));
    return depths.length > 0 ? { rule: one, name, routes, limits, depths } : [];
  });
  const taking = new Set(matchesOn(path, rule).map((match) => storedRuleFor(match, rules)));
  const followed = candidates.filter((one) => taking.has(one.rule)).flatMap(({ limits }) => limits);
  if (followed.length > 0) return [...indexBy(followed, ({ identifier }) => identifier).values()];

  // A rule that is surely this route's goes before one that may be its namesake's.
  const named = indexBy(
    candidates.toSorted((left, right) => right.routes.length - left.routes.length),
    ({ name }) => name,
  );
  const applying = candidates.filter(({ depths }) => !depths.includes(-1));
  applying.sort(
    (left, right) => Math.max(...right.depths) - Math.max(...left.depths) || right.depths.length - left.depths.length,
  );
  return (names.map((name) => named.get(name)).find(Boolean) ?? applying[0])?.limits ?? [];
}
