import type { Reconciler } from "../shared/engine/reconciler.ts";
import { yieldingTo } from "../shared/old-operators.ts";
import type { Settings } from "../shared/settings.ts";
import { gates } from "./gates/index.ts";
import { kuadrant } from "./kuadrant/index.ts";
import { limitador } from "./limitador/index.ts";
import { rateLimits } from "./rate-limits/index.ts";

export function createReconcilers(settings: Settings): Reconciler[] {
  const all = [
    yieldingTo("kuadrant-operator", kuadrant()),
    yieldingTo("limitador-operator", limitador(settings)),
    yieldingTo("kuadrant-operator", rateLimits(settings)),
    yieldingTo("lifecycle-operator", gates(settings)),
  ];
  return all.filter(({ name }) => settings.SLUICE_FUNCTIONS.some((chosen) => chosen === name));
}
