// The objects that a gateway can have: their names and labels, and how a stored one is told from someone else's.
import { GATEWAY_API_GROUP, type Kind, kinds } from "../../shared/api/kinds.ts";
import {
  controllerOf,
  controllerReference,
  formatRef,
  hasLabels,
  isControlledBy,
  type KubeObject,
  type Ref,
  refTo,
} from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { unique } from "../../shared/util/collections.ts";
import type { JsonRecord } from "../../shared/util/json.ts";

export const NAME_PREFIX = "kuadrant-";
export const MANAGED_LABEL = { "kuadrant.io/managed": "true" };

interface Role {
  kind: Kind;
  prefix: string;
  labels: Record<string, string>;
}

const CLUSTER = {
  prefix: `${NAME_PREFIX}ratelimiting-`,
  labels: { ...MANAGED_LABEL, "kuadrant.io/ratelimit": "true" },
};

const ROLES = {
  cluster: { kind: kinds.EnvoyFilter, ...CLUSTER },
  filter: { kind: kinds.EnvoyFilter, prefix: NAME_PREFIX, labels: { ...MANAGED_LABEL, "kuadrant.io/wasm": "true" } },
  plugin: { kind: kinds.WasmPlugin, prefix: NAME_PREFIX, labels: MANAGED_LABEL },
  patchPolicy: { kind: kinds.EnvoyPatchPolicy, ...CLUSTER },
  extensionPolicy: { kind: kinds.EnvoyExtensionPolicy, prefix: NAME_PREFIX, labels: MANAGED_LABEL },
} satisfies Record<string, Role>;

export const GATEWAY_OBJECT_KINDS: Kind[] = unique(Object.values(ROLES).map(({ kind }) => kind));

/** Where one of a gateway's objects belongs, and what is there. */
export interface Place {
  gateway: KubeObject;
  role: Role;
  ref: Ref;
  stored?: KubeObject;
  /** The name is taken by someone else's object. */
  taken: boolean;
}

export type Places = Record<keyof typeof ROLES, Place>;

/** `objects` holds those of the `GATEWAY_OBJECT_KINDS` by their printed reference. */
export function placesOf(gateway: KubeObject, objects: Map<string, KubeObject>): Places {
  const place = (role: Role): Place => {
    const ref = refTo(role.kind, gateway.metadata.namespace, role.prefix + gateway.metadata.name);
    const found = objects.get(formatRef(ref));
    const ours = found !== undefined && (hasLabels(found, role.labels) || isControlledBy(found, gateway));
    return { gateway, role, ref, stored: ours ? found : undefined, taken: found !== undefined && !ours };
  };
  return {
    cluster: place(ROLES.cluster),
    filter: place(ROLES.filter),
    plugin: place(ROLES.plugin),
    patchPolicy: place(ROLES.patchPolicy),
    extensionPolicy: place(ROLES.extensionPolicy),
  };
}

/** The spec is replaced whole. Labels, annotations and owners that others added stay. */
export function writeTo({ gateway, role, ref, stored, taken }: Place, fields: JsonRecord): Parsed<Write, string> {
  if (taken)
    return {
      problem: `${formatRef(ref)} exists but lacks the labels ${Object.keys(role.labels).join(" and ")}, so it is left alone`,
    };
  const targetRef = { group: GATEWAY_API_GROUP, kind: "Gateway", name: gateway.metadata.name };
  const spec = { ...fields, ...(role === ROLES.patchPolicy ? { targetRef } : { targetRefs: [targetRef] }) };
  const owner = controllerReference(gateway);
  if (!stored) {
    // The gateway's deletion waits for what it owns, so making this again would hold it up for ever.
    if (gateway.metadata.finalizers?.includes("foregroundDeletion"))
      return { problem: `${formatRef(gateway)} is being deleted` };
    return {
      value: {
        action: "create",
        desired: { ...ref, metadata: { ...ref.metadata, labels: role.labels, ownerReferences: [owner] }, spec },
      },
    };
  }
  const owners = stored.metadata.ownerReferences ?? [];
  const ownerReferences = isControlledBy(stored, gateway)
    ? owners
    : [owner, ...owners.filter((other) => other !== controllerOf(stored))];
  const metadata = { ...stored.metadata, labels: { ...stored.metadata.labels, ...role.labels }, ownerReferences };
  return { value: { action: "update", observed: stored, desired: { ...stored, metadata, spec } } };
}
