// The objects that configure one gateway, and what they hold now.
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Gateway } from "../../../shared/gateway-api/graph.ts";
import { present, unique } from "../../../shared/util/collections.ts";
import { allRulesOf, type GatewayConfig, NO_CONFIG, sourcesOf } from "../model/config.ts";
import { locatorOf } from "../model/identity.ts";
import { ADDITIONS, type Addition } from "./backends.ts";
import { lowersHosts } from "./filters/request.ts";
import { keysUsedBy, type LimitKey } from "./limits.ts";
import { PROVIDERS, WASM_FORMS } from "./providers/all.ts";
import { type GatewayObject, gatewayObject } from "./providers/gateway-objects.ts";
import type { Provider, WasmForm } from "./providers/provider.ts";
import { decodeWasm } from "./wasm/decode.ts";
import type { DecodedWasm } from "./wasm/types.ts";

export type ClusterObject = GatewayObject & { addition: Addition; provider: Provider };

/** They cover every provider, since a gateway may have had another class before. */
export interface GatewayObjects {
  wasm: Map<WasmForm, GatewayObject>;
  clusters: ClusterObject[];
}

export interface DecodedGateway extends DecodedWasm {
  /** Whether the module sees a host in lower case, however the client has spelt it. */
  lowersHosts: boolean;
  /** The limits that it sends requests to. */
  limitKeys: Set<LimitKey>;
  /** The locators of the policies that it comes from. */
  sources: string[];
}

/** `existing` holds objects by their printed reference. */
export function objectsOf({ object }: Gateway, existing: Map<string, KubeObject>): GatewayObjects {
  const clusterOf = (addition: Addition, provider: Provider): ClusterObject => ({
    ...gatewayObject(object, { ...addition, kind: provider.clusterKind }, existing),
    addition,
    provider,
  });
  return {
    wasm: new Map(WASM_FORMS.map((form) => [form, gatewayObject(object, form, existing)])),
    clusters: ADDITIONS.flatMap((addition) => PROVIDERS.map((provider) => clusterOf(addition, provider))),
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
  const configs = all.map((one) => one.config);
  const config = {
    rules: configs.flatMap(({ rules }) => rules),
    fallbacks: configs.flatMap(({ fallbacks }) => fallbacks),
    labels: Object.fromEntries(configs.flatMap(({ labels }) => Object.entries(labels))),
  };
  const rules = allRulesOf(config);
  const format = all.find((one) => one.format !== "own")?.format ?? "own";
  return {
    config,
    lowersHosts: format === "own" || present([...clusters, ...wasm]).some(lowersHosts),
    limitKeys: keysUsedBy(rules),
    sources: unique(unique(rules.map(({ protection }) => protection)).flatMap((one) => sourcesOf(one).map(locatorOf))),
    scopes: all.flatMap(({ scopes }) => scopes),
    foreignContent: all.map(({ foreignContent }) => foreignContent).find(Boolean),
    format,
  };
}

/** What the gateway is known to do now. The record of a configuration that was altered only says what it once did. */
export function runningConfig({ config, format }: DecodedGateway): GatewayConfig {
  return format === "altered" ? NO_CONFIG : config;
}
