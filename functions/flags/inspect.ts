// What the commands may ask of this function.
import { runReads } from "../../shared/engine/reads.ts";
import { listKinds, type Reader } from "../../shared/kube/client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { unique } from "../../shared/util/collections.ts";
import { type ObjectPlan, planNamespace } from "./plan.ts";
import { readNamespace } from "./read.ts";
import { FLAG_KINDS } from "./resources.ts";

export type { ObjectPlan };

/** Each FeatureFlag, FeatureFlagSource and Flagd with its problems, which the OpenFeature Operator's CRDs cannot store. */
export async function decideFlags(reader: Reader, settings: Settings, only?: string): Promise<ObjectPlan[]> {
  const namespaces = only
    ? [only]
    : unique((await listKinds(reader, FLAG_KINDS)).map(({ metadata }) => metadata.namespace ?? ""));
  const results: ObjectPlan[] = [];
  for (const namespace of namespaces.sort()) {
    const snapshot = await readNamespace(reader, namespace, settings);
    results.push(...(await runReads(reader, planNamespace(snapshot, settings))).results);
  }
  return results;
}
