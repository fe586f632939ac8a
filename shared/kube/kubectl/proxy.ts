// HTTPS_PROXY and NO_PROXY as Go programs read them. Node's libraries for this know no CIDRs, which clusters list.
import type { Agent } from "node:https";
import { HttpsProxyAgent } from "hpagent";
import { parseCidr } from "../../util/cidr.ts";
import { splitList } from "../../util/collections.ts";

export function proxyFor(url: string, env = process.env): string | undefined {
  const proxy = env.HTTPS_PROXY || env.https_proxy;
  const { protocol, hostname, port } = URL.parse(url) ?? {};
  if (!proxy || protocol !== "https:" || !hostname) return undefined;
  const exceptions = ["127.0.0.0/8", "::1", ...splitList((env.NO_PROXY || env.no_proxy || "").toLowerCase())];
  const host = hostname.replace(/^\[|\]$/g, "");
  if (host === "localhost" || exceptions.some((item) => covers(item, host, port || "443"))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** `example.com` covers itself and its subdomains, and `.example.com` or `*.example.com` only those. */
function covers(item: string, host: string, port: string): boolean {
  if (item === "*" || item === host || parseCidr(item)?.(host)) return true;
  const [, name = "", itemPort = port] = /^\*?\[?(.*?)\]?(?::(\d+))?$/.exec(item) ?? [];
  return itemPort === port && (host === name || host.endsWith(name.startsWith(".") ? name : `.${name}`));
}

export function proxyAgentFor(url: string): Agent | undefined {
  const proxy = proxyFor(url);
  return proxy ? new HttpsProxyAgent({ proxy }) : undefined;
}
