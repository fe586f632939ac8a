import { conditionFrom, trueCondition } from "../../shared/api/conditions.ts";
import type { ReconcileContext } from "../../shared/engine/reconciler.ts";
import { updateConditions } from "../../shared/engine/status.ts";
import { failuresOf, report, type Steps, write } from "../../shared/engine/steps.ts";
import { type Write, warning } from "../../shared/kube/writes.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { sameJson } from "../../shared/util/json.ts";
import { refreshPods } from "./files.ts";
import { planNamespace } from "./plan.ts";
import { rollOut } from "./rollouts.ts";
import type { Snapshot } from "./snapshot.ts";

export function* reconcileNamespace(
  snapshot: Snapshot,
  kindsWithoutStatus: string[],
  settings: Settings,
  { now }: ReconcileContext,
): Steps {
  const { namespace } = snapshot;
  const { results, files, access, proxy, servers, removals, rollingOut } = yield* planNamespace(snapshot, settings);

  // What a flagd reads comes before the flagd. A RoleBinding is refused until its Role exists.
  const resultOf = yield* write([...files, access[0]]);
  yield* write(access.slice(1));
  yield* write([...proxy, ...servers, ...removals]);
  const edited = files.filter(({ observed, desired }) => observed && !sameJson(observed.data, desired?.data));
  yield* refreshPods(
    present(edited.map((one) => resultOf(one).outcome === "configured" && resultOf(one).object)),
    namespace,
  );
  yield* rollOut(rollingOut, namespace, settings, now);

  const statuses: Write[] = [];
  for (const { object, problems: faults, writes } of results) {
    const problems = [...faults, ...failuresOf(writes, resultOf)];
    const Accepted = problems[0]
      ? conditionFrom(problems[0].code, problems)
      : trueCondition("Accepted", `${object.kind} has been accepted`);
    const hasStatus = !kindsWithoutStatus.includes(object.kind);
    if (hasStatus) statuses.push(updateConditions(object, { Accepted }, now));
    const events = hasStatus || problems.length === 0 ? [] : [warning(object, Accepted.reason, Accepted.message)];
    yield* report({ problems: faults.map((problem) => ({ ...problem, object })), events });
  }
  yield* write(statuses);
}
