import * as z from "zod";
import { isStatusCurrent } from "../../shared/api/conditions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { type LimitadorSpec, limitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import { isTerminating, type KubeObject, refTo, splitQualifiedName } from "../../shared/api/object.ts";
import { parseObject } from "../../shared/api/parse.ts";
import { fieldProblem, type Problem } from "../../shared/api/problem.ts";
import { LIMITS_FILE_HEADER } from "../../shared/kuadrant/limits-file.ts";
import { serverName } from "../../shared/kuadrant/names.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { formatField } from "../../shared/util/format.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { parseLimitsFile } from "./limits/foreign-file.ts";
import { FILE_NAME } from "./objects/config-map.ts";
import { REDIS_URL_KEY, redisOf } from "./objects/storage.ts";
import { askPods } from "./read-loaded-limits.ts";
import { configMapName, nameProblem, type Snapshot, selectorLabels } from "./server.ts";
import { isAskable } from "./verification.ts";

const specOfLimitador = z.object({ spec: limitadorSpec.default({}) }).transform(({ spec }) => spec);

/** Undefined if the Limitador is deleted or terminating. Garbage collection then removes its objects. */
export async function readLimitador(reader: Reader, key: string, asksPods: boolean): Promise<Snapshot | undefined> {
  const { namespace, name } = splitQualifiedName(key);
  const ref = refTo(kinds.Limitador, namespace, name);
  const problem = nameProblem(ref);
  const [deployment, service, volumeClaim, disruptionBudget, configMap, pods = []] = await Promise.all([
    reader.get(refTo(kinds.Deployment, namespace, serverName(name))),
    reader.get(refTo(kinds.Service, namespace, serverName(name))),
    reader.get(refTo(kinds.PersistentVolumeClaim, namespace, serverName(name))),
    reader.get(refTo(kinds.PodDisruptionBudget, namespace, serverName(name))),
    reader.get(refTo(kinds.ConfigMap, namespace, configMapName(name))),
    // The API server refuses a selector whose value is too long.
    problem ? [] : reader.list(kinds.Pod, { namespace, labels: selectorLabels(name) }),
  ]);
  const limitador = await reader.get(ref);
  if (!limitador || isTerminating(limitador)) return undefined;

  const spec = problem ? { problem } : parseObject(specOfLimitador, limitador);
  const secretProblem = spec.value && (await checkSecret(reader, limitador, spec.value));
  // The pods are queried only after the current spec has been written, so that a slow pod cannot delay an edit.
  const isSettled = asksPods && isStatusCurrent(limitador);
  const answers = spec.value && isSettled ? await askPods(reader, pods.filter(isAskable), spec.value) : undefined;
  const file = fieldAt(configMap, ["data", FILE_NAME]);
  const isForeign = typeof file === "string" && !file.startsWith(LIMITS_FILE_HEADER);
  const foreignLimits = isForeign ? parseLimitsFile(file) : undefined;
  const owned = { deployment, service, volumeClaim, disruptionBudget, configMap, pods };
  return { limitador, spec, ...owned, foreignLimits, secretProblem, answers };
}

/** Returns a failed read as a problem, so that it does not block new limits. The Secret's value is never returned. */
async function checkSecret(reader: Reader, limitador: KubeObject, spec: LimitadorSpec): Promise<Problem | undefined> {
  const redis = redisOf(spec);
  if (!redis) return undefined;
  const field = ["spec", "storage", redis.field, "configSecretRef"];
  const unusable = (text: string): Problem => fieldProblem(limitador, field, "SecretUnusable", text);
  if (!redis.secretName) return unusable("there's no ConfigSecretRef set");
  try {
    const secret = await reader.get(refTo(kinds.Secret, limitador.metadata.namespace, redis.secretName));
    if (!secret) return unusable(`secrets "${redis.secretName}" not found`);
    if (fieldAt(secret, ["data", REDIS_URL_KEY]) !== undefined) return undefined;
    const message = `${formatField(field)} "${redis.secretName}": the storage config Secret doesn't have the \`URL\` field`;
    return { ...unusable(""), message };
  } catch (error) {
    return unusable(messageOf(error));
  }
}
