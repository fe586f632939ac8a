// What the analysis knows of one gateway and of each of its rules.

import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { Router, RouteTable } from "../../../shared/gateway-api/routing.ts";
import type { ClientRequest, Evaluate } from "../expressions/evaluate.ts";
import type { GatewayConfig, Protection, RuleConfig } from "../model/config.ts";
import type { ItemsByKey } from "../output/limits.ts";
import type { CompiledMatch } from "../translate/matches.ts";
import type { GatewayPlan, PathPlan } from "../translate/plan.ts";
import type { Difference } from "./compare/differences.ts";
import type { Solver } from "./proof/solver.ts";

/** One route's rule on one listener, for those of its requests that meet the same stored protection. */
export interface RuleState {
  plan: GatewayPlan;
  pathPlan: PathPlan;
  stored: Protection;
  wanted: Protection;
  /** From what is stored to what the policies ask for. */
  differences: Difference[];
  /** Why Sluice leaves them so. With none, it has not yet come to write them. */
  causes: string[];
  /** Set if only some of its requests meet these differences: one of them. */
  example?: HttpRequest;
}

export interface Served {
  match: CompiledMatch;
  /** Undefined if no stored rule takes the request. */
  rule: RuleConfig | undefined;
  state: RuleState;
}

export interface Serving {
  plan: GatewayPlan;
  router: Router;
  tables: RouteTable<CompiledMatch>[];
  /** What the module runs. */
  config: GatewayConfig;
  items: ItemsByKey;
  solver: Solver;
  /** The stored rules that the module tries for this `Host` header. */
  rulesFor(host: string): RuleConfig[];
  served(match: CompiledMatch, rule: RuleConfig | undefined): Served | undefined;
  /** Undefined if no route's rule matches, or the module answers with an error. Equal states are the same object. */
  serve(request: HttpRequest): Served | undefined;
  /** For a rule whose requests others all take: its state by the stored rule of its name. */
  stateByName(pathPlan: PathPlan): RuleState;
  evaluatorFor(request: ClientRequest): Evaluate;
}
