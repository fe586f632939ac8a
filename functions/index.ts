import type { Reconciler } from "../shared/engine/reconciler.ts";
import type { Settings } from "../shared/settings.ts";
import { gates } from "./gates/index.ts";
import { kuadrant } from "./kuadrant/index.ts";
import { limitador } from "./limitador/index.ts";
import { rateLimits } from "./rate-limits/index.ts";

export function createReconcilers(settings: Settings): Reconciler[] {
  const all: Reconciler[] = [kuadrant(), limitador(settings), rateLimits(settings), gates(settings)];
  return all.filter(({ name }) => settings.SLUICE_FUNCTIONS.some((chosen) => chosen === name));
}
