import { isLivePod, type KubeObject } from "../../shared/api/object.ts";
import { updateField, type Write } from "../../shared/kube/writes.ts";

const LIMITS_VERSION = ["metadata", "annotations", "limits-cm-resource-version"];

/** Any change to a pod makes the kubelet refresh its ConfigMap volume now, not at its next sync a minute later. */
export function annotatePods(pods: KubeObject[], configMap: KubeObject): Write[] {
  return pods.filter(isLivePod).map((pod) => ({
    ...updateField(pod, LIMITS_VERSION, configMap.metadata.resourceVersion),
    ignoresResourceVersion: true,
  }));
}
