// How a rollout went, arranged so that each policy's conditions can be looked up.
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { MergeOutcome } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import { routeIdOf } from "../model/identity.ts";
import type { Compiled } from "../rollout/compiled.ts";
import type { GatewayRollout } from "../rollout/gateway.ts";
import type { MeshPlan } from "../rollout/mtls.ts";
import type { Rollout } from "../rollout/rollout.ts";
import { UNMATCHABLE } from "../translate/matches.ts";
import type { GatewayPlan, PathPlan, PolicyPlan } from "../translate/plan.ts";
import { type AuthorinoReadiness, authorinoReadiness } from "./authorino.ts";
import { limitadorReadiness } from "./limitador.ts";
import { gatewayReadiness, type Pending, type ServerReadiness } from "./pending.ts";
import { unprotectedTest } from "./unprotected.ts";

export interface GatewayOutcome extends GatewayRollout {
  pending(policy: KubeObject, paths: Path[]): Pending[];
  isUnprotected(path: Path): boolean;
  /** By hostname, why some requests have no rule of their own. */
  unmatched: Map<string, Problem>;
}

/** How a policy fared on one of the paths through its target. */
export interface OnPath {
  gateway: GatewayOutcome;
  plan: PathPlan;
  part: PolicyPlan;
  merge: MergeOutcome;
}

export interface Outcome {
  rollout: Rollout;
  gateways: GatewayOutcome[];
  servers: { limitador: ServerReadiness; authorino: AuthorinoReadiness };
  /** False if the Kuadrant switches the reservations of token limits off. */
  expectsReservations: boolean;
  byPolicy: Map<KubeObject, OnPath[]>;
  /** For the locator of each policy behind a frozen gateway's stored rules, why that gateway is frozen. */
  frozenSources: Map<string, Problem>;
}

export function outcomeOf(compiled: Compiled, rollout: Rollout, mesh: MeshPlan, now: Date): Outcome {
  const gateways = Array.from(rollout.gateways.values(), (gateway) => ({
    ...gateway,
    pending: gatewayReadiness(gateway),
    isUnprotected: unprotectedTest(gateway),
    unmatched: unmatchedHostnames(gateway.target),
  }));
  const onPaths = gateways.flatMap((gateway) =>
    gateway.target.paths.flatMap((plan) =>
      plan.policies.flatMap((part) => part.effective?.outcomes.map((merge) => ({ gateway, plan, part, merge })) ?? []),
    ),
  );
  return {
    rollout,
    gateways,
    servers: {
      limitador: limitadorReadiness(compiled, rollout.limits, mesh.limitador),
      authorino: authorinoReadiness(compiled, rollout.resultOf, mesh.authorino, now),
    },
    expectsReservations: fieldAt(compiled.kuadrant, ["spec", "tokenRateLimiting", "mode"]) !== "Optimistic",
    byPolicy: groupBy(onPaths, ({ merge }) => merge.policy.object),
    frozenSources: new Map(
      gateways.flatMap(({ target: { frozen, stored } }) =>
        frozen ? stored.sources.map((one) => [one, frozen] as const) : [],
      ),
    ),
  };
}

function unmatchedHostnames({ paths, oversized, provider, frozen }: GatewayPlan): Map<string, Problem> {
  const unmatched = new Map<string, Problem>();
  for (const { path, rule } of provider && !frozen ? paths : []) {
    const cause =
      (oversized.size > 0 && oversized.get(routeIdOf(path))) || rule?.problems.find(({ code }) => code === UNMATCHABLE);
    if (cause) for (const hostname of path.hostnames) unmatched.set(hostname, cause);
  }
  return unmatched;
}

/** The paths that are served, and on which the policy has an entry that wins. */
export function winsOf(policy: KubeObject, { byPolicy }: Outcome): OnPath[] {
  return (byPolicy.get(policy) ?? []).filter(({ merge, plan }) => merge.wins && plan.path.isServed);
}
