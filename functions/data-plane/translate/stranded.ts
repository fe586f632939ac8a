// An AuthPolicy whose rule or listener has been renamed has no target any more, and must not stop protecting for that.
import { objectNode } from "../../../shared/gateway-api/attachment.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { indexBy, present, unique } from "../../../shared/util/collections.ts";
import { isProtectedBy, type RuleConfig } from "../model/config.ts";
import { ruleNameOf } from "../model/identity.ts";
import { mayOverlap } from "../model/match.ts";
import { type CompiledMatch, type CompiledRule, matchesOn } from "./matches.ts";

/**
 * The policy once for each section that has taken its target's place. That is a section whose stored rules have the policy
 * already, or a new one that can take requests which the policy protects.
 */
export function reattach(
  policy: Policy,
  paths: { path: Path; rule: CompiledRule | undefined }[],
  stored: RuleConfig[],
): Policy[] {
  const held = stored.filter((rule) => isProtectedBy(rule, policy.object));
  const byName = indexBy(stored, ({ name }) => name);
  const succeeds = (match: CompiledMatch): boolean => {
    const known = byName.get(ruleNameOf(match));
    if (known) return isProtectedBy(known, policy.object);
    return held.some(
      (rule) => rule.hostnames.includes(match.hostname) && mayOverlap(rule.match, match.predicates ?? []),
    );
  };
  const sections = paths.map(({ path, rule }) => {
    const position = path.nodes.indexOf(objectNode(policy.target));
    return position >= 0 && matchesOn(path, rule).some(succeeds) && path.nodes[position + 1];
  });
  return unique(present(sections)).map((target) => ({ ...policy, target }));
}
