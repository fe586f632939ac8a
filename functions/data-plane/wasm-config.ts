// The configuration of the wasm module, as Sluice writes it and as it reads a stored one.
import * as z from "zod";
import type { KuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import { readableItems } from "../../shared/api/parse.ts";
import { memoised } from "../../shared/memo.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { fieldAt, type JsonRecord } from "../../shared/util/json.ts";
import { OWN_LOCATOR } from "./policies.ts";

export const RATE_LIMIT_SERVICE = "ratelimit-service";
export const CHECK_SERVICE = "ratelimit-check-service";
export const REPORT_SERVICE = "ratelimit-report-service";
const OWN_SERVICES = [RATE_LIMIT_SERVICE, CHECK_SERVICE, REPORT_SERVICE];
/** How much a call counts for, where that is not 1. */
export const HITS_KEY = "ratelimit.hits_addend";
export const RATE_LIMIT_CLUSTER = "kuadrant-ratelimit-service";

const texts = z.array(z.string()).optional();
const datum = z.object({ expression: z.object({ key: z.string(), value: z.string() }) });

/** An action that came from the two kinds of rate limit policy alone. */
const actionSchema = z.object({
  service: z.enum(OWN_SERVICES),
  scope: z.string(),
  conditionalData: z.array(z.object({ predicates: texts, data: z.array(datum) })).default([]),
  sources: z.array(z.string().regex(OWN_LOCATOR)).optional(),
});

const actionSetSchema = z.object({
  name: z.string(),
  routeRuleConditions: z.object({ hostnames: texts, predicates: texts }).optional(),
  actions: readableItems(actionSchema),
});

const storedActionSets = readableItems(actionSetSchema);

export type Action = z.infer<typeof actionSchema>;
export type ActionSet = z.infer<typeof actionSetSchema>;

export interface StoredConfig {
  /** With only the actions that are ours. */
  actionSets: ActionSet[];
  /** The routes that any action counts for, ours or not. */
  scopes: string[];
  /** What it holds that Sluice did not write and cannot write again. */
  foreign?: string;
}

function listAt(value: unknown, field: string): unknown[] {
  const list = fieldAt(value, [field]);
  return Array.isArray(list) ? list : [];
}

/** Damage is drift, to be written over. Only what is recognisably another policy kind's counts as foreign. */
export function readConfig(config: unknown): StoredConfig {
  const storedSets = listAt(config, "actionSets");
  const actions = storedSets.flatMap((set) => listAt(set, "actions"));
  const extensionField = ["requestData", "descriptorService"].find((field) => fieldAt(config, [field]));
  return {
    actionSets: storedActionSets.parse(storedSets),
    scopes: actions.map((action) => String(fieldAt(action, ["scope"]))),
    foreign: actions.map(foreignOrigin).find(Boolean) ?? (extensionField && `an extension's ${extensionField}`),
  };
}

function foreignOrigin(action: unknown): string | undefined {
  const source = listAt(action, "sources").find((locator) => !OWN_LOCATOR.test(String(locator)));
  if (source) return `an action from ${source}`;
  const service = fieldAt(action, ["type"]) ?? fieldAt(action, ["service"]);
  return OWN_SERVICES.includes(String(service)) ? undefined : `an action for ${service}`;
}

type ServicePrefix = "AUTH" | "RATELIMIT" | "RATELIMIT_CHECK" | "RATELIMIT_REPORT" | "TRACING";

export const wasmConfig = memoised(
  (actionSets: ActionSet[], { observability }: KuadrantSpec, settings: Settings): JsonRecord => {
    const service = (type: string, endpoint: string, prefix: ServicePrefix): JsonRecord => ({
      type,
      endpoint,
      failureMode: settings[`${prefix}_SERVICE_FAILURE_MODE`],
      timeout: settings[`${prefix}_SERVICE_TIMEOUT`],
    });
    const dataPlane = observability?.dataPlane;
    const traces = Boolean(dataPlane && observability?.tracing?.defaultEndpoint);
    const level = (["debug", "info", "warn"] as const).find((name) =>
      dataPlane?.defaultLevels?.some((levels) => name in levels),
    );
    return {
      services: {
        "auth-service": service("auth", "kuadrant-auth-service", "AUTH"),
        [RATE_LIMIT_SERVICE]: service("ratelimit", RATE_LIMIT_CLUSTER, "RATELIMIT"),
        [CHECK_SERVICE]: service("ratelimit-check", RATE_LIMIT_CLUSTER, "RATELIMIT_CHECK"),
        [REPORT_SERVICE]: service("ratelimit-report", RATE_LIMIT_CLUSTER, "RATELIMIT_REPORT"),
        "tracing-service": traces ? service("tracing", "kuadrant-tracing-service", "TRACING") : undefined,
      },
      actionSets,
      observability: dataPlane && {
        defaultLevel: (level ?? "error").toUpperCase(),
        httpHeaderIdentifier: dataPlane.httpHeaderIdentifier,
        tracing: traces ? { service: "tracing-service" } : undefined,
      },
    };
  },
);
