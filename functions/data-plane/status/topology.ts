// The graph as Graphviz text, in the ConfigMap that Kuadrant's console plugin reads.

import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, type KubeObject, nameOf, type Ref, refTo } from "../../../shared/api/object.ts";
import { find, lookupOf, type Steps, write } from "../../../shared/engine/steps.ts";
import { namedTarget } from "../../../shared/gateway-api/attachment.ts";
import { type Gateway, listenerId, type NodeId, nodeId, type Route } from "../../../shared/gateway-api/graph.ts";
import { nodeOf, type TopologyNode, type TopologyPart } from "../../../shared/gateway-api/topology.ts";
import { authorinoOf, limitadorOf } from "../../../shared/kuadrant/installation.ts";
import { createOrUpdate } from "../../../shared/kube/writes.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import { indexBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import { withField } from "../../../shared/util/json.ts";
import { annotatedRules, isManaged } from "../output/auth-configs.ts";
import { storedObjectsOf } from "../output/gateway.ts";
import { TOPOLOGY_NAME } from "../resources.ts";
import type { Compiled } from "../rollout/compiled.ts";
import type { Rollout } from "../rollout/rollout.ts";
import { extensionsIn } from "../snapshot.ts";

const LABEL = "kuadrant.io/topology";
const LARGEST_BYTES = 921_600;
const PLACEHOLDER = 'digraph { "error" [label="Topology exceeds ConfigMap 1MB limit"] }';

const LOOKS: Record<TopologyNode["look"], string> = {
  targetable: 'shape="box",style="filled",fillcolor="#e5e5e5"',
  policy: 'shape="note",style="dashed"',
  other: 'shape="ellipse"',
};

function topologyRef(settings: Settings): Ref {
  return refTo(kinds.ConfigMap, settings.OPERATOR_NAMESPACE, TOPOLOGY_NAME);
}

export function isTopology(ref: Ref, settings: Settings): boolean {
  return formatRef(ref) === formatRef(topologyRef(settings));
}

/** `draw` gives the same text as `toDot`. */
export function* writeTopology(
  compiled: Compiled,
  parts: TopologyPart[],
  rollout: Rollout | undefined,
  draw: typeof toDot,
): Steps {
  const { snapshot, graph, settings } = compiled;
  const { value: objects } = snapshot.topologyObjects;
  const ref = topologyRef(settings);
  const [stored] = yield* find([lookupOf(ref)]);
  // A cluster that uses no policies may not even have the namespace.
  const isUnused = [snapshot.kuadrants, snapshot.gateways, snapshot.policies].every(({ length }) => length === 0);
  if (!objects || (isUnused && !stored)) return;
  const nodes = [
    ...topologyNodes(compiled, rollout),
    ...parts.flatMap((part) => part.nodes(objects, graph)),
    nodeOf(ref, "other"),
  ];
  const dot = draw(nodes);
  const text = Buffer.byteLength(dot) > LARGEST_BYTES ? PLACEHOLDER : dot;
  const drawn = withField(stored ?? { ...ref }, ["data", "topology"], text);
  yield* write([{ ...createOrUpdate(stored, withField(drawn, ["metadata", "labels", LABEL], "true")), quiet: true }]);
}

/** For the commands. The ConfigMap leaves the extension policies out, as kuadrant-operator's does. */
export function wholeTopology(compiled: Compiled): TopologyNode[] {
  const { snapshot, graph } = compiled;
  const extensions = extensionsIn(snapshot).map((policy) =>
    nodeOf(
      policy,
      "policy",
      present([namedTarget(policy)]).filter((target) => graph.nodes.has(target)),
    ),
  );
  return [...topologyNodes(compiled), ...extensions];
}

function topologyNodes({ snapshot, graph, attachment, gateways }: Compiled, rollout?: Rollout): TopologyNode[] {
  const { kuadrants, limitadors, authorinos, authConfigs, gatewayClasses } = snapshot;
  const ownersOf = (server: KubeObject): NodeId[] =>
    kuadrants
      .filter((one) => [limitadorOf(one, limitadors), authorinoOf(one, authorinos)].includes(server))
      .map(formatRef);
  return [
    ...gatewayClasses.map((object) => nodeOf(object, "targetable", kuadrants.map(formatRef))),
    ...graph.gateways.flatMap(gatewayNodes),
    ...graph.routes.flatMap(routeNodes),
    ...attachment.accepted.map(({ object, target }) => nodeOf(object, "policy", [target])),
    ...[...attachment.rejected.keys()].map((object) => nodeOf(object, "policy")),
    ...kuadrants.map((kuadrant) => nodeOf(kuadrant, "other")),
    ...[...limitadors, ...authorinos].map((server) => nodeOf(server, "other", ownersOf(server))),
    ...authConfigs.flatMap(authConfigNodes),
    ...gateways.flatMap(({ target: { gateway }, objects }) =>
      (rollout?.gateways.get(gateway)?.written ?? storedObjectsOf(objects)).map((one) =>
        nodeOf(one, "other", [nodeId(gateway.object)]),
      ),
    ),
  ];
}

function authConfigNodes(authConfig: KubeObject): TopologyNode[] {
  const rules = annotatedRules(authConfig).map(({ kind, route, rule }) => `${kind} ${route}#${rule}`);
  return isManaged(authConfig) ? [nodeOf(authConfig, "other", rules)] : [];
}

function sectionOf(object: KubeObject, kind: string, section: string): TopologyNode {
  const name = `${nameOf(object)}#${section}`;
  return { id: nodeId(object, section), kind, name, look: "targetable", parents: [nodeId(object)] };
}

function gatewayNodes({ object, gatewayClass, listeners }: Gateway): TopologyNode[] {
  const parents = gatewayClass ? [nodeId(gatewayClass.object)] : [];
  const listenerSets = unique(listeners.map(({ owner }) => owner)).filter((owner) => owner !== object);
  return [
    nodeOf(object, "targetable", parents),
    ...listenerSets.map((set) => nodeOf(set, "other", [nodeId(object)])),
    ...listeners.map(({ owner, name }) => sectionOf(owner, "Listener", name)),
  ];
}

function routeNodes({ object, parents, ruleNames }: Route): TopologyNode[] {
  const listeners = parents.map(({ listener }) => listenerId(listener));
  const rules = ruleNames.map((name) => sectionOf(object, `${object.kind}Rule`, name));
  return [nodeOf(object, "targetable", listeners), ...rules];
}

/** Numbered by name, so that the same graph is always the same text. */
export function toDot(unsorted: TopologyNode[]): string {
  const nodes = sortBy(indexBy(unsorted, ({ id }) => id).values(), ({ id }) => id);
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
