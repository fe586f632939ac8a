// Entries of an allow-list of servers, such as `https://thanos.example.com` or `*.svc`.
import * as z from "zod";

/** Without a scheme, an entry allows both, and any port unless it gives one. */
export interface OriginPattern {
  protocol?: string;
  /** Set by `*.`, which stands for one label or more. */
  isWildcard: boolean;
  hostname: string;
  port?: string;
}

const ENTRY = /^(?:(https?:)\/\/)?(\*\.)?([\w.-]+|\[[\da-f:.]+\])(?::(\d+))?\/?$/i;

export const originPattern = z.string().transform((text, context): OriginPattern => {
  const [, scheme, wildcard, host, port] = ENTRY.exec(text) ?? [];
  const origin = `${scheme ?? "http:"}//${host}:${port ?? ""}`;
  if (!host || !URL.canParse(origin)) {
    context.addIssue(`${JSON.stringify(text)} is no origin such as https://thanos.example.com or *.svc`);
    return z.NEVER;
  }
  const url = new URL(origin);
  const where = scheme || port ? portOf(url) : undefined;
  return { protocol: scheme && url.protocol, isWildcard: Boolean(wildcard), hostname: hostnameOf(url), port: where };
});

export function matchesOrigin({ protocol, isWildcard, hostname, port }: OriginPattern, url: URL): boolean {
  const isHost = isWildcard ? hostnameOf(url).endsWith(`.${hostname}`) : hostnameOf(url) === hostname;
  return isHost && url.protocol === (protocol ?? url.protocol) && portOf(url) === (port ?? portOf(url));
}

function hostnameOf({ hostname }: URL): string {
  return hostname.replace(/\.$/, "");
}

function portOf({ port, protocol }: URL): string {
  return port || (protocol === "https:" ? "443" : "80");
}
