// The writes that give one gateway its clusters and its wasm object, and what became of them.
import type { KuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import type { Problem } from "../../shared/api/problem.ts";
import { failuresOf, type ResultOf } from "../../shared/engine/steps.ts";
import type { Gateway } from "../../shared/gateway-api/graph.ts";
import type { Path } from "../../shared/gateway-api/paths.ts";
import type { Server } from "../../shared/kuadrant/installation.ts";
import { remove, type Write } from "../../shared/kube/writes.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { groupBy, present } from "../../shared/util/collections.ts";
import { type JsonRecord, sameJson } from "../../shared/util/json.ts";
import { wantsMtls } from "./mtls.ts";
import type { ClusterObject, GatewayPlan, PlanInputs } from "./planning/gateway-plan.ts";
import { clusterObjectOf, needsCluster, storedObjectsOf } from "./planning/gateway-plan.ts";
import { actionsFor, type Backend, type PolicyKind } from "./policy-kind.ts";
import { BACKENDS, POLICY_KINDS, servicesFor } from "./policy-kinds.ts";
import { type GatewayObject, targetRefTo, writeSpec } from "./providers/gateway-objects.ts";
import type { Address, WasmForm } from "./providers/provider.ts";
import { type ActionSet, readConfig, type StoredConfig, wasmConfig } from "./wasm/config.ts";

/** Where each server answers. An address that is only assumed makes a new cluster, and never changes a stored one. */
export type Addresses = Record<Server, (Address & { isAssumed?: boolean }) | undefined>;

export interface ClusterWrite {
  object: ClusterObject;
  /** Undefined if its server has no address yet. */
  write: Parsed<Write> | undefined;
}

export interface WasmWrites {
  plan: GatewayPlan;
  wasm?: Parsed<Write>;
  /** Deletes the wasm objects that `wasm` replaces, or all of them if the gateway needs none. */
  oldWasm: Write[];
  oldClusters: Write[];
}

export interface GatewayRollout {
  plan: GatewayPlan;
  /** The action sets that it has now. */
  sets: ActionSet[];
  /** Has the backends whose cluster object is missing or out of date, with the reason if one is known. */
  staleClusters: Map<Backend, Problem | undefined>;
  /** Set if its wasm object does not hold all that was planned. `lacking` are the paths on which a kind's actions differ. */
  staleWasm?: {
    kind: string;
    problem?: Problem;
    lacking: Map<PolicyKind, Set<Path | undefined>>;
    lacksLabels: boolean;
  };
  /** Set if a wasm object that should have been deleted is still there. */
  leftover?: Problem;
  /** Its objects as they are stored now. */
  objects: KubeObject[];
}

function wantedClusters(plan: GatewayPlan): ClusterObject[] {
  return present(BACKENDS.map((backend) => needsCluster(plan, backend) && clusterObjectOf(plan, backend)));
}

export function clusterWrites(plan: GatewayPlan, addresses: Addresses, kuadrant: KuadrantSpec): ClusterWrite[] {
  return wantedClusters(plan).map((object) => {
    const { backend, provider, stored } = object;
    const address = addresses[backend.server];
    if (!address || (address.isAssumed && stored)) return { object, write: undefined };
    const cluster = { name: backend.cluster, address, mtls: wantsMtls(kuadrant, backend.server) };
    return { object, write: writeSpec(object, provider.clusterSpec(cluster, targetRefTo(plan.gateway.object))) };
  });
}

export function wasmWrites(plan: GatewayPlan, inputs: PlanInputs & { kuadrant: KuadrantSpec }): WasmWrites {
  const { kuadrant, settings, cache } = inputs;
  const { gateway, form, frozen, sets, telemetry } = plan;
  if (frozen) return { plan, oldWasm: [], oldClusters: [] };
  const object = form && sets.length > 0 ? plan.wasmObjects.get(form) : undefined;
  const spec =
    form &&
    object &&
    cache.memo(wasmSpec, sets, telemetry.requestData, form, gateway, object.stored, kuadrant, settings);
  return {
    plan,
    wasm: spec && writeSpec(object, spec),
    oldWasm: removeAllBut([object], plan.wasmObjects.values()),
    oldClusters: removeAllBut(wantedClusters(plan), plan.clusterObjects),
  };
}

function removeAllBut(kept: (GatewayObject | undefined)[], objects: Iterable<GatewayObject>): Write[] {
  return [...objects].flatMap((object) => (object.stored && !kept.includes(object) ? remove(object.stored) : []));
}

function wasmSpec(
  sets: ActionSet[],
  requestData: Record<string, string> | undefined,
  form: WasmForm,
  gateway: Gateway,
  stored: KubeObject | undefined,
  kuadrant: KuadrantSpec,
  settings: Settings,
): JsonRecord {
  const config = wasmConfig(sets, requestData, servicesFor(sets), kuadrant, settings);
  return form.spec(config, targetRefTo(gateway.object), stored, settings);
}

/** Why the wasm object does not hold what was written, and what it holds if that is new. */
type Failure = { problem: Problem; config?: StoredConfig };

export function wasmFailure({ plan, wasm }: WasmWrites, resultOf: ResultOf): Failure | undefined {
  if (!wasm?.value) return wasm && { problem: wasm.problem };
  const { object, problem, mutation } = resultOf(wasm.value);
  if (!mutation || !object) return problem && { problem };
  // A webhook may change other fields, say to mirror the module's image.
  const config = readConfig(plan.form?.configOf(object));
  return sameJson(config.actionSets, plan.sets) ? undefined : { problem: mutation, config };
}

/** `tried` may be for a lesser plan than `plan`, and is undefined if the wasm object had to stay as it was. */
export function outcomeOf(
  plan: GatewayPlan,
  clusters: ClusterWrite[],
  tried: WasmWrites | undefined,
  resultOf: ResultOf,
): GatewayRollout {
  const { wasm, oldWasm = [], oldClusters = [] } = tried ?? {};
  const writes = present([...clusters.map(({ write }) => write?.value), wasm?.value, ...oldWasm, ...oldClusters]);
  const untouched = storedObjectsOf(plan).filter((object) => !writes.some(({ observed }) => observed === object));
  const objects = present([...untouched, ...writes.map((one) => resultOf(one).object)]);

  const staleClusters: GatewayRollout["staleClusters"] = new Map();
  for (const { object, write } of clusters) {
    const result = write?.value && resultOf(write.value);
    const problem = write?.problem ?? result?.problem ?? result?.mutation;
    if (problem || !(write ?? object.stored)) staleClusters.set(object.backend, problem);
  }

  const failure = tried && wasmFailure(tried, resultOf);
  const written = failure ? undefined : tried?.plan;
  const sets = written?.sets ?? failure?.config?.actionSets ?? plan.stored.sets;
  const outcome = { plan, sets, objects, staleClusters, leftover: failuresOf(oldWasm, resultOf)[0] };
  if (!plan.form || plan.sets.length === 0 || written === plan) return outcome;
  const labels = written ? written.telemetry.requestData : (failure?.config ?? plan.stored).requestData;
  const lacksLabels = sets.length === 0 || !sameJson(labels ?? {}, plan.telemetry.requestData ?? {});
  const lacking = new Map(POLICY_KINDS.map((kind) => [kind, pathsLacking(kind, plan, sets)]));
  return { ...outcome, staleWasm: { kind: plan.form.kind.kind, problem: failure?.problem, lacking, lacksLabels } };
}

function pathsLacking(kind: PolicyKind, { placedSets }: GatewayPlan, stored: ActionSet[]): Set<Path | undefined> {
  const byName = groupBy(stored, ({ name }) => name);
  const partOf = (set: ActionSet): unknown => [set.routeRuleConditions, actionsFor(kind, set.actions)];
  const isStored = (set: ActionSet): boolean =>
    byName.get(set.name)?.some((one) => sameJson(partOf(one), partOf(set))) ?? false;
  return new Set(placedSets.filter(({ set }) => !isStored(set)).map(({ path }) => path));
}
