import type { Limit } from "../../shared/api/limitador.ts";
import { formatRef } from "../../shared/api/object.ts";
import { groupBy } from "../../shared/collections.ts";
import { excessBytes, fileItem, fileSizeProblem, limitsFile } from "../../shared/limits-file.ts";
import { type GatewayState, gatewayStates, type Inputs } from "./gateway-state.ts";
import { type LimitadorState, type LimitsUpdate, updateLimits } from "./limitador-state.ts";
import {
  combineLimits,
  frozenLimits,
  keysUsedBy,
  type LimitKey,
  type LimitsByKey,
  sortedLimits,
  wantedLimits,
} from "./limits.ts";

export interface DesiredState {
  gateways: GatewayState[];
  limitador?: LimitadorState;
  /** The limits once every gateway has its new wasm object. */
  wanted: LimitsByKey;
  /** Brings those in, and keeps the ones that stored wasm objects still use. */
  addition?: LimitsUpdate;
}

/** If the limits do not fit in their file, the routes that grew most stay as they are, and the rest go ahead. */
export function desiredState(inputs: Inputs, limitador: LimitadorState | undefined): DesiredState {
  const state = stateWithout(new Map(), inputs, limitador);
  if (!limitador || !state.addition?.write) return state;
  const oversized = oversizedRoutes(limitador, state.addition.limits);
  return oversized.size > 0 ? stateWithout(oversized, inputs, limitador) : state;
}

function stateWithout(
  oversized: Map<string, string>,
  inputs: Inputs,
  limitador: LimitadorState | undefined,
): DesiredState {
  const gateways = gatewayStates(inputs, oversized);
  const stored: LimitsByKey = limitador?.limits ?? new Map();
  const isOversized = ([, items]: [LimitKey, Limit[]]): boolean =>
    items.some(({ namespace }) => oversized.has(namespace));
  const wanted = new Map([
    ...[...wantedLimits(gateways)].filter((entry) => !isOversized(entry)),
    ...[...stored].filter(isOversized),
    ...frozenLimits(gateways, stored),
  ]);
  const inUse = keysUsedBy(gateways.flatMap(({ storedSets }) => storedSets));
  return {
    gateways,
    limitador,
    wanted,
    addition: limitador && updateLimits(limitador, combineLimits(wanted, stored, inUse)),
  };
}

function oversizedRoutes(limitador: LimitadorState, limits: LimitsByKey): Map<string, string> {
  const file = limitsFile(sortedLimits(limits));
  const oversized = new Map<string, string>();
  let excess = excessBytes(file);
  if (excess <= 0) return oversized;

  const message = `${formatRef(limitador.object)} ${fileSizeProblem(file)}`;
  const [before, after] = [bytesByRoute(limitador.limits), bytesByRoute(limits)];
  const growths = [...after].map(([route, bytes]) => ({ route, growth: bytes - (before.get(route) ?? 0) }));
  for (const { route, growth } of growths.sort((left, right) => right.growth - left.growth)) {
    if (excess <= 0 || growth <= 0) break;
    oversized.set(route, message);
    excess -= growth;
  }
  return oversized;
}

function bytesByRoute(limits: LimitsByKey): Map<string, number> {
  const byRoute = groupBy(sortedLimits(limits), ({ namespace }) => namespace);
  return new Map([...byRoute].map(([route, items]) => [route, Buffer.byteLength(items.map(fileItem).join(""))]));
}
