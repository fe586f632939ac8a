// Fakes for what a sandbox lacks: the CRDs of other projects, a kubelet, and some controllers.
import {
  AUTHORINO_KINDS,
  allTrue,
  gatewayStandIns,
  LISTENER_OUTPUT_KINDS,
  previewStandIns,
  standIn,
} from "../../cli/preview/controllers.ts";
import { isReady, trueCondition, withConditions } from "../../shared/api/conditions.ts";
import { definitionOf } from "../../shared/api/crds.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { controllerReference, hasLabels, isControlledBy, metadataSchema } from "../../shared/api/object.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/kuadrant/names.ts";
import { create, remove, updateStatus } from "../../shared/kube/writes.ts";
import { fieldAt, listAt, withField } from "../../shared/util/json.ts";

/** A CRD without a schema. */
export function openCrd(kind: Kind): KubeObject {
  const crd = definitionOf(kind, { type: "object", "x-kubernetes-preserve-unknown-fields": true });
  // The API server demands this of every group under k8s.io.
  return withField(crd, ["metadata", "annotations"], { "api-approved.kubernetes.io": "unapproved, a stand-in" });
}

const GATEWAY_KINDS = [kinds.GatewayClass, kinds.Gateway, kinds.HTTPRoute, kinds.GRPCRoute, kinds.ReferenceGrant];
const ISTIO_KINDS = [kinds.EnvoyFilter, kinds.WasmPlugin, kinds.PeerAuthentication];
export const standInCrds: KubeObject[] = [
  ...GATEWAY_KINDS,
  ...ISTIO_KINDS,
  kinds.PodMonitor,
  kinds.ServiceMonitor,
  ...AUTHORINO_KINDS,
  ...LISTENER_OUTPUT_KINDS,
].map(openCrd);

/** No container runs. A Job's pod fails if its command is `false`, never ends if it is `sleep`, and else succeeds. */
function finalPhaseOf(podSpec: unknown): "Succeeded" | "Failed" | undefined {
  const [container] = listAt(podSpec, ["containers"]);
  const [command] = listAt(container, ["command"]);
  // The tests of the chart run its Jobs, and end their pods.
  if (command === "sleep" || listAt(container, ["args"])[0] === "bootstrap") return undefined;
  return command === "false" ? "Failed" : "Succeeded";
}

export const kubelet = standIn("kubelet", [kinds.Pod], (pod, now) => {
  const hasEnded = ["Succeeded", "Failed"].includes(String(fieldAt(pod, ["status", "phase"])));
  if (hasEnded || isReady(pod) || fieldAt(pod, ["spec", "schedulingGates"])) return [];
  const end = fieldAt(pod, ["spec", "restartPolicy"]) === "OnFailure" && finalPhaseOf(pod.spec);
  return [updateStatus(pod, end ? { phase: end } : { phase: "Running", conditions: allTrue(now, "Ready") })];
});

/** Creates and deletes a Limitador's pods to match `replicas`. It does no rollout. */
const limitadorPods = standIn("Limitador's pods", [kinds.Deployment, kinds.Pod], (deployment, _now, all) => {
  if (deployment.kind !== kinds.Deployment.kind || !hasLabels(deployment, LIMITADOR_APP_LABEL)) return [];
  const replicas = Number(fieldAt(deployment, ["spec", "replicas"]) ?? 1);
  const pods = [...all.values()].filter((pod) => isControlledBy(pod, deployment));
  const { namespace, name } = deployment.metadata;
  const labels = metadataSchema.shape.labels.parse(fieldAt(deployment, ["spec", "selector", "matchLabels"]));
  const ownerReferences = [controllerReference(deployment)];
  const metadata = { namespace, name: `${name}-${pods.length}`, labels, ownerReferences };
  return pods.length < replicas ? [create({ ...kinds.Pod, metadata })] : pods.slice(replicas).map(remove);
});

export const jobController = standIn("job controller", [kinds.Job], (job, now) => {
  const end = finalPhaseOf(fieldAt(job, ["spec", "template", "spec"]));
  if (!end || job.status) return [];
  const failed = trueCondition("BackoffLimitExceeded", "Job has reached the specified backoff limit");
  const conditions = end === "Failed" ? { Failed: failed } : { Complete: trueCondition("CompletionsReached", "") };
  return [updateStatus(job, { conditions: withConditions([], conditions, now) })];
});

const replicaSetController = standIn("replica set controller", [kinds.ReplicaSet, kinds.Pod], (set, _now, all) => {
  if (set.kind !== kinds.ReplicaSet.kind) return [];
  const pods = [...all.values()].filter((pod) => isControlledBy(pod, set));
  const isAvailable = pods.some((pod) => !fieldAt(pod, ["spec", "schedulingGates"]));
  return [updateStatus(set, { observedGeneration: set.metadata.generation, availableReplicas: Number(isAvailable) })];
});

/** The stand-ins that are needed beside a real kube-controller-manager. */
export const clusterStandIns: Reconciler[] = [kubelet, ...gatewayStandIns];

export const memoryStandIns: Reconciler[] = [limitadorPods, ...previewStandIns, replicaSetController, jobController];
