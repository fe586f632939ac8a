// The reconcile of one namespace: its outputs, and then its policies' statuses.
import { conditionFrom, type DesiredCondition, type DesiredConditions, problemsIn } from "../api/conditions.ts";
import { formatRef, isControlledBy, isTerminating, type KubeObject, timestamp } from "../api/object.ts";
import { newProblem, type Problem } from "../api/problem.ts";
import { CONFLICT } from "../engine/conflicts.ts";
import type { ReconcileContext } from "../engine/reconciler.ts";
import { updateConditions } from "../engine/status.ts";
import { type ResultOf, report, type Steps, write } from "../engine/steps.ts";
import { acceptedCondition, encounteredIssues } from "../gateway-api/policy-status.ts";
import type { Write } from "../kube/writes.ts";
import type { Settings } from "../runtime/settings.ts";
import { indexBy, present, sortBy, unique } from "../util/collections.ts";
import { type JsonRecord, withField } from "../util/json.ts";
import type { Policy } from "./acceptance.ts";
import type { ListenerPolicyKind } from "./kind.ts";
import { isUnder, type ListenerPlan, type OutputsPlan, outputNameOf, planOutputs } from "./outputs.ts";
import type { Snapshot } from "./snapshot.ts";

const POLL_MS = 15_000;

interface Status {
  policy: KubeObject;
  conditions: DesiredConditions;
  fields?: JsonRecord;
}

interface StatusInputs extends OutputsPlan {
  kind: ListenerPolicyKind;
  resultOf: ResultOf;
  /** By name, as they are stored now. */
  outputs: Map<string, KubeObject>;
}

export function* reconcileNamespace(
  kind: ListenerPolicyKind,
  snapshot: Snapshot,
  settings: Settings,
  { now }: ReconcileContext,
): Steps {
  const plan = planOutputs(kind, snapshot, settings);
  const writes = unique(present([...plan.listeners, ...plan.removals].map((one) => one.write)));
  const resultOf = yield* write(writes);
  // An object with a finalizer is still there. Its successor is made by the reconcile that its going wakes.
  const isGone = (one: Write | undefined): boolean =>
    Boolean(one && resultOf(one).outcome === "deleted" && !one.observed?.metadata.finalizers?.length);
  const successors = plan.listeners.flatMap((one) => (one.successor && isGone(one.write) ? one.successor : []));
  yield* write(successors);

  const outputs = indexBy(snapshot.outputs, ({ metadata }) => metadata.name);
  for (const one of [...writes, ...successors]) {
    const { object, outcome } = resultOf(one);
    const lingering = outcome === "deleted" && !isGone(one) && one.observed;
    const stored = lingering ? withField(lingering, ["metadata", "deletionTimestamp"], timestamp(now)) : object;
    if (stored) outputs.set(stored.metadata.name, stored);
    else outputs.delete(one.observed?.metadata.name ?? "");
  }

  const statuses = present(plan.policies.map((policy) => statusOf(policy, { ...plan, kind, resultOf, outputs })));
  const isPolling = plan.listeners.some(({ desired }) => desired.action !== "write" && desired.isPolled);
  yield* report({
    wakeAt: isPolling ? new Date(now.getTime() + POLL_MS) : undefined,
    problems: statuses.flatMap(({ policy, conditions }) => problemsIn(policy, Object.values(conditions))),
    gauges: {
      policies_not_enforced: statuses.filter(({ conditions }) => conditions.Enforced?.status !== "True").length,
    },
  });
  const cleared = Object.fromEntries(kind.statusFields.map((field) => [field, undefined]));
  yield* write(
    statuses.map(({ policy, conditions, fields }) =>
      updateConditions(policy, conditions, now, { ...cleared, ...fields }),
    ),
  );
}

/** Undefined after a conflict, which the next reconcile mends. */
function statusOf(policy: Policy, { kind, listeners, resultOf, outputs }: StatusInputs): Status | undefined {
  const { object, accepted } = policy;
  if (!accepted)
    return {
      policy: object,
      conditions: { Accepted: policy.rejection, Enforced: undefined, ListenersCovered: undefined },
    };
  const under = listeners.filter((plan) => isUnder(policy, plan));
  const own = under.filter((plan) => plan.policy === policy);
  const faults = present(own.flatMap((plan) => faultsOf(plan, resultOf)));
  if (faults.some(({ code }) => code === CONFLICT)) return undefined;

  const outputOf = ({ listener, stored, write }: ListenerPlan): KubeObject | undefined =>
    stored || write ? outputs.get(outputNameOf(listener)) : undefined;
  const {
    Enforced,
    others,
    fields,
    problems = [],
  } = kind.status({
    ...accepted,
    listeners: under.map((plan) => ({ listener: plan.listener, isOwn: own.includes(plan), output: outputOf(plan) })),
    outputs: sortBy(
      [...outputs.values()].filter((output) => isControlledBy(output, object)),
      ({ metadata }) => metadata.name,
    ),
    neighbours: [...outputs.values()],
  });
  const uncovered = present([...own.map((plan) => whyUncovered(plan, outputOf(plan), object)), ...problems]);
  const fault = faults[0] ?? (Enforced.status === "True" ? uncovered[0] : undefined);
  const conditions = {
    Accepted: acceptedCondition(object),
    Enforced: fault ? encounteredIssues(object, fault.message, { cause: fault }) : Enforced,
    ListenersCovered: listenersCovered(uncovered),
    ...others,
  };
  return { policy: object, conditions, fields };
}

function faultsOf({ lostName, write, successor }: ListenerPlan, resultOf: ResultOf): Problem[] {
  const results = present([write, successor]).map(resultOf);
  return present([lostName, ...results.map(({ problem, mutation }) => problem ?? mutation)]);
}

function whyUncovered(
  { listener, desired }: ListenerPlan,
  output: KubeObject | undefined,
  policy: KubeObject,
): Problem | undefined {
  const about = (problem: Problem): Problem => ({
    ...problem,
    message: `listener ${listener.name}: ${problem.message}`,
  });
  if (desired.action !== "write") return desired.problem && about(desired.problem);
  if (!output || !isTerminating(output)) return undefined;
  return about(
    newProblem(policy, "Replacing", `${formatRef(output)} is being deleted, and is made again once it has gone`),
  );
}

/** A policy has this condition only while it is false. It lists every such problem, where `Enforced` has the first. */
function listenersCovered(problems: Problem[]): DesiredCondition | undefined {
  return problems[0] && conditionFrom(problems[0].code, problems);
}
