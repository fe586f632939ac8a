import { pausedWhileRunning } from "../shared/engine/old-operators.ts";
import type { Reconciler } from "../shared/engine/reconciler.ts";
import type { RegisteredClusters } from "../shared/fleet/clusters.ts";
import { listenerPolicyFunction, topologySourceOf } from "../shared/listener-policies/index.ts";
import type { ListenerPolicyResources } from "../shared/listener-policies/kind.ts";
import type { Log } from "../shared/runtime/log.ts";
import { isChosen, type Settings } from "../shared/runtime/settings.ts";
import { dataPlane } from "./data-plane/index.ts";
import { dns } from "./dns/index.ts";
import { gates } from "./gates/index.ts";
import { kuadrant } from "./kuadrant/index.ts";
import { limitador } from "./limitador/index.ts";
import { metrics } from "./metrics/index.ts";
import { tls } from "./tls/index.ts";

/** Values of SLUICE_FUNCTIONS that name no reconciler: the webhook's flag injection, and the whole webhook. */
const WEBHOOK_ONLY = ["flags", "admission"];

/** Each of these kinds is a function of its own, which makes one object for each listener. */
export const LISTENER_POLICIES: ListenerPolicyResources[] = [tls, dns];

export function createReconcilers(settings: Settings): Reconciler[] {
  const drawings = LISTENER_POLICIES.filter(({ name }) => isChosen(settings, name)).map(topologySourceOf);
  const all = [
    pausedWhileRunning("kuadrant-operator", kuadrant()),
    pausedWhileRunning("limitador-operator", limitador(settings)),
    pausedWhileRunning("kuadrant-operator", dataPlane(settings, drawings)),
    ...LISTENER_POLICIES.map((kind) => pausedWhileRunning("kuadrant-operator", listenerPolicyFunction(kind, settings))),
    pausedWhileRunning("lifecycle-operator", gates(settings)),
    pausedWhileRunning("metrics-operator", metrics(settings)),
  ];
  const names = [...all.map(({ name }) => name), ...WEBHOOK_ONLY];
  const unknown = settings.SLUICE_FUNCTIONS?.find((name) => !names.includes(name));
  if (unknown)
    throw new Error(`invalid settings: SLUICE_FUNCTIONS: ${JSON.stringify(unknown)} is none of ${names.join(", ")}`);
  return all.filter(({ name }) => isChosen(settings, name));
}

/** Undefined unless the settings name a registry. Its code is loaded on demand, as it costs the others memory and time. */
export async function createFleet(settings: Settings, log: Log): Promise<RegisteredClusters | undefined> {
  const { SLUICE_REGISTRY_DIR: folder, SLUICE_REGISTRY_PREFIX: prefix } = settings;
  const registry =
    (prefix && (await import("../shared/aws/secrets.ts")).secretsRegistry(prefix)) ||
    (folder && (await import("../shared/fleet/registry.ts")).folderRegistry(folder));
  if (!registry) return undefined;
  const { Fleet } = await import("../shared/fleet/fleet.ts");
  return new Fleet({ registry, environment: process.env, reconcilersFor: createReconcilers, log });
}
