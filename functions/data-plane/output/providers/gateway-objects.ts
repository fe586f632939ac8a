// The objects that Sluice keeps for a gateway: their names and owners, and how a stored one is told from someone else's.
import { GATEWAY_API_GROUP, type Kind } from "../../../../shared/api/kinds.ts";
import { hashedName, LONGEST_NAME } from "../../../../shared/api/names.ts";
import {
  controllerOf,
  controllerReference,
  formatRef,
  hasLabels,
  isControlledBy,
  type KubeObject,
  type Ref,
  refTo,
} from "../../../../shared/api/object.ts";
import type { Parsed } from "../../../../shared/api/parse.ts";
import { newProblem } from "../../../../shared/api/problem.ts";
import { NAME_PREFIX } from "../../../../shared/kuadrant/names.ts";
import { create, update, type Write } from "../../../../shared/kube/writes.ts";
import type { JsonRecord } from "../../../../shared/util/json.ts";

export const MANAGED_LABEL = { "kuadrant.io/managed": "true" };

/** One object that a gateway may need, whether or not it exists. */
export interface GatewayObject {
  gateway: KubeObject;
  ref: Ref;
  labels: Record<string, string>;
  stored: KubeObject | undefined;
  /** Someone else's object has this name. */
  isTaken: boolean;
}

/** The object's name is `prefix` and its gateway's name. If that is too long, a hash replaces its end. */
export type Identity = { kind: Kind; prefix?: string; labels: Record<string, string> };

/** `existing` holds objects by their printed reference. */
export function gatewayObject(
  gateway: KubeObject,
  identity: Identity,
  existing: Map<string, KubeObject>,
): GatewayObject {
  const { kind, prefix = NAME_PREFIX, labels } = identity;
  const name = prefix + gateway.metadata.name;
  const named = (text: string): GatewayObject => {
    const ref = refTo(kind, gateway.metadata.namespace, text);
    const found = existing.get(formatRef(ref));
    const isOurs = found !== undefined && (hasLabels(found, labels) || isControlledBy(found, gateway));
    return { gateway, ref, labels, stored: isOurs ? found : undefined, isTaken: found !== undefined && !isOurs };
  };
  const usual = named(name.length > LONGEST_NAME ? hashedName(name) : name);
  if (usual.stored) return usual;
  // The gateways `x` and `auth-x` both want `kuadrant-auth-x`. Whichever comes second takes a spare name, and keeps it.
  const spare = named(hashedName(name, `${prefix}/${name}`));
  const holder = existing.get(formatRef(usual.ref));
  const isAnotherGateways = holder && hasLabels(holder, MANAGED_LABEL) && controllerOf(holder)?.kind === "Gateway";
  return spare.stored || isAnotherGateways ? spare : usual;
}

/** How the spec of such an object names its gateway. */
export function targetRefTo({ metadata }: KubeObject): JsonRecord {
  return { group: GATEWAY_API_GROUP, kind: "Gateway", name: metadata.name };
}

/** The spec is replaced whole. Labels, annotations and owners that others added stay. */
export function writeSpec({ gateway, ref, labels, stored, isTaken }: GatewayObject, spec: JsonRecord): Parsed<Write> {
  if (isTaken) {
    const message = `${formatRef(ref)} exists but lacks the labels ${Object.keys(labels).join(" and ")}, so it is left alone`;
    return { problem: newProblem(ref, "NotOwned", message, { field: ["metadata", "labels"] }) };
  }
  const owner = controllerReference(gateway);
  if (!stored) {
    // A foreground deletion waits for the objects that the gateway owns, so making this one again would block it for ever.
    if (gateway.metadata.finalizers?.includes("foregroundDeletion"))
      return { problem: newProblem(gateway, "Terminating", `${formatRef(gateway)} is being deleted`) };
    return { value: create({ ...ref, metadata: { ...ref.metadata, labels, ownerReferences: [owner] }, spec }) };
  }
  const owners = stored.metadata.ownerReferences ?? [];
  const others = owners.filter((other) => other !== controllerOf(stored));
  const ownerReferences = isControlledBy(stored, gateway) ? owners : [owner, ...others];
  const metadata = { ...stored.metadata, labels: { ...stored.metadata.labels, ...labels }, ownerReferences };
  return { value: update(stored, { ...stored, metadata, spec }) };
}
