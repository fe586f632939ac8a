import type { Limit } from "../../shared/api/kuadrant/limitador.ts";
import { formatRef } from "../../shared/api/object.ts";
import { fileItem, LARGEST_FILE_BYTES, LIMITS_FILE_HEADER } from "../../shared/kuadrant/limits-file.ts";
import { memoised } from "../../shared/memo.ts";
import { storedBytes } from "../../shared/util/json.ts";
import { type GatewayState, gatewayStates, type Inputs } from "./gateway-state.ts";
import { type LimitadorState, type LimitsUpdate, updateLimits } from "./limitador-state.ts";
import { combineLimits, frozenLimits, keysUsedBy, type LimitKey, type LimitsByKey, wantedLimits } from "./limits.ts";
import { type Charge, overgrownRoutes } from "./sizes.ts";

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
    ...wantedLimits(gateways),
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

function oversizedRoutes({ object, limits: stored }: LimitadorState, limits: LimitsByKey): Map<string, string> {
  const charges = (all: LimitsByKey): Charge[] => [...all.values()].map((items) => chargeOfItems(items));
  const room = LARGEST_FILE_BYTES - LIMITS_FILE_HEADER.length;
  const message = `${formatRef(object)} spec.limits would make a file over the limit of ${LARGEST_FILE_BYTES} bytes`;
  return new Map([...overgrownRoutes(charges(limits), room, () => charges(stored))].map((route) => [route, message]));
}

/** The items must also fit in the Limitador resource, which stores some characters at more length than the file. */
const chargeOfItems = memoised(
  (items: Limit[]): Charge => [
    items[0]?.namespace ?? "",
    items.reduce((sum, item) => sum + storedBytes(fileItem(item)), 0),
  ],
);
