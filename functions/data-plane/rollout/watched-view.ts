import { isStatusCurrent } from "../../../shared/api/conditions.ts";
import { kinds, ROUTE_KINDS } from "../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { ReconcileContext } from "../../../shared/engine/reconciler.ts";
import { type Lookup, lookupOf, type Steps, startConfirming } from "../../../shared/engine/steps.ts";
import { isStatusWrite, targetOf, type Write } from "../../../shared/kube/writes.ts";
import { listAt, recordAt } from "../../../shared/util/json.ts";
import { isAuth } from "../model/identity.ts";
import { annotatedRules } from "../output/auth-configs.ts";
import { UNSERVED_KINDS } from "../resources.ts";
import type { Snapshot } from "../snapshot.ts";
import { hasSidecar } from "./mtls.ts";

/** With its own route, these are all that decides what an existing AuthConfig should hold, and whether it may be written. */
const AUTH_INPUTS: Lookup[] = [
  kinds.AuthPolicy,
  kinds.OIDCPolicy,
  kinds.PlanPolicy,
  ...UNSERVED_KINDS,
  kinds.Gateway,
  kinds.Kuadrant,
  kinds.ReferenceGrant,
].map((kind) => ({ kind }));

/**
 * One kind's watch can be behind another's. A gateway that is seen with its new listener, and a route that is seen without
 * it, would lose their policies. So a write that changes a gateway's objects or an AuthConfig, or removes a limit, needs
 * consistent lists.
 */
export function isSafeOnWatchedView(write: Write): boolean | Lookup[] {
  const { kind } = targetOf(write);
  if (kind === kinds.AuthConfig.kind) return write.action === "update" && inputsOf(write.desired);
  if (kind === kinds.Limitador.kind && write.action === "update") return removesNoLimit(write.observed, write.desired);
  // A new server's first labels.
  if (kind === kinds.Deployment.kind && write.action === "update")
    return ![write.observed, write.desired].some(hasSidecar) && [{ kind: kinds.Kuadrant }];
  return isStatusWrite(write) || kind === kinds.ConfigMap.kind;
}

/** Starts the reads that the writes for one edited policy will need. Those for an AuthConfig take as long as compiling does. */
export function* prepareForEdit({ policies }: Snapshot, { isUrgent }: ReconcileContext): Steps {
  const [edited, another] = policies.filter((policy) => policy.status && !isStatusCurrent(policy));
  if (!edited || another) return;
  if (!isAuth(edited)) yield* startConfirming([lookupOf(edited)]);
  // Its status stays behind in the reconciles that follow the edit's own, and those write no AuthConfig.
  else if (isUrgent) yield* startConfirming(AUTH_INPUTS);
}

function inputsOf(authConfig: KubeObject): Lookup[] {
  const [namespace, name] = annotatedRules(authConfig)[0]?.route.split("/") ?? [];
  return [...AUTH_INPUTS, ...ROUTE_KINDS.map((kind) => ({ kind, namespace, name }))];
}

function removesNoLimit(before: KubeObject, after: KubeObject): boolean {
  const selectionsIn = (limitador: KubeObject): string[] =>
    listAt(limitador, ["spec", "limits"]).map((item) => {
      const { namespace, conditions, variables } = recordAt(item, []);
      return JSON.stringify([namespace, conditions, variables]);
    });
  const kept = new Set(selectionsIn(after));
  return selectionsIn(before).every((selection) => kept.has(selection));
}
