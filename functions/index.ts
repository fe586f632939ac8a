import type { Reconciler } from "../shared/engine/reconciler.ts";
import { yieldingTo } from "../shared/old-operators.ts";
import { isChosen, type Settings } from "../shared/settings.ts";
import { gates } from "./gates/index.ts";
import { kuadrant } from "./kuadrant/index.ts";
import { limitador } from "./limitador/index.ts";
import { rateLimits } from "./rate-limits/index.ts";

/** `gates` includes its half of the pod webhook, and `flags` is the other half. `admission` is both halves. */
const WEBHOOK_ONLY = ["flags", "admission"];

export function createReconcilers(settings: Settings): Reconciler[] {
  const all = [
    yieldingTo("kuadrant-operator", kuadrant()),
    yieldingTo("limitador-operator", limitador(settings)),
    yieldingTo("kuadrant-operator", rateLimits(settings)),
    yieldingTo("lifecycle-operator", gates(settings)),
  ];
  const names = [...all.map(({ name }) => name), ...WEBHOOK_ONLY];
  const unknown = settings.SLUICE_FUNCTIONS?.find((name) => !names.includes(name));
  if (unknown)
    throw new Error(`invalid settings: SLUICE_FUNCTIONS: ${JSON.stringify(unknown)} is none of ${names.join(", ")}`);
  return all.filter(({ name }) => isChosen(settings, name));
}
