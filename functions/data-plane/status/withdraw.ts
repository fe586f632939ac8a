// Takes `Enforced=True` back before the limits change. If the reconcile is then cut off, no policy says that limits are in
// force which are not.
import { isTerminating, type KubeObject } from "../../../shared/api/object.ts";
import { updateConditions } from "../../../shared/engine/status.ts";
import { confirm, type Steps, write } from "../../../shared/engine/steps.ts";
import { saysEnforced } from "../../../shared/gateway-api/policy-status.ts";
import { isShadow } from "../../../shared/kuadrant/mode.ts";
import type { Compiled } from "../rollout/compiled.ts";
import { type LimitsPlan, policiesBehind } from "../rollout/limits.ts";
import { LIMITADOR_COMPONENT } from "./limitador.ts";
import { waitingFor } from "./pending.ts";

/** The policies whose status a reconcile has written already, each with the object that is stored now. */
export type Rewritten = Map<KubeObject | undefined, KubeObject | undefined>;

/** For the policies whose limits are about to change, or that go into shadow mode. */
export function* withdrawEnforced(compiled: Compiled, limits: LimitsPlan | undefined, now: Date): Steps<Rewritten> {
  const changing = new Set([
    ...(limits?.write ? policiesBehind(limits.changed, compiled) : []),
    ...compiled.snapshot.policies.filter((policy) => isShadow(policy) && saysEnforced(policy)),
  ]);
  if (changing.size === 0) return new Map();
  // A view that is behind on one of them would undo the count that another instance has just written.
  yield* confirm([...changing]);
  const writes = [...changing]
    .filter((policy) => saysEnforced(policy) && !isTerminating(policy))
    .map((policy) => updateConditions(policy, { Enforced: waitingFor(policy.kind, [LIMITADOR_COMPONENT]) }, now));
  const resultOf = yield* write(writes);
  return new Map(writes.map((one) => [one.observed, resultOf(one).object]));
}
