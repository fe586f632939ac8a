// What a gateway's target comes to in the cluster's objects.
import type { KuadrantSpec } from "../../../shared/api/kuadrant/kuadrant.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Server } from "../../../shared/kuadrant/installation.ts";
import type { Write } from "../../../shared/kube/writes.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import { present, unique } from "../../../shared/util/collections.ts";
import { type JsonRecord, recordAt, sameJson } from "../../../shared/util/json.ts";
import { type AuthRule, allRulesOf, isClosed, type RuleConfig } from "../model/config.ts";
import { isAuth } from "../model/identity.ts";
import { writeAuthConfig } from "../output/auth-configs.ts";
import { requestFilter } from "../output/filters/request.ts";
import { TOKEN_FILTER } from "../output/filters/tokens.ts";
import { keysUsedBy, type LimitKey } from "../output/limits.ts";
import { targetRefTo } from "../output/providers/gateway-objects.ts";
import type { Filters, WasmForm } from "../output/providers/provider.ts";
import { wasmConfig } from "../output/wasm/config.ts";
import { serverOf } from "../policies/kinds.ts";
import { routerOf } from "../translate/matches.ts";
import { effectivesOf, type GatewayPlan, type PathPlan } from "../translate/plan.ts";

export interface Destination {
  form: WasmForm | undefined;
  /** The stored object of that form. */
  wasmObject: KubeObject | undefined;
  /** Undefined without an Authorino, when no AuthConfig is written. */
  authNamespace: string | undefined;
  spec: KuadrantSpec;
  settings: Settings;
}

export interface AuthConfigPlan {
  name: string;
  stored: KubeObject | undefined;
  /** Undefined if the stored one must stay as it is. */
  rules?: AuthRule[];
  /** Undefined if the stored one has those rules already. */
  write?: Write;
}

export interface GatewayOutputs {
  /** Undefined if the gateway is frozen, or needs no wasm object. */
  wasmSpec: JsonRecord | undefined;
  filters: Filters;
  authConfigs: Map<Path, AuthConfigPlan>;
  /** Copies under their usual names, which no rule names yet. */
  nextAuthConfigs: AuthConfigPlan[];
  /** The limits that its rules send requests to. */
  limitKeys: Set<LimitKey>;
  /** The servers that its rules call, or that its policies are for. */
  servers: Set<Server>;
  /** Whether some requests go unchecked until it is written. A rule that is only renamed does not count. */
  addsAuth: boolean;
}

export function outputsOf(target: GatewayPlan, destination: Destination): GatewayOutputs {
  const { gateway, paths, config, stored, frozen, proxy, actionSets = [] } = target;
  const { form, wasmObject, spec, settings } = destination;
  const rules = allRulesOf(config);
  const protections = unique(rules.map(({ protection }) => protection)).filter((one) => !isClosed(one));
  const called = protections.flatMap(({ auth, limits }) =>
    present<Server>([auth && "authorino", limits.length > 0 && "limitador"]),
  );
  const storedChecks = new Set(authChecksIn(allRulesOf(stored.config)));
  const filters = filtersOf(target);
  // The clusters cannot be added to merged gateways, so their calls fail unless a user has added those.
  const json = !frozen && actionSets.length > 0 && wasmConfig(actionSets, spec, settings, proxy.mergedBy !== undefined);
  const wasmSpec = json
    ? form?.spec({ config: json, target: targetRefTo(gateway.object), filters }, wasmObject, settings)
    : undefined;
  const storedSpec = recordAt(wasmObject, ["spec"]);
  return {
    // The engine sees at a glance that the stored value itself changes nothing.
    wasmSpec: sameJson(wasmSpec, storedSpec) ? storedSpec : wasmSpec,
    authConfigs: new Map(
      paths.flatMap((plan) =>
        plan.authName ? [[plan.path, planAuthConfig(plan, plan.authName, target, destination)]] : [],
      ),
    ),
    nextAuthConfigs: paths.flatMap((plan) =>
      plan.nextAuthName ? planAuthConfig(plan, plan.nextAuthName, target, destination) : [],
    ),
    filters,
    limitKeys: keysUsedBy(rules),
    servers: new Set([...called, ...paths.flatMap(effectivesOf).map(serverOf)]),
    addsAuth: authChecksIn(rules).some((check) => !storedChecks.has(check)),
  };
}

/** The filters are written before the wasm object, so they must go on serving the stored one too. */
function filtersOf({ config, stored, provider, proxy }: GatewayPlan): Filters {
  const running = stored.format === "own" ? allRulesOf(stored.config) : [];
  const rules = [...allRulesOf(config), ...running];
  const countsTokens = rules.some(({ protection }) => protection.limits.some(({ unit }) => unit === "tokens"));
  const { routeNamesOf } = routerOf(provider, proxy);
  return { request: requestFilter(rules, routeNamesOf), tokens: countsTokens ? TOKEN_FILTER : undefined };
}

function authChecksIn(rules: RuleConfig[]): string[] {
  return rules.flatMap(({ hostnames, match, protection: { auth } }) =>
    auth
      ? JSON.stringify([hostnames, match.map(({ cel }) => cel), auth.when?.predicates.map((one) => one.trim())])
      : [],
  );
}

function planAuthConfig(
  { path, policies }: PathPlan,
  name: string,
  target: GatewayPlan,
  destination: Destination,
): AuthConfigPlan {
  const { authNamespace: namespace } = destination;
  const stored = target.stored.authConfigs.get(name);
  const { asked, badAuthRules } = policies.find(isAuth) ?? {};
  const rules = asked?.auth?.rules;
  // Kuadrant's extensions add to the AuthConfigs of a frozen gateway.
  if (!namespace || !rules || badAuthRules || target.frozen) return { name, stored };
  return { name, stored, rules, write: writeAuthConfig({ namespace, name, path, rules }, stored) };
}
