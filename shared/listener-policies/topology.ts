import { formatRef, isControlledBy, type KubeObject, nameOf } from "../api/object.ts";
import { namedTarget } from "../gateway-api/attachment.ts";
import { type Graph, listenerId } from "../gateway-api/graph.ts";
import { nodeOf, type TopologyNode } from "../gateway-api/topology.ts";
import { groupBy, present } from "../util/collections.ts";
import { referenceOf } from "./acceptance.ts";
import type { ListenerPolicyKind } from "./kind.ts";
import { outputNameOf } from "./outputs.ts";

export function nodesOf(kind: ListenerPolicyKind, objects: KubeObject[], graph: Graph): TopologyNode[] {
  const byKind = groupBy(objects, (object) => object.kind);
  const policies = byKind.get(kind.policyKind.kind) ?? [];
  if (policies.length === 0) return [];
  const listeners = groupBy(
    graph.gateways.flatMap((gateway) => gateway.listeners),
    (listener) =>
      listener.owner.kind === "Gateway" ? `${listener.owner.metadata.namespace}/${outputNameOf(listener)}` : "",
  );
  const byReference = groupBy(policies, (policy) => {
    const reference = referenceOf(kind, policy);
    return reference && formatRef(reference);
  });
  const outputNode = (output: KubeObject): TopologyNode => {
    const owners = kind.drawsOwners ? policies.filter((policy) => isControlledBy(output, policy)) : [];
    return nodeOf(output, "other", [
      ...(listeners.get(nameOf(output)) ?? []).map(listenerId),
      ...owners.map(formatRef),
    ]);
  };
  return [
    ...policies.map((policy) =>
      nodeOf(
        policy,
        "policy",
        present([namedTarget(policy)]).filter((target) => graph.nodes.has(target)),
      ),
    ),
    ...(byKind.get(kind.outputKind.kind) ?? []).map(outputNode),
    ...kind.referencedKinds
      .flatMap((one) => byKind.get(one.kind) ?? [])
      .map((object) => nodeOf(object, "other", byReference.get(formatRef(object))?.map(formatRef))),
  ];
}
