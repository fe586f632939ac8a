import { ADMITTED_AT, GATE, keptnValue, SINGLE_SERVICE, workloadOwnerOf } from "../../../shared/api/keptn/keys.ts";
import { keptnWorkloadVersion, type WorkloadSpec } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerOf, isLivePod, isTerminating, type KubeObject } from "../../../shared/api/object.ts";
import type { Lookup, Steps } from "../../../shared/engine/steps.ts";
import { groupBy, unique } from "../../../shared/util/collections.ts";
import { fieldAt, isRecord, type JsonRecord, listAt } from "../../../shared/util/json.ts";
import { keptnName, nameChoices } from "../names.ts";
import { keyOfWorkloadVersion, type VersionId, versionKey, type WorkloadVersion } from "../objects.ts";
import { UNSCHEDULED } from "../resources.ts";
import type { NamespaceState } from "../state.ts";
import { declarationOf } from "./declarations.ts";

/** Orders pods. The API server's time is in whole seconds, so the webhook's breaks ties. No later edit changes either. */
export type Arrival = [createdMs: number, admittedMs: number];

/** The pods of one version of one workload, oldest first. */
export interface PodGroup extends VersionId {
  pods: KubeObject[];
  /** The arrival of the newest pod. */
  arrival: Arrival;
  /** Whether the app has no other workloads to wait for. */
  isSingleService: boolean;
  /** What the newest pod with an owner asks for. */
  declared?: WorkloadSpec;
}

const ALL_PODS: Lookup = { kind: kinds.Pod };
export const UNSCHEDULED_PODS: Lookup = { kind: kinds.Pod, fields: UNSCHEDULED };

export function gatesOf(pod: KubeObject): JsonRecord[] {
  return listAt(pod, ["spec", "schedulingGates"]).filter(isRecord);
}

export function isGated(pod: KubeObject): boolean {
  return gatesOf(pod).some(({ name }) => name === GATE);
}

export function gatedPods(state: NamespaceState): KubeObject[] {
  return state.list(UNSCHEDULED_PODS).filter(isWaiting);
}

export function isWaiting(pod: KubeObject): boolean {
  return !isTerminating(pod) && isGated(pod);
}

export function arrivalOf({ metadata }: KubeObject): Arrival {
  return [
    Date.parse(metadata.creationTimestamp ?? "") || 0,
    Date.parse(metadata.annotations?.[ADMITTED_AT] ?? "") || 0,
  ];
}

export function compareArrivals(left: Arrival, right: Arrival): number {
  return left[0] - right[0] || left[1] - right[1];
}

/** The group with the oldest pod comes first. A pod that names no workload and version is in none. */
export function groupPods(state: NamespaceState, pods = gatedPods(state)): PodGroup[] {
  const inOrder = pods.toSorted((left, right) => compareArrivals(arrivalOf(left), arrivalOf(right)));
  return [...groupBy(inOrder, groupKeyOf)].flatMap(([key, members]) => {
    const newest = members.at(-1);
    return key && newest ? groupOf(state, newest, members) : [];
  });
}

/** The group whose newest pod arrived last. */
export function newestGroup(groups: PodGroup[]): PodGroup | undefined {
  return groups.toSorted((left, right) => compareArrivals(left.arrival, right.arrival)).at(-1);
}

function namesIn({ metadata }: KubeObject): { app: string; workload: string; version: string } {
  const workload = keptnValue(metadata, "workload") ?? "";
  const version = keptnValue(metadata, "version") ?? "";
  return { app: keptnName(keptnValue(metadata, "app") ?? workload), workload, version: version.toLowerCase() };
}

/** Empty for a pod that names no workload and version. */
function groupKeyOf(pod: KubeObject): string {
  const { app, workload, version } = namesIn(pod);
  return workload && version && JSON.stringify([app, keptnName(workload), version]);
}

