// The items that a gateway's paths need in Limitador.
import type { Limit as LimitItem } from "../../../shared/api/kuadrant/limitador.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Limit } from "../model/config.ts";
import { fileBytesOf, itemsOf, keyOfLimit, type LimitKey } from "../output/limits.ts";

/** `bytes` is the room that the items take in the limits file. A limit without rates has no items. */
export type PlannedLimits = Map<LimitKey, { items: LimitItem[]; bytes: number; policy: KubeObject }>;

export function planLimits(limits: Limit[]): PlannedLimits {
  const planned: PlannedLimits = new Map();
  for (const limit of limits) {
    const key = keyOfLimit(limit);
    if (planned.has(key)) continue;
    const items = itemsOf(limit);
    planned.set(key, { items, bytes: fileBytesOf(items), policy: limit.sources[0] });
  }
  return planned;
}
