// What the commands may ask of these functions. Every answer is data, from the same code that a reconcile runs.

import { OUTPUT_LABEL } from "../kuadrant/names.ts";
import type { Reader } from "../kube/client.ts";
import type { Settings } from "../runtime/settings.ts";
import { unique } from "../util/collections.ts";
import type { ListenerPolicyKind } from "./kind.ts";
import { type OutputsPlan, planOutputs } from "./outputs.ts";
import { readNamespace } from "./read.ts";

export { referenceOf } from "./acceptance.ts";
export { topologyPartOf } from "./index.ts";
export type { ListenerPolicyKind } from "./kind.ts";
export { isUnder, type ListenerPlan, type Removal } from "./outputs.ts";

export type ListenerDecisions = OutputsPlan & { kind: ListenerPolicyKind };

export async function decideNamespace(
  kind: ListenerPolicyKind,
  reader: Reader,
  settings: Settings,
  namespace: string,
): Promise<ListenerDecisions> {
  return { ...planOutputs(kind, await readNamespace(kind, reader, namespace), settings), kind };
}

/** For each namespace that has a policy or an output of this kind. */
export async function decideCluster(
  kind: ListenerPolicyKind,
  reader: Reader,
  settings: Settings,
): Promise<ListenerDecisions[]> {
  const [policies = [], outputs = []] = await Promise.all([
    reader.list(kind.policyKind),
    reader.list(kind.outputKind, { labels: OUTPUT_LABEL }),
  ]);
  const namespaces = unique([...policies, ...outputs].flatMap(({ metadata }) => metadata.namespace ?? []));
  return Promise.all(namespaces.sort().map((namespace) => decideNamespace(kind, reader, settings, namespace)));
}