function groupOf(state: NamespaceState, newest: KubeObject, pods: KubeObject[]): PodGroup {
  const { app, workload, version } = namesIn(newest);
  const [usual, fallback] = nameChoices(app, workload);
  const appAt = (name: string): unknown => fieldAt(state.named(kinds.KeptnWorkload, name), ["spec", "app"]);
  const workloadName = appAt(fallback) === app || (appAt(usual) ?? app) !== app ? fallback : usual;
  const { metadata } = newest;
  const isSingleService = metadata.annotations?.[SINGLE_SERVICE] === "true" || !keptnValue(metadata, "app");
  const declared = newestSpec(pods, app, version);
  return { app, workloadName, version, pods, arrival: arrivalOf(newest), isSingleService, declared };
}

/** A version is found by its spec and never by its name, since another workload's version can have that name. */
export function storedVersion(state: NamespaceState, id: VersionId): WorkloadVersion | undefined {
  return state.where(keptnWorkloadVersion, keyOfWorkloadVersion, versionKey(id))[0];
}

function newestSpec(pods: KubeObject[], app: string, version: string): PodGroup["declared"] {
  const pod = pods.findLast(({ metadata }) => workloadOwnerOf(metadata));
  const owner = pod && workloadOwnerOf(pod.metadata);
  if (!owner) return undefined;
  const { kind, name, uid = "" } = owner;
  return { app, version, resourceReference: { uid, kind, name }, ...declarationOf(pod) };
}

export function gatedPodsOf(state: NamespaceState, id: VersionId): KubeObject[] {
  return podsOfVersion(groupsOfWorkload(state, UNSCHEDULED_PODS, id.workloadName, isWaiting), id);
}

/**
 * All pods that run or are to run, other than those of Jobs. This and the other `live` functions list the whole
 * namespace, so most reconciles avoid them.
 */
export function* livePods(state: NamespaceState): Steps<KubeObject[]> {
  yield* state.load(ALL_PODS);
  return state.list(ALL_PODS).filter(isLiveWorkloadPod);
}

export function* liveGroupsOf(state: NamespaceState, workloadName: string): Steps<PodGroup[]> {
  yield* state.load(ALL_PODS);
  return groupsOfWorkload(state, ALL_PODS, workloadName, isLiveWorkloadPod);
}

export function* livePodsOf(state: NamespaceState, id: VersionId): Steps<KubeObject[]> {
  return podsOfVersion(yield* liveGroupsOf(state, id.workloadName), id);
}

export function* livePodsOwnedBy(state: NamespaceState, ownerName: string): Steps<KubeObject[]> {
  yield* state.load(ALL_PODS);
  return state.listWhere(ALL_PODS, ownerNameOf, ownerName).filter(isLiveWorkloadPod);
}

export function* livePodsControlledBy(state: NamespaceState, { metadata }: KubeObject): Steps<KubeObject[]> {
  yield* state.load(ALL_PODS);
  return state.listWhere(ALL_PODS, controllerUidOf, metadata.uid).filter(isLiveWorkloadPod);
}

function isLiveWorkloadPod(pod: KubeObject): boolean {
  return isLivePod(pod) && (workloadOwnerOf(pod.metadata) !== undefined || isGated(pod));
}

function ownerNameOf({ metadata }: KubeObject): string | undefined {
  return workloadOwnerOf(metadata)?.name;
}

function controllerUidOf(pod: KubeObject): string | undefined {
  return controllerOf(pod)?.uid;
}

function workloadNameChoices(pod: KubeObject): string[] {
  const { app, workload } = namesIn(pod);
  return nameChoices(app, workload);
}

/** A group takes its workload's name from its newest pod alone. So any pod that could give the name brings its whole group. */
function groupsOfWorkload(
  state: NamespaceState,
  among: Lookup,
  workloadName: string,
  counts: (pod: KubeObject) => boolean,
): PodGroup[] {
  const keys = unique(state.listWhere(among, workloadNameChoices, workloadName).map(groupKeyOf));
  const pods = keys.flatMap((key) => (key ? state.listWhere(among, groupKeyOf, key) : [])).filter(counts);
  return groupPods(state, pods).filter((group) => group.workloadName === workloadName);
}

function podsOfVersion(groups: PodGroup[], id: VersionId): KubeObject[] {
  return groups.find((group) => versionKey(group) === versionKey(id))?.pods ?? [];
}
