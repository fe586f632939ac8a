// Links what a gateway has stored to the policies, AuthConfigs and routes that it names.

import type { KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { objectNode } from "../../../shared/gateway-api/attachment.ts";
import type { NodeId } from "../../../shared/gateway-api/graph.ts";
import { indexBy, present, unique } from "../../../shared/util/collections.ts";
import { type Auth, allRulesOf, type RuleConfig, rulesBy, sourcesOf } from "../model/config.ts";
import { locatorOf, type RouteId, routesNamed } from "../model/identity.ts";
import { annotatedRules } from "./auth-configs.ts";
import type { DecodedGateway } from "./gateway.ts";

/** A policy that exists and is meant to be enforced. `problem` is set if it is invalid, or a CRD that it needs is missing. */
export interface KnownPolicy {
  object: KubeObject;
  target: NodeId | undefined;
  problem?: Problem;
}

export interface StoredGateway extends DecodedGateway {
  /** By locator, those of its sources that are known. */
  policies: Map<string, KnownPolicy>;
  /** By name, the AuthConfigs that it names or may come to name. */
  authConfigs: Map<string, KubeObject>;
  authByName: Map<string, Auth>;
  rulesByRoute: Map<RouteId, RuleConfig[]>;
  /** By the name of an AuthConfig, and by a policy's locator. Only the first has the fallbacks too. */
  rulesByAuth: Map<string, RuleConfig[]>;
  rulesBySource: Map<string, RuleConfig[]>;
}

/** `routes` are those that exist and may be on this gateway. */
type Links = { policies: KnownPolicy[]; authConfigs: KubeObject[]; routes: RouteId[] };

export function linkStored(decoded: DecodedGateway, links: Links): StoredGateway {
  const policies = indexBy(links.policies, ({ object }) => locatorOf(object));
  const authConfigs = indexBy(links.authConfigs, ({ metadata }) => metadata.name);
  const existing = new Set(links.routes);

  // A legacy rule does not say of which kind its route is, so each piece of evidence narrows that down, if it can.
  const routesOf = ({ name, routes, protection }: RuleConfig): RouteId[] => {
    if (!name || routes.length === 1) return routes;
    const annotated = annotatedRules(protection.auth && authConfigs.get(protection.auth.name));
    const candidates = routes.length > 0 ? routes : annotated.slice(0, 1).flatMap(({ route }) => routesNamed(route));
    const sources = present(sourcesOf(protection).map((source) => policies.get(locatorOf(source))));
    // The target of an invalid policy may be the very mistake, so it counts only if it exists.
    const targets = sources.flatMap(({ target = "", problem }) =>
      problem && !existing.has(objectNode(target)) ? [] : objectNode(target),
    );
    const evidence = [
      (id: RouteId) => annotated.some(({ kind, route }) => id === `${kind} ${route}`),
      (id: RouteId) => targets.includes(id),
      (id: RouteId) => existing.has(id),
    ];
    return evidence.reduce((left, fits) => (left.some(fits) ? left.filter(fits) : left), candidates);
  };
  const rules = decoded.config.rules.map((rule) => ({ ...rule, routes: routesOf(rule) }));
  const authByName = indexBy(present(rules.map(({ protection }) => protection.auth)), ({ name }) => name);
  const config = { ...decoded.config, rules };
  return {
    ...decoded,
    config,
    policies,
    authConfigs,
    authByName,
    rulesByRoute: rulesBy(rules, ({ routes }) => routes),
    rulesByAuth: rulesBy(allRulesOf(config), ({ protection }) => present([protection.auth?.name])),
    rulesBySource: rulesBy(rules, ({ protection }) => unique(sourcesOf(protection).map(locatorOf))),
  };
}
