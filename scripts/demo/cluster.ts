// The two places where the demo can play.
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

export interface Stage {
  reader: Reader;
  apply(objects: KubeObject[]): Promise<void>;
  /** What Sluice wrote since this was last asked, once it has come to rest. */
  takeChanges(): Promise<string[]>;
  close(): Promise<void>;
}

const passLine = z.object({ changes: z.array(z.string()) });

export async function clusterStage(programs: Programs): Promise<Stage> {
  const sandbox = await Sandbox.start(programs);
  const sluice = await sandbox.startSluice({}, ["run", ...(await sandbox.registerWebhook())]);
  let linesTaken = 0;
  return {
    reader: sandbox.client,
    async apply(objects) {
      for (const object of objects) await sandbox.apply(object);
    },
    async takeChanges() {
      const from = linesTaken;
      do {
        linesTaken = sluice.logLines().length;
        await sleep(1500);
      } while (sluice.logLines().length > linesTaken);
      return sluice
        .logLines()
        .slice(from)
        .flatMap((line) => parseJsonAs(passLine, line).value?.changes ?? []);
    },
    async close() {
      await endProcess(sluice.process, "SIGTERM");
      await sandbox.stop();
    },
  };
}

export function memoryStage(): Stage {
  const client = new MemoryClient();
  const settings = readSettings({});
  const functions = createReconcilers(settings);
  const changes: string[] = [];
  return {
    reader: client,
    async apply(objects) {
      const stored = objects.map((object) => client.put(object));
      for (const workload of stored.filter(makesPods)) await startPod(client, workload, settings);
      const reconciles = await settle([...functions, ...memoryStandIns], client);
      changes.push(
        ...reconciles.filter(({ reconciler }) => functions.includes(reconciler)).flatMap((pass) => pass.changes),
      );
    },
    takeChanges: async () => changes.splice(0),
    close: async () => {},
  };
}
