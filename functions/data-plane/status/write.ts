// When each status is written. Most waits are over by the next reconcile, so a status that only reports a wait is written
// only if the wait lasts. That saves a write for each policy.
import { isTerminating, type KubeObject, lastEditOf } from "../../../shared/api/object.ts";
import { report, type Steps, write } from "../../../shared/engine/steps.ts";
import { type PolicyStatus, saysEnforced, updatePolicyStatus } from "../../../shared/gateway-api/policy-status.ts";
import type { Write } from "../../../shared/kube/writes.ts";
import { present } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { authConfigsOf } from "../rollout/auth-configs.ts";
import type { Compiled } from "../rollout/compiled.ts";
import { NO_AUTHORINO } from "./authorino.ts";
import { NO_LIMITADOR } from "./limitador.ts";
import type { Outcome } from "./outcome.ts";
import { isNotEnforced } from "./statuses.ts";

/** For this long after a change, a policy that waits for a server is not marked as waiting. */
export const RELOAD_GRACE_MS = 3000;
const MOST_AFFECTED_MEANWHILE = 16;

export interface StatusWrites {
  statuses: PolicyStatus[];
  /** The conditions of gateways and routes. */
  affected: Write[];
  /** These are sent in the same step. */
  others: Write[];
}

/** Returns the objects whose status it has changed straight away. */
export function* writeStatuses(
  writes: StatusWrites,
  compiled: Compiled,
  outcome: Outcome | undefined,
  now: Date,
): Steps<KubeObject[]> {
  const { statuses, others } = writes;
  const waiting = new Set(statuses.filter(onlyWaits));
  const busyUntil = outcome?.servers.authorino.busyUntil;
  // While policies wait for Authorino, the API server is better spent on that than on a thousand routes' statuses.
  const affected = writes.affected
    .filter(({ observed, desired }) => !sameJson(observed, desired))
    .slice(0, busyUntil && waiting.size > 0 ? MOST_AFFECTED_MEANWHILE : undefined);
  const due = statuses.filter((status) => !waiting.has(status));
  const first = present([...others, ...due.map((status) => updatePolicyStatus(status, now)), ...affected]);
  const resultOf = yield* write(first);
  const changed = first.map(resultOf).flatMap(({ outcome, object }) => (outcome === "configured" && object) || []);

  if (busyUntil && statuses.some(isNotEnforced)) yield* report({ wakeAt: busyUntil });
  if (waiting.size === 0) return changed;
  const causes = [
    ...present([...compiled.plans, ...(outcome ? authConfigsOf(compiled) : [])].map((one) => one.write)),
    ...compiled.logins.flatMap((login) => login.writes),
  ];
  const limits = outcome?.rollout.limits;
  const isUnderWay =
    busyUntil ||
    (limits?.object && limits.changed.size > 0 && !limits.problem) ||
    [...affected, ...causes].some((one) => ["created", "configured"].includes(resultOf(one).outcome)) ||
    (outcome && compiled.limitador && lastEditOf(compiled.limitador.object) > now.getTime() - RELOAD_GRACE_MS);
  if (isUnderWay) yield* report({ wakeAt: new Date(now.getTime() + RELOAD_GRACE_MS) });
  else yield* write([...waiting].map((status) => updatePolicyStatus(status, now)));
  return changed;
}

/** Whether the status can be put off: it only reports a wait, and takes no `Enforced=True` back. */
function onlyWaits({ policy, Accepted, Enforced }: PolicyStatus): boolean {
  const waits = (Enforced ?? Accepted).isTransient || Enforced === NO_LIMITADOR || Enforced === NO_AUTHORINO;
  return waits && !isTerminating(policy) && !saysEnforced(policy);
}
