// All the routes of a cluster share one limits file.

import type { Limit as LimitItem } from "../../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, TOO_LARGE } from "../../../shared/api/problem.ts";
import { LARGEST_FILE_BYTES, LIMITS_FILE_HEADER } from "../../../shared/kuadrant/limits-file.ts";
import { type BlockedRoutes, NONE_BLOCKED, overgrownRoutes, type RouteBytes, totalOf } from "../model/budget.ts";
import { routesNamed } from "../model/identity.ts";
import { fileBytesOf, type ItemsByKey } from "../output/limits.ts";
import type { GatewayPlan } from "../translate/plan.ts";

/**
 * The routes whose new limits would make the file too large. An HTTPRoute and a GRPCRoute of one name share a namespace
 * in the file, so they are measured and blocked together.
 */
export function routesOverFile(wanted: GatewayPlan[], limitador: KubeObject, stored: ItemsByKey): BlockedRoutes {
  const planned = new Map(wanted.flatMap(({ limits }) => [...limits]));
  const bytesOf = ([, items]: [string, LimitItem[]]): RouteBytes => [items[0]?.namespace, fileBytesOf(items)];
  // Old limits stay until no gateway uses them.
  const inUse = [...stored].filter(
    ([key]) => !planned.has(key) && wanted.some((plan) => plan.stored.limitKeys.has(key)),
  );
  const all = [
    ...Array.from(planned.values(), ({ items, bytes }): RouteBytes => [items[0]?.namespace, bytes]),
    ...inUse.map(bytesOf),
  ];
  const message = `${formatRef(limitador)} spec.limits would make a file over the limit of ${LARGEST_FILE_BYTES} bytes`;
  const namespaces = overgrownRoutes({
    fullness: totalOf(all) / (LARGEST_FILE_BYTES - LIMITS_FILE_HEADER.length),
    wanted: all,
    stored: () => Array.from(stored, bytesOf),
    problem: newProblem(limitador, TOO_LARGE, message, { field: ["spec", "limits"] }),
  });
  if (namespaces.size === 0) return NONE_BLOCKED;
  return new Map([...namespaces].flatMap(([name, problem]) => routesNamed(name).map((route) => [route, problem])));
}
