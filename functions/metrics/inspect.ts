// What the commands may ask of this function. Nothing here queries a server.
import { kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { newProblem, type Problem } from "../../shared/api/problem.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { NO_ANALYSES } from "./reconcile.ts";
import { serverOf } from "./servers.ts";

export { fetchErrorOf } from "./reconcile.ts";

/** Why Sluice would not query a provider, or run an Analysis. Other objects have no such problem. */
export function metricsProblem(object: KubeObject, settings: Settings): Problem | undefined {
  if (object.kind === kinds.Analysis.kind) return newProblem(object, "NotSupported", NO_ANALYSES);
  return object.kind === kinds.KeptnMetricsProvider.kind ? serverOf(object, settings).problem : undefined;
}
