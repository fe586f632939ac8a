import { pausedWhileRunning } from "../shared/engine/old-operators.ts";
import type { Reconciler } from "../shared/engine/reconciler.ts";
import { isChosen, type Settings } from "../shared/runtime/settings.ts";
import { dataPlane } from "./data-plane/index.ts";
import { gates } from "./gates/index.ts";
import { kuadrant } from "./kuadrant/index.ts";
import { limitador } from "./limitador/index.ts";

/** `gates` includes its half of the pod webhook, and `flags` is the other half. `admission` is both halves. */
const WEBHOOK_ONLY = ["flags", "admission"];

export function createReconcilers(settings: Settings): Reconciler[] {
  const all = [
    pausedWhileRunning("kuadrant-operator", kuadrant()),
    pausedWhileRunning("limitador-operator", limitador(settings)),
    pausedWhileRunning("kuadrant-operator", dataPlane(settings)),
    pausedWhileRunning("lifecycle-operator", gates(settings)),
  ];
  const names = [...all.map(({ name }) => name), ...WEBHOOK_ONLY];
  const unknown = settings.SLUICE_FUNCTIONS?.find((name) => !names.includes(name));
  if (unknown)
    throw new Error(`invalid settings: SLUICE_FUNCTIONS: ${JSON.stringify(unknown)} is none of ${names.join(", ")}`);
  return all.filter(({ name }) => isChosen(settings, name));
}
