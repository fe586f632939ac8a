// The annotations and labels by which a pod, or its parent, asks for checks.
import type { KubeObject, Metadata, OwnerReference } from "../object.ts";

export const GATE = "keptn-prechecks-gate";

/** A namespace opts in to deployment checks by setting this annotation to `enabled`. */
export const OPT_IN = "keptn.sh/lifecycle-toolkit";

/** Marks each pod that the webhook gated, since the watcher sees only metadata and gates are in the spec. */
export const GATED = "sluice/gated";

/** When the webhook admitted a pod. It orders pods of the same second, which `creationTimestamp` cannot. */
export const ADMITTED_AT = "sluice/admitted-at";

/** Marks a pod whose `keptn.sh/app` the webhook filled in. Such an app has no other workloads to wait for. */
export const SINGLE_SERVICE = "sluice/single-service";

/** The fields of a spec that list checks. */
export const CHECK_LISTS = [
  "preDeploymentTasks",
  "preDeploymentEvaluations",
  "postDeploymentTasks",
  "postDeploymentEvaluations",
] as const;
export type CheckList = (typeof CHECK_LISTS)[number];
/** The annotation or label from which each list comes. */
export const CHECK_KEYS = {
  preDeploymentTasks: "pre-deployment-tasks",
  preDeploymentEvaluations: "pre-deployment-evaluations",
  postDeploymentTasks: "post-deployment-tasks",
  postDeploymentEvaluations: "post-deployment-evaluations",
} as const;

export const INHERITED_KEYS = ["workload", "version", "app", ...Object.values(CHECK_KEYS), "metadata"] as const;

const KEYS = [...INHERITED_KEYS, "container", "scheduling-gate-removed"] as const;

type Key = (typeof KEYS)[number];
export type LabelsAndAnnotations = Pick<Metadata, "annotations" | "labels">;

const FALLBACKS: Partial<Record<Key, string>> = {
  workload: "app.kubernetes.io/name",
  version: "app.kubernetes.io/version",
  app: "app.kubernetes.io/part-of",
};

/** Every key that is read on a pod or its parent. */
export const WORKLOAD_KEYS = KEYS.map(keptnKey);
export const FALLBACK_KEYS = Object.values(FALLBACKS);

const OWNER_KINDS = ["ReplicaSet", "StatefulSet", "DaemonSet", "Deployment", "Rollout"];

const REVISION_KEYS = ["deployment.kubernetes.io/revision", "rollout.argoproj.io/revision"];

export function keptnKey(key: Key): string {
  return `keptn.sh/${key}`;
}

export function keptnValue({ annotations, labels }: LabelsAndAnnotations, key: Key): string | undefined {
  const under = (name: string): string | undefined => annotations?.[name] || labels?.[name] || undefined;
  const fallback = FALLBACKS[key];
  return under(keptnKey(key)) ?? (fallback && under(fallback));
}

export function workloadOwnerOf({ ownerReferences }: Pick<Metadata, "ownerReferences">): OwnerReference | undefined {
  return ownerReferences?.findLast(({ kind }) => OWNER_KINDS.includes(kind));
}

/** A Deployment or Rollout has the revision of its newest ReplicaSet. Rolling back to an old one gives it a new revision. */
export function revisionOf({ metadata }: KubeObject): number | undefined {
  return REVISION_KEYS.map((key) => Number(metadata.annotations?.[key])).find(Number.isInteger);
}
