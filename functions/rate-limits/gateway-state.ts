// What each gateway should have, worked out from the graph, the policies and what it has now.
import { fails, type Verdict } from "../../shared/api/conditions.ts";
import { formatRef, type KubeObject, qualifiedName } from "../../shared/api/object.ts";
import { groupBy } from "../../shared/collections.ts";
import type { Settings } from "../../shared/settings.ts";
import { actionOf, actionSetOf, byPrecedence, type Slot, slotsOf } from "./action-sets.ts";
import { type Attachment, INVALID } from "./attachment.ts";
import { type Effective, effectivePolicy, entriesOf } from "./effective.ts";
import { frozenBecause, touchedGateways } from "./frozen.ts";
import type { Gateway, Graph } from "./graph.ts";
import { type Places, placesOf } from "./istio-objects.ts";
import { type Path, pathsOf } from "./paths.ts";
import { locatorOf } from "./policies.ts";
import type { Snapshot } from "./snapshot.ts";
import { type Action, type ActionSet, readConfig } from "./wasm-config.ts";
import { readStoredWasm, type StoredWasm } from "./wasm-forms.ts";

const ISTIO_CONTROLLERS = ["istio.io/gateway-controller", "openshift.io/gateway-controller/v1"];

export interface PathState {
  path: Path;
  effective?: Effective;
  /** The first bad expression in its effective policy. */
  celProblem?: string;
  /** Set if its stored actions came from a policy that has since become invalid. */
  invalidSource?: Verdict;
  /** It keeps its stored actions, and so their limits, because new ones cannot be made. */
  keepsLastGood: boolean;
  /** Empty if it gets no action sets. */
  slots: Slot[];
  actions: Action[];
}

export interface GatewayState {
  gateway: Gateway;
  isIstio: boolean;
  paths: PathState[];
  places: Places;
  storedWasm: StoredWasm;
  storedSets: ActionSet[];
  storedByName: Map<string, ActionSet>;
  /** In order. On a frozen gateway, the stored ones. */
  wantedSets: ActionSet[];
  frozen?: { cause: string; scopes: string[] };
}

interface Context {
  /** Every policy by its locator, with its verdict if it is invalid. */
  sources: Map<string, Verdict | undefined>;
  invalidRoutes: Set<string>;
}

/** `attachment` is undefined without an active Kuadrant, when no policy takes effect. */
export function gatewayStates(
  snapshot: Snapshot,
  graph: Graph,
  attachment: Attachment | undefined,
  settings: Settings,
): GatewayState[] {
  const istioControllers = [...ISTIO_CONTROLLERS, ...settings.ISTIO_GATEWAY_CONTROLLER_NAMES];
  const objects = new Map(
    [...snapshot.envoyFilters, ...snapshot.wasmPlugins].map((object) => [formatRef(object), object]),
  );
  const paths = groupBy(graph.routes.flatMap(pathsOf), (path) => path.gateway);
  const touched = touchedGateways(snapshot.foreignPolicies, graph);
  const context = contextOf(snapshot, graph, attachment);

  return graph.gateways.map((gateway) => {
    const isIstio = istioControllers.includes(gateway.gatewayClass?.controllerName ?? "");
    const places = placesOf(gateway.object, objects);
    const storedWasm = readStoredWasm(places);
    const configs = [storedWasm.pluginConfig, storedWasm.filterConfig?.value].map(readConfig);
    const storedSets = configs.flatMap((config) => config.actionSets);
    const cause = frozenBecause(gateway, touched.get(gateway), configs.find((config) => config.foreign)?.foreign);

    const storedByName = new Map(storedSets.map((set) => [set.name, set]));
    const states = (paths.get(gateway) ?? []).map((path): PathState => {
      const effective = attachment && effectivePolicy(path, attachment);
      if (isIstio && !cause) return pathState(path, effective, storedByName, context);
      return { path, effective, keepsLastGood: false, slots: [], actions: [] };
    });

    const state = { gateway, isIstio, paths: states, places, storedWasm, storedSets, storedByName };
    if (!cause)
      return { ...state, wantedSets: isIstio ? withInvalidRoutes(orderedSets(states), storedByName, context) : [] };
    const scopes = [...configs.flatMap((config) => config.scopes), ...states.map(({ path }) => path.route.name)];
    return { ...state, wantedSets: storedSets, frozen: { cause, scopes } };
  });
}

function contextOf(snapshot: Snapshot, graph: Graph, attachment: Attachment | undefined): Context {
  if (!attachment) return { sources: new Map(), invalidRoutes: new Set() };
  const invalidity = (policy: KubeObject): Verdict | undefined => {
    const rejection = attachment.rejected.get(policy);
    return rejection?.reason === INVALID
      ? fails("Unknown", `a route keeps its last good limits: ${rejection.message}`)
      : undefined;
  };
  return {
    sources: new Map(snapshot.policies.map((policy) => [locatorOf(policy), invalidity(policy)])),
    invalidRoutes: new Set(
      snapshot.routes.filter((route) => graph.invalid.has(route)).map(({ metadata }) => qualifiedName(metadata)),
    ),
  };
}

/** A bad edit must not lift a limit, so a path whose policies cannot be used keeps the actions that it had. */
function pathState(
  path: Path,
  effective: Effective | undefined,
  stored: Map<string, ActionSet>,
  { sources }: Context,
): PathState {
  const slots = slotsOf(path);
  const lastGood = slots.map(({ name }) => stored.get(name)).find(Boolean)?.actions ?? [];
  const lastSources = lastGood.flatMap((action) => action.sources ?? []);
  const celProblem = effective && entriesOf(effective).find(({ problem }) => problem)?.problem;
  const invalidSource = lastSources.map((locator) => sources.get(locator)).find(Boolean);

  const blocked = Boolean(celProblem ?? invalidSource);
  const keepsLastGood = blocked && lastSources.some((locator) => sources.has(locator));
  const fresh = effective && !blocked ? [actionOf(path, effective)] : [];
  const actions = keepsLastGood ? lastGood : fresh;
  return { path, effective, celProblem, invalidSource, keepsLastGood, slots: actions.length > 0 ? slots : [], actions };
}

function orderedSets(paths: PathState[]): ActionSet[] {
  return paths
    .flatMap(({ slots, actions }) => slots.map((slot) => ({ slot, actions })))
    .sort((left, right) => byPrecedence(left.slot, right.slot))
    .map(({ slot, actions }) => actionSetOf(slot, actions));
}

/** A route that cannot be read keeps its stored sets, each behind the set that it followed. */
function withInvalidRoutes(
  wanted: ActionSet[],
  stored: Map<string, ActionSet>,
  { invalidRoutes }: Context,
): ActionSet[] {
  if (invalidRoutes.size === 0) return wanted;
  const wantedNames = new Set(wanted.map(({ name }) => name));
  const kept: { after: string; set: ActionSet }[] = [];
  let after = "";
  for (const set of stored.values()) {
    if (wantedNames.has(set.name)) after = set.name;
    else if (set.actions.some(({ scope }) => invalidRoutes.has(scope))) kept.push({ after, set });
  }
  const followers = groupBy(kept, (item) => item.after);
  const behind = (name: string): ActionSet[] => (followers.get(name) ?? []).map(({ set }) => set);
  return [...behind(""), ...wanted.flatMap((set) => [set, ...behind(set.name)])];
}
