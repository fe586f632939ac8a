// The ReplicaSets, StatefulSets and DaemonSets that make pods.
import * as z from "zod";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerOf, type KubeObject, lastEditorOf } from "../../../shared/api/object.ts";
import type { Steps } from "../../../shared/engine/steps.ts";
import type { NamespaceState } from "../state.ts";

const OWNER_KINDS = [kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet];

const count = z.number().default(0);

const ownerSchema = z.object({
  spec: z
    .object({
      replicas: z.number().default(1),
      ordinals: z.object({ start: count }).prefault({}),
      updateStrategy: z
        .object({ type: z.string().optional(), rollingUpdate: z.object({ partition: count }).optional() })
        .prefault({}),
    })
    .prefault({}),
  status: z
    .object({
      observedGeneration: count,
      availableReplicas: count,
      currentReplicas: count,
      updatedReplicas: count,
      currentRevision: z.string().optional(),
      updateRevision: z.string().optional(),
      desiredNumberScheduled: count,
      updatedNumberScheduled: count,
      numberReady: count,
    })
    .prefault({}),
});

const rolloutSchema = z.object({ status: z.object({ replicas: count, updatedReplicas: count, phase: z.string() }) });

export type OwnerName = { kind: string; name: string };
export type Owner = z.infer<typeof ownerSchema> & { object: KubeObject };

export function* readOwner(state: NamespaceState, reference: OwnerName): Steps<Owner | undefined> {
  const kind = OWNER_KINDS.find(({ kind }) => kind === reference.kind);
  const object = kind && (yield* state.get(kind, reference.name));
  const fields = ownerSchema.safeParse(object).data;
  return object && fields && { ...fields, object };
}

/** The field manager of the last edit of the object that people write: for a ReplicaSet, its Deployment or Rollout. */
export function* editorOf(state: NamespaceState, reference: OwnerName): Steps<string | undefined> {
  const { object } = (yield* readOwner(state, reference)) ?? {};
  const parent = object && controllerOf(object);
  const kind = [kinds.Deployment, kinds.Rollout].find(({ kind }) => kind === parent?.kind);
  const edited = parent && kind ? yield* state.get(kind, parent.name) : object;
  return edited && lastEditorOf(edited);
}

/** A status that is older than the spec describes the old pods. */
export function isObserved({ object, status }: Owner): boolean {
  return status.observedGeneration >= (object.metadata.generation ?? 0);
}

export function wantsPods(owner: Owner | undefined): owner is Owner {
  if (owner?.object.kind !== kinds.DaemonSet.kind) return owner !== undefined && owner.spec.replicas > 0;
  return !isObserved(owner) || owner.status.desiredNumberScheduled > 0;
}

/** Whether all the pods that it wants are ready, and have its newest template as far as its update strategy goes. */
export function* isRolledOut(state: NamespaceState, owner: Owner): Steps<boolean> {
  const { object, spec, status } = owner;
  const rollout = object.metadata.ownerReferences?.find(({ kind }) => kind === kinds.Rollout.kind);
  if (rollout) {
    const progress = rolloutSchema.safeParse(yield* state.get(kinds.Rollout, rollout.name)).data?.status;
    return progress?.phase === "Healthy" && progress.replicas === progress.updatedReplicas;
  }
  const isDaemonSet = object.kind === kinds.DaemonSet.kind;
  const wanted = isDaemonSet ? status.desiredNumberScheduled : spec.replicas;
  const ready = isDaemonSet ? status.numberReady : status.availableReplicas;
  const updated = isDaemonSet ? status.updatedNumberScheduled : status.updatedReplicas;
  const replacesPods = object.kind !== kinds.ReplicaSet.kind && spec.updateStrategy.type !== "OnDelete";
  const toUpdate = replacesPods ? wanted - (spec.updateStrategy.rollingUpdate?.partition ?? 0) : 0;
  return isObserved(owner) && ready >= wanted && updated >= toUpdate;
}
