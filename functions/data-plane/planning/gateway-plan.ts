// The action sets that each gateway should have, from the graph, the policies and the sets that it has now.
import { formatRef, type KubeObject, nameOf } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { Attachment } from "../../../shared/gateway-api/attachment.ts";
import type { Gateway, Graph } from "../../../shared/gateway-api/graph.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import { pathsOf } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import { groupBy, indexBy, present } from "../../../shared/util/collections.ts";
import { authActionIn } from "../auth/actions.ts";
import { annotatedRule } from "../auth/annotation.ts";
import { planTelemetry, type Telemetry } from "../extensions/telemetry.ts";
import type { Backend } from "../policy-kind.ts";
import { BACKENDS, policyKindOf, WASM_SERVICES } from "../policy-kinds.ts";
import { PROVIDERS, providerOf, WASM_FORMS } from "../providers/all.ts";
import { type GatewayObject, gatewayObject, type Identity } from "../providers/gateway-objects.ts";
import type { Provider, WasmForm } from "../providers/provider.ts";
import { servicesOf } from "../providers/services.ts";
import type { Snapshot } from "../snapshot.ts";
import type { PlacedSet } from "../wasm/action-sets.ts";
import type { ActionSet } from "../wasm/config.ts";
import { actAlike, withStoredSets } from "../wasm/stored-sets.ts";
import { type Fitted, fitPaths } from "./fitting.ts";
import { frozenFor, touchedGateways, unkeepableContent, whyFrozen } from "./frozen.ts";
import { knownPolicies, type StoredWasm, storedWasmOf } from "./history.ts";
import { layOut } from "./layout.ts";
import type { PathPlan } from "./path-plan.ts";
import type { HeldRoutes } from "./sizes.ts";

export interface PlanInputs {
  snapshot: Snapshot;
  graph: Graph;
  /** Undefined without an active Kuadrant, when no policy takes effect. */
  attachment: Attachment<Policy> | undefined;
  settings: Settings;
  cache: Cache;
}

/** What a plan has to do without. */
export interface Constraints {
  /** These routes get no new limits. */
  heldRoutes?: HeldRoutes;
  /** These gateways do not have the Lua filter that their provider's objects bring. */
  withoutHostFilter?: Set<Gateway>;
}

export type ClusterObject = GatewayObject & { backend: Backend; provider: Provider };

export interface GatewayPlan {
  gateway: Gateway;
  provider: Provider | undefined;
  /** The ports on which Envoy may take the connections for a listener's port. */
  proxyPorts(port: number): number[];
  /** The form that its wasm object should have. Undefined if Sluice does not write one. */
  form: WasmForm | undefined;
  /** These two cover every provider, since a gateway may have had another class before. */
  wasmObjects: Map<WasmForm, GatewayObject>;
  clusterObjects: ClusterObject[];
  stored: StoredWasm;
  paths: PathPlan[];
  /** The action sets that it should have, in order. For a frozen gateway, the stored ones. */
  sets: ActionSet[];
  /** The same, with the path of each, and without the stored sets that are kept. */
  placedSets: PlacedSet[];
  /** The routes that keep their stored sets, because they are too large. */
  pinned: HeldRoutes;
  telemetry: Telemetry;
  frozen: Problem | undefined;
}

