// The model as the module's action sets.
import type { KubeObject } from "../../../../shared/api/object.ts";
import { treeOf } from "../../../../shared/cel/syntax.ts";
import { present, unique, unlessEmpty } from "../../../../shared/util/collections.ts";
import { endingComment, readsAuth } from "../../expressions/check.ts";
import { calls } from "../../expressions/fields.ts";
import type { Auth, Limit, Protection, RuleConfig } from "../../model/config.ts";
import { isUnnamed, locatorOf } from "../../model/identity.ts";
import { type Action, type ActionSet, HITS_KEY, SERVICE } from "./config.ts";

const TOKENS_USED = 'responseBodyJSON("/usage/total_tokens")';

/** One call to Authorino or Limitador. If one expression of a call fails, none of its limits counts. */
export interface Call {
  service: string;
  auth?: Auth;
  limits: Limit[];
}

/**
 * The module starts a call once the one before is done, and a token report is done only when the response is. So behind
 * a report, auth would come too late. Shadow limits are only reported, so they go last. Otherwise this is Kuadrant's order.
 */
export function callsOf({ auth, limits }: Protection): Call[] {
  const among = (unit: Limit["unit"], isShadow: boolean): Limit[] =>
    limits.filter((limit) => limit.unit === unit && limit.isShadow === isShadow);
  const joint = (service: string, some: Limit[]): Call[] => (some.length > 0 ? [{ service, limits: some }] : []);

  const requests = joint(SERVICE.limit, among("requests", false));
  // A request only asks whether a token limit is used up. Its response says how much to count.
  const tokens = among("tokens", false).flatMap((limit) => [
    { service: SERVICE.check, limits: [limit] },
    { service: SERVICE.report, limits: [limit] },
  ]);
  const shadows = [...joint(SERVICE.shadow, among("requests", true)), ...joint(SERVICE.shadow, among("tokens", true))];
  if (!auth) return [...tokens, ...requests, ...shadows];
  const check = { service: SERVICE.auth, auth, limits: [] };
  const first = among("requests", false).some(mustFollowAuth) ? [check, ...requests] : [...requests, check];
  return [...first, ...tokens, ...shadows];
}

/** Whether it reads `auth`. A limit that Kuadrant stored may also wait for a body, and must not keep auth waiting. */
function mustFollowAuth({ predicates, counters }: Limit): boolean {
  return [...predicates, ...counters]
    .map(treeOf)
    .some((tree) => !tree || readsAuth(tree) || calls(tree, "requestBodyJSON") || calls(tree, "responseBodyJSON"));
}

/** The enforced limits that are checked only after the backend has answered, because a token report goes before them. */
export function limitsCheckedLate(protection: Protection): Limit[] {
  const all = callsOf(protection);
  const report = all.findIndex(({ service }) => service === SERVICE.report);
  const late = report < 0 ? [] : all.slice(report);
  return late.flatMap(({ service, limits }) => ([SERVICE.limit, SERVICE.check].includes(service) ? limits : []));
}

export function actionsOf(protection: Protection): Action[] {
  return callsOf(protection).map(({ service, auth, limits }) => {
    if (auth) {
      const predicates = auth.when?.predicates.map(endingComment);
      return { service, scope: auth.name, predicates, sources: locatorsOf(auth.sources) };
    }
    return {
      service,
      scope: limits[0]?.namespace ?? "",
      conditionalData: limits.map((limit) => descriptorOf(limit, service)),
      sources: locatorsOf(limits.flatMap(({ sources }) => sources)),
    };
  });
}

function descriptorOf(limit: Limit, service: string): NonNullable<Action["conditionalData"]>[number] {
  const entries = present([
    { key: limit.identifier, value: "1" },
    ...limit.counters.map((counter) => ({ key: counter.trim(), value: endingComment(counter) })),
    limit.unit === "tokens" && { key: HITS_KEY, value: service === SERVICE.check ? "0" : TOKENS_USED },
  ]);
  return {
    predicates: unlessEmpty([...limit.presence, ...limit.predicates.map(endingComment)]),
    data: entries.map((expression) => ({ expression })),
  };
}

function locatorsOf(policies: KubeObject[]): string[] | undefined {
  return unlessEmpty(unique(policies.flatMap((policy) => (isUnnamed(policy) ? [] : locatorOf(policy)))).sort());
}

export function actionSetsOf(rules: RuleConfig[]): ActionSet[] {
  // The rules of one path share their protection.
  const protections = unique(rules.map(({ protection }) => protection));
  const actions = new Map(protections.map((protection) => [protection, actionsOf(protection)]));
  return rules.map(({ name, hostnames, match, protection }) => ({
    name,
    routeRuleConditions: { hostnames, predicates: unlessEmpty(match.map(({ cel }) => cel)) },
    actions: actions.get(protection) ?? [],
  }));
}

/** Equal for two protections for which the gateway makes the same calls. */
export function effectOf(protection: Protection): string {
  return JSON.stringify(actionsOf(protection));
}
