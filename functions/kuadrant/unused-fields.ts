import type { KubeObject } from "../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../shared/api/problem.ts";
import { fieldAt } from "../../shared/util/json.ts";

const PORTAL = ["spec", "components", "developerPortal", "enabled"];

/** The switches of a Kuadrant that are on, though Sluice does not act on them. */
export function unusedFields(kuadrant: KubeObject): Problem[] {
  if (fieldAt(kuadrant, PORTAL) !== true) return [];
  return [
    fieldWarning(kuadrant, PORTAL, "FieldNotActedOn", "has no effect: Sluice does not deploy the developer portal"),
  ];
}
