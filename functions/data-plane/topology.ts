// The graph as Graphviz text, in the ConfigMap that Kuadrant's console plugin reads.

import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, qualifiedName, type Ref, refTo } from "../../shared/api/object.ts";
import { limitadorOf } from "../../shared/kuadrant/installation.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { updateField } from "../../shared/kube/writes.ts";
import { memoised } from "../../shared/memo.ts";
import { compareText, present } from "../../shared/util/collections.ts";
import { sameJson, withField } from "../../shared/util/json.ts";
import type { Attachment } from "./attachment.ts";
import { type Gateway, type Graph, type NodeId, nodeId, type Route } from "./graph.ts";
import type { Rollout } from "./rollout.ts";
import type { Snapshot } from "./snapshot.ts";

export const TOPOLOGY_NAME = "topology";

const LABEL = "kuadrant.io/topology";
const LARGEST_BYTES = 921_600;
const TOO_LARGE = 'digraph { "error" [label="Topology exceeds ConfigMap 1MB limit"] }';

const LOOKS = {
  targetable: 'shape="box",style="filled",fillcolor="#e5e5e5"',
  policy: 'shape="note",style="dashed"',
  other: 'shape="ellipse"',
};

export interface Node {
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
): Write[] {
  const { value: stored, problem } = snapshot.topology;
  // A cluster that uses no rate limiting may not even have the namespace.
  const isUnused =
    !stored && [snapshot.kuadrants, snapshot.gateways, snapshot.policies].every(({ length }) => length === 0);
  if (problem || isUnused) return [];
  const ref = refTo(kinds.ConfigMap, namespace, TOPOLOGY_NAME);
  const filters = [...(rollout?.gateways ?? [])].map(([{ gateway }, { objects }]) => ({ gateway, objects }));
  const nodes = [...topologyNodes(snapshot, graph, attachment, filters), nodeOf(ref, "other")];
  const topology = textOf(nodes);
  if (!stored)
    return [
      {
        action: "create",
        desired: { ...ref, metadata: { ...ref.metadata, labels: { [LABEL]: "true" } }, data: { topology } },
      },
    ];
  const update = updateField(stored, ["data", "topology"], topology);
  return [{ ...update, desired: withField(update.desired, ["metadata", "labels", LABEL], "true") }];
}

let drawn: { nodes: Node[]; text: string } | undefined;

/** Few edits change the picture, and drawing it takes longer than comparing its nodes. */
function textOf(nodes: Node[]): string {
  if (drawn && sameJson(drawn.nodes, nodes)) return drawn.text;
  const dot = toDot(nodes);
  drawn = { nodes, text: Buffer.byteLength(dot) > LARGEST_BYTES ? TOO_LARGE : dot };
  return drawn.text;
}

type Filters = { gateway: Gateway; objects: KubeObject[] }[];

export function topologyNodes(snapshot: Snapshot, graph: Graph, attachment: Attachment, filters: Filters): Node[] {
  return [...graphNodes(snapshot, graph), ...policyNodes(attachment), ...otherNodes(snapshot, filters)];
}

function nodeOf(ref: Ref, look: Node["look"], parents: NodeId[] = []): Node {
  return { id: formatRef(ref), kind: ref.kind, name: qualifiedName(ref.metadata), look, parents };
}

function sectionOf(object: KubeObject, kind: string, section: string): Node {
  return {
    id: nodeId(object, section),
    kind,
    name: `${qualifiedName(object.metadata)}#${section}`,
    look: "targetable",
    parents: [nodeId(object)],
  };
}

function graphNodes({ kuadrants, gatewayClasses }: Snapshot, { gateways, routes }: Graph): Node[] {
  return [
    ...gatewayClasses.map((object) => nodeOf(object, "targetable", kuadrants.map(formatRef))),
    ...gateways.flatMap(({ object, gatewayClass, listeners }) => [
      nodeOf(object, "targetable", present([gatewayClass && formatRef(gatewayClass.object)])),
      ...listeners.map(({ name }) => sectionOf(object, "Listener", name)),
    ]),
    ...routes.flatMap((route) => routeNodes(route)),
  ];
}

const routeNodes = memoised(({ object, parents, ruleNames }: Route): Node[] => [
  nodeOf(
    object,
    "targetable",
    parents.map(({ gateway, listener }) => nodeId(gateway.object, listener.name)),
  ),
  ...ruleNames.map((name) => sectionOf(object, `${object.kind}Rule`, name)),
]);

function policyNodes({ accepted, rejected }: Attachment): Node[] {
  return [
    ...accepted.map(({ object, target }) => nodeOf(object, "policy", [target])),
    ...[...rejected.keys()].map((object) => nodeOf(object, "policy")),
  ];
}

function otherNodes({ kuadrants, limitadors }: Snapshot, filters: Filters): Node[] {
  const owners = (limitador: KubeObject): KubeObject[] =>
    kuadrants.filter((kuadrant) => limitadorOf(kuadrant, limitadors) === limitador);
  return [
    ...kuadrants.map((kuadrant) => nodeOf(kuadrant, "other")),
    ...limitadors.map((limitador) => nodeOf(limitador, "other", owners(limitador).map(formatRef))),
    ...filters.flatMap(({ gateway, objects }) =>
      objects.map((object) => nodeOf(object, "other", [nodeId(gateway.object)])),
    ),
  ];
}

/** Numbered by name, so that the same graph is always the same text. */
export function toDot(unsorted: Node[]): string {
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
