// Writes as plain data. A function returns them, and a client sends them.
import type { KubeObject, Ref } from "../api/object.ts";
import { unlessEmpty } from "../util/collections.ts";
import { fieldAt, isRecord, type JsonRecord, mergePatch, recordAt, withField } from "../util/json.ts";
import type { FieldTakeover } from "./field-ownership.ts";

/** `observed` is the object as the reconcile read it. The write fails with a conflict if that is out of date. */
export type Write = (Apply | Create | Update | Delete) & {
  /** Leaves this write out of the Event that lists what a reconcile changed. */
  quiet?: boolean;
  /** Recorded only if the write succeeds. */
  events?: NewEvent[];
};

/** Server-side apply: `desired` holds only the fields that `manager` owns. */
export interface Apply {
  action: "apply";
  observed: KubeObject | undefined;
  desired: KubeObject;
  manager: string;
  takeovers?: FieldTakeover[];
}

interface Create {
  action: "create";
  observed?: undefined;
  desired: KubeObject;
}

/** Read, modify, write: `desired` is the whole object. */
export interface Update {
  action: "update";
  observed: KubeObject;
  desired: KubeObject;
  subresource?: "status";
  /** Skips the check of `resourceVersion`. For a field that nobody else writes, on an object that changes all the time. */
  ignoresResourceVersion?: boolean;
}

interface Delete {
  action: "delete";
  observed: KubeObject;
  desired?: undefined;
}

export const LONGEST_EVENT_MESSAGE = 1024;

/** A Kubernetes Event that is yet to be recorded. */
export interface NewEvent {
  about: Ref;
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

export function targetOf(write: Write): KubeObject {
  return write.action === "delete" ? write.observed : write.desired;
}

export function isStatusWrite(write: Write): boolean {
  return write.action === "update" && write.subresource === "status";
}

export function changedFields({ observed, desired }: Update): string[][] {
  return fieldsIn(mergePatch(observed, desired));
}

/** The fields that a merge patch sets or removes. */
export function fieldsIn(patch: JsonRecord): string[][] {
  return Object.entries(patch).flatMap(([key, value]) => {
    const inner = isRecord(value) ? fieldsIn(value) : [];
    return inner.length > 0 ? inner.map((field) => [key, ...field]) : [[key]];
  });
}

/** Makes an update's changes to another version of its object. */
export function withChanges(current: KubeObject, write: Update): KubeObject {
  return changedFields(write).reduce(
    (object, field) => withField(object, field, fieldAt(write.desired, field)),
    current,
  );
}

export function create(desired: KubeObject): Create {
  return { action: "create", desired };
}

export function update(observed: KubeObject, desired: KubeObject): Update {
  return { action: "update", observed, desired };
}

export function createOrUpdate(observed: KubeObject | undefined, desired: KubeObject): Create | Update {
  return observed ? update(observed, desired) : create(desired);
}

export function updateField(observed: KubeObject, path: readonly string[], value: unknown): Update {
  return update(observed, withField(observed, path, value));
}

/** Replaces the given fields of the status and keeps the others. */
export function updateStatus(observed: KubeObject, fields: JsonRecord): Update {
  const status = { ...recordAt(observed, ["status"]), ...fields };
  return { ...updateField(observed, ["status"], status), subresource: "status" };
}

export function removeFinalizer(observed: KubeObject, finalizer: string): Update {
  const others = observed.metadata.finalizers?.filter((other) => other !== finalizer);
  return updateField(observed, ["metadata", "finalizers"], unlessEmpty(others));
}

export function remove(observed: KubeObject): Delete {
  return { action: "delete", observed };
}

export function warning(about: Ref, reason: string, message: string): NewEvent {
  return { about, type: "Warning", reason, message };
}

export function normal(about: Ref, reason: string, message: string): NewEvent {
  return { about, type: "Normal", reason, message };
}
