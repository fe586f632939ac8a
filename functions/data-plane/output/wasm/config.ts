// The JSON that configures the wasm module: its services, around the action sets.
import type { KuadrantSpec } from "../../../../shared/api/kuadrant/kuadrant.ts";
import type { Settings } from "../../../../shared/runtime/settings.ts";
import { unique } from "../../../../shared/util/collections.ts";
import type { JsonRecord } from "../../../../shared/util/json.ts";
import { AUTHORINO, LIMITADOR, TRACING, tracingEndpointOf } from "../backends.ts";
import type { ActionSet } from "./types.ts";

export const SERVICE = {
  auth: "auth-service",
  /** The same, with the time that a call to an OpenID provider can take. */
  login: "login-service",
  /** Checks and counts a request in one call. */
  limit: "ratelimit-service",
  check: "ratelimit-check-service",
  /** These two have names of their own, so that a failed call refuses nothing, whatever the failure modes are. */
  shadow: "shadow-ratelimit-report-service",
  shadowCheck: "shadow-ratelimit-check-service",
};

/** The same service, for a call that others stand in for if it fails. */
export function firstTryOf(service: string): string {
  return `${service}-first-try`;
}

interface Service {
  /** The name of an Envoy cluster. */
  endpoint: string;
  grpcService: string;
  grpcMethod: string;
  /** The start of the names of its two settings, for the failure mode and the timeout. */
  settingsPrefix: "AUTH" | "RATELIMIT" | "RATELIMIT_CHECK" | "RATELIMIT_REPORT";
  /** Set if no setting may change it. */
  failureMode?: "allow";
  timeout?: string;
}

const AUTH: Service = {
  endpoint: AUTHORINO.cluster,
  grpcService: "envoy.service.auth.v3.Authorization",
  grpcMethod: "Check",
  settingsPrefix: "AUTH",
};
const LIMIT: Service = {
  endpoint: LIMITADOR.cluster,
  grpcService: "envoy.service.ratelimit.v3.RateLimitService",
  grpcMethod: "ShouldRateLimit",
  settingsPrefix: "RATELIMIT",
};
const CHECK: Service = {
  endpoint: LIMITADOR.cluster,
  grpcService: "kuadrant.service.ratelimit.v1.RateLimitService",
  grpcMethod: "CheckRateLimit",
  settingsPrefix: "RATELIMIT_CHECK",
};

/** The module has the descriptors of these built in. */
const SERVICES: Record<string, Service> = {
  [SERVICE.auth]: AUTH,
  [SERVICE.login]: { ...AUTH, timeout: "10s" },
  [SERVICE.limit]: LIMIT,
  [SERVICE.check]: CHECK,
  [SERVICE.shadow]: { ...CHECK, grpcMethod: "Report", settingsPrefix: "RATELIMIT_REPORT", failureMode: "allow" },
  [SERVICE.shadowCheck]: { ...CHECK, failureMode: "allow" },
  [firstTryOf(SERVICE.limit)]: { ...LIMIT, failureMode: "allow" },
  [firstTryOf(SERVICE.check)]: { ...CHECK, failureMode: "allow" },
};

/** With `failsClosed`, a request whose call fails is refused, whatever the settings say. */
export function wasmConfig(
  actionSets: ActionSet[],
  spec: KuadrantSpec,
  settings: Settings,
  failsClosed: boolean,
): JsonRecord {
  const dataPlane = spec.observability?.dataPlane;
  const traces = tracingEndpointOf(spec) !== undefined;
  const levels = dataPlane?.defaultLevels ?? [];
  const level = ["debug", "info", "warn"].find((name) => levels.some((one) => name in one));
  const called = unique(actionSets.flatMap(({ actions }) => actions.map((one) => one.type === "grpc" && one.service)));
  const services = Object.entries(SERVICES).flatMap(([name, { settingsPrefix: prefix, ...service }]) => {
    const failureMode = service.failureMode ?? (failsClosed ? "deny" : settings[`${prefix}_SERVICE_FAILURE_MODE`]);
    const timeout = service.timeout ?? settings[`${prefix}_SERVICE_TIMEOUT`];
    return called.includes(name) ? [[name, { type: "dynamic", ...service, failureMode, timeout }]] : [];
  });
  const tracing = {
    type: "tracing",
    endpoint: TRACING.cluster,
    failureMode: settings.TRACING_SERVICE_FAILURE_MODE,
    timeout: settings.TRACING_SERVICE_TIMEOUT,
  };
  return {
    services: { ...Object.fromEntries(services), ...(traces && { "tracing-service": tracing }) },
    actionSets,
    observability: dataPlane && {
      defaultLevel: (level ?? "error").toUpperCase(),
      httpHeaderIdentifier: dataPlane.httpHeaderIdentifier,
      tracing: traces ? { service: "tracing-service" } : undefined,
    },
  };
}
