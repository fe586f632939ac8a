// Whoever writes a provider chooses a host name, and so the address that Sluice connects to. Some are off limits.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { BlockList, isIPv6 } from "node:net";
import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { API_SERVER_SERVICE } from "../../shared/api/names.ts";
import { refTo } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { isListedExactly, SETTING, type Server } from "./servers.ts";

const RESERVED = [
  // Unspecified, loopback and link-local. A BlockList applies IPv4 rules to IPv4-mapped addresses too.
  ...["0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "::/96", "fe80::/10"],
  // The same IPv4 ranges behind NAT64.
  ...["64:ff9b::/104", "64:ff9b::7f00:0/104", "64:ff9b::a9fe:0/112"],
  // The metadata services that are not link-local: those of AWS, Google, Azure, Alibaba and Oracle.
  ...["fd00:ec2::/32", "fd20:ce::254", "168.63.129.16", "100.100.100.200", "192.0.0.192"],
];

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

/** A URL puts an IPv6 address in brackets. */
export const resolveHost: Resolver = (hostname) => lookup(hostname.replace(/^\[|\]$/g, ""), { all: true });

const service = z.object({ spec: z.object({ clusterIPs: z.array(z.string()) }) });
const endpointSlice = z.object({ endpoints: z.array(z.object({ addresses: z.array(z.string()) })) });

export async function apiServerAddresses(reader: Reader): Promise<string[]> {
  const [front, back] = await Promise.all(
    [kinds.Service, kinds.EndpointSlice].map((kind) => reader.get(refTo(kind, "default", API_SERVER_SERVICE))),
  );
  const endpoints = endpointSlice.safeParse(back).data?.endpoints ?? [];
  return [...(service.safeParse(front).data?.spec.clusterIPs ?? []), ...endpoints.flatMap((one) => one.addresses)];
}

/** Leaves out the addresses that are off limits, unless the setting lists them literally. Throws if none is left. */
export function allowedAddresses(server: Server, found: LookupAddress[], apiServer: string[]): LookupAddress[] {
  const offLimits = new BlockList();
  for (const range of [...RESERVED, ...apiServer]) {
    const [address = "", bits = isIPv6(address) ? 128 : 32] = range.split("/");
    offLimits.addSubnet(address, Number(bits), familyOf(address));
  }
  const allowed = found.filter(({ address }) => {
    const literal = new URL(server.url);
    literal.hostname = isIPv6(address) ? `[${address}]` : address;
    const isListed = literal.hostname.replace(/^\[|\]$/g, "") === address && isListedExactly(server.targets, literal);
    return isListed || !offLimits.check(address, familyOf(address));
  });
  if (allowed.length > 0) return allowed;
  const what = "a loopback, link-local, metadata or API server address";
  throw new Error(`${server.url.hostname} is ${found[0]?.address}, ${what}, which ${SETTING} does not list literally`);
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIPv6(address) ? "ipv6" : "ipv4";
}
