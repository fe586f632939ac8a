// What a policy waits for before it is enforced.
import { conditionFrom, type DesiredCondition, findCondition } from "../../../shared/api/conditions.ts";
import { countsTokens } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { CONFLICT } from "../../../shared/engine/conflicts.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Server } from "../../../shared/kuadrant/installation.ts";
import { isShadow } from "../../../shared/kuadrant/mode.ts";
import { groupBy, present, unique } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import type { Protection, RuleConfig } from "../model/config.ts";
import { isAuth } from "../model/identity.ts";
import { areSamePredicates } from "../model/match.ts";
import { type Addition, TRACING } from "../output/backends.ts";
import { effectOf } from "../output/wasm/calls.ts";
import { serverOf } from "../policies/kinds.ts";
import type { GatewayRollout } from "../rollout/gateway.ts";

/** A component that does not have what a policy needs yet, with the reason if one is known. */
export interface Pending {
  component: string;
  message?: string;
  cause?: Problem;
  /** Set if waiting will not help, though the condition gives no reason. */
  isLasting?: boolean;
}

/** Whether a server has what the policies need, once the writes have been tried. `paths` are those on which a policy wins. */
export interface ServerReadiness {
  /** Set if there is no such server. */
  missing: DesiredCondition | undefined;
  /** Set if the server lets more through than any policy says. */
  shortfall?: Problem;
  pending(policy: KubeObject, paths: Path[]): Pending[];
}

export function waitingFor(kind: string, pending: Pending[]): DesiredCondition {
  const components = unique(pending.map(({ component }) => component)).join(" ");
  // The next reconcile mends a conflict, so that is no reason to give.
  const lasting = pending.filter(({ cause }) => cause?.code !== CONFLICT);
  const reasons = unique(present(lasting.map(({ message, cause }) => cause?.message ?? message)));
  const message = [`${kind} waiting for the following components to sync: [${components}]`, ...reasons].join("; ");
  const causes = present(lasting.map(({ cause }) => cause));
  return {
    ...conditionFrom("Unknown", causes),
    message,
    isTransient: reasons.length === 0 && !pending.some(({ isLasting }) => isLasting),
  };
}

/** Set if the gateway's wasm object may not hold all of its target. */
export function staleWasm({
  target,
  achieved,
  destination,
  outputs,
  wasmProblem,
}: GatewayRollout): Pending | undefined {
  const isStale = outputs.wasmSpec && achieved !== target.config;
  return isStale
    ? { component: `${destination.form?.kind.kind} (${target.gateway.name})`, cause: wasmProblem }
    : undefined;
}

/** The function that it returns says what a policy that wins on these paths waits for on this gateway. */
export function gatewayReadiness(rollout: GatewayRollout): (policy: KubeObject, paths: Path[]) => Pending[] {
  const { target, achieved, objects, staleClusters, leftover, written } = rollout;
  const { gateway, provider } = target;
  const item = (kind: string, why?: Partial<Pending>): Pending => ({ component: `${kind} (${gateway.name})`, ...why });
  if (!provider) return () => [item("Gateway")];
  // A listener can be programmed though its gateway is not, as when Istio finds no Service for the gateway.
  const programmed = findCondition(gateway.status.conditions, "Programmed");
  const unprogrammed = `${formatRef(gateway.object)} is not programmed: ${programmed?.message || programmed?.reason}`;

  const { mergedBy } = target.proxy;
  const merged =
    mergedBy &&
    `${formatRef(mergedBy)} sets mergeGateways, under which a gateway cannot be patched. Remove that setting`;

  // A cluster's object matters only to the policies of its server, and that for tracing to none.
  const mattersTo = (server: Server, addition?: Addition): boolean =>
    addition !== TRACING && (addition?.server ?? server) === server;
  const whole = { objects: written, paths: target.paths.map(({ path }) => path) };
  const awaited = written.flatMap((object) => {
    const why = provider.awaits(object, whole);
    const addition = objects.clusters.find(({ ref }) => formatRef(ref) === formatRef(object))?.addition;
    return why ? { addition, pending: item(object.kind, why) } : [];
  });
  const stale = staleWasm(rollout);
  const targetRules = groupBy(stale ? target.config.rules : [], ({ path }) => path);
  const achievedRules = groupBy(stale ? achieved.rules : [], ({ name }) => name);
  // A stale wasm object may still hold all that one policy needs.
  const isAchieved = (policy: KubeObject, path: Path): boolean =>
    (targetRules.get(path) ?? []).every((rule) =>
      achievedRules.get(rule.name)?.some((one) => actAlikeFor(policy, one, rule)),
    );

  return (policy, paths) => {
    const server = serverOf(policy);
    return present([
      programmed?.status === "False" && item("Gateway", { message: unprogrammed }),
      ...Array.from(
        staleClusters,
        ([addition, cause]) => mattersTo(server, addition) && item(provider.clusterKind.kind, { cause }),
      ),
      stale && (isShadow(policy) || !paths.every((path) => isAchieved(policy, path))) && stale,
      leftover && item("Gateway", { cause: leftover }),
      merged !== undefined && item("Gateway", { message: merged }),
      ...awaited.map(({ addition, pending }) => mattersTo(server, addition) && pending),
    ]);
  };
}

/** Whether two rules take the same requests, and make the same calls for this kind of policy. */
function actAlikeFor(policy: KubeObject, left: RuleConfig, right: RuleConfig): boolean {
  const unit = countsTokens(policy) ? "tokens" : "requests";
  const partOf = ({ auth, limits }: Protection): string =>
    effectOf(
      isAuth(policy) ? { auth, limits: [] } : { limits: limits.filter((one) => one.unit === unit && !one.isShadow) },
    );
  return (
    sameJson(left.hostnames, right.hostnames) &&
    areSamePredicates(left.match, right.match) &&
    partOf(left.protection) === partOf(right.protection)
  );
}
