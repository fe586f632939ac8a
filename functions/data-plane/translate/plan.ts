// A gateway's configuration together with the reasons behind it. `translate/` makes such a plan from the policies alone,
// and `retain/` changes it where stored rules must stay.

import type { KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { Gateway, Listener } from "../../../shared/gateway-api/graph.ts";
import type { EffectivePolicy, Policy, PolicyChain } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { present } from "../../../shared/util/collections.ts";
import type { BlockedRoutes } from "../model/budget.ts";
import { type GatewayConfig, type Protection, UNPROTECTED } from "../model/config.ts";
import { isAuth } from "../model/identity.ts";
import type { ProxySettings } from "../output/providers/envoy-proxy.ts";
import type { Provider } from "../output/providers/provider.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import type { ActionSet } from "../output/wasm/types.ts";
import type { PlanPolicy } from "../policies/plan/policy.ts";
import type { Telemetry } from "./labels.ts";
import type { PlannedLimits } from "./limits.ts";
import type { CompiledRule } from "./matches.ts";

export interface GatewayPlan {
  gateway: Gateway;
  /** Undefined if Sluice cannot program this gateway. */
  provider: Provider | undefined;
  /** Those in the gateway's addresses. */
  services: KubeObject[];
  /** What its EnvoyProxy sets. */
  proxy: ProxySettings;
  stored: StoredGateway;
  /** The enforced policies on the gateway and on each listener, for the listeners that have any. */
  above: Map<Listener, PolicyChain[]>;
  /** The AuthPolicies whose section is gone, with no other in its place. Their stored rules stay. */
  stranded: KubeObject[];
  paths: PathPlan[];
  config: GatewayConfig;
  /** What Limitador should hold for its paths. */
  limits: PlannedLimits;
  telemetry: Telemetry;
  /** The routes that keep their stored rules, because they are too large. */
  oversized: BlockedRoutes;
  /** Why Sluice leaves all that it has stored as it is. */
  frozen?: Problem;
  /** Its configuration as the module gets it. `retain/` sets this, unless nothing is to be written. */
  actionSets?: ActionSet[];
}

export interface PathPlan {
  path: Path;
  /** Undefined if its route is too large to be compiled. */
  rule: CompiledRule | undefined;
  /** Whether Sluice writes rules for it. */
  isWritten: boolean;
  /** One for each kind, and one for each shadow policy. A bad policy of one kind does not hold up another kind. */
  policies: PolicyPlan[];
  /** The name of its AuthConfig, if it has an effective AuthPolicy or keeps a stored one. */
  authName: string | undefined;
  /** Set while that name is a temporary one, and its usual name is free: a copy is made there before the gateway moves back. */
  nextAuthName?: string;
  /** The policy that names the tiers here. */
  tiers: PlanPolicy | undefined;
  /** Set if there is no room for that policy's tiers in the gateway's AuthConfigs. */
  oversizedTiers: Problem | undefined;
}

export interface PolicyPlan {
  kind: string;
  /** Undefined if the path only keeps what a policy gave it that can no longer be read. */
  effective: EffectivePolicy | undefined;
  /** The policies that it was merged from. */
  contenders?: Policy[];
  /** All that the effective policy asks for, whether or not that can be had. */
  asked: Protection;
  /** What the path gets. */
  given: Protection;
  /** Whether `given` holds something that is only kept from what the gateway has stored. */
  isLastGood?: boolean;
  /** Those of the effective policy. */
  badExpressions: Problem[];
  /** Any other reason that the path does not get what is asked for: a size limit, or an invalid policy. */
  blockedBy?: Problem;
  /** Why the AuthConfig must stay as it is. */
  badAuthRules?: Problem;
  /** The Secrets that its rules name without a grant, and that stay only because a stored AuthConfig has them. */
  ungranted?: Problem[];
}

/** What all the policies on a path ask for, or give it. */
export function protectionOf({ policies }: PathPlan, which: "asked" | "given"): Protection {
  const parts = policies.map((plan) => plan[which]);
  return { auth: parts.find(({ auth }) => auth)?.auth, limits: parts.flatMap(({ limits }) => limits) };
}

export function effectivesOf({ policies }: PathPlan): EffectivePolicy[] {
  return present(policies.map(({ effective }) => effective));
}

/** The ports on which Envoy may take the connections for a listener's port. */
export function proxyPortsOf(
  { provider, services }: Pick<GatewayPlan, "provider" | "services">,
  port: number,
): number[] {
  return provider?.proxyPorts(port, services) ?? [port];
}

/** The plan of a kind that no policy on the path has, to hold what is kept. */
export function absent(kind: string): PolicyPlan {
  return { kind, effective: undefined, asked: UNPROTECTED, given: UNPROTECTED, badExpressions: [] };
}

/** The path with this plan for its auth. */
export function withAuth(plan: PathPlan, auth: PolicyPlan): PathPlan {
  return { ...plan, policies: [auth, ...plan.policies.filter((one) => !isAuth(one))] };
}
