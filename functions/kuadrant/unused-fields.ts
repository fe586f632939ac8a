import type { KubeObject } from "../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../shared/api/problem.ts";
import { fieldAt } from "../../shared/util/json.ts";

const UNUSED: [field: string[], consequence: string][] = [
  [["spec", "components", "developerPortal", "enabled"], "Sluice does not deploy the developer portal"],
];

/** The switches of a Kuadrant that are on, though Sluice does not act on them. */
export function unusedFields(kuadrant: KubeObject): Problem[] {
  return UNUSED.flatMap(([field, consequence]) =>
    fieldAt(kuadrant, field) === true
      ? fieldWarning(kuadrant, field, "FieldNotActedOn", `has no effect: ${consequence}`)
      : [],
  );
}
