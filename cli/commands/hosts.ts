// The long-running commands: `run`, `watch` and `serve`.
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { createApp } from "../../functions/app.ts";
import { listen } from "../../functions/http.ts";
import { createReconcilers } from "../../functions/index.ts";
import { PrometheusMetrics } from "../../infra/hosts/prometheus.ts";
import { type Host, type HostOptions, watchingHost } from "../../infra/hosts/watching-host.ts";
import { serveWebhook, type WebhookAddress } from "../../infra/hosts/webhook-host.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Cache } from "../../shared/kube/cache.ts";
import { CachingClient } from "../../shared/kube/caching-client.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { localKubeconfig } from "../../shared/kube/kubeconfig.ts";
import { createLog } from "../../shared/runtime/log.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";

const STOP_GRACE_MS = 10_000;

interface Flags {
  port: number;
  kubeconfig?: string;
  context?: string;
  webhookPort?: number;
  tlsCert?: string;
  tlsKey?: string;
}

export function run(flags: Flags): Promise<void> {
  // Collects at three times the live heap, not V8's four. Among 1,000 routes that saves 50 MiB; twice would slow edits.
  setFlagsFromString("--heap-growing-percent=200");
  return runUntilSignalled(flags, (options) => watchingHost(options, "here"));
}

export function watch(flags: Flags & { functionsUrl?: URL }): Promise<void> {
  // A burst of watch events would grow V8's young generation, which is slow to give the memory back.
  setFlagsFromString("--semi-space-growth-factor=1");
  return runUntilSignalled(flags, (options) => watchingHost(options, flags.functionsUrl ?? "lambda"));
}

/** `serve` needs a queue only for `POST /resync`. Retries and timers go back to the pump in the reply to a batch. */
export function serve(flags: Flags): Promise<void> {
  return runUntilSignalled(flags, async ({ connection, reconcilers, settings, log, metrics }) => {
    const cache = new Cache();
    const client = new CachingClient(new ApiClient(connection), cache);
    const url = settings.SLUICE_QUEUE_URL;
    const queue = url ? new (await import("../../shared/queues/sqs/sqs-queue.ts")).SqsQueue(url) : undefined;
    const token = settings.SLUICE_TOKEN;
    const app = createApp({ reconcilers, client, cache, queue, log, metrics, token, runsBatches: true });
    return { app, start() {}, async stop() {} };
  });
}

function webhookAddressOf(flags: Flags): WebhookAddress | undefined {
  const { webhookPort: port, tlsCert: certFile, tlsKey: keyFile } = flags;
  if (port !== undefined && certFile && keyFile) return { port, certFile, keyFile };
  if (port === undefined && !certFile && !keyFile) return undefined;
  throw new Error("the pod webhook needs all of --webhook-port, --tls-cert and --tls-key");
}

async function runUntilSignalled(flags: Flags, createHost: (options: HostOptions) => Promise<Host>): Promise<void> {
  const settings = readSettings(process.env);
  const reconcilers = createReconcilers(settings);
  const log = createLog(settings.SLUICE_LOG_LEVEL);
  const webhookAddress = webhookAddressOf(flags);
  const kubeconfig = localKubeconfig(flags.kubeconfig, flags.context);
  // A gauge's value lasts for one and a half resync periods, here in milliseconds.
  const metrics = new PrometheusMetrics(1500 * settings.SLUICE_RESYNC_SECONDS);
  const options = { connection: new Connection(kubeconfig), reconcilers, settings, log, metrics };
  const host = await createHost(options);
  const stopSignal = new Promise<string>((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));

  // The webhook starts first, so that it answers by the time that /readyz does.
  const webhook = webhookAddress && (await serveWebhook(webhookAddress, options));
  const server = await listen(host.app, flags.port, settings.SLUICE_TOKEN);
  host.start();
  log.info({ ...kubeconfig().identity, listening: server.address(), webhook: webhook?.address() }, "started");

  log.info({ signal: await stopSignal }, "stopping");
  const answered = present([server, webhook]).map((open) => new Promise((resolve) => open.close(resolve)));
  // The wait is bounded, so that a connection that hangs cannot block the shutdown.
  await Promise.race([Promise.all([host.stop(), ...answered]), sleep(STOP_GRACE_MS)]);
  log.info("stopped");
  process.exit(0);
}
