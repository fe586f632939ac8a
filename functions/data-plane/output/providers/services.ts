// An Istio gateway that is deployed by hand names its Service as an address. Envoy then listens on that Service's target ports.
import * as z from "zod";
import { kinds } from "../../../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref, refTo } from "../../../../shared/api/object.ts";
import { readableItems } from "../../../../shared/api/parse.ts";
import { unique } from "../../../../shared/util/collections.ts";
import { fieldAt } from "../../../../shared/util/json.ts";

const hostnameAddresses = readableItems(z.object({ type: z.literal("Hostname"), value: z.string() }));
const numberedPorts = readableItems(z.object({ port: z.number(), targetPort: z.number() }));

export function serviceRefsOf(gateway: KubeObject): Ref[] {
  return hostnameAddresses.parse(fieldAt(gateway, ["spec", "addresses"])).flatMap(({ value }) => {
    const [, name, namespace = gateway.metadata.namespace] = /^([^.]+)(?:\.([^.]+)\.svc\..*)?$/.exec(value) ?? [];
    return name ? refTo(kinds.Service, namespace, name) : [];
  });
}

export function servicesOf(gateway: KubeObject, services: KubeObject[]): KubeObject[] {
  const named = serviceRefsOf(gateway).map(formatRef);
  return services.filter((service) => named.includes(formatRef(service)));
}

export function targetPortsOf(listenerPort: number, services: KubeObject[]): number[] {
  const ports = services.flatMap((service) => numberedPorts.parse(fieldAt(service, ["spec", "ports"])));
  const targets = ports.filter(({ port }) => port === listenerPort).map(({ targetPort }) => targetPort);
  return targets.length > 0 ? unique(targets) : [listenerPort];
}
