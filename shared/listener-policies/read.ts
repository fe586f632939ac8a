import { type Kind, kinds, ROUTE_KINDS } from "../api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../api/object.ts";
import { namedTargetRef } from "../gateway-api/attachment.ts";
import { listKinds, type Reader } from "../kube/client.ts";
import { indexBy, present } from "../util/collections.ts";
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
  const refsOf = (object: KubeObject): Ref[] => {
    const { value: spec, problem } = kind.read(object);
    if (problem) return [];
    // An output's name starts with its gateway's.
    const own = outputs?.filter(({ metadata }) => metadata.name.startsWith(`${namedTargetRef(object)?.name}-`)) ?? [];
    return present([
      kind.referenceOf(object, spec),
      ...own.flatMap((output) => kind.polled?.refsFor({ object, spec }, output) ?? []),
    ]);
  };
  const named = indexBy((policies ?? []).flatMap(refsOf), formatRef);
  const references = await Promise.all(Array.from(named, async ([id, ref]) => [id, await reader.get(ref)] as const));
  return { missing, outputs: outputs ?? [], policies, gateways: gateways ?? [], references: new Map(references) };
}

export async function readAffected(policyKind: Kind, reader: Reader): Promise<AffectedSnapshot> {
  if (!(await reader.serves(policyKind))) return { gateways: [], routes: [], policies: [] };
  const [gateways = [], routes] = await Promise.all([reader.list(kinds.Gateway), listKinds(reader, ROUTE_KINDS)]);
  return { gateways, routes, policies: (await reader.list(policyKind)) ?? [] };
}
