import type { HostOptions } from "../../../infra/hosts/host.ts";
import { serveApp } from "../../../infra/hosts/http.ts";
import { type Functions, watchingHost } from "../../../infra/hosts/watching-host.ts";
import { serveWebhook, type WebhookAddress } from "../../../infra/hosts/webhook-host.ts";
import { Connection } from "../../../shared/kube/connection.ts";
import { localKubeconfig } from "../../../shared/kube/local-kubeconfig.ts";
import { present } from "../../../shared/util/collections.ts";
import { closed, type HostFlags, nextStopSignal, startUp, stopOn } from "./process.ts";

export interface WatchFlags extends HostFlags {
  webhookPort?: number;
  webhookRegistration?: string;
  tlsCert?: string;
  tlsKey?: string;
}

export function watch(flags: WatchFlags & { functionsUrl?: URL }): Promise<void> {
  return watchUntilSignalled(flags, startUp(), { url: flags.functionsUrl });
}

export async function watchUntilSignalled(
  flags: WatchFlags,
  options: HostOptions,
  functions: Functions,
): Promise<void> {
  const { settings, log } = options;
  if (settings.SLUICE_REGISTRY_DIR ?? settings.SLUICE_REGISTRY_PREFIX)
    throw new Error("invalid settings: only `sluice serve` and the Lambda functions read a registry");
  const webhookAddress = webhookAddressOf(flags);
  const kubeconfig = localKubeconfig(flags.kubeconfig, flags.context);
  const connection = new Connection(kubeconfig);
  const host = await watchingHost(options, connection, functions);
  const stopSignal = nextStopSignal();

  // The webhook starts first, so that it answers by the time that /readyz does.
  const webhook = webhookAddress && (await serveWebhook(webhookAddress, connection, options));
  const server = await serveApp(host.app, flags.port, settings.SLUICE_TOKEN);
  host.start();
  const { identity } = kubeconfig();
  const cluster = settings.SLUICE_CLUSTER ?? identity.cluster;
  log.info({ ...identity, cluster, listening: server.address(), webhook: webhook?.address() }, "started");
  await stopOn(stopSignal, log, () => [...present([server, webhook]).map(closed), host.stop()]);
}

function webhookAddressOf(flags: WatchFlags): WebhookAddress | undefined {
  const { webhookPort: port, tlsCert: certFile, tlsKey: keyFile } = flags;
  if (port !== undefined && certFile && keyFile)
    return { port, certFile, keyFile, registration: flags.webhookRegistration };
  if (port === undefined && !certFile && !keyFile) return undefined;
  throw new Error("the pod webhook needs all of --webhook-port, --tls-cert and --tls-key");
}
