import { kinds } from "../../shared/api/kinds.ts";
import { lookUp } from "../../shared/engine/reads.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { UNSCHEDULED } from "./resources.ts";
import type { Snapshot } from "./state.ts";

/** Reads only what it takes to release the pods of a version that has passed. The reconcile reads the rest afterwards. */
export async function readNamespace(reader: Reader, namespace: string): Promise<Snapshot> {
  const lists = [kinds.KeptnWorkload, kinds.KeptnWorkloadVersion, kinds.KeptnApp].map((kind) => ({ kind, namespace }));
  return { namespace, found: await lookUp(reader, [{ kind: kinds.Pod, namespace, fields: UNSCHEDULED }, ...lists]) };
}
