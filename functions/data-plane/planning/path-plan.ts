// The actions of one path. A bad edit must not lift a limit, so a path that cannot get new actions keeps its last good ones.
import type { Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { WHEN } from "../policy-kind.ts";
import { inCallOrder, POLICY_KINDS } from "../policy-kinds.ts";
import type { Action } from "../wasm/config.ts";
import { type History, lastGoodActions, sourcesOf } from "./last-good.ts";

/** What one kind of policy does on a path. A bad policy of one kind does not hold up another kind. */
export interface KindPlan {
  effective: EffectivePolicy | undefined;
  /** The first bad expression in the effective policy. */
  badExpression?: Problem;
  /** Any other reason that the path gets no new actions of this kind: a size limit, or a policy that has become invalid. */
  heldBy?: Problem;
  /** Whether `actions` are the stored ones. */
  keepsLastGood: boolean;
  actions: Action[];
}

export interface PathPlan {
  path: Path;
  effectives: EffectivePolicy[];
  byKind: KindPlan[];
  /** Those of all kinds, in the order in which the module runs them. */
  actions: Action[];
}

export function planPath(
  path: Path,
  effectives: EffectivePolicy[],
  tooLarge: Problem | undefined,
  history: History,
  cache: Cache,
): PathPlan {
  const { policies, hasInvalidPolicy } = history;
  const byKind = POLICY_KINDS.map(({ kind, services, actionsOf }): KindPlan => {
    const effective = effectives.find((one) => one.kind === kind.kind);
    const badExpression = effective && cache.memo(firstBadExpression, effective);
    const lastGood = badExpression || tooLarge || hasInvalidPolicy ? lastGoodActions(path, services, history) : [];
    const heldBy =
      tooLarge ??
      sourcesOf(lastGood)
        .map((locator) => policies.get(locator)?.problem)
        .find(Boolean);
    const keepsLastGood = Boolean(badExpression ?? heldBy) && lastGood.length > 0;
    const fresh = effective && !heldBy ? cache.memo(actionsOf, effective, path) : [];
    return { effective, badExpression, heldBy, keepsLastGood, actions: keepsLastGood ? lastGood : fresh };
  });
  const actions = cache.memo(
    joinActions,
    path,
    byKind.map((plan) => plan.actions),
  );
  return { path, effectives, byKind, actions };
}

/** It takes the path only so that its result can be remembered. */
function joinActions(_path: Path, actionsByKind: Action[][]): Action[] {
  return inCallOrder(actionsByKind);
}

/** For a gateway whose wasm object Sluice does not write, and for a route that keeps its stored action sets. */
export function planWithoutActions(path: Path, effectives: EffectivePolicy[], heldBy: Problem | undefined): PathPlan {
  const byKind = effectives.map((effective) => ({ effective, heldBy, keepsLastGood: false, actions: [] }));
  return { path, effectives, byKind, actions: [] };
}

export function firstBadExpression({ entries }: EffectivePolicy): Problem | undefined {
  return entries.get(WHEN)?.problem ?? [...entries.values()].find(({ problem }) => problem)?.problem;
}
