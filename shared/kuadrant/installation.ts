// Which Kuadrant, Limitador and Authorino are in use. The kuadrant and rate-limits functions must agree on this.

import { conditionOf, type DesiredCondition } from "../api/conditions.ts";
import { kinds } from "../api/kinds.ts";
import { ageKey, controllerOf, formatRef, isTerminating, type KubeObject } from "../api/object.ts";
import { newProblem, type Problem } from "../api/problem.ts";
import { notInstalled } from "../gateway-api/policy-status.ts";
import type { Settings } from "../runtime/settings.ts";
import { present, sortBy, unique } from "../util/collections.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "./names.ts";

export const NOT_ACTIVE = "NotActive";

/** Every team's auth rules and requests go to the Kuadrant's namespace, so it must be one of the platform's. */
export function kuadrantNamespaces({ SLUICE_KUADRANT_NAMESPACE: chosen, OPERATOR_NAMESPACE }: Settings): string[] {
  return chosen ? [chosen] : unique([OPERATOR_NAMESPACE, "kuadrant-system"]);
}

/** Unless a namespace is chosen, a Kuadrant elsewhere stays active if its status shows that it is in use. A new one has no status. */
export function activeKuadrant(kuadrants: KubeObject[], settings: Settings): KubeObject | undefined {
  const live = sortBy(kuadrants, ageKey).filter((kuadrant) => !isTerminating(kuadrant));
  const trusted = live.filter(({ metadata }) => kuadrantNamespaces(settings).includes(metadata.namespace ?? ""));
  const isInUse = (kuadrant: KubeObject): boolean =>
    (conditionOf(kuadrant, "Ready")?.reason ?? NOT_ACTIVE) !== NOT_ACTIVE;
  const elsewhere = settings.SLUICE_KUADRANT_NAMESPACE ? [] : live;
  return [...trusted, ...elsewhere].find(isInUse) ?? trusted[0];
}

/** Set for a Kuadrant that is active only because it was so before. */
export function untrustedNamespace(kuadrant: KubeObject, settings: Settings): Problem | undefined {
  const { namespace = "" } = kuadrant.metadata;
  if (kuadrantNamespaces(settings).includes(namespace)) return undefined;
  const message = `${formatRef(kuadrant)} would not be active if it were made again. Set SLUICE_KUADRANT_NAMESPACE=${namespace}`;
  return newProblem(kuadrant, "UntrustedNamespace", message, { field: ["metadata", "namespace"], severity: "warning" });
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
