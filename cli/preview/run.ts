// Runs the production functions and engine in memory, until they change nothing more.
import { isHistory } from "../../functions/data-plane/inspect.ts";
import { discoveryMs } from "../../functions/gates/inspect.ts";
import { createReconcilers } from "../../functions/index.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import type { Problem } from "../../shared/api/problem.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { type SettledReconcile, settle } from "../../shared/engine/settle.ts";
import { write } from "../../shared/engine/steps.ts";
import type { Cache } from "../../shared/kube/cache.ts";
import { targetOf } from "../../shared/kube/writes.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { indexBy, sortBy, unique } from "../../shared/util/collections.ts";
import { previewStandIns } from "./controllers.ts";
import type { OverlayClient } from "./overlay-client.ts";

export interface RunResult {
  errors: string[];
  /** What the functions found wrong once they had settled. */
  problems: Problem[];
  /** The objects that Sluice wrote, in the order of their names. */
  written: Ref[];
}

interface Simulation {
  client: OverlayClient;
  settings: Settings;
  /** The client's clock, which a run may move forward. */
  now: Date;
  /** The pods that the preview has added, by workload. */
  pods: Map<KubeObject, KubeObject>;
}

/** No Job ever ends here, so a pod with checks stays gated. */
export async function runFunctions(simulation: Simulation, cache: Cache): Promise<RunResult> {
  const { client, settings, pods } = simulation;
  // A preview queries no server, so metrics keep the values that they have.
  const functions = createReconcilers(settings).filter(({ name }) => name !== "metrics");
  const reconcilers = [...previewStandIns.map((standIn) => forNewObjects(standIn, client)), ...functions];
  const reconciles = await settle(reconcilers, client, { now: simulation.now, cache });
  if (pods.size > 0 && (await client.list(kinds.KeptnAppCreationRequest))?.length) {
    // Time jumps to when the apps have stopped waiting for their other workloads.
    simulation.now = new Date(simulation.now.getTime() + (await discoveryMs(simulation)));
    reconciles.push(...(await settle(reconcilers, client, { now: simulation.now, cache })));
  }
  return resultOf(reconciles.filter(({ reconciler }) => functions.includes(reconciler)));
}

/** A stand-in, which writes in one step, must not touch an object that the real controller has already seen. */
function forNewObjects(standIn: Reconciler<KubeObject[]>, client: OverlayClient): Reconciler<KubeObject[]> {
  return {
    ...standIn,
    *reconcile(objects, context) {
      const writes = standIn.reconcile(objects, context).next().value?.writes ?? [];
      yield* write(writes.filter((one) => client.isNew(targetOf(one))));
    },
  };
}

function resultOf(reconciles: SettledReconcile[]): RunResult {
  const latest = indexBy(reconciles, ({ reconciler, key }) => `${reconciler.name} ${key}`);
  // The history would only repeat the other changes.
  const written = reconciles.flatMap((reconcile) => reconcile.written).filter((ref) => !isHistory(ref));
  return {
    errors: unique(reconciles.flatMap(({ errors }) => errors)),
    problems: [...latest.values()].flatMap(({ problems }) => problems),
    written: sortBy(indexBy(written, formatRef).values(), formatRef),
  };
}
