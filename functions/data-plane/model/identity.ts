// The names of routes, rules, limits and policies. Those that are stored equal Kuadrant's byte for byte, so that a
// take-over resets no counter.
import { groupOf, type Kind, kinds, ROUTE_KINDS } from "../../../shared/api/kinds.ts";
import { countsTokens } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import { controllerOf, formatRef, type KubeObject, nameOf, type Ref, refTo } from "../../../shared/api/object.ts";
import { type NodeId, nodeId } from "../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { RouteMatch } from "../../../shared/gateway-api/routing.ts";
import { sha256 } from "../../../shared/util/hash.ts";

/** Such as `HTTPRoute shop/toys`. An HTTPRoute and a GRPCRoute can have the same name. */
export type RouteId = string;

export function routeIdOf({ route }: Pick<Path, "route">): RouteId {
  return formatRef(route.object);
}

/** Limitador and the names of rules know a route only by its `namespace/name`, which can mean either of these. */
export function routesNamed(name: string): RouteId[] {
  return ROUTE_KINDS.map(({ kind }) => `${kind} ${name}`);
}

/**
 * Limitador's namespace for the limits whose counters span routes. One call can name only one namespace, so the policies
 * of a Kubernetes namespace share theirs, and a rule needs three calls at most. Identifiers keep their counters apart.
 */
export function sharedNamespaceOf({ metadata }: Ref): string {
  return `${metadata.namespace}/*`;
}

export function spansRoutes({ namespace }: { namespace: string }): boolean {
  return namespace.endsWith("/*");
}

/** Such as `HTTPRoute shop/toys#admin`. */
export function ruleIdOf({ route, ruleIndex }: Path): NodeId {
  return nodeId(route.object, route.ruleNames[ruleIndex]);
}

export function ruleNameOf({ path, index, hostname }: Omit<RouteMatch, "match">): string {
  return shortName(sha256(`${path.id}|${index + 1}|${hostname}`));
}

/** Kuadrant names each rule's action set by the whole hash, which would take a tenth of a gateway's room. */
export function shortName(hash: string): string {
  return hash.slice(0, 12);
}

/** The names that a path's AuthConfig can have. It takes the spare one if a route of the other kind has the usual one. */
export function authNamesOf({ id, route }: Path): { usual: string; spare: string } {
  return { usual: sha256(id), spare: sha256(`${id}|${route.kind}`) };
}

/** What an AuthConfig's usual name shares with its temporary ones. */
export function stemOf(authName: string): string {
  return authName.slice(0, 32);
}

export function temporaryAuthName(usual: string, content: string): string {
  return stemOf(usual) + stemOf(sha256(content));
}

/** The descriptor key by which a gateway tells Limitador that this limit applies. */
export function identifierOf(policy: Ref, limitName: string): string {
  const hash = sha256(`${nameOf(policy)}/${limitName}`).slice(0, 8);
  return `${countsTokens(policy) ? "token" : ""}limit.${limitName.replace(/[^\p{L}\p{Nd}_]/gu, "_")}__${hash}`;
}

/** What an identifier shows of its limit: in the name, every character but letters and digits has become `_`. */
export function parseIdentifier(key: string): { name: string; unit: "requests" | "tokens" } | undefined {
  const [, token, name] = /^(token)?limit\.(.*?)(?:__\w{8})?$/s.exec(key) ?? [];
  return name === undefined ? undefined : { name, unit: token ? "tokens" : "requests" };
}

/** How a gateway's stored configuration names a policy. */
export function locatorOf(policy: Ref): string {
  return `${policy.kind.toLowerCase()}.${groupOf(policy)}:${nameOf(policy)}`;
}

/** The reverse of `locatorOf`. The result is a bare reference, without a uid. */
export function policyAt(locator: string): KubeObject {
  const [, kindName = "", namespace, name = locator] = /^(\w+)\.[^:]*:([^/]*)\/(.*)$/.exec(locator) ?? [];
  const known = Object.values(kinds).find(({ kind }) => kind.toLowerCase() === kindName);
  return { ...refTo(known ?? { apiVersion: "", kind: kindName }, namespace, name) };
}

const UNNAMED = "(unknown)";

/** With no policies it gives an unnamed one of this kind, since older versions of Kuadrant do not store the sources. */
export function asSources(policies: KubeObject[], kind: Kind): [KubeObject, ...KubeObject[]] {
  const [first = { ...refTo(kind, undefined, UNNAMED) }, ...more] = policies;
  return [first, ...more];
}

export function isUnnamed({ metadata }: KubeObject): boolean {
  return metadata.name === UNNAMED;
}

/** The `namespace/name` of the OIDCPolicy that an AuthPolicy was made for. */
export function loginBehind(policy: KubeObject): string | undefined {
  const owner = controllerOf(policy);
  return owner?.kind === kinds.OIDCPolicy.kind ? `${policy.metadata.namespace}/${owner.name}` : undefined;
}

export function isAuth({ kind }: { kind: string }): boolean {
  return kind === kinds.AuthPolicy.kind;
}
