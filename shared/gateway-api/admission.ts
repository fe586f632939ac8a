// Which routes a listener admits, and which ListenerSets a gateway does.

import type { AllowedNamespaces, ListenerSpec } from "../api/gateway-api.ts";
import { GATEWAY_API_GROUP } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { fieldAt, listAt, ownField } from "../util/json.ts";

/** The API server sets this on every Namespace. */
export const NAME_LABEL = "kubernetes.io/metadata.name";

type Selector = NonNullable<AllowedNamespaces["selector"]>;
type Requirement = Selector["matchExpressions"][number];

export function servesHttp({ protocol }: ListenerSpec): boolean {
  return protocol === "HTTP" || protocol === "HTTPS";
}

/** `owner` is the object that declares the listener, and `namespace` is the route's Namespace. */
export function admitsRoute(
  listener: ListenerSpec,
  owner: KubeObject,
  route: KubeObject,
  namespace: KubeObject | undefined,
): boolean {
  const { kinds, namespaces } = listener.allowedRoutes;
  const takesKind =
    kinds.length === 0 || kinds.some(({ group, kind }) => group === GATEWAY_API_GROUP && kind === route.kind);
  return servesHttp(listener) && takesKind && admitsNamespaceOf(route, namespaces, owner, namespace);
}

export function admitsNamespaceOf(
  { metadata }: KubeObject,
  allowed: AllowedNamespaces,
  owner: KubeObject,
  namespace: KubeObject | undefined,
): boolean {
  if (allowed.from === "Same") return metadata.namespace === owner.metadata.namespace;
  if (allowed.from !== "Selector") return allowed.from === "All";
  const labels = { ...namespace?.metadata.labels, [NAME_LABEL]: metadata.namespace ?? "" };
  return !allowed.selector || selects(allowed.selector, labels);
}

export function selects(selector: Selector, labels: Record<string, string>): boolean {
  const requirements = requirementsOf({ from: "Selector", selector });
  return requirements.every((requirement) => isMet(requirement, ownField(labels, requirement.key)));
}

/** Whether a Gateway or ListenerSet makes the labels of Namespaces matter. */
export function selectsNamespaces({ spec }: KubeObject): boolean {
  const ofRoutes = listAt(spec, ["listeners"]).map((listener) => fieldAt(listener, ["allowedRoutes"]));
  return [fieldAt(spec, ["allowedListeners"]), ...ofRoutes].some((one) => fieldAt(one, ["namespaces", "selector"]));
}

export function requirementsOf({ from, selector }: AllowedNamespaces): Requirement[] {
  if (from !== "Selector" || !selector) return [];
  const equalities = Object.entries(selector.matchLabels).map(([key, value]) => ({
    key,
    operator: "In",
    values: [value],
  }));
  return [...equalities, ...selector.matchExpressions];
}

function isMet({ operator, values }: Requirement, label: string | undefined): boolean {
  const isListed = label !== undefined && values.includes(label);
  if (operator === "In") return isListed;
  if (operator === "NotIn") return !isListed && values.length > 0;
  return operator === (label === undefined ? "DoesNotExist" : "Exists") && values.length === 0;
}
