import { isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { updateField, type Write } from "../../shared/kube/writes.ts";
import { fieldAt } from "../../shared/util/json.ts";

const LIMITS_VERSION = ["metadata", "annotations", "limits-cm-resource-version"];

export function isLive(pod: KubeObject): boolean {
  const phase = fieldAt(pod, ["status", "phase"]);
  return !isTerminating(pod) && phase !== "Succeeded" && phase !== "Failed";
}

/** Any change to a pod makes the kubelet refresh its ConfigMap volume now, not at its next sync a minute later. */
export function annotatePods(pods: KubeObject[], configMap: KubeObject): Write[] {
  return pods
    .filter(isLive)
    .map((pod) => ({ ...updateField(pod, LIMITS_VERSION, configMap.metadata.resourceVersion), overAnyVersion: true }));
}
