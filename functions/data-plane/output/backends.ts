// The servers that a gateway calls, and the objects that lead it to them.
import * as z from "zod";
import type { KuadrantSpec } from "../../../shared/api/kuadrant/kuadrant.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Server } from "../../../shared/kuadrant/installation.ts";
import { NAME_PREFIX } from "../../../shared/kuadrant/names.ts";
import { fieldAt, recordAt } from "../../../shared/util/json.ts";
import { MANAGED_LABEL } from "./providers/gateway-objects.ts";
import type { Address, Cluster } from "./providers/provider.ts";

/** Something that a gateway needs beside its wasm object, and that an object of its own adds. */
export interface Addition {
  /** The name prefix and labels of that object. */
  prefix: string;
  labels: Record<string, string>;
  /** Set if only the policies of this server need it. */
  server?: Server;
}

export interface Backend extends Addition {
  /** The Envoy cluster that leads to it. */
  cluster: string;
}

export const AUTHORINO: Backend = {
  server: "authorino",
  cluster: "kuadrant-auth-service",
  prefix: `${NAME_PREFIX}auth-`,
  labels: { ...MANAGED_LABEL, "kuadrant.io/auth": "true" },
};

export const LIMITADOR: Backend = {
  server: "limitador",
  cluster: "kuadrant-ratelimit-service",
  prefix: `${NAME_PREFIX}ratelimiting-`,
  labels: { ...MANAGED_LABEL, "kuadrant.io/ratelimit": "true" },
};

export const TRACING: Backend = {
  cluster: "kuadrant-tracing-service",
  prefix: `${NAME_PREFIX}tracing-`,
  labels: { ...MANAGED_LABEL, "kuadrant.io/tracing": "true" },
};

export const FILTERS: Addition = {
  prefix: `${NAME_PREFIX}filters-`,
  labels: { ...MANAGED_LABEL, "sluice/filters": "true" },
};

export const ADDITIONS: Addition[] = [AUTHORINO, LIMITADOR, TRACING, FILTERS];

/** Undefined unless the module is to send traces, and the endpoint is a URL. */
export function tracingEndpointOf({ observability }: KuadrantSpec): Cluster | undefined {
  const { defaultEndpoint = "", insecure } = observability?.tracing ?? {};
  const url = observability?.dataPlane && URL.canParse(defaultEndpoint) ? new URL(defaultEndpoint) : undefined;
  if (!url?.hostname) return undefined;
  const usualPort = { "https:": 443, "http:": 80 }[url.protocol] ?? 4317;
  return {
    name: TRACING.cluster,
    address: { host: url.hostname, port: Number(url.port || usualPort) },
    tls: insecure ? undefined : "server",
  };
}

export function wantsMtls({ mtls }: KuadrantSpec, server: Server): boolean {
  return mtls?.enable === true && mtls[server] !== false;
}

const limitadorService = z
  .object({ host: z.string(), ports: z.object({ grpc: z.number() }) })
  .transform(({ host, ports }): Address => ({ host, port: ports.grpc }));

/** Undefined until the Limitador's status has it. */
export function limitadorAddress(limitador: KubeObject | undefined): Address | undefined {
  return limitadorService.safeParse(fieldAt(limitador, ["status", "service"])).data;
}

const port = z.number().optional().catch(undefined);
const authorinoListener = z.object({ port, ports: z.object({ grpc: port }).optional() });

/** Without an Authorino, this is where one that Sluice creates will answer. */
export function authorinoAddress(
  namespace: string | undefined,
  authorino: KubeObject | undefined,
  clusterDomain: string,
): Address {
  const { port, ports } = authorinoListener.safeParse(recordAt(authorino, ["spec", "listener"])).data ?? {};
  return {
    host: `authorino-authorino-authorization.${namespace}.svc.${clusterDomain}`,
    port: ports?.grpc ?? port ?? 50051,
  };
}

/** authorino-operator takes TLS to be on unless it is switched off. It cannot start without a certificate, though. */
export function offersTls(authorino: KubeObject | undefined): boolean {
  const { enabled, certSecretRef } = recordAt(authorino, ["spec", "listener", "tls"]);
  return enabled !== false && certSecretRef !== undefined;
}
