import * as z from "zod";
import { quantity } from "../api/fields.ts";
import { isNamespaceName } from "../api/names.ts";
import { clusterNameSchema } from "../queues/message.ts";
import { splitList } from "../util/collections.ts";
import { describeIssues } from "../util/errors.ts";
import { originPattern } from "../util/origins.ts";

const FLAGD_IMAGE = "ghcr.io/open-feature/flagd";
const FLAGD_TAG = "v0.15.4";
const DNS_NAME = /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;

const namespace = z.string().refine(isNamespaceName, "must be the name of a namespace");
const timeout = z.string().regex(/^(\d+(\.\d+)?(ns|us|ms|s|m|h))+$/, "must be a duration such as 100ms");
const failureMode = z.enum(["allow", "deny"]);
const port = z.coerce.number().int().min(1).max(65_535);
const amount = z.string().refine((text) => quantity.safeParse(text).success, "must be a quantity such as 500m or 64M");
const commaList = z.string().transform(splitList);
const boolean = z.stringbool({
  truthy: ["true", "t", "1"],
  falsy: ["false", "f", "0"],
  error: "must be true or false",
});

/** As in kuadrant-operator, a value that is no integer gives the default. */
const ttl = (seconds: number) =>
  z
    .string()
    .regex(/^[+-]?\d{1,15}$/)
    .transform(Number)
    .catch(seconds);

const fifoQueue = z
  .url({ protocol: /^https?$/, error: "must be the URL of an SQS queue" })
  .endsWith(".fifo", "must name a FIFO queue");

export const token = z.string().regex(/^[\w.~+/-]+=*$/, "may hold only letters, digits and . _ ~ + / -, then any =");

/** These belong to a process. A registry entry cannot set them. */
const hostVariables = z.object({
  SLUICE_TOKEN: token.optional(),
  SLUICE_LOG_LEVEL: z.enum(["debug", "info", "warn", "error", "silent"]).default("info"),
  SLUICE_RESYNC_SECONDS: z.coerce.number().int().min(1).max(86_400).default(600),
  SLUICE_QUEUE_URL: fifoQueue.optional(),
  SLUICE_METRICS_QUEUE_URL: fifoQueue.optional(),
  SLUICE_EKS_CLUSTER: z.string().optional(),
  SLUICE_EKS_ENDPOINT: z.url({ protocol: /^https$/, error: "must be an https URL" }).optional(),
  SLUICE_EKS_CA: z.base64().optional(),
  SLUICE_KUBECONFIG_SECRET: z.string().optional(),
  SLUICE_CLUSTER: clusterNameSchema.optional(),
  SLUICE_CLUSTER_TOKEN: token.optional(),
  SLUICE_REGISTRY_DIR: z.string().optional(),
  SLUICE_REGISTRY_PREFIX: z
    .string()
    .regex(/^[\w/+=.@-]+\/$/, "must be the start of a secret's name, and end with /")
    .optional(),
  SLUICE_CACHE_MIB: z.coerce.number().positive().default(32),
  AWS_REGION: z.string().optional(),
  POD_NAMESPACE: namespace.optional(),
  K_SERVICE: z.string().optional(),
});

