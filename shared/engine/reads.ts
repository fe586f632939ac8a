import pMap from "p-map";
import { type KubeObject, refTo } from "../api/object.ts";
import type { Reader } from "../kube/client.ts";
import type { Write } from "../kube/writes.ts";
import { present } from "../util/collections.ts";
import type { Lookup, Steps, WriteResult } from "./steps.ts";

const READS_AT_ONCE = 16;

/** Runs steps that only read, outside any reconcile. The commands put their questions to a function in this way. */
export async function runReads<Value>(reader: Reader, steps: Steps<Value>): Promise<Value> {
  let step = steps.next();
  while (!step.done) step = steps.next({ found: await lookUp(reader, step.value.lookups ?? []), resultOf: unchanged });
  return step.value;
}

export async function lookUp(reader: Reader, lookups: Lookup[]): Promise<Map<Lookup, KubeObject[]>> {
  const find = async (lookup: Lookup): Promise<[Lookup, KubeObject[]]> => {
    const { kind, ...selector } = lookup;
    if (selector.name === undefined) return [lookup, (await reader.list(kind, selector)) ?? []];
    return [lookup, present([await reader.get(refTo(kind, selector.namespace, selector.name))])];
  };
  return new Map(await pMap(lookups, find, { concurrency: READS_AT_ONCE }));
}

export function unchanged({ observed }: Write): WriteResult {
  return { outcome: "unchanged", object: observed };
}
