// Stand-ins for the other controllers that Sluice waits for: each reports that all is well.

import {
  type Condition,
  conditionOf,
  conditionsOf,
  isOutdated,
  trueCondition,
  withConditions,
} from "../../shared/api/conditions.ts";
import {
  gatewaySchema,
  listenerSetSchema,
  type ParentRef,
  parentId,
  routeSchema,
} from "../../shared/api/gateway-api.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, hasLabels, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { CLUSTER_KEY, type Reconciler } from "../../shared/engine/reconciler.ts";
import { write } from "../../shared/engine/steps.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/kuadrant/names.ts";
import { listKinds } from "../../shared/kube/client.ts";
import { updateField, updateStatus, type Write } from "../../shared/kube/writes.ts";
import { indexBy } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { LISTENER_POLICY_KINDS } from "./policies.ts";

/** `all` holds the objects of the watched kinds by their printed reference. */
type WritesFor = (object: KubeObject, now: Date, all: Map<string, KubeObject>) => Write[];

export function standIn(name: string, watched: Kind[], writesFor: WritesFor): Reconciler<KubeObject[]> {
  return {
    name,
    scope: "cluster",
    permissions: [],
    watches: watched.map((kind) => ({ kind, keys: () => [CLUSTER_KEY] })),
    read: (reader) => listKinds(reader, watched),
    *reconcile(objects, { now }) {
      const all = indexBy(objects, formatRef);
      yield* write(objects.flatMap((object) => writesFor(object, now, all)));
    },
  };
}

export function allTrue(now: Date, ...types: string[]): Condition[] {
  return withConditions([], Object.fromEntries(types.map((type) => [type, trueCondition(type, "")])), now);
}

const LISTENER_KINDS = [kinds.Gateway, kinds.ListenerSet, kinds.XListenerSet];

const gatewayController = standIn("gateway controller", LISTENER_KINDS, (owner, now) => {
  const fields = (owner.kind === kinds.Gateway.kind ? gatewaySchema : listenerSetSchema).safeParse(owner).data;
  if (!fields) return [];
  const fresh = { conditions: allTrue(now, "Programmed") };
  const listeners = fields.spec.listeners.map(
    ({ name }) => fields.status.listeners?.find((item) => item.name === name) ?? { name, ...fresh },
  );
  return [updateStatus(owner, { listeners })];
});

const ROUTING_KINDS = [kinds.HTTPRoute, kinds.GRPCRoute, ...LISTENER_KINDS, kinds.GatewayClass];

/** Accepts each parentRef that has no status yet. */
const routeController = standIn("route controller", ROUTING_KINDS, (route, now, all) => {
  const fields = routeSchema.safeParse(route).data;
  if (!fields) return [];
  const { parents } = fields.status;
  const idOf = (ref: ParentRef): string => parentId(ref, route.metadata.namespace) ?? "";
  const conditions = allTrue(now, "Accepted");
  const answers = fields.spec.parentRefs.flatMap((parentRef) => {
    const parent = all.get(idOf(parentRef));
    const above = listenerSetSchema.safeParse(parent).data?.spec.parentRef;
    const gateway = above ? all.get(parentId(above, parent?.metadata.namespace) ?? "") : parent;
    const className = fieldAt(gateway, ["spec", "gatewayClassName"]);
    const controllerName = fieldAt(all.get(`GatewayClass ${className}`), ["spec", "controllerName"]);
    const isAnswered = parents.some(
      (item) =>
        item.controllerName === controllerName &&
        idOf(item.parentRef) === idOf(parentRef) &&
        item.parentRef.sectionName === parentRef.sectionName,
    );
    return controllerName && !isAnswered ? { controllerName, parentRef, conditions } : [];
  });
  return answers.length > 0 ? [updateStatus(route, { parents: [...parents, ...answers] })] : [];
});

const deploymentController = standIn("deployment controller", [kinds.Deployment], (deployment, now) => {
  if (!hasLabels(deployment, LIMITADOR_APP_LABEL)) return [];
  const replicas = Number(fieldAt(deployment, ["spec", "replicas"]) ?? 1);
  const Available = trueCondition("MinimumReplicasAvailable", "");
  const conditions = withConditions(conditionsOf(deployment), { Available }, now);
  const counts = { replicas, readyReplicas: replicas, updatedReplicas: replicas, unavailableReplicas: undefined };
  return [updateStatus(deployment, { observedGeneration: deployment.metadata.generation, ...counts, conditions })];
});

const ENVOY_POLICY_KINDS = [kinds.EnvoyPatchPolicy, kinds.EnvoyExtensionPolicy];

const envoyGatewayController = standIn("Envoy Gateway", ENVOY_POLICY_KINDS, (policy, now) =>
  policy.status ? [] : [updateStatus(policy, { ancestors: [{ conditions: allTrue(now, "Accepted", "Programmed") }] })],
);

export const AUTHORINO_KINDS = [kinds.Authorino, kinds.AuthConfig];

const makeReady: WritesFor = (object, now) => {
  const ready = conditionOf(object, "Ready");
  if (isTerminating(object)) return [updateField(object, ["metadata", "finalizers"], undefined)];
  return ready?.status === "True" && !isOutdated(ready, object)
    ? []
    : [updateStatus(object, { conditions: allTrue(now, "Ready") })];
};

const authorinoController = standIn("Authorino", AUTHORINO_KINDS, makeReady);

/** The kinds of cert-manager and dns-operator. */
export const LISTENER_OUTPUT_KINDS = LISTENER_POLICY_KINDS.flatMap(({ outputKind, referencedKinds }) => [
  outputKind,
  ...referencedKinds,
]);

const outputControllers = standIn("cert-manager and dns-operator", LISTENER_OUTPUT_KINDS, makeReady);

export const gatewayStandIns = [gatewayController, routeController, authorinoController];
export const previewStandIns = [...gatewayStandIns, envoyGatewayController, deploymentController, outputControllers];

/** Sluice writes these objects, but none of their status. */
export function hasStandInStatus({ kind }: Pick<Kind, "kind">): boolean {
  return [kinds.Deployment, ...ENVOY_POLICY_KINDS, ...AUTHORINO_KINDS, ...LISTENER_OUTPUT_KINDS].some(
    (known) => known.kind === kind,
  );
}