export function planGateways(inputs: PlanInputs, constraints: Constraints = {}): GatewayPlan[] {
  const { snapshot, graph, attachment, settings, cache } = inputs;
  const { heldRoutes: alreadyHeld = new Map(), withoutHostFilter } = constraints;
  const existing = indexBy(snapshot.gatewayObjects, formatRef);
  const allPaths = graph.routes.flatMap((route) => cache.memo(pathsOf, route));
  const pathsByGateway = groupBy(allPaths, (path) => path.gateway);
  const touched = touchedGateways(snapshot.unservedPolicies, graph, allPaths);
  const policies = knownPolicies(attachment, cache);
  // An invalid route is on no path, but must not lose its actions for that.
  const invalidRoutes = attachment ? snapshot.routes.filter((route) => graph.invalid.has(route)).map(nameOf) : [];
  const keepsStoredAuth = !snapshot.installed.authorino || !snapshot.installed.authPolicy;
  const routeOfScope = (scope: string): string | undefined =>
    cache.memo(routesByScope, snapshot.authConfigs).get(scope);

  return graph.gateways.map((gateway) => {
    const find = (identity: Identity): GatewayObject => gatewayObject(gateway.object, identity, existing);
    const wasmObjects = new Map(WASM_FORMS.map((form) => [form, find(form)]));
    const clusterObjects = BACKENDS.flatMap((backend) =>
      PROVIDERS.map((provider) => ({ ...find({ ...backend, kind: provider.clusterKind }), backend, provider })),
    );
    const stored = storedWasmOf(wasmObjects, cache);
    const provider = providerOf(gateway, settings);
    const services = servicesOf(gateway.object, snapshot.gatewayServices);
    const proxyPorts = (port: number): number[] => provider?.proxyPorts(port, services) ?? [port];
    const hasHostFilter = Boolean(provider?.hasHostFilter(settings)) && !withoutHostFilter?.has(gateway);
    const setsFor = (paths: PathPlan[]): PlacedSet[] =>
      provider ? layOut(gateway, paths, { provider, services, hasHostFilter }, cache) : [];
    const history = { ...policies, ...stored };

    const planWith = (frozen: Problem | undefined): GatewayPlan => {
      const form = frozen ? undefined : provider?.chooseForm((one) => wasmObjects.get(one)?.stored, settings);
      const writer = form && { isText: form.isText, setsFor };
      const fitting = { attachment, history, alreadyHeld, keepsStoredAuth, routeOfScope, writer, cache };
      const fitted = fitPaths(gateway, pathsByGateway.get(gateway) ?? [], fitting);
      const { paths, sets: placedSets, pinned } = fitted;
      const unkeepable = form && stored.isTyped && unkeepableContent(paths, pinned);
      if (unkeepable) return planWith(frozenFor(gateway, unkeepable));

      const kept = form ? keptSets(stored, fitted, invalidRoutes, keepsStoredAuth) : [];
      const sets = form ? cache.memo(withStored, stored, placedSets, kept) : frozen ? stored.sets : [];
      const telemetry = planTelemetry(
        gateway,
        { sets, stored: stored.requestData, isText: Boolean(form?.isText) },
        inputs,
      );
      const objects = { form, wasmObjects, clusterObjects, stored };
      return { gateway, provider, proxyPorts, ...objects, paths, sets, placedSets, pinned, telemetry, frozen };
    };
    return planWith(whyFrozen(gateway, touched.get(gateway), stored, inputs));
  });
}

function routesByScope(authConfigs: KubeObject[]): Map<string, string | undefined> {
  return new Map(authConfigs.map((authConfig) => [authConfig.metadata.name, annotatedRule(authConfig)?.route]));
}

/** The stored sets that stay, though no path gives them. */
function keptSets(stored: StoredWasm, fitted: Fitted, invalidRoutes: string[], keepsStoredAuth: boolean): ActionSet[] {
  const routes = new Set([...invalidRoutes, ...fitted.pinned.keys()]);
  if (routes.size === 0 && !(keepsStoredAuth && stored.authActions.size > 0)) return [];
  const planned = new Set(fitted.paths.map(({ authScope }) => authScope));
  return stored.sets.filter((set) => {
    const [route, auth] = [fitted.routeOf(set), authActionIn(set)];
    if (routes.has(route)) return true;
    // An auth action whose route is unknown may belong to one of those routes.
    return auth && !planned.has(auth.scope) && (keepsStoredAuth || route === "");
  });
}

/** Adds the stored sets that are `kept`, and keeps the stored order where that makes no difference. */
function withStored(stored: StoredWasm, placed: PlacedSet[], kept: ActionSet[]): ActionSet[] {
  const sets = placed.map(({ set }) => set);
  const wanted = withStoredSets(sets, stored.sets, kept);
  const isReordered = wanted.some(({ name }, index) => name !== stored.sets[index]?.name);
  return isReordered && actAlike(wanted, stored.sets) ? stored.sets : wanted;
}

/** All of a gateway's objects that exist, as the snapshot has them. */
export function storedObjectsOf({ wasmObjects, clusterObjects }: GatewayPlan): KubeObject[] {
  return present([...clusterObjects, ...wasmObjects.values()].map(({ stored }) => stored));
}

export function clusterObjectOf(plan: GatewayPlan, backend: Backend): ClusterObject | undefined {
  return plan.clusterObjects.find((object) => object.backend === backend && object.provider === plan.provider);
}

function hasPoliciesFor({ paths }: GatewayPlan, backend: Backend): boolean {
  return paths.some(({ effectives }) => effectives.some((effective) => policyKindOf(effective).backend === backend));
}

/** What a frozen gateway calls is not known, so it keeps the clusters that it has. */
export function needsCluster(plan: GatewayPlan, backend: Backend): boolean {
  if (plan.frozen) return clusterObjectOf(plan, backend)?.stored !== undefined;
  const calls = ({ actions }: ActionSet): boolean =>
    actions.some(({ service }) => WASM_SERVICES[service]?.endpoint === backend.cluster);
  return plan.sets.some(calls) || hasPoliciesFor(plan, backend);
}
