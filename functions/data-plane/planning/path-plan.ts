// The actions of one path, of every kind, in the order in which the module must run them.
import type { Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { present } from "../../../shared/util/collections.ts";
import { authScopeOf, isAuth, keptAction, planAuth } from "../auth/actions.ts";
import type { KindPlan } from "../policy-kind.ts";
import { mustFollowAuth, rateLimitPolicy, tokenRateLimitPolicy } from "../rate-limit/actions.ts";
import { planLimitKind } from "../rate-limit/last-good.ts";
import { planShadow, withShadowsLast } from "../rate-limit/shadow.ts";
import type { Action } from "../wasm/config.ts";
import type { History } from "./history.ts";

export interface MergedPath {
  path: Path;
  effectives: EffectivePolicy[];
  /** The name of its AuthConfig, if it has an effective AuthPolicy or keeps a stored auth action. */
  authScope: string | undefined;
}

export interface PathPlan extends MergedPath {
  /** One for each kind, and one for each shadow policy. */
  byKind: KindPlan[];
  /** Those of all kinds, in order. */
  actions: Action[];
}

/** Why a path gets no new limits, and why its auth action gets no new `when`. */
export type Holds = { limits?: Problem; auth?: Problem };

type GatewayFacts = { history: History; gatewayHasAuth: boolean; cache: Cache };

const NO_AUTH: KindPlan = { effective: undefined, keepsLastGood: false, actions: [] };

export function planPath(merged: MergedPath, holds: Holds, gateway: GatewayFacts): PathPlan {
  const { history, gatewayHasAuth, cache } = gateway;
  const { path, effectives, authScope } = merged;
  const auth = authScope ? authOn(effectives.find(isAuth), authScope, holds, history, cache) : NO_AUTH;
  const inputs = {
    path,
    effectives,
    tooLarge: holds.limits,
    hasAuth: auth.actions.length > 0,
    gatewayHasAuth,
    history,
    cache,
  };
  const [rates, tokens] = [planLimitKind(rateLimitPolicy, inputs), planLimitKind(tokenRateLimitPolicy, inputs)];
  const actions = cache.memo(inCallOrder, path, auth.actions, rates.actions, tokens.actions);
  const shadows = effectives.flatMap((one) => (one.ifEnforced ? planShadow(one, [rates, tokens], inputs) : []));
  const reports = shadows.flatMap((shadow) => shadow.actions);
  const all = reports.length > 0 ? cache.memo(withShadowsLast, path, actions, reports) : actions;
  return { path, effectives, authScope, byKind: [auth, rates, tokens, ...shadows], actions: all };
}

function authOn(
  effective: EffectivePolicy | undefined,
  scope: string,
  holds: Holds,
  history: History,
  cache: Cache,
): KindPlan {
  const stored = history.authActions.get(scope);
  if (effective) return cache.memo(planAuth, effective, scope, stored, holds.auth);
  return { effective, keepsLastGood: true, actions: present([stored && cache.memo(keptAction, stored)]) };
}

/** The scope of the auth action that a gateway has for this path. */
export function storedAuthScope(path: Path, { authActions }: History): string | undefined {
  if (authActions.size === 0) return undefined;
  const scopes = [path.route.kind === "HTTPRoute", false].map((hasGrpcTwin) => authScopeOf(path, hasGrpcTwin));
  return scopes.find((scope) => authActions.has(scope));
}

/**
 * The module starts an action once the one before is done, and a token report is done only when the response is. So
 * behind a report, auth would come too late. Otherwise this is Kuadrant's order. The path is the key for the cache.
 */
function inCallOrder(_path: Path, auth: Action[], rates: Action[], tokens: Action[]): Action[] {
  if (auth.length === 0) return [...tokens, ...rates];
  return rates.some(mustFollowAuth) ? [...auth, ...rates, ...tokens] : [...rates, ...auth, ...tokens];
}

/** For a gateway whose wasm object Sluice does not write, and for a route that keeps its stored action sets. */
export function planWithoutActions(merged: MergedPath, heldBy: Problem | undefined): PathPlan {
  const byKind = merged.effectives.map((effective) => ({ effective, heldBy, keepsLastGood: false, actions: [] }));
  return { ...merged, byKind, actions: [] };
}
