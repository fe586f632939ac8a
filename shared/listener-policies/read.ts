import { type Kind, kinds } from "../api/kinds.ts";
import { formatRef } from "../api/object.ts";
import type { Reader } from "../kube/client.ts";
import { indexBy, present } from "../util/collections.ts";
import { referenceOf } from "./acceptance.ts";
import type { AffectedSnapshot } from "./affected.ts";
import type { ListenerPolicyKind } from "./kind.ts";
import type { Snapshot } from "./snapshot.ts";

/** Outputs first, then inputs. If one read fails they all do, so nothing is deleted on the word of a partial list. */
export async function readNamespace(kind: ListenerPolicyKind, reader: Reader, namespace: string): Promise<Snapshot> {
  const outputs = await reader.list(kind.outputKind, { namespace });
  const [policies, gateways, ...served] = await Promise.all([
    reader.list(kind.policyKind, { namespace }),
    reader.list(kinds.Gateway, { namespace }),
    ...kind.referencedKinds.map((one) => reader.serves(one)),
  ]);
  const missing = present([!gateways && "Gateway API", (!outputs || served.includes(false)) && kind.operator]);
  const named = indexBy(present((policies ?? []).map((policy) => referenceOf(kind, policy))), formatRef);
  const references = await Promise.all(Array.from(named, async ([id, ref]) => [id, await reader.get(ref)] as const));
  return { missing, outputs: outputs ?? [], policies, gateways: gateways ?? [], references: new Map(references) };
}

export async function readAffected(policyKind: Kind, reader: Reader): Promise<AffectedSnapshot> {
  if (!(await reader.serves(policyKind))) return { gateways: [], routes: [], policies: [] };
  const [gateways = [], ...routes] = await Promise.all(
    [kinds.Gateway, kinds.HTTPRoute, kinds.GRPCRoute].map((kind) => reader.list(kind)),
  );
  return { gateways, routes: present(routes).flat(), policies: (await reader.list(policyKind)) ?? [] };
}
