// The writes that give one gateway its Envoy clusters and its wasm object, and what became of them.
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import { failuresOf, type ResultOf } from "../../../shared/engine/steps.ts";
import { remove, type Write } from "../../../shared/kube/writes.ts";
import { present } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import type { GatewayConfig } from "../model/config.ts";
import { authorinoAddress, type Backend, limitadorAddress, wantsMtls } from "../output/backends.ts";
import { type ClusterObject, storedObjectsOf } from "../output/gateway.ts";
import { type GatewayObject, targetRefTo, writeSpec } from "../output/providers/gateway-objects.ts";
import { decodeWasm } from "../output/wasm/decode.ts";
import { actionSetsOf } from "../output/wasm/encode.ts";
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
  /** Has the backends whose cluster object is missing or out of date, with the reason if one is known. */
  staleClusters: Map<Backend, Problem | undefined>;
  /** Set if a wasm object that should have been deleted is still there. */
  leftover: Problem | undefined;
  /** Its objects as they are stored now. */
  written: KubeObject[];
}

/** What a frozen gateway calls is not known, so it keeps the clusters that it has. */
export function neededClusters({ target, objects, outputs }: CompiledGateway): ClusterObject[] {
  return objects.clusters.filter(
    ({ provider, backend, stored }) =>
      provider === target.provider && (target.frozen ? stored : outputs.servers.has(backend.server)),
  );
}

export function clusterWrites(
  gateway: CompiledGateway,
  { kuadrant, spec, limitador, authorino }: Inputs,
): ClusterWrite[] {
  return neededClusters(gateway).map((object) => {
    const { backend, provider, stored } = object;
    // Without an Authorino its address is only assumed. That makes a new cluster, and never changes a stored one.
    const address =
      backend.server === "limitador"
        ? limitadorAddress(limitador?.object)
        : kuadrant && (authorino || !stored) && authorinoAddress(kuadrant.metadata.namespace, authorino);
    if (!address) return { object, write: undefined };
    const cluster = { name: backend.cluster, address, mtls: wantsMtls(spec, backend.server) };
    return { object, write: writeSpec(object, provider.clusterSpec(cluster, targetRefTo(object.gateway))) };
  });
}

export function wasmWrites(gateway: CompiledGateway): WasmWrites {
  const { target, objects, destination, outputs } = gateway;
  if (target.frozen) return { gateway, oldWasm: [], oldClusters: [] };
  const object = destination.form && outputs.wasmSpec && objects.wasm.get(destination.form);
  return {
    gateway,
    wasm: object && outputs.wasmSpec && writeSpec(object, outputs.wasmSpec),
    oldWasm: removeAllBut([object], [...objects.wasm.values()]),
    oldClusters: removeAllBut(neededClusters(gateway), objects.clusters),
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
  if (!wasm?.value) return wasm && { problem: wasm.problem, config: stored.config };
  const { object, problem, mutation } = resultOf(wasm.value);
  if (!mutation || !object) return problem && { problem, config: stored.config };
  // A webhook may change other fields, say to mirror the module's image.
  const { rules, labels } = decodeWasm(gateway.destination.form?.configOf(object));
  return sameJson(actionSetsOf(rules), actionSetsOf(config.rules))
    ? undefined
    : { problem: mutation, config: { ...config, rules, labels } };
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
    if (problem || !(write ?? object.stored)) staleClusters.set(object.backend, problem);
  }
  const failure = tried && wasmFailure(tried, resultOf);
  return {
    ...gateway,
    achieved: failure?.config ?? tried?.gateway.target.config ?? gateway.target.stored.config,
    wasmProblem: failure?.problem,
    staleClusters,
    leftover: failuresOf(oldWasm, resultOf)[0],
    written: present([...untouched, ...writes.map((one) => resultOf(one).object)]),
  };
}
