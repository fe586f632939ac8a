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
import { PROVIDERS, providerOf, WASM_FORMS } from "../providers/all.ts";
import { type GatewayObject, gatewayObject, type Identity } from "../providers/gateway-objects.ts";
import type { Provider, WasmForm } from "../providers/provider.ts";
import { servicesOf } from "../providers/services.ts";
import { LIMITADOR_CLUSTER } from "../rate-limit/actions.ts";
import type { Snapshot } from "../snapshot.ts";
import type { PlacedSet } from "../wasm/action-sets.ts";
import { type ActionSet, readConfig, type StoredConfig } from "../wasm/config.ts";
import { actAlike, withStoredSets } from "../wasm/stored-sets.ts";
import { fitPaths } from "./fitting.ts";
import { foreignContentOf, touchedGateways, unkeepableContent, whyFrozen } from "./frozen.ts";
import { indexSets, knownPolicies, type StoredSets } from "./last-good.ts";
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

/** What a gateway's wasm objects hold now. */
export interface StoredWasm extends StoredSets {
  sets: ActionSet[];
  isTyped: boolean;
  /** The scope of every action, Sluice's own or not. */
  scopes: string[];
  foreignContent: string | undefined;
}

export interface GatewayPlan {
  gateway: Gateway;
  provider: Provider | undefined;
  /** The ports on which Envoy may take the connections for a listener's port. */
  proxyPorts(port: number): number[];
  /** The form that its wasm object should have. Undefined if Sluice does not write one. */
  form: WasmForm | undefined;
  /** These two cover every provider, since a gateway may have had another class before. */
  wasmObjects: Map<WasmForm, GatewayObject>;
  clusterObjects: Map<Provider, GatewayObject>;
  stored: StoredWasm;
  paths: PathPlan[];
  /** The action sets that it should have, in order. For a frozen gateway, the stored ones. */
  sets: ActionSet[];
  /** The same, with the path of each, and without the stored sets that are kept. */
  placedSets: PlacedSet[];
  /** The routes that keep their stored sets, because they are too large. */
  pinned: HeldRoutes;
  frozen: Problem | undefined;
}

export function planGateways(inputs: PlanInputs, heldRoutes: HeldRoutes = new Map()): GatewayPlan[] {
  const { snapshot, graph, attachment, settings, cache } = inputs;
  const existing = indexBy(snapshot.gatewayObjects, formatRef);
  const allPaths = graph.routes.flatMap((route) => cache.memo(pathsOf, route));
  const pathsByGateway = groupBy(allPaths, (path) => path.gateway);
  const touched = touchedGateways(snapshot.unservedPolicies, graph, allPaths);
  const policies = knownPolicies(attachment, cache);
  // An invalid route is on no path, but must not lose its limits for that.
  const invalidRoutes = attachment ? snapshot.routes.filter((route) => graph.invalid.has(route)) : [];

  return graph.gateways.map((gateway) => {
    const find = (identity: Identity): GatewayObject => gatewayObject(gateway.object, identity, existing);
    const wasmObjects = new Map(WASM_FORMS.map((form) => [form, find(form)]));
    const clusterOf = ({ clusterKind: kind }: Provider): GatewayObject => find({ ...LIMITADOR_CLUSTER, kind });
    const clusterObjects = new Map(PROVIDERS.map((provider) => [provider, clusterOf(provider)]));
    const stored = storedWasmOf(wasmObjects, cache);
    const provider = providerOf(gateway, settings);
    const services = servicesOf(gateway.object, snapshot.gatewayServices);
    const proxyPorts = (port: number): number[] => provider?.proxyPorts(port, services) ?? [port];
    const history = { ...policies, ...stored };

    const planWith = (frozen: Problem | undefined): GatewayPlan => {
      const form = frozen ? undefined : provider?.chooseForm((one) => wasmObjects.get(one)?.stored, settings);
      const setsFor = (paths: PathPlan[]): PlacedSet[] =>
        provider ? layOut(gateway, paths, provider, services, inputs) : [];
      const writer = form && { isText: form.isText, setsFor };
      const fitting = { attachment, history, alreadyHeld: heldRoutes, writer, cache };
      const { paths, sets: placedSets, pinned } = fitPaths(gateway, pathsByGateway.get(gateway) ?? [], fitting);
      const plan = {
        gateway,
        provider,
        proxyPorts,
        form,
        wasmObjects,
        clusterObjects,
        stored,
        paths,
        placedSets,
        pinned,
        frozen,
      };
      if (!form) return { ...plan, sets: frozen ? stored.sets : [] };

      const unkeepable = stored.isTyped && unkeepableContent(paths, pinned);
      if (unkeepable) return planWith(whyFrozen(gateway, undefined, unkeepable));
      const keptRoutes = [...invalidRoutes.map(nameOf), ...pinned.keys()];
      return { ...plan, sets: cache.memo(withStored, stored, placedSets, keptRoutes) };
    };
    return planWith(whyFrozen(gateway, touched.get(gateway), stored.foreignContent));
  });
}

/** All of a gateway's objects that exist, as the snapshot has them. */
export function storedObjectsOf({ wasmObjects, clusterObjects }: GatewayPlan): KubeObject[] {
  return present([...clusterObjects.values(), ...wasmObjects.values()].map(({ stored }) => stored));
}

export function hasCluster({ provider, clusterObjects }: GatewayPlan): boolean {
  return provider !== undefined && clusterObjects.get(provider)?.stored !== undefined;
}

/** A gateway has two wasm objects only while it changes form. */
function storedWasmOf(objects: GatewayPlan["wasmObjects"], cache: Cache): StoredWasm {
  const configs = [...objects].flatMap(([form, { stored }]) => (stored ? cache.memo(configIn, stored, form) : []));
  return cache.memo(joinConfigs, configs[0] ?? readConfig(undefined), ...configs.slice(1));
}

function configIn(object: KubeObject, form: WasmForm): StoredConfig {
  return readConfig(form.configOf(object));
}

function joinConfigs(...configs: StoredConfig[]): StoredWasm {
  const sets = configs.flatMap(({ actionSets }) => actionSets);
  const scopes = configs.flatMap(({ origins }) => origins.flatMap(({ scope }) => scope ?? []));
  const foreignContent = configs.map(foreignContentOf).find(Boolean);
  return { ...indexSets(sets), sets, scopes, foreignContent, isTyped: configs.some(({ isTyped }) => isTyped) };
}

/** Adds the stored sets of `keptRoutes`, and keeps the stored order where that makes no difference. */
function withStored(stored: StoredWasm, placed: PlacedSet[], keptRoutes: string[]): ActionSet[] {
  const sets = placed.map(({ set }) => set);
  const wanted = withStoredSets(sets, stored.setsByName.values(), new Set(keptRoutes));
  const isReordered = wanted.some(({ name }, index) => name !== stored.sets[index]?.name);
  return isReordered && actAlike(wanted, stored.sets) ? stored.sets : wanted;
}
