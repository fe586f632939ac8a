// Finds the actions that a path had before its policies went bad. They exist only in the gateway's stored action sets.
import { INVALID } from "../../../shared/api/parse.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { type Attachment, namedTarget } from "../../../shared/gateway-api/attachment.ts";
import type { NodeId } from "../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { groupBy, indexBy, unique } from "../../../shared/util/collections.ts";
import { type Action, type ActionSet, locatorOf, type Service } from "../wasm/config.ts";
import { setNameOf } from "../wasm/matches.ts";

export interface KnownPolicies {
  /** Every policy that exists, by its locator. `problem` is set if it is invalid. */
  policies: Map<string, { target: NodeId | undefined; problem?: Problem }>;
  hasInvalidPolicy: boolean;
}

export interface StoredSets {
  setsByName: Map<string, ActionSet>;
  /** By route, one set for each list of policies that its stored actions come from. */
  samplesByRoute: Map<string | undefined, ActionSet[]>;
}

export type History = KnownPolicies & StoredSets;

export function knownPolicies(attachment: Attachment | undefined, cache: Cache): KnownPolicies {
  const policies: KnownPolicies["policies"] = new Map();
  for (const policy of attachment?.accepted ?? []) policies.set(cache.memo(locatorOf, policy.object), policy);
  let hasInvalidPolicy = false;
  for (const [object, { reason, cause }] of attachment?.rejected ?? []) {
    policies.set(locatorOf(object), { target: namedTarget(object), problem: reason === INVALID ? cause : undefined });
    hasInvalidPolicy ||= reason === INVALID;
  }
  return { policies, hasInvalidPolicy };
}

export function indexSets(sets: ActionSet[]): StoredSets {
  const samples = indexBy(sets, ({ actions }) => `${actions[0]?.scope} ${sourcesOf(actions)}`).values();
  const samplesByRoute = groupBy(samples, ({ actions }) => actions[0]?.scope);
  return { setsByName: indexBy(sets, ({ name }) => name), samplesByRoute };
}

export function sourcesOf(actions: Action[]): string[] {
  return unique(actions.flatMap(({ sources = [] }) => sources));
}

/**
 * The stored actions for these services. A set's name changes with its listener, hostname and rule. So a path without a set
 * takes the actions that its route has elsewhere, if they come from policies that apply to this path too.
 */
export function lastGoodActions(path: Path, services: Record<string, Service>, history: History): Action[] {
  const { policies, setsByName, samplesByRoute } = history;
  const actionsIn = (set: ActionSet | undefined): Action[] =>
    set?.actions.filter(({ service }) => Object.hasOwn(services, service)) ?? [];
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
