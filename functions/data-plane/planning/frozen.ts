// Sluice leaves a gateway's wasm object and limits as they are, where writing them could switch off what it does not serve.
import { formatRef, type KubeObject, refTo } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { type Attachment, namedTarget, objectNode } from "../../../shared/gateway-api/attachment.ts";
import { type Gateway, type Graph, nodeId } from "../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { groupBy, indexBy, present, sortBy } from "../../../shared/util/collections.ts";
import { AUTH_SERVICE, authActionIn, isAuth } from "../auth/actions.ts";
import { LABEL_PREFIX } from "../extensions/telemetry.ts";
import { WASM_SERVICES } from "../policy-kinds.ts";
import { isAuthScope, MERGED_KINDS } from "../resources.ts";
import type { Snapshot } from "../snapshot.ts";
import { type Action, locatorOf, type StoredConfig } from "../wasm/config.ts";
import type { StoredWasm } from "./history.ts";
import type { PathPlan } from "./path-plan.ts";
import type { HeldRoutes } from "./sizes.ts";

export const FROZEN = "GatewayFrozen";

type FrozenInputs = { snapshot: Snapshot; attachment: Attachment | undefined; cache: Cache };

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

export function whyFrozen(
  gateway: Gateway,
  touchedBy: KubeObject | undefined,
  stored: StoredWasm,
  inputs: FrozenInputs,
): Problem | undefined {
  const foreignContent = stored.configs.map((config) => inputs.cache.memo(foreignContentOf, config)).find(Boolean);
  const reason =
    gateway.problem?.message ??
    (touchedBy && `${formatRef(touchedBy)} touches it, and Sluice does not serve that kind`) ??
    (foreignContent && erasing(foreignContent)) ??
    strandedAuth(gateway, stored, inputs);
  return reason ? frozenFor(gateway, reason) : undefined;
}

export function frozenFor(gateway: Gateway, reason: string): Problem {
  const message = `${formatRef(gateway.object)} is frozen: ${reason}`;
  return newProblem(gateway.object, FROZEN, message, { severity: "warning", cause: gateway.problem });
}

function erasing(content: string): string {
  return `its wasm configuration holds ${content}, which Sluice would erase`;
}

/** Names what a stored configuration holds that Sluice could not write again. Mere damage is written over. */
function foreignContentOf({ origins, requestData, hasDynamicServices }: StoredConfig): string | undefined {
  const ownPrefixes = MERGED_KINDS.map((kind) => locatorOf(refTo(kind, undefined, "")));
  for (const { type, service, scope = "", sources } of origins) {
    const source = sources.find((locator) => !ownPrefixes.some((prefix) => locator.startsWith(prefix)));
    if (source) return `an action from ${source}`;
    if (type && sources.length === 0) return `an action of the type ${type} that names no policy`;
    const isHandWritten = service === AUTH_SERVICE && sources.length === 0 && !isAuthScope(scope);
    const isOwn = Object.hasOwn(WASM_SERVICES, service ?? "") && !isHandWritten;
    if (!isOwn && (service || !type)) return `an action for ${service}`;
  }
  if (!Object.keys(requestData).every((key) => key.startsWith(LABEL_PREFIX))) return "an extension's requestData";
  return hasDynamicServices ? "an extension's descriptorService" : undefined;
}

/** Without a Kuadrant or a class no policy has a path, but the gateway goes on serving. Its routes must not open for that. */
function strandedAuth(gateway: Gateway, { authActions }: StoredWasm, inputs: FrozenInputs): string | undefined {
  const { snapshot, attachment } = inputs;
  if (authActions.size === 0 || (attachment && gateway.gatewayClass)) return undefined;
  const existing = new Set(snapshot.policies.filter(isAuth).map(locatorOf));
  const isWanted = ({ sources }: Action): boolean => sources?.some((one) => existing.has(one)) ?? existing.size > 0;
  if (snapshot.installed.authPolicy && ![...authActions.values()].some(isWanted)) return undefined;
  return `${attachment ? "its class does not exist" : "there is no Kuadrant"}, and its routes would lose their authentication`;
}

/** Sluice cannot write typed actions, so it cannot keep them as the last good ones of a rule. */
export function unkeepableContent(paths: PathPlan[], pinned: HeldRoutes): string | undefined {
  const limitPlans = paths.flatMap(({ byKind }) => byKind).filter((plan) => !authActionIn(plan));
  const kept = limitPlans.find(({ keepsLastGood }) => keepsLastGood);
  const [cause] = present([kept?.badExpression, kept?.heldBy, ...pinned.values()]);
  return (
    cause &&
    erasing(`the last good limits for ${formatRef(cause.object)} (${cause.message}) in a newer Kuadrant's format`)
  );
}
