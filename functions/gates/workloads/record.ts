// Gives each version that a workload or a gated pod names a KeptnWorkloadVersion, which lists all its pods' checks.
import { keptnWorkload, keptnWorkloadVersion, type WorkloadSpec } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerReference, type KubeObject } from "../../../shared/api/object.ts";
import { type Steps, together, write } from "../../../shared/engine/steps.ts";
import { create, updateField, updateStatus } from "../../../shared/kube/writes.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { firstFree, nameChoices } from "../names.ts";
import {
  CHANGED_BY,
  hasPassedPreChecks,
  isHandWritten,
  versionIdOf,
  type Workload,
  type WorkloadVersion,
} from "../objects.ts";
import { type Declaration, declaredBy, merged } from "../pods/declarations.ts";
import { groupPods, livePodsOf, type PodGroup, storedVersion } from "../pods/groups.ts";
import { editorOf } from "../pods/owners.ts";
import type { NamespaceState } from "../state.ts";
import { reopenForPods } from "../versions/reopen.ts";

export function* recordWorkloadVersions(state: NamespaceState): Steps {
  const groups = groupBy(groupPods(state), (group) => group.workloadName);
  yield* together(state.all(keptnWorkload).map((one) => recordVersionsOf(state, one, groups.get(one.name) ?? [])));
}

/** Whether a version has stored what these gated pods ask for. */
export function* isUpToDate(state: NamespaceState, version: WorkloadVersion, pods: KubeObject[]): Steps<boolean> {
  return sameJson(yield* wantedFor(state, version, pods), merged([version.spec])) && !reopenForPods(version, pods);
}

function* recordVersionsOf(state: NamespaceState, workload: Workload, groups: PodGroup[]): Steps {
  const { object, name, spec, status } = workload;
  const id = versionIdOf(workload);
  const gated = groups.find(({ version }) => version === spec.version)?.pods ?? [];
  const isRecorded = status?.currentVersion === spec.version;
  // A version that somebody deleted is created again only if a pod waits for it.
  if (!storedVersion(state, id) && (!isRecorded || gated.length > 0)) {
    yield* createVersion(state, workload, spec, gated);
    if (!storedVersion(state, id)) return;
  }

  // A rollback leaves `currentVersion` as it is, so only a new version is recorded there.
  const current = storedVersion(state, id);
  const isNew = current && (current.spec.previousVersion === status?.currentVersion || !current.status?.currentPhase);
  if (isNew && !isRecorded) yield* write([updateStatus(object, { currentVersion: spec.version })]);
  const stored = state.valid(keptnWorkload, name);
  if (!stored || (isNew && stored.status?.currentVersion !== spec.version)) return;

  const others = groups.filter(({ version }) => version !== spec.version);
  yield* together([
    updateCurrent(state, stored, current, gated),
    ...others.map((one) => recordOther(state, stored, one)),
  ]);
}

function* updateCurrent(
  state: NamespaceState,
  workload: Workload,
  version: WorkloadVersion | undefined,
  gated: KubeObject[],
): Steps {
  if (!version) return;
  // The check that blocks a version may belong to a template that has since been rolled back, with no new pod.
  const { deploymentStartTime, status } = version.status ?? {};
  const wasReopened = deploymentStartTime !== undefined && !hasPassedPreChecks(version) && status !== "Deprecated";
  const { resourceReference } = workload.spec;
  if (gated.length > 0 || wasReopened) return yield* updateFromPods(state, version, gated, resourceReference);
  const checks = isHandWritten(workload) && merged([workload.spec]);
  yield* write([updateField(version.object, ["spec"], { ...version.spec, ...checks, resourceReference })]);
}

function* recordOther(state: NamespaceState, workload: Workload, group: PodGroup): Steps {
  const version = storedVersion(state, group);
  const { declared, pods } = group;
  if (version) yield* updateFromPods(state, version, pods, (declared ?? version.spec).resourceReference);
  else if (declared) yield* createVersion(state, workload, declared, pods);
}

function* updateFromPods(
  state: NamespaceState,
  version: WorkloadVersion,
  gated: KubeObject[],
  resourceReference: WorkloadSpec["resourceReference"],
): Steps {
  const spec = { ...version.spec, ...(yield* wantedFor(state, version, gated)), resourceReference };
  yield* write([updateField(version.object, ["spec"], spec)]);
  const stored = state.valid(keptnWorkloadVersion, version.name);
  yield* write([stored && reopenForPods(stored, gated)]);
}

/** If the gated pods ask for other checks than the version has, the pods that already run have a say too. */
function* wantedFor(state: NamespaceState, { spec }: WorkloadVersion, gated: KubeObject[]): Steps<Declaration> {
  const stored = merged([spec]);
  if (gated.length > 0 && sameJson(yield* declaredBy(state, gated), stored)) return stored;
  const pods = yield* livePodsOf(state, spec);
  return pods.length > 0 ? yield* declaredBy(state, pods) : stored;
}

function* createVersion(state: NamespaceState, workload: Workload, base: WorkloadSpec, gated: KubeObject[]): Steps {
  const { object, name, status } = workload;
  const kind = kinds.KeptnWorkloadVersion;
  const checks = gated.length > 0 && (yield* declaredBy(state, gated));
  const choices = nameChoices(name, base.version);
  // A version that is being deleted is waited for, so that its successor gets the same name.
  if (choices.some((choice) => state.named(kind, choice)?.metadata.deletionTimestamp)) return;
  const previousVersion = status?.currentVersion === base.version ? undefined : status?.currentVersion;
  const ownerReferences = [controllerReference(object)];
  const editor = yield* editorOf(state, base.resourceReference);
  const annotations = editor ? { [CHANGED_BY]: editor } : undefined;
  const metadata = { namespace: state.namespace, name: firstFree(state, kind, choices), annotations, ownerReferences };
  yield* write([create({ ...kind, metadata, spec: { ...base, ...checks, workloadName: name, previousVersion } })]);
}
