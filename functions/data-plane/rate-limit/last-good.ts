// The limit actions of one path. A bad edit must not lift a limit, so a path that cannot get new actions keeps its last
// good ones. Those exist only in the gateway's stored action sets.
import type { Problem } from "../../../shared/api/problem.ts";
import type { NodeId } from "../../../shared/gateway-api/graph.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { present } from "../../../shared/util/collections.ts";
import type { History } from "../planning/history.ts";
import { actionsFor, type KindPlan, WHEN } from "../policy-kind.ts";
import { type Action, type ActionSet, sourcesOf } from "../wasm/config.ts";
import { setNameOf } from "../wasm/matches.ts";
import type { LimitKind } from "./actions.ts";
import { guardAmong, limitsAmong } from "./policy.ts";

export interface PathInputs {
  path: Path;
  effectives: EffectivePolicy[];
  tooLarge: Problem | undefined;
  hasAuth: boolean;
  gatewayHasAuth: boolean;
  history: History;
  cache: Cache;
}

export function planLimitKind(kind: LimitKind, inputs: PathInputs): KindPlan {
  const { path, effectives, tooLarge, history, cache } = inputs;
  const effective = effectives.find((one) => one.kind === kind.kind.kind && !one.ifEnforced);
  const { usable, badExpression } = effective ? usableOn(effective, inputs) : {};
  const lastGood = badExpression || tooLarge || history.hasUnusablePolicy ? lastGoodActions(path, kind, history) : [];
  const heldBy =
    tooLarge ??
    sourcesOf(lastGood)
      .map((locator) => history.policies.get(locator)?.problem)
      .find(Boolean);
  const keepsLastGood = Boolean(badExpression ?? heldBy) && lastGood.length > 0;
  const fresh = usable && !heldBy ? cache.memo(kind.actionsOf, usable, path) : [];
  return { effective, badExpression, heldBy, keepsLastGood, actions: keepsLastGood ? lastGood : fresh };
}

export function usableOn(
  effective: EffectivePolicy,
  { hasAuth, gatewayHasAuth, cache }: PathInputs,
): { usable: EffectivePolicy; badExpression: Problem | undefined } {
  const usable = hasAuth ? effective : cache.memo(withoutAuth, effective, gatewayHasAuth);
  return { usable, badExpression: cache.memo(firstBadExpression, usable) };
}

/**
 * The effective policy as it counts on a path without an auth action, where a predicate that reads `auth` is bad. So is
 * a counter, unless other rules of the gateway have auth: a limit for each user may well cover public rules too, and skips them.
 */
function withoutAuth(effective: EffectivePolicy, gatewayHasAuth: boolean): EffectivePolicy {
  const all = present([guardAmong(effective.entries.values()), ...limitsAmong(effective.entries.values())]);
  const bad = all.flatMap((entry) => {
    const { predicate, counter } = entry.withoutAuth ?? {};
    const problem = predicate ?? (gatewayHasAuth ? undefined : counter);
    return problem && !entry.problem ? { ...entry, problem } : [];
  });
  if (bad.length === 0) return effective;
  return { ...effective, entries: new Map([...effective.entries, ...bad.map((entry) => [entry.key, entry] as const)]) };
}

function firstBadExpression({ entries }: EffectivePolicy): Problem | undefined {
  return entries.get(WHEN)?.problem ?? [...entries.values()].find(({ problem }) => problem)?.problem;
}

/**
 * The stored actions of one kind. A set's name changes with its listener, hostname and rule. So a path without a set
 * takes the actions that its route has elsewhere, if they come from policies that apply to this path too.
 */
function lastGoodActions(path: Path, kind: LimitKind, history: History): Action[] {
  const { policies, setsByName, samplesByRoute } = history;
  const actionsIn = (set: ActionSet | undefined): Action[] => actionsFor(kind, set?.actions ?? []);
  // Once all the policies behind some actions have been deleted, those actions must go too.
  const existing = (actions: Action[]): (NodeId | undefined)[] =>
    sourcesOf(actions).flatMap((locator) => (policies.has(locator) ? [policies.get(locator)?.target] : []));

  const samples = (samplesByRoute.get(path.route.name) ?? []).map(actionsIn).filter((one) => existing(one).length > 0);
  if (samples.length === 0) return [];
  const named = path.hostnames.map((hostname) => actionsIn(setsByName.get(setNameOf({ path, index: 0, hostname }))));
  const applying = samples.filter((one) => existing(one).every((target) => path.nodes.includes(target ?? "")));
  const depthOf = (one: Action[]): number => Math.max(...existing(one).map((node) => path.nodes.indexOf(node ?? "")));
  applying.sort((left, right) => depthOf(right) - depthOf(left) || existing(right).length - existing(left).length);
  return named.find((one) => existing(one).length > 0) ?? applying[0] ?? [];
}
