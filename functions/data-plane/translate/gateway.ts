// Translates the routes and policies of one gateway into what it should do, as if it had nothing stored to keep.

import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { servesHttp } from "../../../shared/gateway-api/admission.ts";
import { objectNode } from "../../../shared/gateway-api/attachment.ts";
import { type Gateway, type Listener, listenerId, type NodeId, nodeId } from "../../../shared/gateway-api/graph.ts";
import { chainsOn, leaveUnmerged, merge, type Policy, type PolicyChain } from "../../../shared/gateway-api/merging.ts";
import { groupBy, sortBy } from "../../../shared/util/collections.ts";
import type { BlockedRoutes } from "../model/budget.ts";
import { isAuth } from "../model/identity.ts";
import type { ProxySettings } from "../output/providers/envoy-proxy.ts";
import type { Provider } from "../output/providers/provider.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { mayAdmitAnyone } from "../policies/auth/policy.ts";
import type { PlanPolicy } from "../policies/plan/policy.ts";
import type { TelemetryPolicy } from "../policies/telemetry/policy.ts";
import { authNameOf, translateAuth } from "./auth.ts";
import { withPaths } from "./config.ts";
import { type ChainedPath, type MeasuredPath, unmergeableRoutes } from "./estimates.ts";
import { mergeLabels } from "./labels.ts";
import type { CompiledRule } from "./matches.ts";
import type { GatewayPlan, PathPlan, PolicyPlan } from "./plan.ts";
import { translateLimits } from "./rate-limits.ts";
import { storedAuthOf } from "./same-requests.ts";
import { grantChecker } from "./secrets.ts";
import { reattach } from "./stranded.ts";
import { tierChooser } from "./tiers.ts";

export interface GatewayInputs {
  provider: Provider | undefined;
  services: KubeObject[];
  proxy: ProxySettings;
  paths: MeasuredPath[];
  /** One for each path. It is undefined where the route is among the `uncompilable`. */
  rules: (CompiledRule | undefined)[];
  uncompilable: BlockedRoutes;
  /** Each list has the policies that reach this gateway. Those on one target are in the order of their age. */
  policies: Policy[];
  /** The policies that its stored rules come from, and whose target does not exist. */
  stranded: Policy[];
  plans: PlanPolicy[];
  telemetry: TelemetryPolicy[];
  /** The Kuadrant's namespace, and the ReferenceGrants there. */
  home: string;
  grants: KubeObject[];
  /** No limits or auth rules are taken from this. */
  stored: StoredGateway;
  /** Set while AuthPolicies cannot be read or served. Each path then keeps the auth that it has. */
  keepsStoredAuth: boolean;
}

const KIND_ORDER = [kinds.AuthPolicy, kinds.RateLimitPolicy, kinds.TokenRateLimitPolicy].map(({ kind }) => kind);

export function translateGateway(gateway: Gateway, inputs: GatewayInputs): GatewayPlan {
  const { provider, services, proxy, stored, uncompilable } = inputs;
  const withRules = inputs.paths.map(({ path }, index) => ({ path, rule: inputs.rules[index] }));
  // One that lets anyone in protects nothing, and would displace the policies around it.
  const protecting = inputs.stranded.filter((policy) => !isAuth(policy.object) || !mayAdmitAnyone(policy));
  const successors = protecting.map((policy) => reattach(policy, withRules, stored));
  const owners = new Set(inputs.paths.flatMap(({ path }) => path.nodes)).add(nodeId(gateway.object));
  const stranded = protecting.flatMap(({ object, target }, index) =>
    isAuth(object) && owners.has(objectNode(target)) && !successors[index]?.length ? object : [],
  );
  // They count as the oldest, so a policy that names the section by its new name wins.
  const policies = [...successors.flat(), ...inputs.policies];
  const byNode = groupBy(policies, ({ target }) => target);
  const tiersOn = tierChooser(inputs.plans);
  const chained = inputs.paths.map((measured) => {
    const chains = chainsOn(measured.path, byNode);
    return { ...measured, chains, tiers: tiersOn(measured.path, chains) };
  });
  const unmergeable = unmergeableRoutes(gateway.object, chained, policies, stored);
  const authNames = authNamesOn(chained, inputs);
  const gatewayHasAuth = authNames.some(Boolean);
  const ungrantedIn = grantChecker(inputs.home, inputs.grants, stored);

  const paths = chained.map(({ path, routeId, chains, tiers }, index): PathPlan => {
    const authName = authNames[index];
    const oversizedTiers = tiers && unmergeable.tiers.get(formatRef(tiers.object));
    const translate = (chain: PolicyChain): PolicyPlan => {
      const unmerged = unmergeable[isAuth(chain) ? "auth" : "limits"].get(routeId);
      const effective = unmerged ? leaveUnmerged(chain) : merge(chain);
      if (authName && isAuth(chain)) {
        const tierFilters = oversizedTiers ? undefined : tiers?.tierFilters;
        return translateAuth(effective, { name: authName, tierFilters, tooLarge: unmerged, ungrantedIn });
      }
      const countsTiers = chain.contenders.some(({ object }) => object === tiers?.limitPolicy);
      const tooLarge = uncompilable.get(routeId) ?? unmerged ?? (countsTiers ? oversizedTiers : undefined);
      return translateLimits(effective, {
        namespace: path.route.name,
        hasAuth: Boolean(authName),
        gatewayHasAuth,
        tooLarge,
      });
    };
    const inOrder = sortBy(chains, ({ kind, shadow }) => String(shadow ? KIND_ORDER.length : KIND_ORDER.indexOf(kind)));
    const rule = inputs.rules[index];
    return {
      path,
      rule,
      isWritten: Boolean(rule && provider),
      policies: inOrder.map((chain) => ({ ...translate(chain), contenders: chain.contenders })),
      authName,
      tiers,
      oversizedTiers,
    };
  });
  const telemetry = mergeLabels(inputs.telemetry);
  const above = policiesAboveRoutes(gateway, byNode);
  return withPaths(
    { gateway, provider, services, proxy, stored, above, stranded, telemetry, oversized: uncompilable },
    paths,
  );
}

function policiesAboveRoutes(gateway: Gateway, byNode: Map<NodeId, Policy[]>): GatewayPlan["above"] {
  const byListener = gateway.listeners.filter(servesHttp).map((listener): [Listener, PolicyChain[]] => {
    const chains = chainsOn({ nodes: [nodeId(gateway.object), listenerId(listener)] }, byNode);
    return [listener, chains.filter(({ shadow }) => !shadow)];
  });
  return new Map(byListener.filter(([, chains]) => chains.length > 0));
}

/** The name of each path's AuthConfig, where it has one. */
function authNamesOn(paths: ChainedPath[], { stored, rules, keepsStoredAuth }: GatewayInputs): (string | undefined)[] {
  if (keepsStoredAuth) {
    return paths.map(
      ({ path, authNames: { usual, spare } }, index) =>
        storedAuthOf({ path, rule: rules[index], authName: usual }, stored)?.name ??
        [spare, usual].find((name) => stored.authByName.has(name)),
    );
  }
  const byName = groupBy(
    paths.filter(({ chains }) => chains.some(isAuth)),
    ({ authNames }) => authNames.usual,
  );
  return paths.map((one) => {
    const sharing = byName.get(one.authNames.usual) ?? [];
    const hasTwin = sharing.some(({ routeId }) => routeId !== one.routeId);
    return sharing.includes(one) ? authNameOf(one, hasTwin, stored) : undefined;
  });
}
