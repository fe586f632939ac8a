// Where the rules that a gateway has now stay among those that it gets.

import { mostSpecific } from "../../../shared/gateway-api/hostnames.ts";
import { groupBy, indexBy } from "../../../shared/util/collections.ts";
import { closedBy, type RuleConfig } from "../model/config.ts";
import { areSamePredicates } from "../model/match.ts";
import { routeless } from "../translate/layout.ts";

/** An HTTPRoute and a GRPCRoute can give a rule the same name, but then it has other predicates or takes the same requests. */
function keyOf({ name, hostnames, match }: RuleConfig): string {
  return JSON.stringify([name, hostnames, match.map(({ cel }) => cel)]);
}

/** Adds the stored rules that are `kept`, each behind the rule that it followed, unless a wanted rule replaces it. */
export function withStoredRules(wanted: RuleConfig[], stored: RuleConfig[], kept: RuleConfig[]): RuleConfig[] {
  // A gateway that is changing form has each rule twice.
  const distinct = new Set(indexBy(kept, keyOf).values());
  const byName = groupBy(wanted, ({ name }) => name);
  const replacementOf = ({ name, match, routes }: RuleConfig): RuleConfig | undefined =>
    byName
      .get(name)
      ?.find((one) => areSamePredicates(one.match, match) || routes.every((id) => one.routes.includes(id)));
  const staying: { after: RuleConfig | undefined; rule: RuleConfig }[] = [];
  let after: RuleConfig | undefined;
  for (const rule of stored) {
    const replacement = replacementOf(rule);
    if (replacement) after = replacement;
    else if (distinct.has(rule)) staying.push({ after, rule });
  }
  const followers = groupBy(staying, (item) => item.after);
  const behind = (rule?: RuleConfig): RuleConfig[] => (followers.get(rule) ?? []).map((item) => item.rule);
  return [...behind(), ...wanted.flatMap((rule) => [rule, ...behind(rule)])];
}

/** The fallbacks with those that the hostnames of `kept` rules need. A hostname that keeps auth is closed. */
export function withFallbacksFor(kept: RuleConfig[], fallbacks: RuleConfig[]): RuleConfig[] {
  const byHostname = groupBy(fallbacks, ({ hostnames }) => hostnames[0] ?? "");
  const wanted = new Map(byHostname);
  for (const { hostnames, protection } of kept) {
    const { auth } = protection;
    for (const hostname of hostnames) {
      if (auth) byHostname.set(hostname, [routeless(hostname, [], closedBy(auth.sources))]);
      else if (!byHostname.has(hostname))
        byHostname.set(
          hostname,
          (mostSpecific(wanted, hostname) ?? []).map((rule) => ({ ...rule, hostnames: [hostname] })),
        );
    }
  }
  return [...byHostname.values()].flat();
}
