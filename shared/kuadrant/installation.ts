// Which Kuadrant, Limitador and Authorino are in use. The kuadrant and rate-limits functions must agree on this.

import type { DesiredCondition } from "../api/conditions.ts";
import { kinds } from "../api/kinds.ts";
import { ageKey, controllerOf, formatRef, isTerminating, type KubeObject } from "../api/object.ts";
import { newProblem, type Problem } from "../api/problem.ts";
import { notInstalled } from "../gateway-api/policy-status.ts";
import { present, sortBy } from "../util/collections.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "./names.ts";

export function activeKuadrant(kuadrants: KubeObject[]): KubeObject | undefined {
  return sortBy(kuadrants, ageKey).find((kuadrant) => !isTerminating(kuadrant));
}

/** The object of this name in the Kuadrant's namespace. */
export function besideKuadrant(kuadrant: KubeObject, name: string, objects: KubeObject[]): KubeObject | undefined {
  return objects.find(({ metadata }) => metadata.name === name && metadata.namespace === kuadrant.metadata.namespace);
}

export function limitadorOf(kuadrant: KubeObject, limitadors: KubeObject[]): KubeObject | undefined {
  return besideKuadrant(kuadrant, MANAGED_LIMITADOR_NAME, limitadors);
}

export function authorinoOf(kuadrant: KubeObject, authorinos: KubeObject[]): KubeObject | undefined {
  return besideKuadrant(kuadrant, AUTHORINO_NAME, authorinos);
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
  /** Whether both of its CRDs are there. */
  authorino: boolean;
}

export type Server = "limitador" | "authorino";

export function missingDependency(installed: Installed, needed: Server[]): DesiredCondition | undefined {
  const missing = present([
    !installed.gatewayApi && "Gateway API",
    !installed.istio && !installed.envoyGateway && "Gateway API provider (istio / envoy gateway)",
    needed.includes("authorino") && !installed.authorino && "Authorino Operator",
    needed.includes("limitador") && !installed.limitador && "Limitador Operator",
  ]);
  return notInstalled(missing);
}
