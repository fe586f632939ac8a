import { kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Lookup } from "../../shared/engine/steps.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { UNSCHEDULED } from "./objects.ts";
import type { Snapshot } from "./state.ts";

/** Reads only what it takes to release the pods of a version that has passed. The reconcile reads the rest afterwards. */
export async function readSnapshot(reader: Reader, namespace: string): Promise<Snapshot> {
  const lookups = [
    { kind: kinds.Pod, namespace, fields: UNSCHEDULED },
    ...[kinds.KeptnWorkload, kinds.KeptnWorkloadVersion, kinds.KeptnApp].map((kind) => ({ kind, namespace })),
  ];
  const found = lookups.map(async ({ kind, ...selector }): Promise<[Lookup, KubeObject[]]> => {
    return [{ kind, ...selector }, (await reader.list(kind, selector)) ?? []];
  });
  return { namespace, found: await Promise.all(found) };
}
