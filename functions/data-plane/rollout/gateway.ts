// The writes that give one gateway its Envoy clusters and its wasm object, and what became of them.
import { type KubeObject, nameOf } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { failuresOf, type ResultOf } from "../../../shared/engine/steps.ts";
import { remove, type Write } from "../../../shared/kube/writes.ts";
import { present } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { allRulesOf, type GatewayConfig, NO_CONFIG, type Protection } from "../model/config.ts";
import {
  type Addition,
  AUTHORINO,
  authorinoAddress,
  FILTERS,
  LIMITADOR,
  limitadorAddress,
  offersTls,
  tracingEndpointOf,
  wantsMtls,
} from "../output/backends.ts";
import { noModuleFilter } from "../output/filters/no-module.ts";
import { type ClusterObject, runningConfig, storedObjectsOf } from "../output/gateway.ts";
import { wasAccepted } from "../output/providers/envoy-gateway.ts";
import { type GatewayObject, targetRefTo, writeSpec } from "../output/providers/gateway-objects.ts";
import type { Cluster, ListenerPatches } from "../output/providers/provider.ts";
import { decodeWasm } from "../output/wasm/decode.ts";
import { asRecord } from "../output/wasm/record.ts";
import type { CompiledGateway, Inputs } from "./compiled.ts";

export interface ClusterWrite {
  object: ClusterObject;
  /** Undefined if its server has no address yet. */
  write: Parsed<Write> | undefined;
}

export interface WasmWrites {
  gateway: CompiledGateway;
  wasm?: Parsed<Write>;
  /** Deletes the wasm objects that `wasm` replaces, or all of them if the gateway needs none. */
  oldWasm: Write[];
  oldClusters: Write[];
}

export interface GatewayRollout extends CompiledGateway {
  /** What it does now. This is the target's own configuration if that was written. */
  achieved: GatewayConfig;
  /** Why its wasm object was not written, if a reason is known. */
  wasmProblem: Problem | undefined;
  /** Has the additions whose object is missing or out of date, with the reason if one is known. */
  staleClusters: Map<Addition, Problem | undefined>;
  /** Set if a wasm object that should have been deleted is still there. */
  leftover: Problem | undefined;
  /** Its objects as they are stored now. */
  written: KubeObject[];
}

/** What a frozen gateway calls is not known, so it keeps the objects that it has. */
export function neededClusters({ target, objects, outputs, destination }: CompiledGateway): ClusterObject[] {
  const isNeeded = ({ addition, provider }: ClusterObject): unknown => {
    if (addition.server) return outputs.servers.has(addition.server);
    return outputs.wasmSpec && (addition === FILTERS ? provider.filtersSpec : tracingEndpointOf(destination.spec));
  };
  return objects.clusters.filter(
    (one) => one.provider === target.provider && (target.frozen ? one.stored : isNeeded(one)),
  );
}

export function clusterWrites(gateway: CompiledGateway, inputs: Inputs): ClusterWrite[] {
  return neededClusters(gateway).map((object) => {
    const { addition, provider } = object;
    const target = targetRefTo(object.gateway);
    const cluster = clusterOf(object, inputs);
    const spec =
      addition === FILTERS
        ? !gateway.target.frozen && provider.filtersSpec?.(listenerPatchesOf(gateway), target)
        : cluster && provider.clusterSpec(cluster, target, addition.server && gateway.outputs.filters);
    return { object, write: spec ? writeSpec(object, spec) : undefined };
  });
}

function clusterOf(
  { addition, provider, stored }: ClusterObject,
  { kuadrant, spec, settings, limitador, authorino }: Inputs,
): Cluster | undefined {
  const { server } = addition;
  if (!server) {
    // As under Kuadrant, an Istio gateway takes the collector to be in the mesh.
    const collector = tracingEndpointOf(spec);
    return collector?.tls && provider.name === "istio" ? { ...collector, tls: "mesh" } : collector;
  }
  const mesh = wantsMtls(spec, server) ? "mesh" : undefined;
  if (server === "limitador") {
    const address = limitadorAddress(limitador?.object);
    return address && { name: LIMITADOR.cluster, address, tls: mesh };
  }
  // Without an Authorino its address is only assumed. That makes a new cluster, and never changes a stored one.
  if (!kuadrant || (!authorino && stored)) return undefined;
  const address = authorinoAddress(kuadrant.metadata.namespace, authorino, settings.SLUICE_CLUSTER_DOMAIN);
  return { name: AUTHORINO.cluster, address, tls: mesh ?? (offersTls(authorino) ? "server" : undefined) };
}

