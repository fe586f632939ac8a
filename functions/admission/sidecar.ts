// The flagd sidecar of a pod that names FeatureFlagSources.
import type { SourceSpec } from "../../shared/api/openfeature/flagd.ts";
import { type FlagdConfig, flagdFor } from "../../shared/flagd/container.ts";
import { sourcesOf } from "../../shared/flagd/sources.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { unique, unlessEmpty } from "../../shared/util/collections.ts";
import { fieldAt, sameJson } from "../../shared/util/json.ts";
import { addVariables, withVariables } from "./flag-variables.ts";
import type { Pod } from "./pod.ts";

/** Lists and maps add up. Of any other field the last value that is not empty wins, even if it is only a default. */
export function mergeSources(specs: SourceSpec[], namespace: string, settings: Settings): FlagdConfig {
  const last = <Field extends keyof SourceSpec>(field: Field): SourceSpec[Field] | undefined =>
    specs.findLast((spec) => ![undefined, "", 0].some((empty) => empty === spec[field]))?.[field];
  const joined = <Value>(pick: (spec: SourceSpec) => Record<string, Value> | undefined): Record<string, Value> =>
    Object.fromEntries(specs.flatMap((spec) => Object.entries(pick(spec) ?? {})));
  const listed = { sources: specs.flatMap(({ sources }) => sources), defaultSyncProvider: last("defaultSyncProvider") };
  return {
    sources: sourcesOf(listed, namespace, settings),
    port: last("port") ?? settings.SIDECAR_PORT,
    managementPort: last("managementPort") ?? settings.SIDECAR_MANAGEMENT_PORT,
    ofrepPort: last("ofrepPort") ?? 0,
    socketPath: last("socketPath") ?? settings.SIDECAR_SOCKET_PATH,
    evaluator: last("evaluator") ?? settings.SIDECAR_EVALUATOR,
    logFormat: last("logFormat") ?? settings.SIDECAR_LOG_FORMAT,
    debugLogging: last("debugLogging") ?? false,
    probesEnabled: last("probesEnabled") ?? settings.SIDECAR_PROBES_ENABLED,
    rolloutOnChange: false,
    envVarPrefix: last("envVarPrefix") ?? settings.SIDECAR_ENV_VAR_PREFIX,
    envVars: specs.reduce<SourceSpec["envVars"]>((sofar = [], { envVars = [] }) => addVariables(sofar, envVars), []),
    syncProviderArgs: unique([
      ...settings.SIDECAR_PROVIDER_ARGS,
      ...specs.flatMap((spec) => spec.syncProviderArgs ?? []),
    ]),
    otelCollectorUri: last("otelCollectorUri"),
    resources: {
      requests: joined((spec) => spec.resources?.requests),
      limits: joined((spec) => spec.resources?.limits),
    },
    contextValues: joined((spec) => spec.contextValues),
    headerToContextMappings: joined((spec) => spec.headerToContextMappings),
    cors: specs.findLast(({ cors }) => cors?.length)?.cors,
  };
}

export function withSidecar(pod: Pod, config: FlagdConfig, namespace: string, settings: Settings): Pod {
  const initContainers = pod.spec.initContainers ?? [];
  const volumes = pod.spec.volumes ?? [];
  const taken = volumes.filter((one) => fieldAt(one, ["configMap", "name"]) !== one.name).map(({ name }) => name);
  const flagd = flagdFor(config, namespace, settings, taken);
  const sidecar = { ...flagd.container, restartPolicy: "Always" };
  const index = initContainers.findIndex(({ name }) => name === sidecar.name);
  // On a second call the API server has given the sidecar its token's mount, which must stay.
  const isThere = sameJson(initContainers[index]?.args, sidecar.args);
  const placed = index < 0 ? [...initContainers, sidecar] : initContainers.with(index, sidecar);
  const added = flagd.volumes.filter(({ name }) => !volumes.some((one) => one.name === name));
  const spec = {
    ...pod.spec,
    initContainers: isThere ? initContainers : placed,
    volumes: unlessEmpty([...volumes, ...added]) ?? pod.spec.volumes,
  };
  const metadata = { ...pod.metadata, annotations: { ...pod.metadata.annotations, ...flagd.annotations } };
  return withVariables({ ...pod, metadata, spec }, sidecar.env);
}
