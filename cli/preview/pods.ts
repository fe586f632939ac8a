// The pod that Kubernetes would make for a workload, as the webhook would admit it.
import * as z from "zod";
import { admit, podSchema } from "../../functions/admission/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { withSuffix } from "../../shared/api/names.ts";
import { controllerReference, formatRef, type KubeObject, refTo } from "../../shared/api/object.ts";
import type { MemoryClient } from "../../shared/kube/memory-client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { describeIssues } from "../../shared/util/errors.ts";
import { sha256 } from "../../shared/util/hash.ts";
import { fieldAt, stringifyJson } from "../../shared/util/json.ts";

const THROUGH_REPLICA_SETS = [kinds.Deployment.kind, kinds.Rollout.kind];
export const WORKLOAD_KINDS = [...THROUGH_REPLICA_SETS, "ReplicaSet", "StatefulSet", "DaemonSet", "Job"];

export const workloadSchema = z.object({ spec: z.object({ template: podSchema }) });

export function makesPods(object: KubeObject): boolean {
  return WORKLOAD_KINDS.includes(object.kind) && fieldAt(object, ["spec", "template"]) !== undefined;
}

/** Whether it or its pods have a key that is Keptn's alone. */
export function asksForChecks(object: KubeObject): boolean {
  if (!makesPods(object) || object.kind === kinds.Job.kind) return false;
  const template = workloadSchema.safeParse(object).data?.spec.template.metadata;
  const keyed = [object.metadata.annotations, object.metadata.labels, template?.annotations, template?.labels];
  return keyed.some((map) => Object.keys(map ?? {}).some((key) => key.startsWith("keptn.sh/")));
}

/** A pod that is written out in the files, and that no cluster has admitted yet. */
export function isBarePod(object: KubeObject): boolean {
  return object.kind === kinds.Pod.kind && !object.status && !object.metadata.ownerReferences;
}

/** Throws if the webhook would refuse the pod. Without an owner it starts no version, so there is nothing to keep of it. */
export async function admitBarePod(
  client: MemoryClient,
  written: KubeObject,
  settings: Settings,
  now: Date,
): Promise<{ pod?: undefined; warnings: string[] }> {
  const { warnings } = await admit(
    podSchema.parse(written),
    await namespaceOf(client, written),
    { live: client, cached: client },
    settings,
    now,
  );
  return { warnings };
}

/** The webhook reads the Namespace, so one that the files leave out is made. */
async function namespaceOf(client: MemoryClient, { metadata: { namespace = "default" } }: KubeObject): Promise<string> {
  const home = refTo(kinds.Namespace, undefined, namespace);
  if (!(await client.get(home))) client.put({ ...home });
  return namespace;
}

/** Stores one pod of a stored workload. Throws if the pod is invalid or refused. */
export async function startPod(
  client: MemoryClient,
  workload: KubeObject,
  settings: Settings,
  now: Date,
  suffix = "0",
): Promise<{ pod: KubeObject; warnings: string[] }> {
  const parsed = workloadSchema.safeParse(workload);
  if (!parsed.success) throw new Error(`${formatRef(workload)} is invalid: ${describeIssues(parsed.error)}`);
  const { template } = parsed.data.spec;
  const namespace = await namespaceOf(client, workload);
  const hash = sha256(stringifyJson(template)).slice(0, 10);
  const name = withSuffix(workload.metadata.name, `-${hash}`, 240);
  const replicaSet = {
    ...kinds.ReplicaSet,
    metadata: { namespace, name, ownerReferences: [controllerReference(workload)] },
  };
  const owner = THROUGH_REPLICA_SETS.includes(workload.kind) ? client.put(replicaSet) : workload;

  const { annotations } = template.metadata;
  const labels = { ...template.metadata.labels, ...(owner !== workload && { "pod-template-hash": hash }) };
  const metadata = { labels, annotations, ownerReferences: [controllerReference(owner)] };
  const { pod, warnings } = await admit(
    { metadata, spec: template.spec },
    namespace,
    { live: client, cached: client },
    settings,
    now,
  );
  const named = { ...metadata, annotations: pod.metadata.annotations, namespace, name: `${name}-${suffix}` };
  return { pod: client.put({ ...kinds.Pod, metadata: named, spec: pod.spec }), warnings };
}
