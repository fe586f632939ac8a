import type { Reconciler } from "../shared/engine/reconciler.ts";
import type { Settings } from "../shared/settings.ts";
import { kuadrant } from "./kuadrant/index.ts";
import { limitador } from "./limitador/index.ts";
import { rateLimits } from "./rate-limits/index.ts";

export function createReconcilers(settings: Settings): Reconciler[] {
  return [kuadrant(), limitador(settings), rateLimits(settings)];
}
