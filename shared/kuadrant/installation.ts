// Which Kuadrant and Limitador are in use. The kuadrant and rate-limits functions must agree on this.
import { type DesiredCondition, falseCondition } from "../api/conditions.ts";
import { kinds } from "../api/kinds.ts";
import { ageKey, controllerOf, formatRef, isTerminating, type KubeObject } from "../api/object.ts";
import { newProblem, type Problem } from "../api/problem.ts";
import { present, sortBy } from "../util/collections.ts";

export const MANAGED_LIMITADOR_NAME = "limitador";

export function activeKuadrant(kuadrants: KubeObject[]): KubeObject | undefined {
  return sortBy(kuadrants, ageKey).find((kuadrant) => !isTerminating(kuadrant));
}

export function limitadorOf(kuadrant: KubeObject, limitadors: KubeObject[]): KubeObject | undefined {
  const { namespace } = kuadrant.metadata;
  return limitadors.find(
    ({ metadata }) => metadata.name === MANAGED_LIMITADOR_NAME && metadata.namespace === namespace,
  );
}

/** Reports a Limitador that another controller owns. One that an earlier Kuadrant owned is adopted instead. */
export function ownershipProblem(limitador: KubeObject): Problem | undefined {
  const owner = controllerOf(limitador);
  if (!owner || (owner.kind === kinds.Kuadrant.kind && owner.apiVersion.startsWith("kuadrant.io/"))) return undefined;
  const message = `${formatRef(limitador)} is controlled by ${owner.kind} ${owner.name}, so it is left alone`;
  return newProblem(limitador, "NotOwned", message, { field: ["metadata", "ownerReferences"] });
}

/** Which CRDs the cluster has. */
export interface Installed {
  gatewayApi: boolean;
  istio: boolean;
  envoyGateway: boolean;
  limitador: boolean;
}

export function missingDependency(installed: Installed): DesiredCondition | undefined {
  const missing = present([
    !installed.gatewayApi && "Gateway API",
    !installed.istio && !installed.envoyGateway && "Gateway API provider (istio / envoy gateway)",
    !installed.limitador && "Limitador Operator",
  ]);
  const message = `[${missing.join(", ")}] is not installed, Sluice goes on once its CRDs are`;
  return missing.length > 0 ? falseCondition("MissingDependency", message) : undefined;
}
