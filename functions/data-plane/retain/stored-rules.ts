// Where the rules that a gateway has now stay among those that it gets.
import { groupBy, indexBy } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import type { RuleConfig } from "../model/config.ts";
import { areSamePredicates } from "../model/match.ts";
import { effectOf } from "../output/wasm/encode.ts";

/** An HTTPRoute and a GRPCRoute can give a rule the same name, but then it has other predicates or takes the same requests. */
function keyOf({ name, hostnames, match }: RuleConfig): string {
  return JSON.stringify([name, hostnames, match.map(({ cel }) => cel)]);
}

/** Adds the stored rules that are `kept`, each behind the rule that it followed, unless a wanted rule replaces it. */
export function withStoredRules(wanted: RuleConfig[], stored: RuleConfig[], kept: RuleConfig[]): RuleConfig[] {
  if (kept.length === 0) return wanted;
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

/** Kuadrant orders tied rules at random, and that is no reason to reload Envoy. So the stored order stays if it makes no difference. */
export function inStoredOrder(wanted: RuleConfig[], stored: RuleConfig[]): RuleConfig[] {
  const isReordered = wanted.length === stored.length && wanted.some(({ name }, index) => name !== stored[index]?.name);
  if (!isReordered || !sameJson(runsOf(wanted), runsOf(stored))) return wanted;
  const byKey = indexBy(wanted, keyOf);
  const reordered = stored.flatMap((rule) => byKey.get(keyOf(rule)) ?? []);
  return new Set(reordered).size === wanted.length ? reordered : wanted;
}

/** By hostname, the runs of neighbours that have the same effect. Within a run, the order makes no difference. */
function runsOf(rules: RuleConfig[]): unknown {
  const spread = rules.flatMap((rule) => rule.hostnames.map((hostname) => ({ hostname, rule })));
  const byHostname = [...groupBy(spread, ({ hostname }) => hostname)].map(([hostname, inOrder]) => {
    const runs: { effect: string; keys: string[] }[] = [];
    for (const { rule } of inOrder) {
      const effect = effectOf(rule.protection);
      if (runs.at(-1)?.effect !== effect) runs.push({ effect, keys: [] });
      runs.at(-1)?.keys.push(keyOf(rule));
    }
    return [hostname, runs.map(({ effect, keys }) => [effect, keys.sort()])];
  });
  return Object.fromEntries(byHostname);
}
