// Keeps the Limitador's `spec.limits` in step with the gateways: adds limits before they are used, and removes them after.
import { kinds } from "../../../shared/api/kinds.ts";
import type { Limit as LimitItem } from "../../../shared/api/kuadrant/limitador.ts";
import { type KubeObject, refTo } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import type { ResultOf } from "../../../shared/engine/steps.ts";
import { ownershipProblem } from "../../../shared/kuadrant/installation.ts";
import { isPaused, pauseProblem } from "../../../shared/kuadrant/pause.ts";
import { updateField, type Write } from "../../../shared/kube/writes.ts";
import { unlessEmpty } from "../../../shared/util/collections.ts";
import type { BlockedRoutes } from "../model/budget.ts";
import { routesNamed } from "../model/identity.ts";
import {
  changedKeys,
  type ItemsByKey,
  isFromPolicy,
  type LimitKey,
  sortedItems,
  storedItemsOf,
} from "../output/limits.ts";
import type { GatewayPlan } from "../translate/plan.ts";
import type { Compiled } from "./compiled.ts";

export interface LimitsPlan {
  /** The limits once every gateway has its new wasm object. */
  wanted: ItemsByKey;
  /** The limits until then: the wanted ones, and those that stored wasm objects still use. */
  interim: ItemsByKey;
  /** Where `interim` differs from what is stored. */
  changed: Set<LimitKey>;
  write: Write | undefined;
}

/** What the Limitador holds once the plan's write has been tried. */
export interface StoredLimits {
  plan: LimitsPlan;
  object: KubeObject | undefined;
  items: ItemsByKey;
  /** The limits that the Limitador's pods may not have loaded as they are planned. */
  changed: Set<LimitKey>;
  /** Why the planned limits are not stored. */
  problem: Problem | undefined;
}

export function whyUnwritable(limitador: KubeObject): Problem | undefined {
  return isPaused(limitador) ? pauseProblem(limitador) : ownershipProblem(limitador);
}

export function planLimitsWrite({ gateways, limitador, withoutNewLimits }: Compiled): LimitsPlan {
  const targets = gateways.map(({ target }) => target);
  const stored: ItemsByKey = limitador?.items ?? new Map();
  const wanted: ItemsByKey = new Map(
    targets.flatMap(({ limits }) => Array.from(limits, ([key, { items }]) => [key, items] as const)),
  );
  const isFrozen = frozenLimits(targets);
  const isBlocked = ({ namespace }: LimitItem): boolean =>
    withoutNewLimits.size > 0 && routesNamed(namespace).some((route) => withoutNewLimits.has(route));
  for (const [key, items] of stored)
    if (items.some((item) => isBlocked(item) || isFrozen(key, item))) wanted.set(key, items);

  const interim = withLimitsInUse(
    wanted,
    stored,
    targets.map((target) => target.stored.limitKeys),
  );
  const changed = changedKeys(stored, interim);
  const write =
    limitador && !limitador.problem && changed.size > 0 ? updateLimits(limitador.object, interim) : undefined;
  return { wanted, interim, changed, write };
}

/** Tells the stored limits that frozen gateways need. Of a route that another gateway serves too, only those that they may use. */
function frozenLimits(targets: GatewayPlan[]): (key: LimitKey, item: LimitItem) => boolean {
  const frozen = targets.filter((target) => target.frozen);
  if (frozen.length === 0) return () => false;
  const namespacesOf = ({ paths, limits }: GatewayPlan): string[] => [
    ...paths.map(({ path }) => path.route.name),
    ...Array.from(limits.values(), ({ items }) => items[0]?.namespace ?? ""),
  ];
  const namespaces = new Set(frozen.flatMap((target) => [...target.stored.scopes, ...namespacesOf(target)]));
  const shared = new Set(targets.flatMap((target) => (target.frozen ? [] : namespacesOf(target))));
  return (key, item) =>
    namespaces.has(item.namespace) &&
    (!shared.has(item.namespace) || frozen.some(({ stored }) => stored.limitKeys.has(key)) || !isFromPolicy(item));
}

/** A stored limit that is no longer wanted stays for as long as any gateway sends requests to it. */
function withLimitsInUse(wanted: ItemsByKey, stored: ItemsByKey, inUse: Set<LimitKey>[]): ItemsByKey {
  return new Map([
    ...[...stored].filter(([key]) => !wanted.has(key) && inUse.some((keys) => keys.has(key))),
    ...wanted,
  ]);
}

/** The write is quiet, since the Limitador gets an Event of its own when the new file is written. */
function updateLimits(limitador: KubeObject, limits: ItemsByKey): Write {
  return { ...updateField(limitador, ["spec", "limits"], unlessEmpty(sortedItems(limits))), quiet: true };
}

export function limitsAfterWrite(plan: LimitsPlan, { limitador }: Compiled, resultOf: ResultOf): StoredLimits {
  const { interim, changed, write } = plan;
  const result = write && resultOf(write);
  const object = result ? result.object : limitador?.object;
  const problem = limitador?.problem ?? result?.problem ?? result?.mutation;
  if (object && !problem) return { plan, object, items: interim, changed, problem };
  const items: ItemsByKey = object ? storedItemsOf(object) : new Map();
  return { plan, object, items, changed: new Set([...changed, ...changedKeys(items, interim)]), problem };
}

/** The planned limits that the Limitador lacks. A gateway must not name one: its requests would go uncounted. */
export function missingKeys({ plan, items, changed }: StoredLimits): LimitKey[] {
  return [...changed].filter((key) => !items.has(key) && plan.interim.get(key)?.length);
}

export function routesLackingLimits(stored: StoredLimits): BlockedRoutes {
  const problem = newProblem(refTo(kinds.Limitador, undefined, ""), "NotStored", "its new limits are not stored");
  const namespaces = missingKeys(stored).map((key) => stored.plan.interim.get(key)?.[0]?.namespace ?? "");
  return new Map(namespaces.flatMap(routesNamed).map((route) => [route, problem]));
}

export function removeUnusedLimits(
  { plan, object, items, problem }: StoredLimits,
  inUse: Set<LimitKey>[],
): Write | undefined {
  if (!object || problem) return undefined;
  const remaining = withLimitsInUse(plan.wanted, items, inUse);
  return remaining.size < items.size ? updateLimits(object, remaining) : undefined;
}

/** The policies that have one of these limits on some gateway. */
export function policiesBehind(keys: Set<LimitKey>, { gateways }: Compiled): Set<KubeObject> {
  return new Set([...keys].flatMap((key) => gateways.flatMap(({ target }) => target.limits.get(key)?.policy ?? [])));
}
