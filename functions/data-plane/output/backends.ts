// The servers that a gateway calls.
import * as z from "zod";
import type { KuadrantSpec } from "../../../shared/api/kuadrant/kuadrant.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Server } from "../../../shared/kuadrant/installation.ts";
import { NAME_PREFIX } from "../../../shared/kuadrant/names.ts";
import { fieldAt, recordAt } from "../../../shared/util/json.ts";
import { MANAGED_LABEL } from "./providers/gateway-objects.ts";
import type { Address } from "./providers/provider.ts";

export interface Backend {
  server: Server;
  /** The Envoy cluster that leads to it. */
  cluster: string;
  /** The name prefix and labels of the object that adds this cluster to a gateway. */
  prefix: string;
  labels: Record<string, string>;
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

export const BACKENDS = [AUTHORINO, LIMITADOR];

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
export function authorinoAddress(namespace: string | undefined, authorino: KubeObject | undefined): Address {
  const { port, ports } = authorinoListener.safeParse(recordAt(authorino, ["spec", "listener"])).data ?? {};
  return {
    host: `authorino-authorino-authorization.${namespace}.svc.cluster.local`,
    port: ports?.grpc ?? port ?? 50051,
  };
}
