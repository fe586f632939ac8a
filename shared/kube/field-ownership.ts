// Who owns which field, as `metadata.managedFields` records it. A field set is a tree whose steps are
// `f:<field>`, `k:<JSON of a list item's keys>`, and `.` for the node itself.
import type { KubeObject, ManagedFieldsEntry, Metadata } from "../api/object.ts";
import { fieldAt, isRecord, type JsonRecord, withField } from "../util/json.ts";

/** The field manager of every write but an apply. */
export const OWN_MANAGER = "sluice";

/** A field, or the identifying fields of a list item, in alphabetical order. */
export type Step = string | JsonRecord;

/** A part of an object that an apply must be able to remove although another manager wrote it. */
export interface Claim {
  path: Step[];
  /** The managers to take it from; all of them if unset. */
  from?: string[];
}

export function encodeStep(step: Step): string {
  return typeof step === "string" ? `f:${step}` : `k:${JSON.stringify(step)}`;
}

export function isApplyBy(manager: string, entry: ManagedFieldsEntry): boolean {
  return entry.manager === manager && entry.operation === "Apply" && !entry.subresource;
}

export function appliedFields(object: KubeObject, manager: string): JsonRecord {
  return object.metadata.managedFields?.find((entry) => isApplyBy(manager, entry))?.fieldsV1 ?? {};
}

export function managersOf(object: Pick<KubeObject, "metadata">, path: Step[]): ManagedFieldsEntry[] {
  return (object.metadata.managedFields ?? []).filter((entry) => fieldAt(entry.fieldsV1, path.map(encodeStep)));
}

/** Whoever else sets a part of the field becomes one of its managers, and whoever removes it leaves it none. */
export function isOnlySluices(metadata: Metadata, path: Step[]): boolean {
  const managers = managersOf({ metadata }, path);
  return managers.length > 0 && managers.every(({ manager }) => manager === OWN_MANAGER);
}

export function withAppliedFields(object: KubeObject, manager: string, fieldsV1: JsonRecord): KubeObject {
  const entries = object.metadata.managedFields ?? [];
  const before = entries.find((entry) => isApplyBy(manager, entry));
  const after = {
    manager,
    operation: "Apply",
    apiVersion: object.apiVersion,
    fieldsType: "FieldsV1",
    ...before,
    fieldsV1,
  };
  return withEntries(object, before ? entries.with(entries.indexOf(before), after) : [...entries, after]);
}

/** Moves the claimed fields to `manager`. No value changes, so the next apply removes and adds in one step. */
export function withClaims(object: KubeObject, manager: string, claims: Claim[]): KubeObject {
  return claims.reduce((claimed, claim) => withClaim(claimed, manager, claim), object);
}

function withClaim(object: KubeObject, manager: string, { path, from }: Claim): KubeObject {
  const donors = managersOf(object, path).filter(
    (entry) => !isApplyBy(manager, entry) && (from?.includes(entry.manager ?? "") ?? true),
  );
  if (donors.length === 0) return object;
  const steps = path.map(encodeStep);
  const own = appliedFields(object, manager);
  const claimed = donors.reduce((all, donor) => union(all, fieldAt(donor.fieldsV1, steps)), fieldAt(own, steps));
  const entries = (object.metadata.managedFields ?? []).map((entry) =>
    donors.includes(entry) ? { ...entry, fieldsV1: without(entry.fieldsV1, steps) } : entry,
  );
  return withAppliedFields(withEntries(object, entries), manager, withField(own, steps, claimed));
}

function withEntries(object: KubeObject, entries: ManagedFieldsEntry[]): KubeObject {
  return withField(object, ["metadata", "managedFields"], entries);
}

function union(left: unknown, right: unknown): unknown {
  if (!isRecord(left) || !isRecord(right)) return left ?? right;
  return Object.fromEntries(Object.keys({ ...left, ...right }).map((step) => [step, union(left[step], right[step])]));
}

/** An emptied parent goes too, since an empty node would mean that the parent itself is owned. */
function without(fields: unknown, [step, ...rest]: string[]): JsonRecord {
  if (step === undefined || !isRecord(fields)) return {};
  const { [step]: child, ...others } = fields;
  const left = without(child, rest);
  return Object.keys(left).length > 0 ? { ...others, [step]: left } : others;
}
