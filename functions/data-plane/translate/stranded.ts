// A policy has no target any more if its rule or listener is renamed, or if its `targetRef` is mistyped. It must not stop
// protecting for that.

import { kinds } from "../../../shared/api/kinds.ts";
import { objectNode } from "../../../shared/gateway-api/attachment.ts";
import { listenerId } from "../../../shared/gateway-api/graph.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import { present, unique } from "../../../shared/util/collections.ts";
import type { RuleConfig } from "../model/config.ts";
import { locatorOf, routeIdOf, ruleIdOf, ruleNameOf } from "../model/identity.ts";
import { mayOverlap } from "../model/match.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { type CompiledMatch, matchesOn } from "./matches.ts";
import type { PathPlan } from "./plan.ts";
import { hasSameMatch, storedRuleFor, storedRulesNear } from "./same-requests.ts";

/**
 * The policy once for each section that has taken its target's place. That is a section with requests that the policy
 * protects now, or a new one that can take some of them.
 */
export function reattach(policy: Policy, paths: Pick<PathPlan, "path" | "rule">[], stored: StoredGateway): Policy[] {
  const { object, targetRef, target } = policy;
  const held = stored.rulesBySource.get(locatorOf(object)) ?? [];
  const heldRoutes = new Set(held.flatMap(({ routes }) => routes));
  const succeeds = (match: CompiledMatch, near: RuleConfig[]): boolean => {
    const known = storedRuleFor(match, near);
    if (known?.name === ruleNameOf(match) && hasSameMatch(known, match)) return held.includes(known);
    const heldHere = near.filter((rule) => held.includes(rule));
    if (known && hasSameMatch(known, match)) return heldHere.some((rule) => hasSameMatch(rule, match));
    const overlaps = (rule: RuleConfig): boolean =>
      rule.hostnames.includes(match.hostname) && mayOverlap(rule.match, match.predicates ?? []);
    return (targetRef.kind === kinds.Gateway.kind ? held : heldHere).some(overlaps);
  };

  const sections = paths.map(({ path, rule }) => {
    if (!path.nodes.includes(objectNode(target)) && !heldRoutes.has(routeIdOf(path))) return undefined;
    const near = storedRulesNear({ path, authName: undefined }, stored);
    const isAboveRoutes =
      targetRef.kind === kinds.Gateway.kind && path.gateway.object.metadata.namespace === object.metadata.namespace;
    return (
      matchesOn(path, rule).some((match) => succeeds(match, near)) &&
      (isAboveRoutes ? listenerId(path.listener) : ruleIdOf(path))
    );
  });
  return unique(present(sections)).map((section) => ({ ...policy, target: section }));
}
