import { type InProcessSpec, inProcessConfiguration } from "../../shared/api/in-process-configuration.ts";
import { keptnValue, type LabelsAndAnnotations, OPT_IN, workloadOwnerOf } from "../../shared/api/keptn/keys.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref, refTo } from "../../shared/api/object.ts";
import { type ObjectOf, type Parsed, parseAs } from "../../shared/api/parse.ts";
import type { Cache } from "../../shared/kube/cache.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { IN_PROCESS } from "./flag-references.ts";
import { type Pod, Refusal } from "./pod.ts";
import { readParentKeys } from "./read-parent.ts";

type Getter = Pick<Reader, "get">;

export interface Readers {
  live: Reader;
  /** A cached reader for the `RECENT_KINDS`. An object may be slightly stale, but one that exists is always found. */
  recent: Getter;
}

export const RECENT_KINDS: Kind[] = [kinds.Namespace, kinds.InProcessConfiguration];

/** The metadata that holds a pod's Keptn keys: its own or its parent's. Undefined if the pod cannot be gated. */
export async function readKeys(
  { live, recent }: Readers,
  pod: Pod,
  namespace: string,
): Promise<LabelsAndAnnotations | undefined> {
  if (!workloadOwnerOf(pod.metadata) || keptnValue(pod.metadata, "scheduling-gate-removed")) return undefined;
  const namesWorkload = keptnValue(pod.metadata, "workload") !== undefined;
  // A pod that names a workload is never let through on the cache's word, since its namespace may have only just opted in.
  const isOptedIn = (await hasOptedIn(recent, namespace)) || (namesWorkload && (await hasOptedIn(live, namespace)));
  if (!isOptedIn) return undefined;
  return namesWorkload ? pod.metadata : readParentKeys(live, pod, namespace);
}

async function hasOptedIn(reader: Getter, namespace: string): Promise<boolean> {
  const stored = await reader.get(refTo(kinds.Namespace, undefined, namespace));
  if (!stored) throw new Refusal(500, `Namespace ${namespace} not found`);
  return stored.metadata.annotations?.[OPT_IN] === "enabled";
}

/** Throws a `Refusal` for the first configuration that is missing or invalid. */
export async function readConfigurations(reader: Getter, references: Ref[], cache: Cache): Promise<InProcessSpec[]> {
  const found = await Promise.all(references.map((ref) => reader.get(ref)));
  return references.map((ref, index) => {
    const object = found[index];
    if (!object) throw new Refusal(404, `${IN_PROCESS}: ${formatRef(ref)} not found`);
    const { value, problem } = cache.memo(parseConfiguration, object);
    if (!value) throw new Refusal(500, problem.message);
    return value.spec;
  });
}

function parseConfiguration(object: KubeObject): Parsed<ObjectOf<typeof inProcessConfiguration>> {
  return parseAs(object, inProcessConfiguration);
}
