// The objects that configure one gateway, and what they hold now.
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Gateway } from "../../../shared/gateway-api/graph.ts";
import { present, unique } from "../../../shared/util/collections.ts";
import { type GatewayConfig, sourcesOf } from "../model/config.ts";
import { locatorOf } from "../model/identity.ts";
import { BACKENDS, type Backend } from "./backends.ts";
import { keysUsedBy, type LimitKey } from "./limits.ts";
import { PROVIDERS, WASM_FORMS } from "./providers/all.ts";
import { type GatewayObject, gatewayObject } from "./providers/gateway-objects.ts";
import { hasHostFilter } from "./providers/host-filter.ts";
import type { Provider, WasmForm } from "./providers/provider.ts";
import { type DecodedWasm, decodeWasm } from "./wasm/decode.ts";

export type ClusterObject = GatewayObject & { backend: Backend; provider: Provider };

/** They cover every provider, since a gateway may have had another class before. */
export interface GatewayObjects {
  wasm: Map<WasmForm, GatewayObject>;
  clusters: ClusterObject[];
}

export interface DecodedGateway extends Omit<DecodedWasm, "rules" | "labels"> {
  config: GatewayConfig;
  /** The limits that it sends requests to. */
  limitKeys: Set<LimitKey>;
  /** The locators of the policies that it comes from. */
  sources: string[];
}

/** `existing` holds objects by their printed reference. */
export function objectsOf({ object }: Gateway, existing: Map<string, KubeObject>): GatewayObjects {
  const clusterOf = (backend: Backend, provider: Provider): ClusterObject => ({
    ...gatewayObject(object, { ...backend, kind: provider.clusterKind }, existing),
    backend,
    provider,
  });
  return {
    wasm: new Map(WASM_FORMS.map((form) => [form, gatewayObject(object, form, existing)])),
    clusters: BACKENDS.flatMap((backend) => PROVIDERS.map((provider) => clusterOf(backend, provider))),
  };
}

/** Those that exist. */
export function storedObjectsOf({ wasm, clusters }: GatewayObjects): KubeObject[] {
  return present([...clusters, ...wasm.values()].map(({ stored }) => stored));
}

/** `wasm` has an item for each of `WASM_FORMS`. A gateway has two wasm objects only while it changes form. */
export function decodeGateway({
  wasm,
  clusters,
}: {
  wasm: (KubeObject | undefined)[];
  clusters: KubeObject[];
}): DecodedGateway {
  const all = WASM_FORMS.flatMap((form, index) => (wasm[index] ? decodeWasm(form.configOf(wasm[index])) : []));
  const rules = all.flatMap((one) => one.rules);
  const labels = Object.fromEntries(all.flatMap((one) => Object.entries(one.labels)));
  return {
    config: { rules, labels, lowersHosts: present([...clusters, ...wasm]).some(hasHostFilter) },
    limitKeys: keysUsedBy(rules),
    sources: unique(rules.flatMap(({ protection }) => sourcesOf(protection).map(locatorOf))),
    scopes: all.flatMap(({ scopes }) => scopes),
    foreignContent: all.map(({ foreignContent }) => foreignContent).find(Boolean),
    isTyped: all.some(({ isTyped }) => isTyped),
  };
}
