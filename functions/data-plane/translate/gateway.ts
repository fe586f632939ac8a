// Translates the routes and policies of one gateway into what it should do, as if it had nothing stored to keep.
import { kinds } from "../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { servesHttp } from "../../../shared/gateway-api/admission.ts";
import { type Gateway, type Listener, listenerId, type NodeId, nodeId } from "../../../shared/gateway-api/graph.ts";
import { chainsOn, leaveUnmerged, merge, type Policy, type PolicyChain } from "../../../shared/gateway-api/merging.ts";
import { groupBy, sortBy } from "../../../shared/util/collections.ts";
import type { BlockedRoutes } from "../model/budget.ts";
import { isAuth } from "../model/identity.ts";
import type { ProxySettings } from "../output/providers/envoy-proxy.ts";
import type { Provider } from "../output/providers/provider.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import type { PlanPolicy } from "../policies/plan/policy.ts";
import type { TelemetryPolicy } from "../policies/telemetry/policy.ts";
import { authNameOf, tierRuleOf, translateAuth } from "./auth.ts";
import { withPaths } from "./config.ts";
import { type ChainedPath, type MeasuredPath, unmergeableRoutes } from "./estimates.ts";
import { mergeLabels } from "./labels.ts";
import type { CompiledRule } from "./matches.ts";
import type { GatewayPlan, PathPlan, PolicyPlan } from "./plan.ts";
import { translateLimits } from "./rate-limits.ts";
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
  /** The AuthPolicies that its stored rules come from, and whose target has lost the section that they name. */
  stranded: Policy[];
  plans: PlanPolicy[];
  telemetry: TelemetryPolicy[];
  /** Only names, tiers and sizes are taken from this. */
  stored: StoredGateway;
  /** Set while AuthPolicies cannot be read or served. Each path then keeps the auth that it has. */
  keepsStoredAuth: boolean;
}

const KIND_ORDER = [kinds.AuthPolicy, kinds.RateLimitPolicy, kinds.TokenRateLimitPolicy].map(({ kind }) => kind);

export function translateGateway(gateway: Gateway, inputs: GatewayInputs): GatewayPlan {
  const { provider, services, proxy, stored, uncompilable } = inputs;
  const withRules = inputs.paths.map(({ path }, index) => ({ path, rule: inputs.rules[index] }));
  const successors = inputs.stranded.map((policy) => reattach(policy, withRules, stored.config.rules));
  const stranded = inputs.stranded.flatMap(({ object }, index) => (successors[index]?.length ? [] : object));
  // They count as the oldest, so a policy that names the section by its new name wins.
  const policies = [...successors.flat(), ...inputs.policies];
  const byNode = groupBy(policies, ({ target }) => target);
  const chained = inputs.paths.map((measured) => ({ ...measured, chains: chainsOn(measured.path, byNode) }));
  const unmergeable = unmergeableRoutes(gateway.object, chained, policies, stored);
  const authNames = authNamesOn(chained, inputs);
  const gatewayHasAuth = authNames.some(Boolean);
  const tiersOn = tierChooser(inputs.plans);

  const paths = chained.map(({ path, routeId, chains }, index): PathPlan => {
    const authName = authNames[index];
    const tiers = tiersOn(path, chains);
    const translate = (chain: PolicyChain): PolicyPlan => {
      const unmerged = unmergeable[isAuth(chain) ? "auth" : "limits"].get(routeId);
      const effective = unmerged ? leaveUnmerged(chain) : merge(chain);
      if (authName && isAuth(chain)) {
        const tierRule = tierRuleOf(tiers, stored.authConfigs.get(authName));
        return translateAuth(effective, { name: authName, tierRule, tooLarge: unmerged });
      }
      const tooLarge = uncompilable.get(routeId) ?? unmerged;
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
function authNamesOn(paths: ChainedPath[], { stored, keepsStoredAuth }: GatewayInputs): (string | undefined)[] {
  if (keepsStoredAuth) {
    return paths.map(({ authNames }) => [authNames.spare, authNames.usual].find((name) => stored.authByName.has(name)));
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
