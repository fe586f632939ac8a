// flagd's container. It equals the OpenFeature Operator's, so that a take-over restarts nothing.
import { isNamespaceName } from "../api/names.ts";
import { nameOf } from "../api/object.ts";
import type { SourceSpec } from "../api/openfeature/flagd.ts";
import type { EnvVar, ResourceRequirements } from "../api/pod-fields.ts";
import type { Settings } from "../runtime/settings.ts";
import { indexBy, sortBy, unlessEmpty } from "../util/collections.ts";
import { unicodeEscape } from "../util/format.ts";
import { sha256 } from "../util/hash.ts";
import type { JsonRecord } from "../util/json.ts";
import { fileOf, PROXY, READS_API, READS_PROXY } from "./names.ts";
import type { Source } from "./sources.ts";

/** A FeatureFlagSource's spec, or several merged. */
export type FlagdConfig = Omit<SourceSpec, "sources"> & { sources: Source[] };

export interface Flagd {
  container: JsonRecord & { name: string; args: string[]; env: EnvVar[]; resources: ResourceRequirements };
  volumes: { name: string; configMap: { name: string } }[];
  /** For its pod. */
  annotations: Record<string, string>;
}

const NONROOT = 65_532;

export const SECURITY_CONTEXT = {
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  privileged: false,
  readOnlyRootFilesystem: true,
  runAsGroup: NONROOT,
  runAsNonRoot: true,
  runAsUser: NONROOT,
  seccompProfile: { type: "RuntimeDefault" },
};

export function probesOn(port: number): JsonRecord {
  const probe = (path: string): JsonRecord => ({ httpGet: { path, port, scheme: "HTTP" }, initialDelaySeconds: 5 });
  return { livenessProbe: probe("/healthz"), readinessProbe: probe("/readyz") };
}

export function containerPorts(ports: Record<string, number>): JsonRecord[] {
  return Object.entries(ports).map(([name, containerPort]) => ({ name, containerPort, protocol: "TCP" }));
}

export function resourcesOf(
  settings: Settings,
  { requests = {}, limits = {} }: ResourceRequirements = {},
): ResourceRequirements {
  const unlessNone = <Amounts extends object>(amounts: Amounts) =>
    Object.keys(amounts).length > 0 ? amounts : undefined;
  return {
    requests: unlessNone(requests) ?? { cpu: settings.SIDECAR_CPU_REQUEST, memory: settings.SIDECAR_RAM_REQUEST },
    limits: unlessNone(limits) ?? { cpu: settings.SIDECAR_CPU_LIMIT, memory: settings.SIDECAR_RAM_LIMIT },
  };
}

/** `takenVolumes` are the names that its pod uses for something else. */
export function flagdFor(
  config: FlagdConfig,
  namespace: string,
  settings: Settings,
  takenVolumes: string[] = [],
): Flagd {
  const { sources, port, managementPort } = config;
  const files = sources.flatMap(({ provider, flag }) => (provider === "file" && flag ? fileOf(flag, namespace) : []));
  const mounted = [...indexBy(files, ({ configMap }) => configMap).values()].map(({ configMap, folder }) => {
    const isUsable = isNamespaceName(configMap) && !takenVolumes.includes(configMap);
    return { name: isUsable ? configMap : `flagd-${sha256(configMap).slice(0, 8)}`, configMap, folder };
  });
  const marks = Object.entries({ [READS_API]: "kubernetes", [READS_PROXY]: "flagd-proxy" }).flatMap(([key, marked]) =>
    sources.some(({ provider }) => provider === marked) ? [[key, "true"]] : [],
  );
  return {
    container: {
      name: "flagd",
      image: `${settings.SIDECAR_IMAGE}:${settings.SIDECAR_TAG}`,
      imagePullPolicy: "Always",
      args: argumentsOf(config, namespace, settings),
      env: variablesOf(config),
      ports: containerPorts({ management: managementPort, flagd: port }),
      ...(config.probesEnabled && probesOn(managementPort)),
      resources: resourcesOf(settings, config.resources),
      securityContext: SECURITY_CONTEXT,
      volumeMounts: unlessEmpty(mounted.map(({ name, folder }) => ({ name, mountPath: folder }))),
    },
    volumes: mounted.map(({ name, configMap }) => ({ name, configMap: { name: configMap } })),
    annotations: Object.fromEntries(marks),
  };
}

