// ReferenceGrants, by which a namespace lets the objects of another refer to its own.

import * as z from "zod";
import { groupOf, kinds } from "../api/kinds.ts";
import { type KubeObject, type Ref, refTo } from "../api/object.ts";

const groupKind = z.object({ group: z.string().default(""), kind: z.string() });
const grantSchema = z.object({
  spec: z.object({
    from: z.array(groupKind.extend({ namespace: z.string() })),
    to: z.array(groupKind.extend({ name: z.string().optional() })),
  }),
});

/** A grant that cannot be read allows nothing. */
export function mayRefer(from: Ref, to: Ref, grants: KubeObject[]): boolean {
  const isOfKind = (item: z.infer<typeof groupKind>, ref: Ref): boolean =>
    item.group === groupOf(ref) && item.kind === ref.kind;
  const allows = (grant: KubeObject): boolean => {
    const { from: senders = [], to: targets = [] } = grantSchema.safeParse(grant).data?.spec ?? {};
    return (
      senders.some((item) => isOfKind(item, from) && item.namespace === from.metadata.namespace) &&
      targets.some((item) => isOfKind(item, to) && (item.name ?? to.metadata.name) === to.metadata.name)
    );
  };
  const { namespace } = to.metadata;
  return (
    from.metadata.namespace === namespace ||
    grants.some((grant) => grant.metadata.namespace === namespace && allows(grant))
  );
}

/** The narrowest grant for this reference, as one line that `kubectl apply` takes. */
export function grantFor(from: Ref, to: Ref): string {
  const spec = {
    from: [{ group: groupOf(from), kind: from.kind, namespace: from.metadata.namespace }],
    to: [{ group: groupOf(to), kind: to.kind, name: to.metadata.name }],
  };
  const name = `${from.metadata.namespace}.${to.metadata.name}`;
  return JSON.stringify({ ...refTo(kinds.ReferenceGrant, to.metadata.namespace, name), spec });
}
