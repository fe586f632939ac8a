// An AuthConfig is named by its rule's position, and Authorino loads an edit whether or not the gateway has been updated.
// So an edit in place could give its rules to other requests, and an edit that is refused could leave weaker rules in force.
// Where either is possible, the new rules get a temporary name, and the gateway switches to them in one write.

import { isReady } from "../../../shared/api/conditions.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { fieldAt, sameJson, stringifyJson } from "../../../shared/util/json.ts";
import { AUTHENTICATION, AUTHORIZATION, exportOf, FILTERS, PATTERNS, rulesIn } from "../model/auth.ts";
import type { Auth, AuthRule, Protection, RuleConfig } from "../model/config.ts";
import { isAuth, temporaryAuthName } from "../model/identity.ts";
import { comparableSpec, filtersIn, hasRefusedEdit, specOf } from "../output/auth-configs.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { TIER_FILTER } from "../policies/plan/tier-filters.ts";
import { matchesOn } from "../translate/matches.ts";
import { type PathPlan, type PolicyPlan, withAuth } from "../translate/plan.ts";
import { hasSameMatch, takesNoRequest } from "../translate/same-requests.ts";
import { haveSameSources, mayStandIn } from "./last-good-auth.ts";

/** `isSettling` says that the gateway may still be running the configuration before its stored one. */
export function withSafeAuthNames(paths: PathPlan[], stored: StoredGateway, isSettling: boolean): PathPlan[] {
  const kept = new Set(paths.flatMap(({ policies, authName }) => (policies.find(isAuth)?.isLastGood ? authName : [])));

  return paths.map((plan) => {
    const wanted = plan.policies.find(isAuth);
    const asked = wanted?.asked.auth;
    if (!wanted || !asked?.rules || wanted.badAuthRules) return plan;
    const { name, rules } = asked;
    const held = stored.authConfigs.get(name);
    const users = stored.rulesByAuth.get(name) ?? [];
    const mayHaveMoved = isSettling && plan.path.route.object.metadata.generation !== 1;
    const mayEdit = users.length > 0 && !kept.has(name) && !mayHaveMoved && servesOnly(plan, wanted, users, stored);
    if (mayEdit && keepsExports(held, asked)) return plan;

    const isFree = !held && users.length === 0;
    if (isFree && stored.authByName.size === 0) return plan;
    const isAlike = held !== undefined && decidesAlike(held, rules) && keepsExports(held, asked);
    const temporary = temporaryAuthName(name, stringifyJson(specOf(rules)));
    const isAway = stored.authByName.has(temporary);
    if (isAway ? isAlike && isReady(held) : isFree || (isAlike && !hasRefusedEdit(held))) return plan;

    const renamed = ({ auth }: Protection): Protection => ({ auth: auth && { ...auth, name: temporary }, limits: [] });
    const nextAuthName = isAway && (isFree || (isAlike && users.length === 0)) ? name : undefined;
    return withAuth(
      { ...plan, authName: temporary, nextAuthName },
      { ...wanted, asked: renamed(wanted.asked), given: renamed(wanted.given) },
    );
  });
}

/** Whether the stored rules that name an AuthConfig take only this path's requests, for the same policies or ones that may stand in. */
function servesOnly({ path, rule }: PathPlan, wanted: PolicyPlan, users: RuleConfig[], stored: StoredGateway): boolean {
  const matches = matchesOn(path, rule);
  return users.every((user) => {
    const { auth } = user.protection;
    const hasSameSources = auth && wanted.asked.auth && haveSameSources(auth, wanted.asked.auth);
    // A rule without a name is a fallback, which takes any new route's requests.
    if (!user.name) return hasSameSources;
    const isOwn = takesNoRequest(user) || matches.some((match) => hasSameMatch(user, match));
    return isOwn && (hasSameSources || (auth && mayStandIn(auth, wanted, stored)));
  });
}

const DECIDING = [AUTHENTICATION, AUTHORIZATION, PATTERNS, ["metadata"]];

function decidesAlike(held: KubeObject, rules: AuthRule[]): boolean {
  const agree = (left: unknown, right: unknown): boolean =>
    DECIDING.every((family) => sameJson(fieldAt(left, family), fieldAt(right, family)));
  const wanted = specOf(rules);
  return agree(held.spec, wanted) || agree(comparableSpec(held.spec), comparableSpec(wanted));
}

/** The stored limits count only the requests that have the values, and the tiers, that they read. */
function keepsExports(held: KubeObject | undefined, { rules = [], sources: [source] }: Auth): boolean {
  const exportsOf = (filter: AuthRule): string[] => {
    const { name, properties = [] } = exportOf(filter);
    const tiers =
      name === TIER_FILTER ? fieldAt(filter.value, ["json", "properties", "plan", "expression"]) : undefined;
    return [name, ...properties.map((property) => `${name}.${property}`), String(tiers ?? name)];
  };
  const stored = filtersIn(held, source).flatMap(exportsOf);
  const wanted = new Set(stored.length > 0 ? rulesIn(FILTERS, rules).flatMap(exportsOf) : []);
  return stored.every((one) => wanted.has(one));
}
