// What a gated pod declares, and which objects speak for it.
import * as z from "zod";
import { GATE, keptnValue, SINGLE_SERVICE, workloadOwnerOf } from "../../shared/api/keptn/keys.ts";
import { keptnWorkloadVersion, type WorkloadSpec } from "../../shared/api/keptn/versions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { isTerminating, type KubeObject, type OwnerReference } from "../../shared/api/object.ts";
import { groupBy, splitList, unique, unlessEmpty } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { keptnName, nameChoices } from "./names.ts";
import type { WorkloadVersion } from "./states.ts";
import { byApp, type World } from "./world.ts";

export const UNSCHEDULED = { "spec.nodeName": "" };

/** A pod's place in the order of admission. Times are whole seconds, so the resourceVersion breaks ties. */
export type Arrival = [createdMs: number, resourceVersion: number];

/** The gated pods of one version of one workload, oldest first. */
export interface Cohort {
  app: string;
  workloadName: string;
  version: string;
  pods: KubeObject[];
  newest: KubeObject;
  stored: WorkloadVersion | undefined;
}

const gateList = z.array(z.looseObject({ name: z.string() })).catch([]);

export function gatesOf(pod: KubeObject): z.infer<typeof gateList> {
  return gateList.parse(fieldAt(pod, ["spec", "schedulingGates"]) ?? []);
}

export function isGated(pod: KubeObject): boolean {
  return gatesOf(pod).some(({ name }) => name === GATE);
}

export function gatedPods(world: World): KubeObject[] {
  return world.list(kinds.Pod, { fields: UNSCHEDULED }).filter((pod) => !isTerminating(pod) && isGated(pod));
}

export function arrivalOf({ metadata }: KubeObject): Arrival {
  return [Date.parse(metadata.creationTimestamp ?? "") || 0, Number(metadata.resourceVersion) || 0];
}

export function compareArrivals(left: Arrival, right: Arrival): number {
  return left[0] - right[0] || left[1] - right[1];
}

/** The same for all pods that declare one app, workload and version. Undefined if the pod declares none. */
export function declarationOf({ metadata }: KubeObject): string | undefined {
  const workload = keptnValue(metadata, "workload");
  const version = keptnValue(metadata, "version")?.toLowerCase();
  if (!workload || !version) return undefined;
  return JSON.stringify([keptnName(keptnValue(metadata, "app") ?? workload), keptnName(workload), version]);
}

/** Oldest first. */
export function cohortsOf(world: World, pods = gatedPods(world)): Cohort[] {
  const inOrder = pods.toSorted((left, right) => compareArrivals(arrivalOf(left), arrivalOf(right)));
  return [...groupBy(inOrder, declarationOf)].flatMap(([declaration, members]) => {
    const newest = members.at(-1);
    return declaration && newest ? cohortOf(world, newest, members) : [];
  });
}

function cohortOf(world: World, newest: KubeObject, pods: KubeObject[]): Cohort {
  const workload = keptnValue(newest.metadata, "workload") ?? "";
  const app = keptnName(keptnValue(newest.metadata, "app") ?? workload);
  const version = keptnValue(newest.metadata, "version")?.toLowerCase() ?? "";

  const [usual, fallback] = nameChoices(app, workload);
  const appOf = (name: string): unknown => fieldAt(world.get(kinds.KeptnWorkload, name), ["spec", "app"]);
  const workloadName = appOf(fallback) === app || (appOf(usual) ?? app) !== app ? fallback : usual;
  return { app, workloadName, version, pods, newest, stored: versionOf(world, app, workloadName, version) };
}

/** By what it says, never by its name: another workload's version can have the name that this one would. */
export function versionOf(
  world: World,
  app: string,
  workloadName: string,
  version: string,
): WorkloadVersion | undefined {
  return world
    .where(keptnWorkloadVersion, byApp, app)
    .find(({ spec }) => spec.version === version && spec.workloadName === workloadName);
}

export function isSingleService({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[SINGLE_SERVICE] === "true" || !keptnValue(metadata, "app");
}

/** What the cohort's newest pod with an owner asks for. */
export function declaredBy(cohort: Cohort): { spec: WorkloadSpec; owner: OwnerReference } | undefined {
  const { metadata } = cohort.pods.findLast((pod) => workloadOwnerOf(pod.metadata)) ?? {};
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
      app: cohort.app,
      version: cohort.version,
      resourceReference: { uid, kind, name },
      preDeploymentTasks: checks("pre-deployment-tasks"),
      preDeploymentEvaluations: checks("pre-deployment-evaluations"),
      postDeploymentTasks: checks("post-deployment-tasks"),
      postDeploymentEvaluations: checks("post-deployment-evaluations"),
      metadata: pairs.length > 0 ? Object.fromEntries(pairs) : undefined,
    },
  };
}
