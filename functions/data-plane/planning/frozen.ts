// Sluice leaves a gateway's wasm object and limits as they are, where writing them could switch off what it does not serve.
import { formatRef, type KubeObject, refTo } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { namedTarget, objectNode } from "../../../shared/gateway-api/attachment.ts";
import { type Gateway, type Graph, nodeId } from "../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { groupBy, indexBy, present, sortBy } from "../../../shared/util/collections.ts";
import { POLICY_KINDS, SERVED_KINDS } from "../policy-kinds.ts";
import { locatorOf, type StoredConfig } from "../wasm/config.ts";
import type { PathPlan } from "./path-plan.ts";
import type { HeldRoutes } from "./sizes.ts";

/** For each gateway that a policy of an unserved kind targets, itself or through a route that it admits, the first such policy. */
export function touchedGateways(unservedPolicies: KubeObject[], graph: Graph, paths: Path[]): Map<Gateway, KubeObject> {
  if (unservedPolicies.length === 0) return new Map();
  const pathsByRoute = groupBy(paths, ({ route }) => nodeId(route.object));
  const gateways = indexBy(graph.gateways, ({ object }) => nodeId(object));
  const touched = new Map<Gateway, KubeObject>();
  for (const policy of sortBy(unservedPolicies, formatRef)) {
    const target = objectNode(namedTarget(policy) ?? "");
    const reached = present([gateways.get(target), ...(pathsByRoute.get(target) ?? []).map(({ gateway }) => gateway)]);
    for (const gateway of reached) if (!touched.has(gateway)) touched.set(gateway, policy);
  }
  return touched;
}

/** Names what a stored configuration holds that Sluice could not write again. Mere damage is written over. */
export function foreignContentOf({ origins, extensionField }: StoredConfig): string | undefined {
  const ownPrefixes = SERVED_KINDS.map((kind) => locatorOf(refTo(kind, undefined, "")));
  for (const { type, service, sources } of origins) {
    const source = sources.find((locator) => !ownPrefixes.some((prefix) => locator.startsWith(prefix)));
    if (source) return `an action from ${source}`;
    if (type && sources.length === 0) return `an action of the type ${type} that names no policy`;
    const isOwn = POLICY_KINDS.some(({ services }) => Object.hasOwn(services, service ?? ""));
    if (!isOwn && (service || !type)) return `an action for ${service}`;
  }
  return extensionField && `an extension's ${extensionField}`;
}

/** Sluice cannot write typed actions, so it cannot keep them as the last good ones of a rule. */
export function unkeepableContent(paths: PathPlan[], pinned: HeldRoutes): string | undefined {
  const kept = paths.flatMap(({ byKind }) => byKind).find(({ keepsLastGood }) => keepsLastGood);
  const [cause] = present([kept?.badExpression, kept?.heldBy, ...pinned.values()]);
  return cause && `the last good limits for ${formatRef(cause.object)} (${cause.message}) in a newer Kuadrant's format`;
}

export function whyFrozen(gateway: Gateway, touchedBy?: KubeObject, foreignContent?: string): Problem | undefined {
  const reason =
    gateway.problem?.message ??
    (touchedBy && `${formatRef(touchedBy)} touches it, and Sluice does not serve that kind`) ??
    (foreignContent && `its wasm configuration holds ${foreignContent}, which Sluice would erase`);
  if (!reason) return undefined;
  const message = `${formatRef(gateway.object)} is frozen: ${reason}`;
  return newProblem(gateway.object, "GatewayFrozen", message, { severity: "warning", cause: gateway.problem });
}
