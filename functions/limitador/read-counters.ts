// Asks a Limitador's pods for their counters.
import pMap from "p-map";
import * as z from "zod";
import { int64 } from "../../shared/api/fields.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { type Limit, limitadorSpec, limitSchema } from "../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { forwardPort } from "../../shared/kube/port-forward.ts";
import { unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { redisOf } from "./objects/storage.ts";
import { portsOf, selectorLabels } from "./server.ts";
import { isAskable } from "./verification.ts";

const REQUESTS_AT_ONCE = 4;

export interface Counter {
  limit: Limit;
  /** By the limit's variables. These tell one client from another, so they can be secrets. */
  values: Record<string, string>;
  used: bigint;
  resetsInSeconds: number;
  /** Set if several pods each keep counters of their own. */
  pod?: string;
}

const counterList = z.array(
  z
    .object({
      limit: limitSchema.extend({
        name: z
          .string()
          .nullish()
          .transform((name) => name ?? undefined),
      }),
      set_variables: z.record(z.string(), z.string()),
      remaining: int64,
      expires_in_seconds: z.number(),
    })
    .transform(
      ({ limit, set_variables, remaining, expires_in_seconds }): Counter => ({
        limit,
        values: set_variables,
        // Past the limit, `remaining` wraps round as an unsigned 64-bit number.
        used: BigInt.asUintN(64, BigInt(limit.max_value) - BigInt(remaining)),
        resetsInSeconds: expires_in_seconds,
      }),
    ),
);

/** Asks only about the limit namespaces in which `isWanted` holds for a limit. A pod that fails hides no other's counters. */
export async function readCounters(
  connection: Connection,
  limitador: KubeObject,
  isWanted: (limit: Limit) => boolean,
): Promise<{ counters: Counter[]; errors: string[] }> {
  const spec = limitadorSpec.safeParse(limitador.spec ?? {}).data;
  if (!spec) return { counters: [], errors: [`${formatRef(limitador)} is invalid`] };
  const namespaces = unique((spec.limits ?? []).filter(isWanted).map(({ namespace }) => namespace));
  if (namespaces.length === 0) return { counters: [], errors: [] };
  const { namespace, name } = limitador.metadata;
  const pods =
    (await new ApiClient(connection).list(kinds.Pod, { namespace, labels: selectorLabels(name) }))?.filter(isAskable) ??
    [];
  if (pods.length === 0) return { counters: [], errors: [`${formatRef(limitador)} has no ready pod to ask`] };

  const isShared = Boolean(redisOf(spec)) || pods.length === 1;
  const answers: Counter[][] = [];
  const errors: string[] = [];
  for (const pod of pods) {
    try {
      const counters = await askPod(connection, pod, portsOf(spec).http, namespaces);
      const wanted = counters.filter(({ limit }) => isWanted(limit));
      if (isShared) return { counters: wanted, errors: [] };
      answers.push(wanted.map((counter) => ({ ...counter, pod: pod.metadata.name })));
    } catch (error) {
      errors.push(`cannot read the counters of ${formatRef(pod)}: ${messageOf(error)}`);
    }
  }
  return { counters: answers.flat(), errors };
}

async function askPod(connection: Connection, pod: KubeObject, port: number, namespaces: string[]): Promise<Counter[]> {
  const forwarded = await forwardPort(connection, pod, port);
  const ask = async (namespace: string): Promise<Counter[]> => {
    const { data } = counterList.safeParse(await forwarded.getJson(`/counters/${encodeURIComponent(namespace)}`));
    if (!data) throw new Error("its answer is no list of counters");
    return data;
  };
  return (await pMap(namespaces, ask, { concurrency: REQUESTS_AT_ONCE }).finally(forwarded.close)).flat();
}
