// Derives the RBAC rules of the chart's roles from the permissions and watches that the functions declare.
import { admissionPermissions } from "../functions/admission/inspect.ts";
import { groupOf, kinds, pluralOf } from "../shared/api/kinds.ts";
import type { Permission, Reconciler } from "../shared/engine/reconciler.ts";
import { groupBy, sortBy, unique } from "../shared/util/collections.ts";
import { LEASE_NAME } from "./hosts/lease.ts";

type PolicyRule = { apiGroups: string[]; resources: string[]; resourceNames?: string[]; verbs: string[] };

interface Rules {
  watcher: PolicyRule[];
  /** For functions outside the cluster, which list the keys of a resync themselves. */
  resync: PolicyRule[];
  /** For the pod webhook, which the watcher's pod serves. */
  admission: PolicyRule[];
  /** For SLUICE_VERIFY_LIMITS. `pods/proxy` reaches any pod, so the chart grants it only with that setting. */
  proof: PolicyRule[];
  /** For leader election. Granted in the Lease's namespace only. */
  lease: PolicyRule[];
  functions: Record<string, PolicyRule[]>;
}

/** The engine records Events for every function. */
const EVENTS: Permission = { kinds: [kinds.Event], verbs: ["get", "create"] };

export function rbacRules(reconcilers: Reconciler[]): Rules {
  const watched = reconcilers.flatMap(({ watches }) => watches.map(({ kind }) => kind));
  const keyed = reconcilers.flatMap(({ scope, watches }) => watches.filter(({ keys }) => keys && scope !== "cluster"));
  return {
    watcher: rulesOf({ kinds: [...watched, kinds.CustomResourceDefinition], verbs: ["list", "watch"] }),
    resync: rulesOf({ kinds: keyed.map(({ kind }) => kind), verbs: ["list"] }),
    admission: admissionPermissions.flatMap(rulesOf),
    proof: rulesOf({ kinds: [kinds.Pod], subresource: "proxy", verbs: ["get"] }),
    lease: [
      ...rulesOf({ kinds: [kinds.Lease], verbs: ["create"] }),
      ...rulesOf({ kinds: [kinds.Lease], names: [LEASE_NAME], verbs: ["get", "patch"] }),
    ],
    functions: Object.fromEntries(
      reconcilers.map(({ name, permissions }) => [name, [...permissions, EVENTS].flatMap(rulesOf)]),
    ),
  };
}

function rulesOf({ kinds: granted, verbs, subresource, names }: Permission): PolicyRule[] {
  return sortBy(groupBy(granted, groupOf), ([group]) => group).map(([group, inGroup]) => {
    const resources = unique(inGroup.map((kind) => pluralOf(kind) + (subresource ? `/${subresource}` : ""))).sort();
    return { apiGroups: [group], resources, resourceNames: names, verbs };
  });
}