const clusterVariables = z.object({
  SLUICE_FUNCTIONS: commaList.pipe(z.array(z.string()).min(1)).optional(),
  SLUICE_CLUSTER_DOMAIN: z.string().regex(DNS_NAME, "must be a DNS name").default("cluster.local"),
  SLUICE_WASM_URL: z.url({ protocol: /^https?$/, error: "must be an http or https URL" }).optional(),
  SLUICE_WASM_SHA256: z
    .string()
    .toLowerCase()
    .regex(/^[0-9a-f]{64}$/, "must be 64 hex digits")
    .optional(),
  SLUICE_WASM_FORM: z.enum(["EnvoyFilter", "WasmPlugin"]).optional(),
  SLUICE_VERIFY_LIMITS: boolean.default(false),
  SLUICE_KUADRANT_NAMESPACE: namespace.optional(),
  SLUICE_KEPTN_NAMESPACE: namespace.optional(),
  SLUICE_OLD_OPERATOR_NAMESPACES: commaList.pipe(z.array(namespace)).default([]),
  SLUICE_KEEP_VERSIONS: z.coerce.number().int().min(1).optional(),
  SLUICE_FLAGS_SHARED_NAMESPACES: commaList
    .refine((names) => names.every((name) => name === "*" || isNamespaceName(name)), "must list namespaces, or be *")
    .default([]),
  SLUICE_METRICS_TARGETS: commaList.pipe(z.array(originPattern)).optional(),
  OPERATOR_NAMESPACE: namespace.default("kuadrant-system"),
  RELATED_IMAGE_LIMITADOR: z.string().default("quay.io/kuadrant/limitador:v2.4.0"),
  RELATED_IMAGE_WASMSHIM: z.string().default("quay.io/kuadrant/wasm-shim:v0.14.1"),
  PROTECTED_REGISTRY: z.string().default("registry.redhat.io"),
  ISTIO_GATEWAY_CONTROLLER_NAMES: commaList.default([]),
  ENVOY_GATEWAY_GATEWAY_CONTROLLER_NAMES: commaList.default([]),
  AUTH_SERVICE_TIMEOUT: timeout.default("200ms"),
  AUTH_SERVICE_FAILURE_MODE: failureMode.default("deny"),
  RATELIMIT_SERVICE_TIMEOUT: timeout.default("100ms"),
  RATELIMIT_SERVICE_FAILURE_MODE: failureMode.default("allow"),
  RATELIMIT_CHECK_SERVICE_TIMEOUT: timeout.default("100ms"),
  RATELIMIT_CHECK_SERVICE_FAILURE_MODE: failureMode.default("allow"),
  RATELIMIT_REPORT_SERVICE_TIMEOUT: timeout.default("100ms"),
  RATELIMIT_REPORT_SERVICE_FAILURE_MODE: failureMode.default("allow"),
  TRACING_SERVICE_TIMEOUT: timeout.default("100ms"),
  TRACING_SERVICE_FAILURE_MODE: failureMode.default("allow"),
  DNS_DEFAULT_TTL: ttl(60),
  DNS_DEFAULT_LB_TTL: ttl(300),
  FUNCTION_RUNNER_IMAGE: z.string().default("ghcr.io/keptn/deno-runtime:v3.0.1"),
  PYTHON_RUNNER_IMAGE: z.string().default("ghcr.io/keptn/python-runtime:v1.0.8"),
  PROMOTION_TASKS_ENABLED: boolean.default(false),
  IN_PROCESS_HOST: z.string().optional(),
  IN_PROCESS_PORT: z.coerce.number().int().min(0).max(65_535).optional(),
  IN_PROCESS_TLS: boolean.optional(),
  IN_PROCESS_CACHE: z.enum(["lru", "disabled"]).optional(),
  IN_PROCESS_CACHE_MAX_SIZE: z.coerce.number().int().min(0).optional(),
  IN_PROCESS_ENV_VAR_PREFIX: z.string().optional(),
  IN_PROCESS_SOCKET_PATH: z.string().optional(),
  IN_PROCESS_OFFLINE_FLAG_SOURCE_PATH: z.string().optional(),
  IN_PROCESS_SELECTOR: z.string().optional(),
  SIDECAR_IMAGE: z.string().default(FLAGD_IMAGE),
  SIDECAR_TAG: z.string().default(FLAGD_TAG),
  SIDECAR_PORT: port.default(8013),
  SIDECAR_MANAGEMENT_PORT: port.default(8014),
  SIDECAR_SOCKET_PATH: z.string().optional(),
  SIDECAR_EVALUATOR: z.string().default("json"),
  SIDECAR_LOG_FORMAT: z.string().default("json"),
  SIDECAR_ENV_VAR_PREFIX: z.string().default("FLAGD"),
  SIDECAR_PROVIDER_ARGS: commaList.default([]),
  SIDECAR_SYNC_PROVIDER: z.string().default("kubernetes"),
  SIDECAR_PROBES_ENABLED: boolean.default(true),
  SIDECAR_CPU_REQUEST: amount.default("200m"),
  SIDECAR_CPU_LIMIT: amount.default("500m"),
  SIDECAR_RAM_REQUEST: amount.default("32M"),
  SIDECAR_RAM_LIMIT: amount.default("64M"),
  FLAGD_IMAGE: z.string().default(FLAGD_IMAGE),
  FLAGD_TAG: z.string().default(FLAGD_TAG),
  // Beside a Service named flagd, Kubernetes sets FLAGD_PORT to a URL.
  FLAGD_PORT: port.catch(8013),
  FLAGD_MANAGEMENT_PORT: port.catch(8014),
  FLAGD_SYNC_PORT: port.catch(8015),
  FLAGD_OFREP_PORT: port.catch(8016),
  FLAGD_PROXY_IMAGE: z.string().default("ghcr.io/open-feature/flagd-proxy"),
  FLAGD_PROXY_TAG: z.string().default("v0.9.4"),
  FLAGD_PROXY_REPLICA_COUNT: z.coerce.number().int().min(1).default(1),
});

