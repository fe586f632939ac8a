// Groups gated pods by the version that they declare.
import * as z from "zod";
import { GATE, keptnValue, SINGLE_SERVICE, workloadOwnerOf } from "../../../shared/api/keptn/keys.ts";
import { keptnWorkloadVersion, type WorkloadSpec } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { isTerminating, type KubeObject, type OwnerReference } from "../../../shared/api/object.ts";
import { groupBy, splitList, unique, unlessEmpty } from "../../../shared/util/collections.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import { keptnName, nameChoices } from "../names.ts";
import { appOf, UNSCHEDULED, type VersionId, type WorkloadVersion } from "../objects.ts";
import type { NamespaceState } from "../state.ts";

/** Orders pods by when they were admitted. Times are whole seconds, so the resourceVersion breaks ties. */
export type Arrival = [createdMs: number, resourceVersion: number];

/** The gated pods of one version of one workload, oldest first. */
export interface PodGroup extends VersionId {
  pods: KubeObject[];
  /** The arrival of the newest pod. */
  arrival: Arrival;
  /** Whether the app has no other workloads to wait for. */
  isSingleService: boolean;
  /** What the newest pod with an owner asks for. */
  declared?: { spec: WorkloadSpec; owner: OwnerReference };
}

const gateList = z.array(z.looseObject({ name: z.string() })).catch([]);

export function gatesOf(pod: KubeObject): z.infer<typeof gateList> {
  return gateList.parse(fieldAt(pod, ["spec", "schedulingGates"]) ?? []);
}

export function isGated(pod: KubeObject): boolean {
  return gatesOf(pod).some(({ name }) => name === GATE);
}

export function gatedPods(state: NamespaceState): KubeObject[] {
  return state.list({ kind: kinds.Pod, fields: UNSCHEDULED }).filter((pod) => !isTerminating(pod) && isGated(pod));
}

export function arrivalOf({ metadata }: KubeObject): Arrival {
  return [Date.parse(metadata.creationTimestamp ?? "") || 0, Number(metadata.resourceVersion) || 0];
}

export function compareArrivals(left: Arrival, right: Arrival): number {
  return left[0] - right[0] || left[1] - right[1];
}

/** The group with the oldest pod comes first. A pod that names no workload and version is in none. */
export function groupPods(state: NamespaceState, pods = gatedPods(state)): PodGroup[] {
  const inOrder = pods.toSorted((left, right) => compareArrivals(arrivalOf(left), arrivalOf(right)));
  const groups = groupBy(inOrder, (pod) => {
    const { app, workload, version } = namesIn(pod);
    return workload && version && JSON.stringify([app, keptnName(workload), version]);
  });
  return [...groups].flatMap(([key, members]) => {
    const newest = members.at(-1);
    return key && newest ? groupOf(state, newest, members) : [];
  });
}

function namesIn({ metadata }: KubeObject): { app: string; workload: string; version: string } {
  const [workload = "", version = ""] = [keptnValue(metadata, "workload"), keptnValue(metadata, "version")];
  return { app: keptnName(keptnValue(metadata, "app") ?? workload), workload, version: version.toLowerCase() };
}

function groupOf(state: NamespaceState, newest: KubeObject, pods: KubeObject[]): PodGroup {
  const { app, workload, version } = namesIn(newest);
  const [usual, fallback] = nameChoices(app, workload);
  const appAt = (name: string): unknown => fieldAt(state.named(kinds.KeptnWorkload, name), ["spec", "app"]);
  const workloadName = appAt(fallback) === app || (appAt(usual) ?? app) !== app ? fallback : usual;
  const { metadata } = newest;
  const isSingleService = metadata.annotations?.[SINGLE_SERVICE] === "true" || !keptnValue(metadata, "app");
  const declared = declaredBy(pods, app, version);
  return { app, workloadName, version, pods, arrival: arrivalOf(newest), isSingleService, declared };
}

/** A version is found by its spec and never by its name, since another workload's version can have that name. */
export function storedVersion(state: NamespaceState, id: VersionId): WorkloadVersion | undefined {
  const versions = state.where(keptnWorkloadVersion, appOf, id.app);
  return versions.find(({ spec }) => spec.version === id.version && spec.workloadName === id.workloadName);
}

function declaredBy(pods: KubeObject[], app: string, version: string): PodGroup["declared"] {
  const { metadata } = pods.findLast((pod) => workloadOwnerOf(pod.metadata)) ?? {};
  const owner = metadata && workloadOwnerOf(metadata);
  if (!owner) return undefined;
  const { apiVersion, kind, name, uid = "" } = owner;
  const checks = (key: `${"pre" | "post"}-deployment-${"tasks" | "evaluations"}`): string[] | undefined =>
    unlessEmpty(unique(splitList(keptnValue(metadata, key) ?? "")));
  const items = (keptnValue(metadata, "metadata") ?? "").split(",");
  const pairs = items.map((item) => item.split("=")).filter((pair) => pair.length === 2);
  return {
    owner: { apiVersion, kind, name, uid },
    spec: {
      app,
      version,
      resourceReference: { uid, kind, name },
      preDeploymentTasks: checks("pre-deployment-tasks"),
      preDeploymentEvaluations: checks("pre-deployment-evaluations"),
      postDeploymentTasks: checks("post-deployment-tasks"),
      postDeploymentEvaluations: checks("post-deployment-evaluations"),
      metadata: pairs.length > 0 ? Object.fromEntries(pairs) : undefined,
    },
  };
}
