// The kind's `...Affected` condition. A route lists the policies of all its gateways, in whatever namespace, so this is
// the work of one key for the whole cluster. It goes by the `Accepted` that each namespace's reconcile has stored.
import { conditionsOf, isTrue } from "../api/conditions.ts";
import type { Kind } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { ReconcileContext } from "../engine/reconciler.ts";
import { type Steps, write } from "../engine/steps.ts";
import { affectedType, updateAffected } from "../gateway-api/affected.ts";
import { attachPolicies, readTarget } from "../gateway-api/attachment.ts";
import { buildGraph } from "../gateway-api/graph.ts";
import { Cache } from "../kube/cache.ts";
import { fieldAt, listAt } from "../util/json.ts";

export interface AffectedSnapshot {
  gateways: KubeObject[];
  routes: KubeObject[];
  policies: KubeObject[];
}

export function* reconcileAffected(policyKind: Kind, snapshot: AffectedSnapshot, context: ReconcileContext): Steps {
  const accepted = snapshot.policies.filter((policy) => isTrue(conditionsOf(policy), "Accepted"));
  const routes = snapshot.routes.filter((route) => accepted.length > 0 || hasCondition(route, policyKind));
  const cache = context.cache.memo(ownCache, policyKind);
  const graph = buildGraph({ ...snapshot, routes, gatewayClasses: [], listenerSets: [], namespaces: [] }, cache);
  yield* write(updateAffected(graph, attachPolicies(accepted, readTarget, graph), [policyKind], { ...context, cache }));
}

/** This graph is built from fewer objects than that of the rate limits. In one cache, each would evict the other. */
function ownCache(_policyKind: Kind): Cache {
  return new Cache();
}

function hasCondition(route: KubeObject, { kind }: Kind): boolean {
  return listAt(route, ["status", "parents"]).some((item) =>
    listAt(item, ["conditions"]).some((condition) => fieldAt(condition, ["type"]) === affectedType(kind)),
  );
}
