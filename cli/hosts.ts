// The three commands that stay running.
import { setTimeout as sleep } from "node:timers/promises";
import { createApp } from "../functions/app.ts";
import { listen } from "../functions/http.ts";
import { createReconcilers } from "../functions/index.ts";
import { type Host, type HostOptions, watchingHost } from "../infra/watching-host.ts";
import { createLog } from "../shared/log.ts";
import { readSettings } from "../shared/settings.ts";
import { Connection } from "../shared/stores/connection.ts";
import { localKubeconfig } from "../shared/stores/kubeconfig.ts";
import { LiveStore } from "../shared/stores/live-store.ts";

const STOP_GRACE_MS = 10_000;

interface Flags {
  port: number;
  webhookPort?: number;
}

export function run(flags: Flags): Promise<void> {
  return runUntilSignalled(flags, (options) => watchingHost(options, "here"));
}

export function watch(flags: Flags & { functionsUrl?: URL }): Promise<void> {
  return runUntilSignalled(flags, (options) => watchingHost(options, flags.functionsUrl ?? "lambda"));
}

/** It needs a queue only for its own `POST /resync`: each reply carries the retries and timers back to the pump. */
export function serve(flags: Flags): Promise<void> {
  return runUntilSignalled(flags, async ({ connection, reconcilers, settings, log }) => {
    const store = new LiveStore(connection);
    const url = settings.SLUICE_QUEUE_URL;
    const queue = url ? new (await import("../shared/queues/sqs/sqs-queue.ts")).SqsQueue(url) : undefined;
    const app = createApp({
      reconcilers,
      store,
      queue,
      log,
      token: settings.SLUICE_TOKEN,
      runsBatches: true,
      isReady: () => true,
    });
    return { app, start() {}, async stop() {} };
  });
}

async function runUntilSignalled(flags: Flags, createHost: (options: HostOptions) => Promise<Host>): Promise<void> {
  const settings = readSettings(process.env);
  const log = createLog(settings.SLUICE_LOG_LEVEL);
  const kubeconfig = localKubeconfig();
  const host = await createHost({
    connection: new Connection(kubeconfig),
    reconcilers: createReconcilers(settings),
    settings,
    log,
  });
  const stopSignal = new Promise<string>((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));

  const server = await listen(host.app, flags.port, settings.SLUICE_TOKEN);
  host.start();
  log.info({ server: kubeconfig().getCurrentCluster()?.server, listening: server.address() }, "started");
  if (flags.webhookPort !== undefined) log.warn("--webhook-port has no effect: this release has no pod webhook");

  log.info({ signal: await stopSignal }, "stopping");
  const answered = new Promise((resolve) => server.close(resolve));
  // A peer that has gone silent must not hold the stop up.
  await Promise.race([Promise.all([host.stop(), answered]), sleep(STOP_GRACE_MS)]);
  log.info("stopped");
  process.exit(0);
}
