// A bad edit must not lift a limit or open a route, so a path that cannot get what its policies ask for keeps what it has.
// Sluice keeps no other copy of that than the gateway's stored rules.
import { kinds } from "../../../shared/api/kinds.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { groupBy, indexBy, present, sameItems, unique } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { checkExpression } from "../expressions/check.ts";
import { type Auth, type Limit, type RuleConfig, sourcesOf, UNPROTECTED } from "../model/config.ts";
import { isAuth, locatorOf, routeIdOf, ruleNameOf } from "../model/identity.ts";
import type { KnownPolicy, StoredGateway } from "../output/stored-gateway.ts";
import type { PathPlan, PolicyPlan } from "../translate/plan.ts";

/** Why a path gets no new limits, and why its auth gets no new `when`. */
export type Blocks = { limits?: Problem; when?: Problem };

const UNITS = [
  [kinds.RateLimitPolicy.kind, "requests"],
  [kinds.TokenRateLimitPolicy.kind, "tokens"],
] as const;

/** The function that it returns gives back the same plan for a path that has nothing to keep. */
export function lastGoodOf(stored: StoredGateway): (plan: PathPlan, blocks: Blocks) => PathPlan {
  const hasUnusableSource = [...stored.policies.values()].some(({ problem }) => problem);
  const owned = stored.config.rules.flatMap((rule) => rule.routes.map((route) => ({ route, rule })));
  const byRoute = groupBy(owned, ({ route }) => route);

  return (plan, blocks) => {
    const { path, policies, authName } = plan;
    const auth = policies.find(isAuth);
    const hasFault = policies.some(({ badExpression, blockedBy }) => badExpression ?? blockedBy);
    if (!hasFault && !blocks.limits && !blocks.when && !hasUnusableSource && (auth || !authName)) return plan;

    const rules = (byRoute.get(routeIdOf(path)) ?? []).map(({ rule }) => rule);
    const enforced = UNITS.map(([kind, unit]) => {
      const wanted = policies.find((one) => one.kind === kind && !one.effective?.ifEnforced) ?? absent(kind);
      return retainLimits(wanted, lastGoodLimits(path, unit, rules, stored), blocks.limits, stored);
    });
    const shadows = policies.filter(({ effective }) => effective?.ifEnforced);
    const retained = present([
      authName !== undefined && retainAuth(auth, stored.authByName.get(authName), blocks.when),
      ...enforced.filter(({ effective, isLastGood }) => effective ?? isLastGood),
      ...shadows.map((shadow) => retainShadow(shadow, enforced, blocks.limits)),
    ]);
    return sameItems(retained, policies) ? plan : { ...plan, policies: retained };
  };
}

function absent(kind: string): PolicyPlan {
  return { kind, effective: undefined, asked: UNPROTECTED, given: UNPROTECTED };
}

function retainAuth(wanted: PolicyPlan | undefined, stored: Auth | undefined, noRoom: Problem | undefined): PolicyPlan {
  const asked = wanted?.asked.auth;
  if (!wanted || !asked?.rules) {
    const plan = wanted ?? absent(kinds.AuthPolicy.kind);
    return stored
      ? { ...plan, given: { auth: { ...stored, when: soundWhen(stored) }, limits: [] }, isLastGood: true }
      : plan;
  }
  if (!asked.when || (!wanted.badExpression && !noRoom)) return wanted;
  // Another policy's predicates could exempt requests that these policies mean to check. With none, all are checked.
  const locatorsOf = ({ sources }: Auth): string[] => sources.map(locatorOf).sort();
  const when = stored && sameJson(locatorsOf(stored), locatorsOf(asked)) ? soundWhen(stored) : undefined;
  return { ...wanted, given: { auth: { ...asked, when }, limits: [] }, blockedBy: noRoom };
}

/** Kuadrant stores predicates that wait for the request's body, and the request passes meanwhile. */
function soundWhen({ when }: Auth): Auth["when"] {
  return when?.predicates.every((text) => checkExpression(text, "predicate").value) ? when : undefined;
}

function retainLimits(
  wanted: PolicyPlan,
  lastGood: Limit[],
  blocked: Problem | undefined,
  stored: StoredGateway,
): PolicyPlan {
  const blockedBy =
    wanted.blockedBy ?? blocked ?? knownSourcesOf(lastGood, stored).find(({ problem }) => problem)?.problem;
  if (lastGood.length > 0 && (blockedBy || wanted.badExpression)) {
    return { ...wanted, given: { limits: lastGood }, isLastGood: true, blockedBy };
  }
  return blockedBy ? { ...wanted, given: UNPROTECTED, blockedBy } : wanted;
}

/** A shadow policy has no last good limits, since it protects nothing. */
function retainShadow(wanted: PolicyPlan, enforced: PolicyPlan[], blocked: Problem | undefined): PolicyPlan {
  const own = wanted.effective?.outcomes.map(({ policy }) => locatorOf(policy.object)) ?? [];
  // Last good limits can date from when this policy was enforced. They go on refusing requests, and counting them.
  const kept = enforced.find(({ given }) => sourcesOf(given).some((source) => own.includes(locatorOf(source))));
  const blockedBy = wanted.blockedBy ?? blocked ?? kept?.blockedBy ?? kept?.badExpression;
  return blockedBy ? { ...wanted, given: UNPROTECTED, blockedBy } : wanted;
}

function knownSourcesOf(limits: Limit[], { policies }: StoredGateway): KnownPolicy[] {
  return present(unique(sourcesOf({ limits }).map(locatorOf)).map((locator) => policies.get(locator)));
}

/**
 * `rules` are the stored ones of the path's route. A rule's name changes with its listener, hostname and position. So a
 * path without a rule of its name takes the limits that its route has elsewhere, if their policies apply to this path too.
 */
function lastGoodLimits(path: Path, unit: Limit["unit"], rules: RuleConfig[], stored: StoredGateway): Limit[] {
  const names = path.hostnames.map((hostname) => ruleNameOf({ path, index: 0, hostname }));
  // Once all the policies behind some limits have been deleted, those limits must go too.
  const candidates = rules.flatMap(({ name, routes, protection }) => {
    const limits = protection.limits.filter((limit) => limit.unit === unit && !limit.isShadow);
    const depths = knownSourcesOf(limits, stored).map(({ target }) => path.nodes.indexOf(target ?? ""));
    return depths.length > 0 ? { name, routes, limits, depths } : [];
  });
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