const variables = hostVariables.extend(clusterVariables.shape);

export type Environment = Record<string, string | undefined>;
export type Settings = z.infer<typeof variables>;
export const settingNames: string[] = Object.keys(variables.shape);
export const clusterSettingNames: string[] = Object.keys(clusterVariables.shape);

const consistentVariables = variables
  .refine((set) => !set.SLUICE_WASM_URL === !set.SLUICE_WASM_SHA256, {
    error: "SLUICE_WASM_URL and SLUICE_WASM_SHA256 must be set together",
  })
  .refine((set) => set.SLUICE_WASM_FORM !== "EnvoyFilter" || set.SLUICE_WASM_URL, {
    error: "SLUICE_WASM_FORM=EnvoyFilter needs SLUICE_WASM_URL and SLUICE_WASM_SHA256",
  })
  .refine((set) => !set.SLUICE_REGISTRY_DIR || !set.SLUICE_REGISTRY_PREFIX, {
    error: "set only one of SLUICE_REGISTRY_DIR and SLUICE_REGISTRY_PREFIX",
  })
  .refine((set) => !set.SLUICE_CLUSTER_TOKEN || set.SLUICE_CLUSTER, {
    error: "SLUICE_CLUSTER_TOKEN needs SLUICE_CLUSTER",
  })
  .refine((set) => !set.K_SERVICE || set.SLUICE_TOKEN, {
    error: "SLUICE_TOKEN is required under Knative, whose proxy forwards every caller over loopback",
  });

/** Values are trimmed, since one from a Secret often ends in a line break, and an empty one counts as unset. */
export function readSettings(environment: Environment): Settings {
  const values = Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined]);
  // The exception: an empty prefix is a value, and means that the variables get no prefix.
  const IN_PROCESS_ENV_VAR_PREFIX = environment.IN_PROCESS_ENV_VAR_PREFIX?.trim();
  const parsed = consistentVariables.safeParse({ ...Object.fromEntries(values), IN_PROCESS_ENV_VAR_PREFIX });
  if (!parsed.success) throw new Error(`invalid settings: ${describeIssues(parsed.error)}`);
  return parsed.data;
}

/** Whether `SLUICE_FUNCTIONS` lists any of these names. True if it is unset. */
export function isChosen({ SLUICE_FUNCTIONS }: Settings, ...names: string[]): boolean {
  return SLUICE_FUNCTIONS?.some((chosen) => names.includes(chosen)) ?? true;
}

export function requiredQueueUrl({ SLUICE_QUEUE_URL }: Settings): string {
  if (!SLUICE_QUEUE_URL) throw new Error("invalid settings: SLUICE_QUEUE_URL is not set");
  return SLUICE_QUEUE_URL;
}
