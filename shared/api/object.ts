import * as z from "zod";
import { fieldAt, isRecord, type JsonRecord, withField } from "../util/json.ts";
import type { Kind } from "./kinds.ts";

/** The annotation in which `kubectl apply` keeps the manifest. */
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export const textMap = z.record(z.string(), z.string());

const ownerReference = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  uid: z.string().optional(),
  controller: z.boolean().optional(),
});

const managedFieldsEntry = z.looseObject({
  manager: z.string().optional(),
  operation: z.string().optional(),
  apiVersion: z.string().optional(),
  subresource: z.string().optional(),
  time: z.string().optional(),
  fieldsV1: z.custom<JsonRecord>(isRecord).optional(),
});

/** Compiled, since every object of every list and every watch event goes through it. */
export const metadataSchema = z.compile(
  z.looseObject({
    name: z.string(),
    namespace: z.string().optional(),
    uid: z.string().optional(),
    resourceVersion: z.string().optional(),
    generation: z.number().optional(),
    creationTimestamp: z.string().optional(),
    deletionTimestamp: z.string().optional(),
    labels: textMap.optional(),
    annotations: textMap.optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z.array(ownerReference).optional(),
    managedFields: z.array(managedFieldsEntry).optional(),
  }),
);

/** Only the fields that every object has. Each function parses the rest, so that one bad object cannot fail a list. */
export const objectSchema = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: metadataSchema });

export type Metadata = z.infer<typeof metadataSchema>;
export type OwnerReference = z.infer<typeof ownerReference>;
export type ManagedFieldsEntry = z.infer<typeof managedFieldsEntry>;
export type KubeObject = z.infer<typeof objectSchema>;

/** Identifies an object. Any object can be used as a reference to itself. */
export type Ref = Kind & { metadata: Pick<Metadata, "name" | "namespace" | "uid"> };

export function refTo(kind: Kind, namespace: string | undefined, name: string): Ref {
  return { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { namespace, name } };
}

export function qualifiedName({ namespace, name }: Ref["metadata"]): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function splitQualifiedName(qualified: string): { namespace: string | undefined; name: string } {
  const [name = "", namespace] = qualified.split("/").reverse();
  return { namespace, name };
}

/** The one printed form of an object: `Gateway infra/gw`. */
export function formatRef(ref: Pick<Ref, "kind" | "metadata">): string {
  return `${ref.kind} ${qualifiedName(ref.metadata)}`;
}

export function nameOf({ metadata }: Ref): string {
  return qualifiedName(metadata);
}

/** Sorts the oldest object first. Times are whole seconds, so the name breaks ties. */
export function ageKey(object: KubeObject): string {
  return `${object.metadata.creationTimestamp ?? ""} ${nameOf(object)}`;
}

export function isTerminating(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

/** When anything but the object's status was last written, in epoch milliseconds, or 0 if that is not recorded. */
export function lastEditOf({ metadata }: KubeObject): number {
  return latestOf(metadata.managedFields?.filter(({ subresource }) => !subresource));
}

/** The field manager of its last edit. */
export function lastEditorOf(object: KubeObject): string | undefined {
  const edits = object.metadata.managedFields?.filter(({ subresource }) => !subresource);
  return edits?.findLast((entry) => latestOf([entry]) === latestOf(edits))?.manager;
}

/** The same as `lastEditOf`, with its status. */
export function lastWriteOf({ metadata }: KubeObject): number {
  return latestOf(metadata.managedFields);
}

function latestOf(entries: ManagedFieldsEntry[] = []): number {
  return Math.max(0, ...entries.map(({ time }) => (time ? Date.parse(time) : 0)));
}

export function hasLabels(object: Pick<KubeObject, "metadata">, labels: Record<string, string>): boolean {
  return Object.entries(labels).every(([name, value]) => object.metadata.labels?.[name] === value);
}

export function controllerReference({ apiVersion, kind, metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true, blockOwnerDeletion: true };
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function isControlledBy(object: KubeObject, owner: KubeObject): boolean {
  const controller = controllerOf(object);
  return controller !== undefined && controller.uid === owner.metadata.uid;
}

/** The object with this controller in place of any other. */
export function withController(owner: KubeObject, object: KubeObject): KubeObject {
  if (isControlledBy(object, owner)) return object;
  const others =
    object.metadata.ownerReferences?.filter(({ controller, uid }) => !controller && uid !== owner.metadata.uid) ?? [];
  return withField(object, ["metadata", "ownerReferences"], [controllerReference(owner), ...others]);
}

/** Kubernetes stores times to the second. */
export function timestamp(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, "Z");
}

/** Whether a pod runs or is still to run. */
export function isLivePod(pod: KubeObject): boolean {
  const phase = fieldAt(pod, ["status", "phase"]);
  return !isTerminating(pod) && phase !== "Succeeded" && phase !== "Failed";
}
