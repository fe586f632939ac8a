import { gatewayExposureSchema } from "../api/gateway-api.ts";
import { ageKey, type KubeObject } from "../api/object.ts";
import { parseObject } from "../api/parse.ts";
import type { Problem } from "../api/problem.ts";
import { type NodeId, nodeId } from "../gateway-api/graph.ts";
import { sortBy } from "../util/collections.ts";
import type { Listener } from "./kind.ts";

/** Everything that one reconcile has read of one namespace. */
export interface Snapshot {
  /** The controllers whose CRDs are not installed. */
  missing: string[];
  /** Every object of the outputs' kind, other people's too. */
  outputs: KubeObject[];
  /** Undefined if their CRD is not installed. */
  policies: KubeObject[] | undefined;
  gateways: KubeObject[];
  /** By printed reference, what the policies name. */
  references: Map<string, KubeObject | undefined>;
}

export interface Targets {
  /** The older gateway's first, and then in the order of its spec. */
  listeners: Listener[];
  /** The gateways and listeners that exist. */
  nodes: Set<NodeId>;
  invalid: Map<KubeObject, Problem>;
}

export function targetsAmong(gateways: KubeObject[]): Targets {
  const invalid = new Map<KubeObject, Problem>();
  const listeners = sortBy(gateways, ageKey).flatMap((gateway) => {
    const { value, problem } = parseObject(gatewayExposureSchema, gateway);
    if (problem) invalid.set(gateway, problem);
    return (value?.spec.listeners ?? []).map(
      (listener): Listener => ({
        ...listener,
        id: nodeId(gateway, listener.name),
        gateway,
        outputName: outputNameOf(gateway, listener.name),
        addresses: value?.status.addresses ?? [],
        attachedRoutes: value?.status.listeners.find(({ name }) => name === listener.name)?.attachedRoutes,
      }),
    );
  });
  return {
    listeners,
    nodes: new Set([...gateways.map((one) => nodeId(one)), ...listeners.map(({ id }) => id)]),
    invalid,
  };
}

/** It is never shortened, since it must be the name that kuadrant-operator gives. */
export function outputNameOf({ metadata }: KubeObject, listener: string): string {
  return `${metadata.name}-${listener}`;
}
