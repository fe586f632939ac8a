import type { Settings } from "../../shared/runtime/settings.ts";
import { type Attachment, attachPolicies } from "./attachment.ts";
import { type GatewayState, gatewayStates } from "./gateway-state.ts";
import { buildGraph, type Graph } from "./graph.ts";
import type { Snapshot } from "./snapshot.ts";

/** What lies behind a plan's writes: where each policy hangs, and what wins on each path. */
export interface Decisions {
  snapshot: Snapshot;
  graph: Graph;
  attachment: Attachment;
  gateways: GatewayState[];
}

/** As if a Kuadrant were installed, so that it can say what the policies mean even where they take no effect. */
export function decide(snapshot: Snapshot, settings: Settings): Decisions {
  const graph = buildGraph(snapshot);
  const attachment = attachPolicies(snapshot.policies, graph, undefined);
  return { snapshot, graph, attachment, gateways: gatewayStates({ snapshot, graph, attachment, settings }, new Map()) };
}
