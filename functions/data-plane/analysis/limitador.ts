// What the commands ask about the Limitador.
import { conditionOf, isReady, isStatusCurrent } from "../../../shared/api/conditions.ts";
import type { Limit as LimitItem } from "../../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import { type Limit, UNPROTECTED } from "../model/config.ts";
import { keyOfItem, keyOfLimit } from "../output/limits.ts";
import { completeStored } from "./complete.ts";
import type { Decisions } from "./decisions.ts";

/** Finds the policy's limit that an item of a Limitador's `spec.limits` belongs to. */
export function limitFinder({
  gateways,
  limitador,
  backends,
}: Decisions): (owner: KubeObject, item: LimitItem) => Limit | undefined {
  const limits = gateways.flatMap(({ target: { stored } }) => {
    const distinct = indexBy(
      stored.config.rules.flatMap(({ protection }) => protection.limits),
      keyOfLimit,
    );
    return completeStored({ limits: [...distinct.values()] }, UNPROTECTED, stored, backends).limits;
  });
  const byKey = indexBy(limits, keyOfLimit);
  return (owner, item) =>
    limitador && formatRef(owner) === formatRef(limitador.object) ? byKey.get(keyOfItem(item)) : undefined;
}

/** Why the Limitador's pods may not have the limits that it stores. */
export function whyLimitsMayBeUnloaded({ limitador }: Decisions): string | undefined {
  const object = limitador?.object;
  if (!object || (isStatusCurrent(object) && isReady(object))) return undefined;
  const why = isStatusCurrent(object)
    ? `is not ready: ${conditionOf(object, "Ready")?.message}`
    : "has changed since it was last reconciled";
  return `${formatRef(object)} ${why}. Its pods may have other limits than these, or count nothing`;
}
