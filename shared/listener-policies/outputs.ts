// What becomes of each listener's output. Deleting one takes a site off the internet or ends its certificate's renewal,
// so that needs a reason in the cluster's own objects. A mistake in a policy is never one.

import { isReady } from "../api/conditions.ts";
import { groupOf, type Kind } from "../api/kinds.ts";
import {
  ageKey,
  controllerOf,
  controllerReference,
  formatRef,
  hasLabels,
  isControlledBy,
  isTerminating,
  type KubeObject,
  lastEditOf,
  refTo,
  withController,
} from "../api/object.ts";
import { newProblem, type Problem } from "../api/problem.ts";
import { buildGraph, type Graph, type Listener, listenerId, nodeId } from "../gateway-api/graph.ts";
import { OUTPUT_LABEL } from "../kuadrant/names.ts";
import { Cache } from "../kube/cache.ts";
import { create, normal, remove, update, type Write } from "../kube/writes.ts";
import type { Settings } from "../runtime/settings.ts";
import { groupBy, indexBy, sortBy } from "../util/collections.ts";
import { type Acceptance, acceptPolicies, type Policy } from "./acceptance.ts";
import type { Desired, ListenerPolicyKind } from "./kind.ts";
import type { Snapshot } from "./snapshot.ts";

const LABELS = {
  ...OUTPUT_LABEL,
  ...Object.fromEntries(
    ["component", "instance", "name", "part-of"].map((key) => [`app.kubernetes.io/${key}`, "kuadrant"]),
  ),
  "app.kubernetes.io/managed-by": "kuadrant-operator",
};

export interface ListenerPlan {
  listener: Listener;
  policy: Policy | undefined;
  desired: Desired;
  /** The object of its name, unless that is someone else's or another listener's. */
  stored: KubeObject | undefined;
  write?: Write;
  /** Set if another listener has the name. */
  lostName?: Problem;
  /** Set if `write` deletes the stored object to make room for this one. */
  successor?: Write;
}

export interface Removal {
  object: KubeObject;
  reason: string;
  isReplaced: boolean;
  write: Write;
}

export interface OutputsPlan extends Acceptance {
  listeners: ListenerPlan[];
  removals: Removal[];
}

interface Inputs extends Acceptance {
  kind: ListenerPolicyKind;
  snapshot: Snapshot;
  graph: Graph;
}

export function planOutputs(kind: ListenerPolicyKind, snapshot: Snapshot, settings: Settings): OutputsPlan {
  // These kinds work on a gateway of any class, and do not cover the listeners of ListenerSets.
  const objects = { gateways: snapshot.gateways, gatewayClasses: [], listenerSets: [], routes: [], namespaces: [] };
  const graph = buildGraph(objects, new Cache());
  const acceptance = acceptPolicies(kind, snapshot, graph);
  const inputs = { ...acceptance, kind, snapshot, graph };
  const byName = indexBy(snapshot.outputs, ({ metadata }) => metadata.name);
  const plans = sortBy(graph.gateways, ({ object }) => ageKey(object))
    .flatMap((gateway) => gateway.listeners)
    .map((listener) => planListener(listener, byName.get(outputNameOf(listener)), inputs, settings));
  const namesakes = groupBy(plans, ({ listener }) => outputNameOf(listener));

  const removals: Removal[] = [];
  const listeners = plans.map((plan) => {
    const name = outputNameOf(plan.listener);
    if (winnerOfName(namesakes.get(name) ?? [], kind) === plan) return withWrite(plan, kind, removals);
    const message = `the name ${name} is taken`;
    const lostName =
      plan.desired.action === "write" && plan.policy && newProblem(plan.policy.object, "NameTaken", message);
    return { ...plan, stored: undefined, lostName: lostName || undefined };
  });
  const orphans = snapshot.outputs.filter(({ metadata }) => !namesakes.has(metadata.name));
  for (const object of orphans.filter((one) => isOrphan(one, inputs) && !servesRenamed(one, listeners, inputs))) {
    removals.push(removalOf(object, "its listener no longer exists", undefined));
  }
  return { ...acceptance, listeners, removals };
}

/** It is never shortened, since it must be the name that kuadrant-operator gives. */
export function outputNameOf({ owner, name }: Pick<Listener, "owner" | "name">): string {
  return `${owner.metadata.name}-${name}`;
}

/** Whether the listener is the policy's target, or belongs to it. */
export function isUnder({ target }: Policy, { listener }: ListenerPlan): boolean {
  return target === listenerId(listener) || target === nodeId(listener.owner);
}

function isOutputOf(policyKind: Kind, object: KubeObject): boolean {
  const owner = controllerOf(object);
  return hasLabels(object, OUTPUT_LABEL) && owner?.kind === policyKind.kind && groupOf(owner) === groupOf(policyKind);
}

