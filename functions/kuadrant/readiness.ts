// The Kuadrant's `Ready` condition, which follows those of its Limitador and its Authorino.
import type { DesiredCondition } from "../../shared/api/conditions.ts";
import { conditionOf, falseCondition, isReady, isStatusCurrent, trueCondition } from "../../shared/api/conditions.ts";
import { formatRef, type KubeObject, lastEditOf } from "../../shared/api/object.ts";

/** How long a ready Limitador may take to catch up with an edit before the Kuadrant stops being ready. */
const RELOAD_GRACE_MS = 10_000;

export const NOT_READY = "LimitadorNotReady";

export function unreadiness(server: KubeObject): DesiredCondition | undefined {
  const ready = conditionOf(server, "Ready");
  const reason = `${server.kind}NotReady`;
  if (!ready) return falseCondition(reason, "Ready condition not found", { isTransient: true });
  return ready.status === "True" ? undefined : falseCondition(reason, ready.message ?? "");
}

export function readiness(limitador: KubeObject): DesiredCondition {
  const unready = unreadiness(limitador);
  if (unready) return unready;
  if (!isStatusCurrent(limitador))
    return falseCondition(NOT_READY, `${formatRef(limitador)} has not acted on its latest spec`);
  return trueCondition("Ready", "Kuadrant is ready");
}

/** Each policy edit makes the Limitador's status stale for a moment. The grace period keeps `Ready` from flapping. */
export function reloadGraceEnd(kuadrant: KubeObject, limitador: KubeObject, now: Date): Date | undefined {
  const bothWereReady = isReady(kuadrant) && isReady(limitador);
  if (!bothWereReady || !isStatusCurrent(kuadrant) || isStatusCurrent(limitador)) return undefined;
  return new Date((lastEditOf(limitador) || now.getTime()) + RELOAD_GRACE_MS);
}
