// The Go operators that Sluice takes over from, and how it keeps out of their way until they have stopped.

import * as z from "zod";
import { kinds } from "../api/kinds.ts";
import { formatRef } from "../api/object.ts";
import type { Reader } from "../kube/client.ts";
import type { Settings } from "../runtime/settings.ts";
import { present } from "../util/collections.ts";
import type { Reconciler } from "./reconciler.ts";
import { report } from "./steps.ts";

const POLL_MS = 5000;

/** Where their charts and OLM put them. */
const USUAL_NAMESPACES = [
  "kuadrant-system",
  "limitador-operator-system",
  "keptn-system",
  "open-feature-operator-system",
  "operators",
  "openshift-operators",
];

/** Whoever may edit a namespace can write a Lease there, so only those in the platform's own namespaces pause Sluice. */
export function operatorNamespaces(settings: Settings): string[] {
  const { OPERATOR_NAMESPACE, POD_NAMESPACE, SLUICE_KUADRANT_NAMESPACE, SLUICE_KEPTN_NAMESPACE } = settings;
  const own = present([OPERATOR_NAMESPACE, POD_NAMESPACE, SLUICE_KUADRANT_NAMESPACE, SLUICE_KEPTN_NAMESPACE]);
  return [...own, ...USUAL_NAMESPACES, ...settings.SLUICE_OLD_OPERATOR_NAMESPACES];
}

/** Each with the name of its Lease. */
export const OLD_OPERATORS = {
  "limitador-operator": "3745a16e.kuadrant.io",
  "kuadrant-operator": "f139389e.kuadrant.io",
  "lifecycle-operator": "6b866dd9.keptn.sh",
  "metrics-operator": "3f8532ca.keptn.sh",
  "open-feature-operator": "131bf64c.openfeature.dev",
};

const heldLease = z.object({
  spec: z.object({ holderIdentity: z.string().min(1), renewTime: z.string(), leaseDurationSeconds: z.number() }),
});

/** Describes the operator if it runs in one of the `namespaces`, or without them in any. One that was killed counts as running until its Lease expires. */
export async function runningOperator(
  reader: Reader,
  operator: string,
  lease: string,
  namespaces?: string[],
): Promise<string | undefined> {
  for (const object of (await reader.list(kinds.Lease, { name: lease, mayLag: true })) ?? []) {
    if (namespaces && !namespaces.includes(object.metadata.namespace ?? "")) continue;
    const spec = heldLease.safeParse(object).data?.spec;
    if (spec && Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000 > Date.now()) {
      return `${operator} is running: ${spec.holderIdentity} holds ${formatRef(object)}`;
    }
  }
  return undefined;
}

/** The same function, but one that writes nothing while the operator runs: two writers would undo each other's work. */
export function pausedWhileRunning(
  operator: keyof typeof OLD_OPERATORS,
  reconciler: Reconciler,
  settings: Settings,
): Reconciler {
  const namespaces = operatorNamespaces(settings);
  const lease = OLD_OPERATORS[operator];
  const pausing: Reconciler<[rival: string | undefined, snapshot: unknown]> = {
    ...reconciler,
    permissions: [...reconciler.permissions, { kinds: [kinds.Lease], names: [lease], verbs: ["list"] }],
    read: (reader, key, now) =>
      Promise.all([runningOperator(reader, operator, lease, namespaces), reconciler.read(reader, key, now)]),
    reconcile([rival, snapshot], context) {
      if (!rival) return reconciler.reconcile(snapshot, context);
      const wakeAt = new Date(context.now.getTime() + POLL_MS);
      return report({ warnings: [`nothing is written while ${rival}`], wakeAt });
    },
  };
  return pausing;
}

/** Whether one of the operators that Sluice replaces serves the kind. Authorino, its operator and dns-operator stay. */
export function isKindOfOldOperator(group: string, kind: string): boolean {
  const isTheirGroup = /(^|\.)((?<!authorino\.)kuadrant\.io|keptn\.sh|openfeature\.dev)$/.test(group);
  return isTheirGroup && ![kinds.DNSRecord.kind, "DNSHealthCheckProbe"].includes(kind);
}
