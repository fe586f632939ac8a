// The Go operators that Sluice takes over from, and how it keeps out of their way until they have stopped.
import * as z from "zod";
import { kinds } from "../api/kinds.ts";
import { formatRef } from "../api/object.ts";
import type { Reader } from "../kube/client.ts";
import type { Reconciler } from "./reconciler.ts";
import { report } from "./steps.ts";

const POLL_MS = 5000;

/** Each with the name of its Lease, which can be in any namespace. */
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

/** Describes the operator if it is running. One that was killed counts as running until its Lease expires. */
export async function runningOperator(reader: Reader, operator: string, lease: string): Promise<string | undefined> {
  for (const object of (await reader.list(kinds.Lease, { name: lease, mayLag: true })) ?? []) {
    const spec = heldLease.safeParse(object).data?.spec;
    if (spec && Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000 > Date.now()) {
      return `${operator} is running: ${spec.holderIdentity} holds ${formatRef(object)}`;
    }
  }
  return undefined;
}

/** The same function, but one that writes nothing while the operator runs: two writers would undo each other's work. */
export function pausedWhileRunning(operator: keyof typeof OLD_OPERATORS, reconciler: Reconciler): Reconciler {
  const lease = OLD_OPERATORS[operator];
  const pausing: Reconciler<[rival: string | undefined, snapshot: unknown]> = {
    ...reconciler,
    permissions: [...reconciler.permissions, { kinds: [kinds.Lease], names: [lease], verbs: ["list"] }],
    read: (reader, key, now) =>
      Promise.all([runningOperator(reader, operator, lease), reconciler.read(reader, key, now)]),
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
