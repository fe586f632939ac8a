// The JSON that configures the wasm module.
import * as z from "zod";
import type { KuadrantSpec } from "../../../../shared/api/kuadrant/kuadrant.ts";
import { readableItems } from "../../../../shared/api/parse.ts";
import type { Settings } from "../../../../shared/runtime/settings.ts";
import type { JsonRecord } from "../../../../shared/util/json.ts";
import { AUTHORINO, LIMITADOR } from "../backends.ts";

const texts = z.array(z.string()).optional();
const datum = z.object({ expression: z.object({ key: z.string(), value: z.string() }) });

/** One call that the module makes to a service. `sources` names the policies that it came from. */
const actionSchema = z.object({
  service: z.string(),
  scope: z.string(),
  predicates: texts,
  conditionalData: z.array(z.object({ predicates: texts, data: z.array(datum) })).optional(),
  sources: texts,
});

/** The module runs the actions of the first set whose conditions a request meets. */
export const actionSetSchema = z.object({
  name: z.string(),
  routeRuleConditions: z.object({ hostnames: texts, predicates: texts }).optional(),
  actions: readableItems(actionSchema),
});

export type Action = z.infer<typeof actionSchema>;
export type ActionSet = z.infer<typeof actionSetSchema>;

export const SERVICE = {
  auth: "auth-service",
  /** Checks and counts a request in one call. */
  limit: "ratelimit-service",
  check: "ratelimit-check-service",
  report: "ratelimit-report-service",
  /** It has a name of its own, so that a failed call refuses nothing, whatever the failure mode of token reports is. */
  shadow: "shadow-ratelimit-report-service",
};

/** The descriptor key that says how much a call counts for, where that is not 1. */
export const HITS_KEY = "ratelimit.hits_addend";

export const LABEL_PREFIX = "metrics.labels.";

/** A gRPC service that actions can call. `endpoint` is the name of an Envoy cluster. */
interface Service {
  type: string;
  endpoint: string;
  /** The start of the names of its two settings, for the failure mode and the timeout. */
  settingsPrefix: "AUTH" | "RATELIMIT" | "RATELIMIT_CHECK" | "RATELIMIT_REPORT" | "TRACING";
  /** Set if no setting may change it. */
  failureMode?: "allow";
}

/** Kuadrant declares all of these, even where no action calls them. Any other list would reload every gateway at take-over. */
const USUAL_SERVICES: Record<string, Service> = {
  [SERVICE.auth]: { type: "auth", endpoint: AUTHORINO.cluster, settingsPrefix: "AUTH" },
  [SERVICE.limit]: { type: "ratelimit", endpoint: LIMITADOR.cluster, settingsPrefix: "RATELIMIT" },
  [SERVICE.check]: { type: "ratelimit-check", endpoint: LIMITADOR.cluster, settingsPrefix: "RATELIMIT_CHECK" },
  [SERVICE.report]: { type: "ratelimit-report", endpoint: LIMITADOR.cluster, settingsPrefix: "RATELIMIT_REPORT" },
};

const SHADOW: Service = {
  type: "ratelimit-report",
  endpoint: LIMITADOR.cluster,
  settingsPrefix: "RATELIMIT_REPORT",
  failureMode: "allow",
};

const TRACING: Service = { type: "tracing", endpoint: "kuadrant-tracing-service", settingsPrefix: "TRACING" };

export function requestDataOf(labels: Record<string, string>): Record<string, string> | undefined {
  const entries = Object.entries(labels).map(([name, expression]) => [LABEL_PREFIX + name, expression]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function wasmConfig(
  actionSets: ActionSet[],
  labels: Record<string, string>,
  { observability }: KuadrantSpec,
  settings: Settings,
): JsonRecord {
  const dataPlane = observability?.dataPlane;
  const traces = Boolean(dataPlane && observability?.tracing?.defaultEndpoint);
  const levels = dataPlane?.defaultLevels ?? [];
  const level = ["debug", "info", "warn"].find((name) => levels.some((one) => name in one));
  const hasShadows = actionSets.some(({ actions }) => actions.at(-1)?.service === SERVICE.shadow);
  const all = {
    ...USUAL_SERVICES,
    ...(hasShadows && { [SERVICE.shadow]: SHADOW }),
    ...(traces && { "tracing-service": TRACING }),
  };
  const configured = Object.entries(all).map(([name, { settingsPrefix: prefix, ...service }]) => {
    const failureMode = service.failureMode ?? settings[`${prefix}_SERVICE_FAILURE_MODE`];
    return [name, { ...service, failureMode, timeout: settings[`${prefix}_SERVICE_TIMEOUT`] }];
  });
  return {
    services: Object.fromEntries(configured),
    requestData: requestDataOf(labels),
    actionSets,
    observability: dataPlane && {
      defaultLevel: (level ?? "error").toUpperCase(),
      httpHeaderIdentifier: dataPlane.httpHeaderIdentifier,
      tracing: traces ? { service: "tracing-service" } : undefined,
    },
  };
}
