import { formatRef, type Ref } from "../../shared/api/object.ts";
import type { Report, Steps } from "../../shared/engine/steps.ts";
import { isStatusWrite, targetOf, type Write, warning } from "../../shared/kube/writes.ts";
import { indexBy } from "../../shared/util/collections.ts";
import { sameJson, stringifyJson } from "../../shared/util/json.ts";
import { lookupId, type NamespaceState } from "./state.ts";

/**
 * Hands each step to the engine, and records its results in `state` before the steps go on. Generators that run side by
 * side therefore see the same state. If several ask for the same read or write, it is made once.
 */
export function* trackState<Value>(state: NamespaceState, steps: Steps<Value>): Steps<Value> {
  const failed = new Set<string>();
  const reports: Report[] = [];
  // A write that has failed is left to the next reconcile. Creating an object that exists, though it is invalid or being
  // deleted, would end every reconcile with a conflict.
  const isNeeded = (write: Write): boolean =>
    !failed.has(targetId(write)) &&
    (write.action === "create" ? !state.has(write.desired) : !sameJson(write.observed, write.desired));

  let step = steps.next();
  while (!step.done) {
    const needed = step.value.writes?.filter(isNeeded) ?? [];
    const writes = [...indexBy(needed, (write) => stringifyJson(targetOf(write))).values()];
    const results = yield { writes, lookups: [...indexBy(step.value.lookups ?? [], lookupId).values()] };
    reports.push(...(step.value.reports ?? []));
    for (const write of writes) {
      const { object, problem } = results.resultOf(write);
      if (problem) {
        failed.add(targetId(write));
        reports.push({ events: [warning(eventTargetOf(write), "WriteFailed", problem.message)] });
      } else state.recordWrite(targetOf(write), object);
    }
    state.recordReads(results.found);
    step = steps.next(results);
  }
  // Reports come last, so that a reconcile which met a conflict records no Event about what it had read.
  yield { reports };
  return step.value;
}

function targetId(write: Write): string {
  return `${formatRef(targetOf(write))} ${isStatusWrite(write)}`;
}

/** An object that could not be created can have no Events, so its owner gets them. */
function eventTargetOf(write: Write): Ref {
  const target = targetOf(write);
  const [owner] = write.observed ? [] : (target.metadata.ownerReferences ?? []);
  if (!owner) return target;
  return { ...owner, metadata: { namespace: target.metadata.namespace, name: owner.name, uid: owner.uid } };
}
