import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "../functions/http.ts";
import { createReconcilers } from "../functions/index.ts";
import { embeddedHost } from "../infra/embedded.ts";
import { createLog } from "../shared/log.ts";
import { readSettings } from "../shared/settings.ts";
import { Connection } from "../shared/stores/connection.ts";

const STOP_GRACE_MS = 10_000;

export async function run(options: { port: number; webhookPort?: number }): Promise<void> {
  const settings = readSettings(process.env);
  const log = createLog(settings.SLUICE_LOG_LEVEL);
  const connection = new Connection();
  const host = embeddedHost(connection, createReconcilers(settings), settings, log);
  const stopSignal = new Promise<string>((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));

  const server = await listen(host.app, options.port, settings.SLUICE_TOKEN);
  host.start();
  log.info({ server: connection.server, listening: server.address() }, "started");
  if (options.webhookPort !== undefined) log.warn("--webhook-port has no effect: this release has no pod webhook");

  log.info({ signal: await stopSignal }, "stopping");
  server.close();
  // An API server that has gone silent must not hold the stop up.
  await Promise.race([host.stop(), sleep(STOP_GRACE_MS)]);
  log.info("stopped");
  process.exit(0);
}
