// What each gateway should have, worked out from the graph, the policies and what it has now.

import { formatRef, qualifiedName } from "../../shared/api/object.ts";
import { memoised } from "../../shared/memo.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { actAlike, actionSetOf, byPrecedence } from "./action-sets.ts";
import { type Attachment, INVALID } from "./attachment.ts";
import { chainsOn } from "./effective.ts";
import { type Conditions, fitPaths } from "./fitting.ts";
import { frozenBecause, touchedGateways } from "./frozen.ts";
import { type Places, placesOf } from "./gateway-objects.ts";
import type { Gateway, Graph } from "./graph.ts";
import type { PathState, Sources } from "./path-state.ts";
import { pathsOf } from "./paths.ts";
import { locatorOf } from "./policies.ts";
import { type Provider, providerOf } from "./providers.ts";
import type { Snapshot } from "./snapshot.ts";
import { type ActionSet, readConfig } from "./wasm-config.ts";
import { readStoredWasm, type StoredWasm } from "./wasm-forms.ts";

export interface GatewayState {
  gateway: Gateway;
  /** Undefined if Sluice cannot program this gateway. */
  provider: Provider | undefined;
  paths: PathState[];
  places: Places;
  storedWasm: StoredWasm;
  /** Whether it has a cluster that leads to Limitador. */
  hasCluster: boolean;
  storedSets: ActionSet[];
  storedByName: Map<string, ActionSet>;
  /** In order. On a frozen gateway, the stored ones. */
  wantedSets: ActionSet[];
  frozen?: { cause: string; scopes: string[] };
}

export interface Inputs {
  snapshot: Snapshot;
  graph: Graph;
  /** Undefined without an active Kuadrant, when no policy takes effect. */
  attachment: Attachment | undefined;
  settings: Settings;
}

export function gatewayStates(
  { snapshot, graph, attachment, settings }: Inputs,
  oversized: Conditions["oversized"],
): GatewayState[] {
  const objects = new Map(snapshot.gatewayObjects.map((object) => [formatRef(object), object]));
  const paths = groupBy(
    graph.routes.flatMap((route) => pathsOf(route)),
    (path) => path.gateway,
  );
  const touched = touchedGateways(snapshot.foreignPolicies, graph);
  const sources = sourceMap(settings, sourcesOf(attachment));
  const unreadable = attachment ? snapshot.routes.filter((route) => graph.invalid.has(route)) : [];
  const invalidRoutes = unreadable.map(({ metadata }) => qualifiedName(metadata));

  return graph.gateways.map((gateway) => {
    const provider = providerOf(gateway.gatewayClass?.controllerName, settings);
    const places = placesOf(gateway.object, objects);
    const { storedWasm, configs, storedSets, storedByName } = storedOn(
      gateway,
      places.filter.stored,
      places.plugin.stored,
      places.extensionPolicy.stored,
    );
    const cause = frozenBecause(gateway, touched.get(gateway), configs.find((config) => config.foreign)?.foreign);

    const isText = provider?.wasmObject({}, places, storedWasm, settings).place === places.filter;
    const form = isText ? "text" : "object";
    const { states, pinned } = fitPaths(
      gateway,
      (paths.get(gateway) ?? []).map((path) => [path, attachment ? chainsOn(path, attachment) : []]),
      conditionsFor(storedByName, sources, [...oversized], provider && !cause ? form : undefined),
    );

    const hasCluster = provider?.clusterPlace(places).stored !== undefined;
    const state = { gateway, provider, paths: states, places, storedWasm, hasCluster, storedSets, storedByName };
    if (!cause) {
      const fresh = orderedSets(
        gateway,
        states.filter(({ path }) => !pinned.has(path.route.name)),
      );
      const wanted = provider ? withStoredSets(fresh, storedByName, new Set([...invalidRoutes, ...pinned])) : [];
      const isReordered = wanted.some(({ name }, index) => name !== storedSets[index]?.name);
      return { ...state, wantedSets: isReordered && actAlike(wanted, storedSets) ? storedSets : wanted };
    }
    const scopes = [...configs.flatMap((config) => config.scopes), ...states.map(({ path }) => path.route.name)];
    return { ...state, wantedSets: storedSets, frozen: { cause, scopes } };
  });
}

const storedOn = memoised((_gateway: Gateway, ...objects: Parameters<typeof readStoredWasm>) => {
  const storedWasm = readStoredWasm(...objects);
  const configs = [storedWasm.pluginConfig, storedWasm.filterConfig?.value, storedWasm.extensionConfig].map(readConfig);
  const storedSets = configs.flatMap((config) => config.actionSets);
  return { storedWasm, configs, storedSets, storedByName: new Map(storedSets.map((set) => [set.name, set])) };
});

type Source = [locator: string, problem: string | undefined];

function sourcesOf(attachment: Attachment | undefined): Source[] {
  return [
    ...(attachment?.accepted ?? []).map(({ object }): Source => [locatorOf(object), undefined]),
    ...[...(attachment?.rejected ?? [])].map(
      ([object, { reason, message }]): Source => [locatorOf(object), reason === INVALID ? message : undefined],
    ),
  ];
}

/** One value for as long as nothing in it changes, so that every path can keep its state. */
const sourceMap = memoised((_lifetime: Settings, sources: Source[]): Sources => new Map(sources));

const conditionsFor = memoised(
  (
    storedByName: Conditions["storedByName"],
    sources: Sources,
    oversized: [string, string][],
    form: Conditions["form"],
  ): Conditions => ({
    storedByName,
    sources,
    oversized: new Map(oversized),
    form,
  }),
);

const orderedSets = memoised((_gateway: Gateway, paths: PathState[]): ActionSet[] =>
  paths
    .flatMap(({ slots, actions }) => slots.map((slot) => ({ slot, actions })))
    .sort((left, right) => byPrecedence(left.slot, right.slot))
    .map(({ slot, actions }) => actionSetOf(slot, actions)),
);

/** Adds the stored sets of these routes, each behind the set that it followed. */
function withStoredSets(wanted: ActionSet[], stored: Map<string, ActionSet>, routes: Set<string>): ActionSet[] {
  if (routes.size === 0) return wanted;
  const wantedNames = new Set(wanted.map(({ name }) => name));
  const kept: { after: string; set: ActionSet }[] = [];
  let after = "";
  for (const set of stored.values()) {
    if (wantedNames.has(set.name)) after = set.name;
    else if (set.actions.some(({ scope }) => routes.has(scope))) kept.push({ after, set });
  }
  const followers = groupBy(kept, (item) => item.after);
  const behind = (name: string): ActionSet[] => (followers.get(name) ?? []).map(({ set }) => set);
  return [...behind(""), ...wanted.flatMap((set) => [set, ...behind(set.name)])];
}
