// Stand-ins for the other controllers that Sluice waits for: each reports that all is well.
import { conditionsOf, trueCondition, withConditions } from "../../shared/api/conditions.ts";
import { gatewaySchema, type ParentRef, parentGatewayName, routeSchema } from "../../shared/api/gateway-api.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/api/kuadrant/limitador.ts";
import { formatRef, hasLabels, type KubeObject } from "../../shared/api/object.ts";
import { CLUSTER_KEY, type Reconciler } from "../../shared/engine/reconciler.ts";
import { write } from "../../shared/engine/steps.ts";
import { updateStatus, type Write } from "../../shared/kube/writes.ts";
import { fieldAt } from "../../shared/util/json.ts";

export interface StandIn extends Reconciler<KubeObject[]> {
  plan(objects: KubeObject[], now: Date): Write[];
}

/** `all` holds the objects of the watched kinds by their printed reference. */
export function standIn(
  name: string,
  watched: Kind[],
  writesFor: (object: KubeObject, now: Date, all: Map<string, KubeObject>) => Write[],
): StandIn {
  const plan: StandIn["plan"] = (objects, now) => {
    const all = new Map(objects.map((object) => [formatRef(object), object]));
    return objects.flatMap((object) => writesFor(object, now, all));
  };
  return {
    name,
    scope: "cluster",
    permissions: [],
    watches: watched.map((kind) => ({ kind, keys: () => [CLUSTER_KEY] })),
    read: async (reader) =>
      (await Promise.all(watched.map((kind) => reader.list(kind)))).flatMap((objects) => objects ?? []),
    plan,
    *reconcile(objects, { now }) {
      yield* write(plan(objects, now));
    },
  };
}

export const gatewayController = standIn("gateway controller", [kinds.Gateway], (gateway, now) => {
  const fields = gatewaySchema.safeParse(gateway).data;
  if (!fields) return [];
  const fresh = { conditions: withConditions([], { Programmed: trueCondition("Programmed", "") }, now) };
  const listeners = fields.spec.listeners.map(
    ({ name }) => fields.status.listeners?.find((item) => item.name === name) ?? { name, ...fresh },
  );
  return [updateStatus(gateway, { listeners })];
});

const ROUTING_KINDS = [kinds.HTTPRoute, kinds.GRPCRoute, kinds.Gateway, kinds.GatewayClass];

/** Accepts each parentRef that has no status yet. */
export const routeController = standIn("route controller", ROUTING_KINDS, (route, now, all) => {
  const fields = routeSchema.safeParse(route).data;
  if (!fields) return [];
  const { parents } = fields.status;
  const gatewayOf = (ref: ParentRef): string | undefined => parentGatewayName(ref, route.metadata.namespace);
  const conditions = withConditions([], { Accepted: trueCondition("Accepted", "") }, now);
  const answers = fields.spec.parentRefs.flatMap((parentRef) => {
    const className = fieldAt(all.get(`Gateway ${gatewayOf(parentRef)}`), ["spec", "gatewayClassName"]);
    const controllerName = fieldAt(all.get(`GatewayClass ${className}`), ["spec", "controllerName"]);
    const isAnswered = parents.some(
      (item) =>
        item.controllerName === controllerName &&
        gatewayOf(item.parentRef) === gatewayOf(parentRef) &&
        item.parentRef.sectionName === parentRef.sectionName,
    );
    return controllerName && !isAnswered ? { controllerName, parentRef, conditions } : [];
  });
  return answers.length > 0 ? [updateStatus(route, { parents: [...parents, ...answers] })] : [];
});

export const deploymentController = standIn("deployment controller", [kinds.Deployment], (deployment, now) => {
  if (!hasLabels(deployment, LIMITADOR_APP_LABEL)) return [];
  const replicas = Number(fieldAt(deployment, ["spec", "replicas"]) ?? 1);
  const conditions = withConditions(
    conditionsOf(deployment),
    { Available: trueCondition("MinimumReplicasAvailable", "") },
    now,
  );
  const counts = { replicas, readyReplicas: replicas, unavailableReplicas: undefined };
  return [updateStatus(deployment, { observedGeneration: deployment.metadata.generation, ...counts, conditions })];
});

export const envoyGatewayController = standIn(
  "Envoy Gateway",
  [kinds.EnvoyPatchPolicy, kinds.EnvoyExtensionPolicy],
  (policy, now) => {
    const conditions = withConditions(
      [],
      { Accepted: trueCondition("Accepted", ""), Programmed: trueCondition("Programmed", "") },
      now,
    );
    return policy.status ? [] : [updateStatus(policy, { ancestors: [{ conditions }] })];
  },
);

/** Sluice writes these objects, but none of their status. */
export function hasStandInStatus({ kind }: Pick<Kind, "kind">): boolean {
  return [kinds.Deployment, kinds.EnvoyPatchPolicy, kinds.EnvoyExtensionPolicy].some((known) => known.kind === kind);
}
