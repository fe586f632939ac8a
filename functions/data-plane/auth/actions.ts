// The call to Authorino that an AuthPolicy becomes. A path without it lets everybody in, so no fault here removes it.
import { kinds } from "../../../shared/api/kinds.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy, Policy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { NAME_PREFIX } from "../../../shared/kuadrant/names.ts";
import { sumOf, unique } from "../../../shared/util/collections.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import { sameJson, stringifyJson } from "../../../shared/util/json.ts";
import { checkExpression, endingComment } from "../expressions/check.ts";
import type { Backend, KindPlan, PolicyKind } from "../policy-kind.ts";
import { MANAGED_LABEL } from "../providers/gateway-objects.ts";
import { type Action, type ActionSet, locatorOf } from "../wasm/config.ts";
import { readAuthPolicy, rulesAmong, unreadableAmong, whenAmong } from "./policy.ts";

export const AUTH_SERVICE = "auth-service";

export const AUTHORINO: Backend = {
  server: "authorino",
  cluster: "kuadrant-auth-service",
  prefix: `${NAME_PREFIX}auth-`,
  labels: { ...MANAGED_LABEL, "kuadrant.io/auth": "true" },
};

export const authPolicy: PolicyKind = {
  kind: kinds.AuthPolicy,
  backend: AUTHORINO,
  read: readAuthPolicy,
  services: { [AUTH_SERVICE]: { type: "auth", endpoint: AUTHORINO.cluster, settingsPrefix: "AUTH" } },
  estimateBytes: (policies, copies, cache) =>
    sumOf(policies, (policy) => {
      const { ruleBytes, actionBytes } = cache.memo(sizeOf, policy);
      return ruleBytes + copies * actionBytes;
    }),
};

function sizeOf({ object, entries }: Policy): { ruleBytes: number; actionBytes: number } {
  return {
    ruleBytes: sumOf(rulesAmong(entries), ({ name, value }) => name.length + stringifyJson(value).length),
    actionBytes: stringifyJson([locatorOf(object), whenAmong(entries)?.predicates]).length,
  };
}

export function isAuth({ kind }: { kind: string }): boolean {
  return kind === kinds.AuthPolicy.kind;
}

export function authActionIn({ actions }: Pick<ActionSet, "actions">): Action | undefined {
  return actions.find(({ service }) => service === AUTH_SERVICE);
}

/**
 * The name of a path's AuthConfig, by which its action finds that. An HTTPRoute and a GRPCRoute of one name can give the
 * same path ID, and the HTTP path then takes another name.
 */
export function authScopeOf({ id }: Path, hasGrpcTwin: boolean): string {
  return sha256(hasGrpcTwin ? `${id}|HTTPRoute` : id);
}

/** `stored` is the path's action in the gateway's wasm object. `tooLarge` says that there is no room for a new `when`. */
export function planAuth(
  effective: EffectivePolicy,
  scope: string,
  stored: Action | undefined,
  tooLarge: Problem | undefined,
): KindPlan {
  const { entries, outcomes, isMerged } = effective;
  const unreadable = unreadableAmong(entries.values());
  if (unreadable || !isMerged) {
    // An action whose AuthConfig is missing denies every request.
    const policies = isMerged ? outcomes.filter(({ wins }) => wins) : outcomes.slice(-1);
    const denying = {
      service: AUTH_SERVICE,
      scope,
      sources: policies.map(({ policy }) => locatorOf(policy.object)).sort(),
    };
    const actions = [stored ? keptAction(stored) : denying];
    return { effective, heldBy: unreadable ?? tooLarge, keepsLastGood: Boolean(stored), actions };
  }

  const sources = unique([...entries.values()].map(({ source }) => source))
    .map(locatorOf)
    .sort();
  const when = whenAmong(entries.values());
  const heldBy = when && tooLarge;
  // Another policy's predicates could exempt requests that these policies mean to check. With none, all are checked.
  const lastGood = (): string[] | undefined =>
    stored && sameJson(stored.sources, sources) ? keptAction(stored).predicates : undefined;
  const predicates = when?.problem || heldBy ? lastGood() : when?.predicates.map(endingComment);
  const actions = [{ service: AUTH_SERVICE, scope, predicates, sources }];
  return { effective, badExpression: when?.problem, heldBy, keepsLastGood: false, actions };
}

/** kuadrant-operator stores predicates that wait for the request's body, and the request passes meanwhile. */
export function keptAction(stored: Action): Action {
  const isSound = stored.predicates?.every((text) => checkExpression(text, "predicate").value) ?? true;
  return isSound ? stored : { ...stored, predicates: undefined };
}