function argumentsOf(config: FlagdConfig, namespace: string, settings: Settings): string[] {
  const each = (flag: string, values: string[] = []): string[] => values.flatMap((value) => [flag, value]);
  const pairs = (map: Record<string, string> = {}): string[] =>
    sortBy(Object.entries(map), ([key]) => key).map((pair) => pair.join("="));
  const sources = config.sources.map((source) => asFlagdSource(source, namespace, settings));
  return [
    "start",
    ...["--management-port", `${config.managementPort}`, "--port", `${config.port}`],
    ...(sources.length > 0 ? ["--sources", asGoJson(sources)] : []),
    ...each("--sync-provider-args", config.syncProviderArgs),
    ...(config.debugLogging ? ["--debug"] : []),
    ...(config.otelCollectorUri ? ["--metrics-exporter", "otel", "--otel-collector-uri", config.otelCollectorUri] : []),
    ...each("--context-value", pairs(config.contextValues)),
    ...each("--context-from-header", pairs(config.headerToContextMappings)),
    ...each("--cors-origin", config.cors),
    ...(config.ofrepPort ? ["--ofrep-port", `${config.ofrepPort}`] : []),
  ];
}

/** Go escapes these characters, and leaves out a field that is empty, zero or false. */
function asGoJson(value: unknown): string {
  return JSON.stringify(value, (_key, field) => field || undefined).replace(/[<>&\u2028\u2029]/g, unicodeEscape);
}

function asFlagdSource(source: Source, namespace: string, settings: Settings): JsonRecord {
  const { provider, flag, interval, certPath, tls, providerID, selector } = source;
  if (!flag) {
    const bearerToken = provider === "http" && source.httpSyncBearerToken;
    const more = provider === "grpc" ? { certPath, tls, providerID, selector } : { bearerToken, interval };
    return { uri: source.source, provider, ...more };
  }
  if (provider === "kubernetes") return { uri: nameOf(flag), provider };
  const { folder, key } = fileOf(flag, namespace);
  if (provider === "file") return { uri: `${folder}/${key}`, provider };
  const uri = `${PROXY.name}.${namespace}.svc.${settings.SLUICE_CLUSTER_DOMAIN}:${PROXY.port}`;
  return { uri, provider: "grpc", selector: `core.openfeature.dev/${nameOf(flag)}` };
}

/** The clouds' SDKs read these under their own names. */
const UNPREFIXED = /^(AZURE_STORAGE|AWS_|GOOGLE_)/;

function variablesOf(config: FlagdConfig): EnvVar[] {
  const fixed = {
    MANAGEMENT_PORT: config.managementPort,
    PORT: config.port,
    EVALUATOR: config.evaluator,
    LOG_FORMAT: config.logFormat,
    RESOLVER: "rpc",
    ...(config.socketPath && { SOCKET_PATH: config.socketPath }),
  };
  const variables: EnvVar[] = [
    ...(config.envVars ?? []),
    ...Object.entries(fixed).map(([name, value]) => ({ name, value: `${value}` })),
  ];
  return variables.map((variable) => withPrefix(UNPREFIXED.test(variable.name) ? "" : config.envVarPrefix, variable));
}

export function withPrefix(prefix: string, { name, value, valueFrom }: EnvVar): EnvVar {
  return { name: prefix.trim() ? `${prefix}_${name}` : name, ...(value ? { value } : { valueFrom }) };
}
