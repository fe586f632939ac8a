// The Keptn keys of a pod that has none of its own. They are those that its parent had when its template was the newest.
import { isStatusCurrent } from "../../shared/api/conditions.ts";
import {
  CHECK_KEYS,
  CHECK_LISTS,
  keptnKey,
  keptnValue,
  type LabelsAndAnnotations,
  revisionOf,
  workloadOwnerOf,
} from "../../shared/api/keptn/keys.ts";
import { keptnWorkloadVersion } from "../../shared/api/keptn/versions.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { ageKey, type KubeObject, type OwnerReference, refTo } from "../../shared/api/object.ts";
import { parseAs } from "../../shared/api/parse.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { sortBy } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import type { Pod } from "./pod.ts";

export async function readParentKeys(
  reader: Reader,
  pod: Pod,
  namespace: string,
): Promise<LabelsAndAnnotations | undefined> {
  const get = async (owner: OwnerReference | undefined, among: Kind[]): Promise<KubeObject | undefined> => {
    const kind = among.find(({ kind }) => kind === owner?.kind);
    return owner && kind && reader.get(refTo(kind, namespace, owner.name));
  };
  const owner = await get(workloadOwnerOf(pod.metadata), [kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet]);
  if (owner?.kind === kinds.StatefulSet.kind) return statefulSetKeys(reader, owner, pod);
  if (owner?.kind !== kinds.ReplicaSet.kind) return owner?.metadata;
  const parent = await get(workloadOwnerOf(owner.metadata), [kinds.Deployment, kinds.Rollout]);
  return parent && mayBeBehind(owner, parent) ? replicaSetKeys(reader, owner, parent) : parent?.metadata;
}

/** A parent that is paused, or that its controller has not seen yet, can have a template for which there is no ReplicaSet. */
function mayBeBehind(set: KubeObject, parent: KubeObject): boolean {
  if (revisionOf(set) === undefined) return false;
  return (
    revisionOf(set) !== revisionOf(parent) || fieldAt(parent, ["spec", "paused"]) === true || !isStatusCurrent(parent)
  );
}

/** A ReplicaSet keeps its parent's annotations but not its labels. What the labels said is known from its version. */
async function replicaSetKeys(reader: Reader, set: KubeObject, parent: KubeObject): Promise<LabelsAndAnnotations> {
  const { annotations, namespace, uid } = set.metadata;
  const keys = { annotations, labels: parent.metadata.labels };
  const names = ["version", ...Object.values(CHECK_KEYS)] as const;
  if (names.every((key) => keptnValue(keys, key) === keptnValue({ annotations }, key))) return keys;

  const spec = sortBy((await reader.list(kinds.KeptnWorkloadVersion, { namespace })) ?? [], ageKey)
    .map((object) => parseAs(object, keptnWorkloadVersion).value?.spec)
    .findLast((one) => one?.resourceReference.uid === uid);
  if (!spec) return keys;
  const recorded: [string, string][] = [
    [keptnKey("version"), spec.version],
    ...CHECK_LISTS.map((list): [string, string] => [keptnKey(CHECK_KEYS[list]), spec[list]?.join(",") ?? ""]),
  ];
  const overrides = Object.fromEntries(recorded);
  return { annotations: { ...annotations, ...overrides }, labels: { ...keys.labels, ...overrides } };
}

/** Below its partition a StatefulSet makes pods of an old revision, whose ControllerRevision has its annotations of then. */
async function statefulSetKeys(reader: Reader, set: KubeObject, pod: Pod): Promise<LabelsAndAnnotations> {
  const name = pod.metadata.labels?.["controller-revision-hash"];
  const current = fieldAt(set, ["status", "currentRevision"]);
  const updated = fieldAt(set, ["status", "updateRevision"]);
  const isOld = name !== undefined && name === current && current !== updated && isStatusCurrent(set);
  const revision = isOld && (await reader.get(refTo(kinds.ControllerRevision, set.metadata.namespace, name)));
  return revision ? { annotations: revision.metadata.annotations, labels: set.metadata.labels } : set.metadata;
}