function planListener(
  listener: Listener,
  found: KubeObject | undefined,
  inputs: Inputs,
  settings: Settings,
): ListenerPlan {
  const { kind } = inputs;
  const policy = inputs.policyOf(listener);
  const isAdoptable = found && hasLabels(found, OUTPUT_LABEL) && !controllerOf(found);
  const stored = found && (isAdoptable || isOutputOf(kind.policyKind, found)) ? found : undefined;
  const plan = (desired: Desired): ListenerPlan => ({ listener, policy, desired, stored });
  if (!policy) {
    const reason = `no ${kind.policyKind.kind} covers it`;
    return plan({ action: stored && !isProtectedByOwner(stored, inputs) ? "delete" : "keep", reason });
  }
  if (!policy.accepted) return plan({ action: "keep", reason: `${formatRef(policy.object)} is not accepted` });

  const owner = stored && rejectedOwnerOf(stored, inputs);
  // Only a policy that was written for this very listener, and after the mistake, takes the output from a rejected one.
  if (owner && (policy.target !== listenerId(listener) || lastEditOf(policy.object) < lastEditOf(owner))) {
    const reason = `${formatRef(stored)} stays as it is while ${formatRef(owner)} is not accepted`;
    return plan({ action: "keep", reason, problem: newProblem(policy.object, "OwnerRejected", reason) });
  }

  const desired = kind.desired(listener, policy.accepted, stored, settings);
  if (desired.action !== "write" || stored || !found) return plan(desired);
  const reason = `${formatRef(found)} belongs to someone else`;
  return plan({ action: "keep", reason, problem: newProblem(policy.object, "NotOwned", reason) });
}

/** A rejected policy may only have a typo. One that is deleted with `--cascade=orphan` means to leave its outputs behind. */
function isProtectedByOwner(output: KubeObject, inputs: Inputs): boolean {
  const { policies } = inputs.snapshot;
  const isOrphaned = policies?.some(
    (policy) => isControlledBy(output, policy) && policy.metadata.finalizers?.includes("orphan"),
  );
  return !policies || Boolean(isOrphaned) || rejectedOwnerOf(output, inputs) !== undefined;
}

function rejectedOwnerOf(output: KubeObject, { policies }: Inputs): KubeObject | undefined {
  return policies.find(({ object, rejection }) => rejection && isControlledBy(output, object))?.object;
}

/** Whether the output's listener now has another name, and still needs the output. */
function servesRenamed(output: KubeObject, plans: ListenerPlan[], inputs: Inputs): boolean {
  const { kind } = inputs;
  const heirs = plans.filter(
    ({ listener: { owner, hostname } }) =>
      output.metadata.name.startsWith(outputNameOf({ owner, name: "" })) && kind.hostnamesOf(output).includes(hostname),
  );
  const isSucceeded = heirs.some(({ stored }) => stored && (!kind.mustOverlap || isReady(stored)));
  const isWanted = ({ policy, desired }: ListenerPlan): boolean =>
    policy ? desired.action !== "delete" : isProtectedByOwner(output, inputs);
  return !isSucceeded && heirs.some(isWanted);
}

/** An output with the name of no listener. The listeners of a gateway that cannot be read are not known. */
function isOrphan(output: KubeObject, { kind, snapshot, graph }: Inputs): boolean {
  const isUnknown = [...graph.invalid.keys()].some((owner) =>
    output.metadata.name.startsWith(outputNameOf({ owner, name: "" })),
  );
  const isComplete = snapshot.policies !== undefined && snapshot.missing.length === 0;
  return isComplete && !isUnknown && isOutputOf(kind.policyKind, output);
}

/** The gateway `a-b` with the listener `c` and the gateway `a` with `b-c` want one name. The plans are oldest first. */
function winnerOfName(plans: ListenerPlan[], kind: ListenerPolicyKind): ListenerPlan | undefined {
  const doing = (action: Desired["action"]): ListenerPlan | undefined =>
    plans.find(({ desired }) => desired.action === action);
  const serving = plans.find(
    ({ listener, desired, stored }) =>
      desired.action !== "delete" && stored && kind.hostnamesOf(stored).includes(listener.hostname),
  );
  return serving ?? doing("write") ?? doing("keep") ?? plans[0];
}

/** Adds what it deletes to `removals`. */
function withWrite(plan: ListenerPlan, kind: ListenerPolicyKind, removals: Removal[]): ListenerPlan {
  const { listener, policy, desired, stored } = plan;
  const removing = (object: KubeObject, reason: string, successor?: Write): ListenerPlan => {
    const removal = { ...removalOf(object, reason, policy), isReplaced: Boolean(successor) };
    removals.push(removal);
    return { ...plan, write: removal.write, successor };
  };
  // Its successor can be made only once it has gone.
  if (stored && isTerminating(stored)) return plan;
  if (desired.action !== "write" || !policy) {
    const isUnwanted = desired.action === "delete" && stored && controllerOf(stored);
    return isUnwanted ? removing(stored, desired.reason) : plan;
  }

  const { spec } = desired;
  const owner = controllerReference(policy.object);
  const ref = refTo(kind.outputKind, listener.owner.metadata.namespace, outputNameOf(listener));
  const metadata = { ...ref.metadata, labels: { ...LABELS, ...desired.labels }, ownerReferences: [owner] };
  const fresh = create({ ...ref, metadata, spec });
  if (!stored) return { ...plan, write: fresh };

  const owned = withController(policy.object, stored);
  const reason = kind.whyReplaced?.(stored, spec);
  if (!reason) return { ...plan, write: update(stored, { ...owned, spec }) };
  // Only what a policy owns is ever deleted, so an object without an owner is adopted first.
  return controllerOf(stored) ? removing(stored, reason, fresh) : { ...plan, write: update(stored, owned) };
}

/** The Event goes on the policy if there is one, since nobody can describe an object that is gone. */
function removalOf(object: KubeObject, reason: string, policy: Policy | undefined): Removal {
  const event = normal(policy?.object ?? object, "Deleted", `deleted ${formatRef(object)}: ${reason}`);
  return { object, reason, isReplaced: false, write: { ...remove(object), events: [event] } };
}
