// The long-running commands: `run`, `watch` and `serve`.
import type { Server } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createFleet } from "../../functions/fleet.ts";
import { createReconcilers } from "../../functions/index.ts";
import { listen } from "../../infra/hosts/http.ts";
import { PrometheusMetrics } from "../../infra/hosts/prometheus.ts";
import { type FunctionsAt, type HostOptions, watchingHost } from "../../infra/hosts/watching-host.ts";
import type { WebhookAddress } from "../../infra/hosts/webhook-host.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { hasKubeconfig, localKubeconfig } from "../../shared/kube/local-kubeconfig.ts";
import { createLog, type Log } from "../../shared/runtime/log.ts";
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
  return watchUntilSignalled(flags, "here");
}

export function watch(flags: Flags & { functionsUrl?: URL }): Promise<void> {
  return watchUntilSignalled(flags, flags.functionsUrl ?? "lambda");
}

export async function serve(flags: Flags): Promise<void> {
  const basics = startUp();
  const fleet = createFleet(basics.settings, basics.log);
  // A registry that cannot be read stops the start, like any other bad setting.
  const registered = await fleet?.names();
  const hasOwn = !fleet || hasKubeconfig(flags.kubeconfig ?? flags.context);
  const kubeconfig = hasOwn ? localKubeconfig(flags.kubeconfig, flags.context) : undefined;
  const { servingHost } = await import("../../infra/hosts/serving-host.ts");
  const appOptions = await servingHost(basics, kubeconfig && new Connection(kubeconfig), fleet);

  const stopSignal = nextStopSignal();
  const server = await listen(appOptions, flags.port);
  basics.log.info({ ...kubeconfig?.().identity, registered, listening: server.address() }, "started");
  await stopOn(stopSignal, basics.log, () => [closed(server)]);
}

function webhookAddressOf(flags: Flags): WebhookAddress | undefined {
  const { webhookPort: port, tlsCert: certFile, tlsKey: keyFile } = flags;
  if (port !== undefined && certFile && keyFile) return { port, certFile, keyFile };
  if (port === undefined && !certFile && !keyFile) return undefined;
  throw new Error("the pod webhook needs all of --webhook-port, --tls-cert and --tls-key");
}

function startUp(): Omit<HostOptions, "connection"> {
  const settings = readSettings(process.env);
  // A gauge's value lasts for one and a half resync periods, here in milliseconds.
  const metrics = new PrometheusMetrics(1500 * settings.SLUICE_RESYNC_SECONDS);
  return { settings, reconcilers: createReconcilers(settings), log: createLog(settings.SLUICE_LOG_LEVEL), metrics };
}

async function watchUntilSignalled(flags: Flags, functionsAt: FunctionsAt): Promise<void> {
  const basics = startUp();
  const { settings, log } = basics;
  if (settings.SLUICE_REGISTRY_DIR ?? settings.SLUICE_REGISTRY_PREFIX)
    throw new Error("invalid settings: only `sluice serve` and the Lambda functions read a registry");
  const webhookAddress = webhookAddressOf(flags);
  const kubeconfig = localKubeconfig(flags.kubeconfig, flags.context);
  const options = { ...basics, connection: new Connection(kubeconfig) };
  const host = await watchingHost(options, functionsAt);
  const stopSignal = nextStopSignal();

  // The webhook starts first, so that it answers by the time that /readyz does.
  const webhook =
    webhookAddress && (await (await import("../../infra/hosts/webhook-host.ts")).serveWebhook(webhookAddress, options));
  const server = await listen(host.appOptions, flags.port);
  host.start();
  const { identity } = kubeconfig();
  const cluster = settings.SLUICE_CLUSTER ?? identity.cluster;
  log.info({ ...identity, cluster, listening: server.address(), webhook: webhook?.address() }, "started");
  await stopOn(stopSignal, log, () => [...present([server, webhook]).map(closed), host.stop()]);
}

function nextStopSignal(): Promise<string> {
  return new Promise((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));
}

/** Resolves once the requests in flight have been answered. */
function closed(server: Server): Promise<unknown> {
  return new Promise((resolve) => server.close(resolve));
}

async function stopOn(signal: Promise<string>, log: Log, stop: () => Promise<unknown>[]): Promise<void> {
  log.info({ signal: await signal }, "stopping");
  // The wait is bounded, so that a connection that hangs cannot block the shutdown.
  await Promise.race([Promise.all(stop()), sleep(STOP_GRACE_MS)]);
  log.info("stopped");
  process.exit(0);
}