function listenerPatchesOf({
  target,
  objects,
  destination: { form, wasmObject },
  outputs,
}: CompiledGateway): ListenerPatches {
  // Limits alone close no hostname for an older policy on the whole gateway, which is no tenant's doing.
  const closesLimits = wasmObject !== undefined && wasAccepted(wasmObject);
  const needsModule = ({ auth, limits }: Protection): boolean =>
    auth !== undefined || (closesLimits && limits.some(({ isShadow }) => !isShadow));
  const wasmRef = form && objects.wasm.get(form)?.ref;
  return {
    gateway: target.gateway,
    paths: target.paths.map(({ path }) => path),
    wasmName: wasmRef ? nameOf(wasmRef) : "",
    filters: outputs.filters,
    noModule: wasmObject && noModuleFilter(allRulesOf(target.config), needsModule),
  };
}

export function wasmWrites(gateway: CompiledGateway): WasmWrites {
  const { target, objects, destination, outputs } = gateway;
  if (target.frozen) return { gateway, oldWasm: [], oldClusters: [] };
  const object = destination.form && outputs.wasmSpec && objects.wasm.get(destination.form);
  const needed = neededClusters(gateway);
  const filters = objects.clusters.filter(({ addition }) => addition === FILTERS);
  return {
    gateway,
    wasm: object && outputs.wasmSpec && writeSpec(object, outputs.wasmSpec),
    // The filters go first, since they close a listener that lacks the module.
    oldWasm: [...removeAllBut(needed, filters), ...removeAllBut([object], [...objects.wasm.values()])],
    oldClusters: removeAllBut([...needed, ...filters], objects.clusters),
  };
}

function removeAllBut(kept: (GatewayObject | undefined)[], objects: GatewayObject[]): Write[] {
  return objects.flatMap((object) => (object.stored && !kept.includes(object) ? remove(object.stored) : []));
}

/** Why the wasm object does not hold what was written, and what it holds. */
export function wasmFailure(
  { gateway, wasm }: WasmWrites,
  resultOf: ResultOf,
): { problem: Problem; config: GatewayConfig } | undefined {
  const { config, stored } = gateway.target;
  if (!wasm?.value) return wasm && { problem: wasm.problem, config: runningConfig(stored) };
  const { object, problem, mutation } = resultOf(wasm.value);
  if (!mutation || !object) return problem && { problem, config: runningConfig(stored) };
  // A webhook may change other fields, say to mirror the module's image.
  const held = decodeWasm(gateway.destination.form?.configOf(object));
  if (held.format === "own" && sameJson(asRecord(held.config), asRecord(config))) return undefined;
  return { problem: mutation, config: held.format === "own" ? held.config : NO_CONFIG };
}

/** `tried` may be for a lesser target, and is undefined if the wasm object had to stay as it was. */
export function outcomeOf(
  gateway: CompiledGateway,
  clusters: ClusterWrite[],
  tried: WasmWrites | undefined,
  resultOf: ResultOf,
): GatewayRollout {
  const { wasm, oldWasm = [], oldClusters = [] } = tried ?? {};
  const writes = present([...clusters.map(({ write }) => write?.value), wasm?.value, ...oldWasm, ...oldClusters]);
  const untouched = storedObjectsOf(gateway.objects).filter(
    (object) => !writes.some(({ observed }) => observed === object),
  );

  const staleClusters: GatewayRollout["staleClusters"] = new Map();
  for (const { object, write } of clusters) {
    const result = write?.value && resultOf(write.value);
    const problem = write?.problem ?? result?.problem ?? result?.mutation;
    if (problem || !(write ?? object.stored)) staleClusters.set(object.addition, problem);
  }
  const failure = tried && wasmFailure(tried, resultOf);
  return {
    ...gateway,
    achieved: failure?.config ?? tried?.gateway.target.config ?? runningConfig(gateway.target.stored),
    wasmProblem: failure?.problem,
    staleClusters,
    leftover: failuresOf(oldWasm, resultOf)[0],
    written: present([...untouched, ...writes.map((one) => resultOf(one).object)]),
  };
}
