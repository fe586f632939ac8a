import { type InProcessSpec, inProcessConfiguration } from "../../shared/api/in-process-configuration.ts";
import { keptnValue, type LabelsAndAnnotations, OPT_IN, workloadOwnerOf } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type Ref, refTo } from "../../shared/api/object.ts";
import { parseAs } from "../../shared/api/parse.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { IN_PROCESS } from "./flag-references.ts";
import { type Pod, Refusal } from "./pod.ts";
import { readParentKeys } from "./read-parent.ts";

/** The metadata that holds a pod's Keptn keys: its own or its parent's. Undefined if the pod cannot be gated. */
export async function readKeys(reader: Reader, pod: Pod, namespace: string): Promise<LabelsAndAnnotations | undefined> {
  if (!workloadOwnerOf(pod.metadata) || keptnValue(pod.metadata, "scheduling-gate-removed")) return undefined;
  const stored = await reader.get(refTo(kinds.Namespace, undefined, namespace));
  if (!stored) throw new Refusal(500, `Namespace ${namespace} not found`);
  if (stored.metadata.annotations?.[OPT_IN] !== "enabled") return undefined;
  return keptnValue(pod.metadata, "workload") === undefined ? readParentKeys(reader, pod, namespace) : pod.metadata;
}

/** Throws a `Refusal` for the first configuration that is missing or invalid. */
export async function readConfigurations(reader: Reader, references: Ref[]): Promise<InProcessSpec[]> {
  const found = await Promise.all(references.map((ref) => reader.get(ref)));
  return references.map((ref, index) => {
    const object = found[index];
    if (!object) throw new Refusal(404, `${IN_PROCESS}: ${formatRef(ref)} not found`);
    const { value, problem } = parseAs(object, inProcessConfiguration);
    if (!value) throw new Refusal(500, problem.message);
    return value.spec;
  });
}
