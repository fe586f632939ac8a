import type { LimitadorSpec } from "../../../shared/api/kuadrant/limitador.ts";
import { serverName } from "../../../shared/kuadrant/names.ts";
import type { JsonRecord } from "../../../shared/util/json.ts";
import type { Server } from "../server.ts";

export const REDIS_URL_KEY = "URL";
export const REDIS_URL_VARIABLE = "LIMITADOR_OPERATOR_REDIS_URL";
export const DATA_VOLUME = "storage";
export const DATA_PATH = "/var/lib/limitador/data";

const CACHE_OPTIONS = ["flush-period", "max-cached", "response-timeout", "batch-size"] as const;

/** What a kind of storage adds to the pod. */
interface Storage {
  args: string[];
  env?: JsonRecord[];
  disk?: { volume: JsonRecord; mount: JsonRecord };
}

type Redis = { field: "redis" | "redis-cached"; secretName?: string };

export function redisOf({ storage }: LimitadorSpec): Redis | undefined {
  const field = storage?.redis ? "redis" : "redis-cached";
  return storage?.[field] && { field, secretName: storage[field].configSecretRef?.name };
}

export function storageOf({ spec, limitador }: Server): Storage {
  const redis = redisOf(spec);
  if (redis) {
    const url = `$(${REDIS_URL_VARIABLE})`;
    const options = CACHE_OPTIONS.flatMap((name) => flag(`--${name}`, spec.storage?.["redis-cached"]?.options?.[name]));
    return {
      args: redis.field === "redis" ? ["redis", url] : ["redis_cached", url, ...options],
      env: [{ name: REDIS_URL_VARIABLE, valueFrom: { secretKeyRef: { name: redis.secretName, key: REDIS_URL_KEY } } }],
    };
  }
  if (!spec.storage?.disk) return { args: ["memory"] };
  return {
    args: ["disk", ...flag("--optimize", spec.storage.disk.optimize), DATA_PATH],
    disk: {
      volume: { name: DATA_VOLUME, persistentVolumeClaim: { claimName: serverName(limitador.metadata.name) } },
      mount: { name: DATA_VOLUME, mountPath: DATA_PATH },
    },
  };
}

export function flag(name: string, value: string | number | bigint | undefined): string[] {
  return value === undefined ? [] : [name, String(value)];
}
