import { kinds } from "../../shared/api/kinds.ts";
import { isControlledBy, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";

/** The live pods of a workload, or the pod itself. */
export async function podsOf(reader: Reader, object: KubeObject): Promise<KubeObject[]> {
  if (object.kind === kinds.Pod.kind) return [object];
  const { namespace } = object.metadata;
  const [pods = [], sets = []] = await Promise.all(
    [kinds.Pod, kinds.ReplicaSet].map((kind) => reader.list(kind, { namespace })),
  );
  const owners = [object, ...sets.filter((set) => isControlledBy(set, object))];
  return pods.filter((pod) => !isTerminating(pod) && owners.some((owner) => isControlledBy(pod, owner)));
}
