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
  newest: KubeObject;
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

/** A key that is the same for all pods that declare one app, workload and version. Undefined if the pod declares none. */
export function declarationOf({ metadata }: KubeObject): string | undefined {
  const workload = keptnValue(metadata, "workload");
  const version = keptnValue(metadata, "version")?.toLowerCase();
  if (!workload || !version) return undefined;
  return JSON.stringify([keptnName(keptnValue(metadata, "app") ?? workload), keptnName(workload), version]);
}

/** The group with the oldest pod comes first. */
export function groupPods(state: NamespaceState, pods = gatedPods(state)): PodGroup[] {
  const inOrder = pods.toSorted((left, right) => compareArrivals(arrivalOf(left), arrivalOf(right)));
  return [...groupBy(inOrder, declarationOf)].flatMap(([declaration, members]) => {
    const newest = members.at(-1);
    return declaration && newest ? groupOf(state, newest, members) : [];
  });
}

function groupOf(state: NamespaceState, newest: KubeObject, pods: KubeObject[]): PodGroup {
  const workload = keptnValue(newest.metadata, "workload") ?? "";
  const app = keptnName(keptnValue(newest.metadata, "app") ?? workload);
  const version = keptnValue(newest.metadata, "version")?.toLowerCase() ?? "";

  const [usual, fallback] = nameChoices(app, workload);
  const appAt = (name: string): unknown => fieldAt(state.named(kinds.KeptnWorkload, name), ["spec", "app"]);
  const workloadName = appAt(fallback) === app || (appAt(usual) ?? app) !== app ? fallback : usual;
  return { app, workloadName, version, pods, newest };
}

/** A version is found by its spec and never by its name, since another workload's version can have that name. */
export function storedVersion(state: NamespaceState, id: VersionId): WorkloadVersion | undefined {
  const versions = state.where(keptnWorkloadVersion, appOf, id.app);
  return versions.find(({ spec }) => spec.version === id.version && spec.workloadName === id.workloadName);
}

export function isSingleService({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[SINGLE_SERVICE] === "true" || !keptnValue(metadata, "app");
}

/** What the group's newest pod with an owner asks for. */
export function declaredBy(group: PodGroup): { spec: WorkloadSpec; owner: OwnerReference } | undefined {
  const { metadata } = group.pods.findLast((pod) => workloadOwnerOf(pod.metadata)) ?? {};
  const owner = metadata && workloadOwnerOf(metadata);
  if (!owner) return undefined;
  const { apiVersion, kind, name, uid = "" } = owner;
  const checks = (key: `${"pre" | "post"}-deployment-${"tasks" | "evaluations"}`): string[] | undefined =>
    unlessEmpty(unique(splitList(keptnValue(metadata, key) ?? "")));
  const pairs = (keptnValue(metadata, "metadata") ?? "")
    .split(",")
    .map((item) => item.split("="))
    .filter((pair) => pair.length === 2);
  return {
    owner: { apiVersion, kind, name, uid },
    spec: {
      app: group.app,
      version: group.version,
      resourceReference: { uid, kind, name },
      preDeploymentTasks: checks("pre-deployment-tasks"),
      preDeploymentEvaluations: checks("pre-deployment-evaluations"),
      postDeploymentTasks: checks("post-deployment-tasks"),
      postDeploymentEvaluations: checks("post-deployment-evaluations"),
      metadata: pairs.length > 0 ? Object.fromEntries(pairs) : undefined,
    },
  };
}
