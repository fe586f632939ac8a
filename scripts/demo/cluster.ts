// The two clusters on which the demo can run: a real control plane, or one in memory.
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { makesPods, startPod } from "../../cli/preview/pods.ts";
import { createReconcilers } from "../../functions/index.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { settle } from "../../shared/engine/settle.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { MemoryClient } from "../../shared/kube/memory-client.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { endProcess } from "../sandbox/processes.ts";
import type { Programs } from "../sandbox/programs.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { memoryStandIns } from "../sandbox/stand-ins.ts";

export interface DemoCluster {
  reader: Reader;
  /** Only a real control plane has one. */
  kubeconfig?: string;
  apply(objects: KubeObject[]): Promise<void>;
  /** Waits until Sluice is idle, and returns what it has written since the last call. */
  takeChanges(): Promise<string[]>;
  close(): Promise<void>;
}

const reconcileLogLine = z.object({ changes: z.array(z.string()) });

export async function sandboxCluster(programs: Programs): Promise<DemoCluster> {
  const sandbox = await Sandbox.start(programs);
  const sluice = await sandbox.startSluice({}, ["run", ...(await sandbox.registerWebhook())]);
  let linesTaken = 0;
  return {
    reader: sandbox.client,
    kubeconfig: sandbox.plane.kubeconfig,
    async apply(objects) {
      for (const object of objects) await sandbox.apply(object);
    },
    async takeChanges() {
      const from = linesTaken;
      do {
        linesTaken = sluice.logLines().length;
        await sleep(1500);
      } while (sluice.logLines().length > linesTaken);
      const lines = sluice.logLines().slice(from);
      return lines.flatMap((line) => parseJsonAs(reconcileLogLine, line).value?.changes ?? []);
    },
    async close() {
      await endProcess(sluice.process, "SIGTERM");
      await sandbox.stop();
    },
  };
}

export function memoryCluster(): DemoCluster {
  const client = new MemoryClient();
  const settings = readSettings({});
  const functions = createReconcilers(settings);
  const changes: string[] = [];
  return {
    reader: client,
    async apply(objects) {
      const stored = objects.map((object) => client.put(object));
      for (const workload of stored.filter(makesPods)) await startPod(client, workload, settings, new Date());
      const reconciles = await settle([...functions, ...memoryStandIns], client);
      for (const result of reconciles) if (functions.includes(result.reconciler)) changes.push(...result.changes);
    },
    takeChanges: async () => changes.splice(0),
    close: async () => {},
  };
}
