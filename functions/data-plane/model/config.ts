// What a gateway does with each request. These types describe what the policies ask for, what is stored and what is to be
// written alike.
import { kinds } from "../../../shared/api/kinds.ts";
import type { Rate } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { REQUEST_BODY } from "../expressions/attributes.ts";
import { asSources, locatorOf, type RouteId } from "./identity.ts";

export interface GatewayConfig {
  /** Only the rules of the most specific hostname that covers a request's host are tried. The first that matches wins. */
  rules: RuleConfig[];
  /** These come behind the rules, and take the requests that no known rule serves. They belong to no route. */
  fallbacks: RuleConfig[];
  /** The expressions whose values go along with every call, by the name of their label. */
  labels: Record<string, string>;
}

export interface RuleConfig {
  /** A hash of the listener, the route's rule, the match's position and the hostname. An edit of the match keeps it. */
  name: string;
  hostnames: string[];
  /** All of these must hold. */
  match: Predicate[];
  protection: Protection;
  /**
   * The route whose requests it takes. A stored rule lists every route that it may belong to. A rule that only keeps
   * requests from the rules behind it has none.
   */
  routes: RouteId[];
  /** The names that Envoy may have for its route. Set only where the request filter needs them to read bodies. */
  routeNames?: string[];
  /** Undefined for a stored rule. */
  path?: Path;
}

/** A test of a request, with what is known of its meaning. */
export type Predicate = { cel: string } & (
  | { type: "Exact" | "PathPrefix"; path: string }
  // Kuadrant's two inexact tests. The prefix `/toy` takes `/toys` too, and a scan of the headers ignores some matches' types.
  | { type: "StringPrefix"; path: string }
  | { type: "HeaderScan" }
  // The port, the TLS server name or Envoy's name for the route. It is no part of a route's match.
  | { type: "Listener" }
  | { type: "Opaque" }
);

export interface Protection {
  /** Undefined if requests pass unchecked. */
  auth?: Auth;
  limits: Limit[];
}

/** The policies that something comes from. For a stored one whose policy cannot be told, all that it may come from. */
export type Sources = [KubeObject, ...KubeObject[]];

export interface Auth {
  /** The name of its AuthConfig. */
  name: string;
  sources: Sources;
  /** A request for which one of these is false passes unchecked. */
  when?: { predicates: string[]; source: KubeObject };
  /** Undefined if there are none to be had. Without its AuthConfig, Authorino denies every request. */
  rules?: AuthRule[];
  /** Set if Authorino may call an OpenID provider, which takes longer than the usual timeout. */
  callsProvider?: true;
}

/** A rule, a named pattern or a denial of an AuthConfig. */
export interface AuthRule {
  /** The field of the AuthConfig's spec that holds it under `name`. */
  family: string[];
  name: string;
  value: unknown;
  source: KubeObject;
}

export interface Limit {
  sources: Sources;
  name: string;
  /** Limitador keeps the limit's counters under these two. The namespace is its route's `namespace/name`, unless it spans routes. */
  namespace: string;
  identifier: string;
  unit: "requests" | "tokens";
  /** A shadow limit counts, and refuses nothing. */
  isShadow: boolean;
  /** It counts the requests for which all of these hold. */
  predicates: string[];
  /** Tests in front of the predicates, so that a request which lacks what this limit reads does not fail the others. */
  presence: string[];
  counters: string[];
  rates: Rate[];
  /** Where an answer states its tokens, if the policy says so. */
  usagePointers?: string[];
  /** The presence tests that a stored limit needs and lacks, as Kuadrant's do. */
  untested?: string[];
  /** Set if it counts nothing on its rule: what it reads of `auth` that the rule's AuthConfig does not export. */
  unexported?: string;
}

export const NO_CONFIG: GatewayConfig = { rules: [], fallbacks: [], labels: {} };

export const UNPROTECTED: Protection = { limits: [] };

export function isUnprotected({ auth, limits }: Protection): boolean {
  return !auth && limits.length === 0;
}

export function sourcesOf({ auth, limits }: Protection): KubeObject[] {
  return [...(auth?.sources ?? []), ...limits.flatMap(({ sources }) => sources)];
}

export function allRulesOf({ rules, fallbacks }: GatewayConfig): RuleConfig[] {
  return [...rules, ...fallbacks];
}

/** Each rule is under every one of its keys, in order. */
export function rulesBy(rules: RuleConfig[], keysOf: (rule: RuleConfig) => string[]): Map<string, RuleConfig[]> {
  const pairs = rules.flatMap((rule) => keysOf(rule).map((key) => ({ key, rule })));
  return new Map(
    Array.from(
      groupBy(pairs, ({ key }) => key),
      ([key, same]) => [key, same.map(({ rule }) => rule)],
    ),
  );
}

export function trimmed(expressions: string[]): string[] {
  return expressions.map((text) => text.trim());
}

/** Auth that names no AuthConfig denies every request, so the gateway need not even ask. */
export function closedBy(policies: KubeObject[]): Protection {
  return { auth: { name: "", sources: asSources(policies, kinds.AuthPolicy) }, limits: [] };
}

export function isClosed({ auth }: Protection): boolean {
  return auth?.name === "";
}

export function isProtectedBy({ protection: { auth } }: RuleConfig, policy: KubeObject): boolean {
  return auth?.sources.some((source) => locatorOf(source) === locatorOf(policy)) ?? false;
}

/** This spares parsing the expressions of all the rules that do not. */
export function mayReadBody({ auth, limits }: Protection): boolean {
  const mentions = (texts: string[]): boolean => texts.some((text) => text.includes(REQUEST_BODY));
  return (
    mentions(auth?.when?.predicates ?? []) || limits.some((one) => mentions(one.predicates) || mentions(one.counters))
  );
}
