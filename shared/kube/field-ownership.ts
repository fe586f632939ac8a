// Who owns which field, as `metadata.managedFields` records it. A field set is a tree whose steps are
// `f:<field>`, `k:<JSON of a list item's keys>`, and `.` for the node itself.
import type { KubeObject, ManagedFieldsEntry, Metadata } from "../api/object.ts";
import { fieldAt, isRecord, type JsonRecord, withField } from "../util/json.ts";

/** The field manager of Sluice's creates and patches. An apply names its own. */
export const OWN_MANAGER = "sluice";

/** One step of a path: a field's name, or the keys of a list item in alphabetical order. */
export type PathElement = string | JsonRecord;

/** A field that Sluice takes over from other managers before an apply, so that the apply can remove it. */
export interface FieldTakeover {
  path: PathElement[];
  /** The managers to take it from; all of them if unset. */
  from?: string[];
}

export function encodeStep(step: PathElement): string {
  return typeof step === "string" ? `f:${step}` : `k:${JSON.stringify(step)}`;
}

export function isApplyBy(manager: string, entry: ManagedFieldsEntry): boolean {
  return entry.manager === manager && entry.operation === "Apply" && !entry.subresource;
}

export function appliedFields(object: KubeObject, manager: string): JsonRecord {
  return object.metadata.managedFields?.find((entry) => isApplyBy(manager, entry))?.fieldsV1 ?? {};
}

export function managersOf(object: Pick<KubeObject, "metadata">, path: PathElement[]): ManagedFieldsEntry[] {
  return (object.metadata.managedFields ?? []).filter((entry) => fieldAt(entry.fieldsV1, path.map(encodeStep)));
}

/** Whether only Sluice manages the field. Someone who edits it becomes a manager, and removing it leaves none. */
export function isOnlySluices(metadata: Metadata, path: PathElement[]): boolean {
  const managers = managersOf({ metadata }, path);
  return managers.length > 0 && managers.every(({ manager }) => manager === OWN_MANAGER);
}

export function withAppliedFields(object: KubeObject, manager: string, fieldsV1: JsonRecord): KubeObject {
  const entries = object.metadata.managedFields ?? [];
  const before = entries.find((entry) => isApplyBy(manager, entry));
  const { apiVersion } = object;
  const after = { manager, operation: "Apply", apiVersion, fieldsType: "FieldsV1", ...before, fieldsV1 };
  return withEntries(object, before ? entries.with(entries.indexOf(before), after) : [...entries, after]);
}

/** Makes `manager` own these fields. No value changes, so the next apply removes and adds in one write. */
export function withTakeovers(object: KubeObject, manager: string, takeovers: FieldTakeover[]): KubeObject {
  return takeovers.reduce((sofar, takeover) => withTakeover(sofar, manager, takeover), object);
}

function withTakeover(object: KubeObject, manager: string, { path, from }: FieldTakeover): KubeObject {
  const owners = managersOf(object, path).filter(
    (entry) => !isApplyBy(manager, entry) && (from?.includes(entry.manager ?? "") ?? true),
  );
  if (owners.length === 0) return object;
  const steps = path.map(encodeStep);
  const own = appliedFields(object, manager);
  const taken = owners.reduce((all, owner) => union(all, fieldAt(owner.fieldsV1, steps)), fieldAt(own, steps));
  const entries = (object.metadata.managedFields ?? []).map((entry) =>
    owners.includes(entry) ? { ...entry, fieldsV1: without(entry.fieldsV1, steps) } : entry,
  );
  return withAppliedFields(withEntries(object, entries), manager, withField(own, steps, taken));
}

function withEntries(object: KubeObject, entries: ManagedFieldsEntry[]): KubeObject {
  return withField(object, ["metadata", "managedFields"], entries);
}

function union(left: unknown, right: unknown): unknown {
  if (!isRecord(left) || !isRecord(right)) return left ?? right;
  return Object.fromEntries(Object.keys({ ...left, ...right }).map((step) => [step, union(left[step], right[step])]));
}

/** Removes a path from a field set, and any parent that becomes empty, since an empty node counts as owned. */
function without(fields: unknown, [step, ...rest]: string[]): JsonRecord {
  if (step === undefined || !isRecord(fields)) return {};
  const { [step]: child, ...others } = fields;
  const left = without(child, rest);
  return Object.keys(left).length > 0 ? { ...others, [step]: left } : others;
}
