import * as z from "zod";
import { milliValue } from "../../shared/api/fields.ts";
import { type KubeObject, LAST_APPLIED } from "../../shared/api/object.ts";
import {
  inProcessConfiguration,
  type InProcessSpec as Spec,
} from "../../shared/api/openfeature/in-process-configuration.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { type EnvVar, envVar } from "../../shared/api/pod-fields.ts";
import { withPrefix } from "../../shared/flagd/container.ts";
import { managersOf } from "../../shared/kube/field-ownership.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { sameJson } from "../../shared/util/json.ts";
import type { Container, Pod } from "./pod.ts";

export function withFlagVariables(pod: Pod, configurations: Configuration[], settings: Settings): Pod {
  return withVariables(pod, variablesOf(merged(configurations, settings)));
}

/** Appends them to every container but the init containers, unless an earlier call has. */
export function withVariables(pod: Pod, variables: EnvVar[]): Pod {
  const containers = pod.spec.containers.map((container) =>
    hasVariables(container, variables) ? container : { ...container, env: [...(container.env ?? []), ...variables] },
  );
  return { ...pod, spec: { ...pod.spec, containers } };
}

const DEFAULTS = inProcessConfiguration.spec.parse({});

type Configuration = { object: KubeObject; spec: Spec };

const lastApplied = z.object({ spec: z.looseObject({}) });

/** The API server fills in defaults. Only what `kubectl apply` records, on the server or the client, shows that a user wrote one. */
function isWritten({ object, spec }: Configuration, field: keyof Spec): boolean {
  const text = object.metadata.annotations?.[LAST_APPLIED] ?? "";
  return (
    (spec[field] ?? "") !== (DEFAULTS[field] ?? "") ||
    managersOf(object, ["spec", field]).some(({ operation }) => operation === "Apply") ||
    (text !== "" && parseJsonAs(lastApplied, text).value?.spec[field] !== undefined)
  );
}

function merged(configurations: Configuration[], settings: Settings): Spec {
  const last = <Field extends keyof Spec>(field: Field, setting: Spec[Field] | undefined): Spec[Field] => {
    const overriding = configurations.findLast((one) => isWritten(one, field));
    return overriding?.spec[field] ?? setting ?? DEFAULTS[field];
  };
  return {
    host: last("host", settings.IN_PROCESS_HOST),
    port: last("port", settings.IN_PROCESS_PORT),
    tls: last("tls", settings.IN_PROCESS_TLS),
    cache: last("cache", settings.IN_PROCESS_CACHE),
    cacheMaxSize: last("cacheMaxSize", settings.IN_PROCESS_CACHE_MAX_SIZE),
    envVarPrefix: last("envVarPrefix", settings.IN_PROCESS_ENV_VAR_PREFIX),
    socketPath: last("socketPath", settings.IN_PROCESS_SOCKET_PATH),
    offlineFlagSourcePath: last("offlineFlagSourcePath", settings.IN_PROCESS_OFFLINE_FLAG_SOURCE_PATH),
    selector: last("selector", settings.IN_PROCESS_SELECTOR),
    envVars: configurations.reduce<EnvVar[]>((sofar, { spec: { envVars = [] } }) => addVariables(sofar, envVars), []),
  };
}

/** The last variable of each name wins. The result is reversed, to match the OpenFeature Operator. */
export function addVariables(current: EnvVar[], added: EnvVar[]): EnvVar[] {
  if (added.length === 0) return current;
  const newestFirst = [...current, ...added].reverse();
  return [...groupBy(newestFirst, ({ name }) => name).values()].flatMap((namesakes) => namesakes.slice(0, 1));
}

function variablesOf(spec: Spec): EnvVar[] {
  const always = {
    HOST: spec.host,
    PORT: spec.port,
    TLS: spec.tls,
    CACHE: spec.cache,
    MAX_CACHE_SIZE: spec.cacheMaxSize,
    RESOLVER: "in-process",
  };
  const ifSet = {
    SOCKET_PATH: spec.socketPath,
    OFFLINE_FLAG_SOURCE_PATH: spec.offlineFlagSourcePath,
    SOURCE_SELECTOR: spec.selector,
  };
  const fixed = [...Object.entries(always), ...Object.entries(ifSet).filter(([, value]) => value)];
  const variables: EnvVar[] = [...(spec.envVars ?? []), ...fixed.map(([name, value]) => ({ name, value: `${value}` }))];
  return variables.map((variable) => withPrefix(spec.envVarPrefix, variable));
}

const variableList = envVar.array();

function hasVariables({ env }: Container, variables: EnvVar[]): boolean {
  if (!env || env.at(-1)?.name !== variables.at(-1)?.name) return false;
  const tail = variableList.safeParse(env.slice(-variables.length)).data ?? [];
  return sameJson(tail.map(asDefaulted), variables.map(asDefaulted));
}

/** Normalises a variable for comparison, since the API server fills in defaults before it reinvokes the webhook. */
function asDefaulted({ name, value = "", valueFrom }: EnvVar): unknown {
  const { fieldRef, resourceFieldRef: ref, ...keyRefs } = valueFrom ?? {};
  const resource = ref && [ref.containerName ?? "", ref.resource, milliValue(ref.divisor ?? 0)];
  return { name, value, ...keyRefs, field: fieldRef?.fieldPath, resource };
}
