// The settings of Envoy Gateway's EnvoyProxy that change how a gateway routes, or how it can be patched.
import * as z from "zod";
import { kinds } from "../../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import type { Gateway } from "../../../../shared/gateway-api/graph.ts";
import { fieldAt } from "../../../../shared/util/json.ts";

export interface ProxySettings {
  preserveRouteOrder: boolean;
  /** The EnvoyProxy that sets `mergeGateways`, if one does. */
  mergedBy: KubeObject | undefined;
}

const parametersRef = z.object({
  kind: z.literal(kinds.EnvoyProxy.kind),
  name: z.string(),
  namespace: z.string().optional(),
});

/** Of a GatewayClass or a Gateway. */
function proxyRefOf(holder: KubeObject | undefined): z.infer<typeof parametersRef> | undefined {
  const field = holder?.kind === kinds.Gateway.kind ? ["infrastructure", "parametersRef"] : ["parametersRef"];
  return parametersRef.safeParse(fieldAt(holder?.spec, field)).data;
}

export function namesEnvoyProxy(holder: KubeObject): boolean {
  return proxyRefOf(holder) !== undefined;
}

export function proxySettingsOf({ object, gatewayClass }: Gateway, proxies: KubeObject[]): ProxySettings {
  const named = (holder: KubeObject | undefined): KubeObject | undefined => {
    const { name, namespace = holder?.metadata.namespace } = proxyRefOf(holder) ?? {};
    return proxies.find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
  };
  const ofClass = named(gatewayClass?.object);
  // Only a class can merge its gateways, and they then have no settings of their own.
  const mergedBy = fieldAt(ofClass?.spec, ["mergeGateways"]) === true ? ofClass : undefined;
  const own = mergedBy ?? named(object) ?? ofClass;
  return { preserveRouteOrder: fieldAt(own?.spec, ["preserveRouteOrder"]) === true, mergedBy };
}
