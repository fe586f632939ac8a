import { BlockList, isIP } from "node:net";

/** A test of whether an address is in the range. Undefined if the text is no CIDR. */
export function parseCidr(text: string): ((address: string) => boolean) | undefined {
  const [, network = "", prefix] = /^([^/%]+)\/(\d+)$/.exec(text) ?? [];
  const version = isIP(network);
  if (version === 0 || Number(prefix) > (version === 4 ? 32 : 128)) return undefined;
  const range = new BlockList();
  const family = version === 4 ? ("ipv4" as const) : ("ipv6" as const);
  range.addSubnet(network, Number(prefix), family);
  // A BlockList would find every IPv4 address in ::/0.
  return (address) => isIP(address) === version && range.check(address, family);
}
