// Applies a set of objects to the cluster in memory.
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { newProblem } from "../../shared/api/problem.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { indexBy } from "../../shared/util/collections.ts";
import type { Findings } from "../manifests/findings.ts";
import { countAttachedRoutes, updateGatewayStatuses } from "./gateway-status.ts";
import { layOver } from "./overlay.ts";
import type { OverlayClient } from "./overlay-client.ts";
import { isBarePod, makesPods } from "./pods.ts";

interface Destination {
  client: OverlayClient;
  cluster: Reader | undefined;
  findings: Findings;
  now: Date;
}

/** Removes the `earlier` objects that are not among the new ones. Returns the workloads and bare pods to be admitted. */
export async function applyObjects(
  { client, cluster, findings, now }: Destination,
  objects: KubeObject[],
  earlier: KubeObject[],
): Promise<KubeObject[]> {
  const dnsPolicies = (await client.list(kinds.DNSPolicy)) ?? [];
  const hasDns = dnsPolicies.length > 0 || objects.some(({ kind }) => kind === kinds.DNSPolicy.kind);
  // Until files have a DNSPolicy, the statuses of their gateways have no addresses and count no routes.
  const isFirstDns = hasDns && !cluster && dnsPolicies.length === 0;
  const routesBefore = hasDns && !isFirstDns ? await countAttachedRoutes(client) : undefined;
  const earlierById = indexBy(earlier, formatRef);
  const ids = new Set(objects.map(formatRef));
  for (const [id, object] of earlierById) if (!ids.has(id)) client.remove(object);

  const changed: KubeObject[] = [];
  for (const object of objects) {
    if (!(await client.serves(object))) {
      findings.report(newProblem(object, "MissingCrd", `the cluster does not have the CRD of ${object.kind}`));
      continue;
    }
    const { stored, keepsPods } = await layOver(client, object, earlierById.get(formatRef(object)));
    if (isFirstDns && object.kind === kinds.Gateway.kind) client.put({ ...stored, status: object.status });
    if (!keepsPods || !cluster) changed.push(stored);
  }
  if (hasDns) await updateGatewayStatuses(client, routesBefore, findings, now);
  return changed.filter((object) => makesPods(object) || isBarePod(object));
}
