// The graph as Graphviz text, in the ConfigMap that Kuadrant's console plugin reads.
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, qualifiedName, type Ref, refTo } from "../../shared/api/object.ts";
import type { Attachment } from "../../shared/gateway-api/attachment.ts";
import { type Graph, type NodeId, nodeId, type Route } from "../../shared/gateway-api/graph.ts";
import { limitadorOf } from "../../shared/kuadrant/installation.ts";
import { create, type Write } from "../../shared/kube/writes.ts";
import { compareText, present } from "../../shared/util/collections.ts";
import { withField } from "../../shared/util/json.ts";
import type { GatewayRollout, Rollout } from "./rollout.ts";
import type { Snapshot } from "./snapshot.ts";

export const TOPOLOGY_NAME = "topology";

const LABEL = "kuadrant.io/topology";
const LARGEST_BYTES = 921_600;
const PLACEHOLDER = 'digraph { "error" [label="Topology exceeds ConfigMap 1MB limit"] }';

const LOOKS = {
  targetable: 'shape="box",style="filled",fillcolor="#e5e5e5"',
  policy: 'shape="note",style="dashed"',
  other: 'shape="ellipse"',
};

export interface TopologyNode {
  id: NodeId;
  kind: string;
  name: string;
  look: keyof typeof LOOKS;
  /** For a policy, its target. */
  parents: NodeId[];
}

export function writeTopology(
  snapshot: Snapshot,
  graph: Graph,
  attachment: Attachment,
  rollout: Rollout | undefined,
  namespace: string,
): Write | undefined {
  const { value: stored, problem } = snapshot.topology;
  // A cluster that uses no rate limiting may not even have the namespace.
  const isUnused =
    !stored && [snapshot.kuadrants, snapshot.gateways, snapshot.policies].every(({ length }) => length === 0);
  if (problem || isUnused) return undefined;
  const ref = refTo(kinds.ConfigMap, namespace, TOPOLOGY_NAME);
  const dot = toDot([
    ...topologyNodes(snapshot, graph, attachment, [...(rollout?.gateways.values() ?? [])]),
    nodeOf(ref, "other"),
  ]);
  const drawn = withField(
    stored ?? { ...ref },
    ["data", "topology"],
    Buffer.byteLength(dot) > LARGEST_BYTES ? PLACEHOLDER : dot,
  );
  const desired = withField(drawn, ["metadata", "labels", LABEL], "true");
  return { ...(stored ? { action: "update", observed: stored, desired } : create(desired)), quiet: true };
}

type GatewayObjects = Pick<GatewayRollout, "plan" | "objects">[];

export function topologyNodes(
  snapshot: Snapshot,
  graph: Graph,
  attachment: Attachment,
  gateways: GatewayObjects,
): TopologyNode[] {
  return [...graphNodes(snapshot, graph), ...policyNodes(attachment), ...otherNodes(snapshot, gateways)];
}

function nodeOf(ref: Ref, look: TopologyNode["look"], parents: NodeId[] = []): TopologyNode {
  return { id: formatRef(ref), kind: ref.kind, name: qualifiedName(ref.metadata), look, parents };
}

function sectionOf(object: KubeObject, kind: string, section: string): TopologyNode {
  return {
    id: nodeId(object, section),
    kind,
    name: `${qualifiedName(object.metadata)}#${section}`,
    look: "targetable",
    parents: [nodeId(object)],
  };
}

function graphNodes({ kuadrants, gatewayClasses }: Snapshot, { gateways, routes }: Graph): TopologyNode[] {
  return [
    ...gatewayClasses.map((object) => nodeOf(object, "targetable", kuadrants.map(formatRef))),
    ...gateways.flatMap(({ object, gatewayClass, listeners }) => [
      nodeOf(object, "targetable", present([gatewayClass && formatRef(gatewayClass.object)])),
      ...listeners.map(({ name }) => sectionOf(object, "Listener", name)),
    ]),
    ...routes.flatMap(routeNodes),
  ];
}

function routeNodes({ object, parents, ruleNames }: Route): TopologyNode[] {
  return [
    nodeOf(
      object,
      "targetable",
      parents.map(({ gateway, listener }) => nodeId(gateway.object, listener.name)),
    ),
    ...ruleNames.map((name) => sectionOf(object, `${object.kind}Rule`, name)),
  ];
}

function policyNodes({ accepted, rejected }: Attachment): TopologyNode[] {
  return [
    ...accepted.map(({ object, target }) => nodeOf(object, "policy", [target])),
    ...[...rejected.keys()].map((object) => nodeOf(object, "policy")),
  ];
}

function otherNodes({ kuadrants, limitadors }: Snapshot, gateways: GatewayObjects): TopologyNode[] {
  const owners = (limitador: KubeObject): KubeObject[] =>
    kuadrants.filter((kuadrant) => limitadorOf(kuadrant, limitadors) === limitador);
  return [
    ...kuadrants.map((kuadrant) => nodeOf(kuadrant, "other")),
    ...limitadors.map((limitador) => nodeOf(limitador, "other", owners(limitador).map(formatRef))),
    ...gateways.flatMap(({ plan: { gateway }, objects }) =>
      objects.map((object) => nodeOf(object, "other", [nodeId(gateway.object)])),
    ),
  ];
}

/** Numbered by name, so that the same graph is always the same text. */
export function toDot(unsorted: TopologyNode[]): string {
  const nodes = [...new Map(unsorted.map((node) => [node.id, node])).values()].sort((left, right) =>
    compareText(left.id, right.id),
  );
  const numbered = new Map(nodes.map((node, index) => [node.id, { ...node, tag: `n${index + 1}` }]));
  const declarations = [...numbered.values()].map(
    ({ tag, kind, name, look }) => `${tag}[label="${kind}\\n${asLabel(name)}",${LOOKS[look]}];`,
  );
  const edges = [...numbered.values()].flatMap((node) =>
    present(node.parents.toSorted().map((id) => numbered.get(id))).map((parent) =>
      node.look === "policy"
        ? `${node.tag}->${parent.tag}[comment="Policy -> Target",style="dashed"];`
        : `${parent.tag}->${node.tag}[comment="${parent.kind} -> ${node.kind}"];`,
    ),
  );
  return `digraph {\n${[...declarations, ...edges].map((line) => `\t${line}\n`).join("")}}\n`;
}

/** Graphviz reads backslash escapes and HTML entities in a label. */
function asLabel(text: string): string {
  return text
    .replace(/["\\]/g, "\\$&")
    .replaceAll("&", "&amp;")
    .replace(/\p{Cc}/gu, " ");
}
