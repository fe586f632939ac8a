// The DNS entries of one hostname. Other clusters share these names and resolvers cache them, so each must be
// kuadrant-operator's to the byte.

import { createHash } from "node:crypto";
import type { GatewayAddress } from "../../shared/api/gateway-api.ts";
import type { DnsPolicySpec } from "../../shared/api/kuadrant/dns-policy.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { parseCidr } from "../../shared/util/cidr.ts";
import { groupBy, present, sortBy } from "../../shared/util/collections.ts";

interface Endpoint {
  dnsName: string;
  recordType: "A" | "AAAA" | "CNAME";
  targets: string[];
  recordTTL?: number;
  setIdentifier?: string;
  providerSpecific?: { name: string; value: string }[];
}

interface Addresses {
  ips: string[];
  hosts: string[];
}

type LoadBalancing = NonNullable<DnsPolicySpec["loadBalancing"]> & { clusterId: string; gateway: KubeObject };

/** Undefined if none is left. */
export function publishedAddresses(all: GatewayAddress[], excluded: string[] = []): Addresses | undefined {
  const ranges = present(excluded.map(parseCidr));
  const left = all.filter(({ value }) => !excluded.includes(value) && !ranges.some((contains) => contains(value)));
  const valuesOf = (isIp: boolean): string[] =>
    left.flatMap(({ type, value }) => ((type === "IPAddress") === isIp ? value : []));
  return left.length > 0 ? { ips: valuesOf(true), hosts: valuesOf(false) } : undefined;
}

function endpoint(dnsName: string, recordType: Endpoint["recordType"], targets: string[], ttl: number): Endpoint {
  return { dnsName, recordType, targets, recordTTL: ttl || undefined };
}

function addressEndpoints(dnsName: string, ips: string[], ttl: number): Endpoint[] {
  const byType = groupBy(ips, (ip) => (ip.includes(":") ? "AAAA" : "A"));
  return sortBy(byType, ([type]) => type).map(([type, targets]) => endpoint(dnsName, type, targets, ttl));
}

/** A name with a CNAME can have no other record, so the IPs win. */
export function simpleEndpoints(
  hostname: string,
  { ips, hosts }: Addresses,
  { DNS_DEFAULT_TTL: ttl }: Settings,
): Endpoint[] {
  return ips.length > 0 ? addressEndpoints(hostname, ips, ttl) : [endpoint(hostname, "CNAME", hosts, ttl)];
}

/** The hostname leads to a name that picks a region, that to one that picks a gateway by weight, and that to its addresses. */
export function loadBalancedEndpoints(
  hostname: string,
  { ips, hosts }: Addresses,
  { weight, geo, defaultGeo, clusterId, gateway }: LoadBalancing,
  { DNS_DEFAULT_TTL: ttl, DNS_DEFAULT_LB_TTL: sharedTtl }: Settings,
): Endpoint[] {
  const balancer = `klb.${hostname.replace(/^\*\./, "")}`;
  const region = `${geo.toLowerCase()}.${balancer}`;
  const own = `${shortCode(clusterId)}-${shortCode(`${gateway.metadata.name}-${gateway.metadata.namespace}`)}.${balancer}`;
  const toGateway = (target: string): Endpoint => ({
    ...endpoint(region, "CNAME", [target], ttl),
    setIdentifier: target,
    providerSpecific: [{ name: "weight", value: String(weight) }],
  });
  const toRegion = (setIdentifier: string, code: string): Endpoint => ({
    ...endpoint(balancer, "CNAME", [region], sharedTtl),
    setIdentifier,
    providerSpecific: [{ name: "geo-code", value: code }],
  });
  const all = present([
    ...(ips.length > 0 ? [...addressEndpoints(own, ips, ttl), toGateway(own)] : []),
    ...hosts.map(toGateway),
    toRegion(geo, geo),
    defaultGeo && toRegion("default", "*"),
    endpoint(hostname, "CNAME", [balancer], sharedTtl),
  ]);
  return sortBy(all, ({ dnsName, setIdentifier = "" }) => dnsName + setIdentifier);
}

/** Six digits of a SHA-224 in base 36, where each leading zero byte is a digit of its own. */
export function shortCode(text: string): string {
  const digest = createHash("sha224").update(text).digest();
  const zeros = "0".repeat(digest.findIndex((byte) => byte !== 0));
  return (zeros + BigInt(`0x${digest.toString("hex")}`).toString(36)).slice(0, 6);
}
