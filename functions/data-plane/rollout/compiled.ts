// What the compiler gives: all that a reconcile writes, and all that the commands show.
import type { KuadrantSpec } from "../../../shared/api/kuadrant/kuadrant.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { Attachment } from "../../../shared/gateway-api/attachment.ts";
import type { Graph } from "../../../shared/gateway-api/graph.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import type { BlockedRoutes } from "../model/budget.ts";
import type { GatewayObjects } from "../output/gateway.ts";
import type { ItemsByKey } from "../output/limits.ts";
import type { OidcPolicy } from "../policies/oidc/policy.ts";
import type { PlanPolicy } from "../policies/plan/policy.ts";
import type { TelemetryPolicy } from "../policies/telemetry/policy.ts";
import type { Constraints } from "../retain/gateway.ts";
import type { Snapshot } from "../snapshot.ts";
import type { GatewayPlan } from "../translate/plan.ts";
import type { Destination, GatewayOutputs } from "./outputs.ts";

/** The snapshot's objects, parsed and linked. */
export interface Inputs {
  snapshot: Snapshot;
  settings: Settings;
  graph: Graph;
  attachment: Attachment<Policy>;
  /** These, the plans and the TelemetryPolicies are in the order of their age. */
  logins: OidcPolicy[];
  /** The policies that close the target of one which is not served, or not expanded yet. */
  standIns: Policy[];
  plans: PlanPolicy[];
  telemetry: TelemetryPolicy[];
  kuadrant: KubeObject | undefined;
  spec: KuadrantSpec;
  specProblem: Problem | undefined;
  /** `problem` says why it must not be written to. */
  limitador: { object: KubeObject; items: ItemsByKey; problem: Problem | undefined } | undefined;
  authorino: KubeObject | undefined;
}

export interface Compiled extends Inputs {
  gateways: CompiledGateway[];
  /** The routes that keep their limits, since the limits file is full. */
  withoutNewLimits: BlockedRoutes;
}

export interface CompiledGateway {
  wanted: GatewayPlan;
  constraints: Constraints;
  target: GatewayPlan;
  objects: GatewayObjects;
  destination: Destination;
  outputs: GatewayOutputs;
}
