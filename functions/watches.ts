// The functions as the watcher knows them. This file imports no planner, so `sluice watch` loads none.
import type { WatchedFunction } from "../shared/engine/reconciler.ts";
import { listenerPolicyWatches, topologyKindsOf } from "../shared/listener-policies/watches.ts";
import { isChosen, type Settings } from "../shared/runtime/settings.ts";
import { dataPlaneWatches } from "./data-plane/watches.ts";
import { dnsResources } from "./dns/watches.ts";
import { flagsWatches } from "./flags/watches.ts";
import { gatesWatches } from "./gates/watches.ts";
import { kuadrantWatches } from "./kuadrant/watches.ts";
import { limitadorWatches } from "./limitador/watches.ts";
import { metricsWatches } from "./metrics/watches.ts";
import { tlsResources } from "./tls/watches.ts";

/** The value of SLUICE_FUNCTIONS that names no reconciler, but the whole webhook. */
const WEBHOOK_ONLY = "admission";

const LISTENER_POLICIES = [tlsResources, dnsResources];

export function watchedFunctions(settings: Settings): WatchedFunction[] {
  const parts = LISTENER_POLICIES.filter(({ name }) => isChosen(settings, name)).map(topologyKindsOf);
  return chosenFunctions(settings, [
    kuadrantWatches,
    limitadorWatches,
    dataPlaneWatches(settings, parts),
    ...LISTENER_POLICIES.map(listenerPolicyWatches),
    gatesWatches(settings),
    metricsWatches,
    flagsWatches(settings),
  ]);
}

/** The functions that SLUICE_FUNCTIONS turns on. Throws if it has a name that is not known. */
export function chosenFunctions<Named extends { name: string }>(settings: Settings, all: Named[]): Named[] {
  const names = [...all.map(({ name }) => name), WEBHOOK_ONLY];
  const unknown = settings.SLUICE_FUNCTIONS?.find((name) => !names.includes(name));
  if (unknown)
    throw new Error(`invalid settings: SLUICE_FUNCTIONS: ${JSON.stringify(unknown)} is none of ${names.join(", ")}`);
  return all.filter(({ name }) => isChosen(settings, name));
}
