// The start and the end of a long-running command: `run`, `watch` or `serve`.
import type { Server } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { HostOptions } from "../../../infra/hosts/host.ts";
import { PrometheusMetrics } from "../../../infra/hosts/prometheus.ts";
import { createLog, type Log } from "../../../shared/runtime/log.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";

const STOP_GRACE_MS = 10_000;

export interface HostFlags {
  port: number;
  kubeconfig?: string;
  context?: string;
}

export function startUp(): HostOptions {
  const settings = readSettings(process.env);
  // A gauge's value lasts for one and a half resync periods, here in milliseconds.
  const metrics = new PrometheusMetrics(1500 * settings.SLUICE_RESYNC_SECONDS);
  return { settings, log: createLog(settings.SLUICE_LOG_LEVEL), metrics };
}

export function nextStopSignal(): Promise<string> {
  return new Promise((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));
}

/** Resolves once the requests in flight have been answered. */
export function closed(server: Server): Promise<unknown> {
  return new Promise((resolve) => server.close(resolve));
}

export async function stopOn(signal: Promise<string>, log: Log, stop: () => Promise<unknown>[]): Promise<void> {
  log.info({ signal: await signal }, "stopping");
  // The wait is bounded, so that a connection that hangs cannot block the shutdown.
  await Promise.race([Promise.all(stop()), sleep(STOP_GRACE_MS)]);
  log.info("stopped");
  process.exit(0);
}
