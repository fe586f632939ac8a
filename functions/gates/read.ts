import { kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { runReads } from "../../shared/engine/run.ts";
import type { Lookup } from "../../shared/engine/steps.ts";
import { read } from "../../shared/engine/steps.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { UNSCHEDULED } from "./pods.ts";
import type { World } from "./world.ts";

export interface Snapshot {
  namespace: string;
  found: [Lookup, KubeObject[]][];
}

/** Only what it takes to release a pod. What else a pass needs depends on what it finds, so its plan asks for that. */
async function lookUp(reader: Reader, lookups: Lookup[]): Promise<Snapshot["found"]> {
  const found = await runReads(reader, read(lookups));
  return lookups.map((lookup, index) => [lookup, found[index] ?? []]);
}

export async function readSnapshot(reader: Reader, namespace: string): Promise<Snapshot> {
  const lookups = [
    { kind: kinds.Pod, namespace, fields: UNSCHEDULED },
    ...[kinds.KeptnWorkload, kinds.KeptnWorkloadVersion, kinds.KeptnApp].map((kind) => ({ kind, namespace })),
  ];
  return { namespace, found: await lookUp(reader, lookups) };
}

/** Puts a planner's question outside a pass, reading what it asks for. */
export async function consult<Answer>(reader: Reader, world: World, question: () => Answer): Promise<Answer> {
  for (;;) {
    const answer = question();
    const wanted = world.takeWanted();
    if (wanted.length === 0) return answer;
    world.learn(await lookUp(reader, wanted));
  }
}
