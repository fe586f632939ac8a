// What a gateway's wasm objects hold now, and which policies exist. The last good actions come from here alone.
import type { KubeObject } from "../../../shared/api/object.ts";
import { INVALID } from "../../../shared/api/parse.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { type Attachment, namedTarget } from "../../../shared/gateway-api/attachment.ts";
import type { NodeId } from "../../../shared/gateway-api/graph.ts";
import { isShadow } from "../../../shared/kuadrant/mode.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { groupBy, indexBy, present } from "../../../shared/util/collections.ts";
import { AUTH_SERVICE, authActionIn } from "../auth/actions.ts";
import type { GatewayObject } from "../providers/gateway-objects.ts";
import type { WasmForm } from "../providers/provider.ts";
import { type Action, type ActionSet, locatorOf, readConfig, type StoredConfig, sourcesOf } from "../wasm/config.ts";

export interface KnownPolicies {
  /** Every policy that is meant to be enforced, by its locator. `problem` is set if it is invalid, or a CRD that it needs is missing. */
  policies: Map<string, { target: NodeId | undefined; problem?: Problem }>;
  hasUnusablePolicy: boolean;
}

export interface StoredWasm {
  /** One for each of the gateway's wasm objects. It has two only while it changes form. */
  configs: StoredConfig[];
  sets: ActionSet[];
  setsByName: Map<string, ActionSet>;
  /** By route, one set for each list of policies that its stored limit actions come from. */
  samplesByRoute: Map<string | undefined, ActionSet[]>;
  /** By scope. */
  authActions: Map<string, Action>;
  /** The scope of every action, Sluice's own or not. */
  scopes: string[];
  requestData: Record<string, string>;
  isTyped: boolean;
}

export type History = KnownPolicies & StoredWasm;

export function knownPolicies(attachment: Attachment | undefined, cache: Cache): KnownPolicies {
  const policies: KnownPolicies["policies"] = new Map();
  for (const policy of attachment?.accepted ?? []) {
    if (!isShadow(policy.object)) policies.set(cache.memo(locatorOf, policy.object), policy);
  }
  let hasUnusablePolicy = false;
  for (const [object, { reason, cause }] of attachment?.rejected ?? []) {
    if (isShadow(object)) continue;
    const isUnusable = reason === INVALID || reason === "MissingDependency";
    policies.set(locatorOf(object), { target: namedTarget(object), problem: isUnusable ? cause : undefined });
    hasUnusablePolicy ||= isUnusable;
  }
  return { policies, hasUnusablePolicy };
}

export function storedWasmOf(objects: Map<WasmForm, GatewayObject>, cache: Cache): StoredWasm {
  const configs = [...objects].flatMap(([form, { stored }]) => (stored ? cache.memo(configIn, stored, form) : []));
  return cache.memo(joinConfigs, configs[0] ?? readConfig(undefined), ...configs.slice(1));
}

function configIn(object: KubeObject, form: WasmForm): StoredConfig {
  return readConfig(form.configOf(object));
}

function joinConfigs(...configs: StoredConfig[]): StoredWasm {
  const sets = configs.flatMap(({ actionSets }) => actionSets);
  const samples = indexBy(sets, (set) => `${limitedRouteOf(set)} ${sourcesOf(set.actions)}`).values();
  return {
    configs,
    sets,
    setsByName: indexBy(sets, ({ name }) => name),
    samplesByRoute: groupBy(samples, limitedRouteOf),
    authActions: indexBy(present(sets.map(authActionIn)), ({ scope }) => scope),
    scopes: configs.flatMap(({ origins }) => origins.flatMap(({ scope }) => scope ?? [])),
    requestData: Object.assign({}, ...configs.map(({ requestData }) => requestData)),
    isTyped: configs.some(({ isTyped }) => isTyped),
  };
}

/** The scope of a limit's action is its route's `namespace/name`. */
export function limitedRouteOf({ actions }: ActionSet): string | undefined {
  return actions.find(({ service }) => service !== AUTH_SERVICE)?.scope;
}
