// The nodes of the topology, which draws the graph with its policies and what they become.
import type { Kind } from "../api/kinds.ts";
import { formatRef, type KubeObject, nameOf, type Ref } from "../api/object.ts";
import type { Lookup } from "../engine/steps.ts";
import type { Graph, NodeId } from "./graph.ts";

export interface TopologyNode {
  id: NodeId;
  kind: string;
  name: string;
  look: "targetable" | "policy" | "other";
  /** For a policy, its target. */
  parents: NodeId[];
}

/** The kinds that one function adds to the topology, which another function writes. */
export interface TopologyKinds {
  policyKind: Kind;
  /** The other objects that it draws. Their metadata is read, and only while there is such a policy. */
  others: Lookup[];
}

export interface TopologyPart extends TopologyKinds {
  /** `objects` holds those of every part. */
  nodes(objects: KubeObject[], graph: Graph): TopologyNode[];
}

export function nodeOf(ref: Ref, look: TopologyNode["look"], parents: NodeId[] = []): TopologyNode {
  return { id: formatRef(ref), kind: ref.kind, name: nameOf(ref), look, parents };
}
