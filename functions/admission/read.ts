import { keptnValue, type LabelsAndAnnotations, OPT_IN, workloadOwnerOf } from "../../shared/api/keptn/keys.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { refTo } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { type Pod, Refusal } from "./pod.ts";
import { readParentKeys } from "./read-parent.ts";

export type Getter = Pick<Reader, "get">;

export interface Readers {
  live: Reader;
  /** For the `CACHED_KINDS`. An object may be as stale as a watch is, but one that exists is always found. */
  cached: Getter;
}

/** Nearly every pod needs these, and reading them afresh would make an admission several times as slow. */
export const CACHED_KINDS: Kind[] = [kinds.Namespace, kinds.InProcessConfiguration];

/** The metadata that holds a pod's Keptn keys: its own or its parent's. Undefined if the pod cannot be gated. */
export async function readKeys(
  { live, cached }: Readers,
  pod: Pod,
  namespace: string,
): Promise<LabelsAndAnnotations | undefined> {
  if (!workloadOwnerOf(pod.metadata) || keptnValue(pod.metadata, "scheduling-gate-removed")) return undefined;
  // A pod that names a workload is never let through on the cache's word, since its namespace may have only just opted in.
  const namesWorkload = keptnValue(pod.metadata, "workload") !== undefined;
  const isOptedIn = (await hasOptedIn(cached, namespace)) || (namesWorkload && (await hasOptedIn(live, namespace)));
  if (!isOptedIn) return undefined;
  return namesWorkload ? pod.metadata : readParentKeys(live, pod, namespace);
}

async function hasOptedIn(reader: Getter, namespace: string): Promise<boolean> {
  const stored = await reader.get(refTo(kinds.Namespace, undefined, namespace));
  if (!stored) throw new Refusal(500, `Namespace ${namespace} not found`);
  return stored.metadata.annotations?.[OPT_IN] === "enabled";
}
