// A mutating webhook, or a CRD that prunes or defaults a field, can make the API server store something other than what
// was written. Writing the same again would not help, and would never end if each write woke the next reconcile.
import { formatRef, type KubeObject } from "../api/object.ts";
import { newProblem, type Problem } from "../api/problem.ts";
import type { Cache } from "../kube/cache.ts";
import { predictWrite } from "../kube/server-side-apply.ts";
import { isStatusWrite, type Write } from "../kube/writes.ts";
import { type FieldPath, formatField, summarise } from "../util/format.ts";
import { isRecord, ownField, sameJson } from "../util/json.ts";

/** After this long the write is tried again, in case the webhook has gone. `POST /resync` tries it again at once. */
const RETRY_MS = 600_000;

/** A field that does not hold what a write wants there. `wanted` is undefined if the write wants the field absent. */
interface Difference {
  field: FieldPath;
  wanted: unknown;
}

/** Remembers what a write that has just succeeded failed to store. */
export function noteMutation(cache: Cache, write: Write, stored: KubeObject, now: Date): Problem | undefined {
  const differences = differencesFrom(write, stored);
  // A new object gets many defaults. If any of them matters, the next reconcile sends an update.
  if (write.action !== "create" && differences.length > 0) {
    for (const [id, { retryAt }] of cache.mutatedWrites) if (retryAt <= now.getTime()) cache.mutatedWrites.delete(id);
    const fields = new Map(differences.map(({ field, wanted }) => [formatField(field), wanted]));
    cache.mutatedWrites.set(idOf(write, stored), { fields, retryAt: now.getTime() + RETRY_MS });
  }
  return mutationOf(stored, differences);
}

/** Set if the write asks for nothing but values that the API server has lately declined to store. */
export function repeatedWrite(cache: Cache, write: Write, now: Date): { mutation: Problem | undefined } | undefined {
  const { observed } = write;
  const known = observed && write.action !== "delete" && cache.mutatedWrites.get(idOf(write, observed));
  if (!known || known.retryAt <= now.getTime()) return undefined;
  const differences = differencesFrom(write, observed);
  const wasDeclined = (field: string, wanted: unknown): boolean =>
    known.fields.has(field) && sameJson(known.fields.get(field), wanted);
  const isRepeat = differences.every(({ field, wanted }) => wasDeclined(formatField(field), wanted));
  return isRepeat ? { mutation: mutationOf(observed, differences) } : undefined;
}

function idOf(write: Write, object: KubeObject): string {
  return `${object.metadata.uid} ${formatRef(object)} ${isStatusWrite(write) ? "status" : write.action}`;
}

/** Fields that were only added are no problem: everything that Sluice set is there. */
function mutationOf(stored: KubeObject, differences: Difference[]): Problem | undefined {
  const fields = differences.flatMap(({ field, wanted }) => (wanted === undefined ? [] : [field]));
  if (fields.length === 0) return undefined;
  const message = `${formatRef(stored)} was changed as it was written, probably by a mutating webhook: ${summarise(fields.map(formatField))}`;
  return newProblem(stored, "WriteMutated", message, { field: fields[0], severity: "warning" });
}

function differencesFrom(write: Write, stored: KubeObject): Difference[] {
  if (write.action === "delete") return [];
  if (write.action === "apply") return differencesAt([], stored, predictWrite(write, stored));
  if (isStatusWrite(write)) return differencesAt(["status"], stored.status, write.desired.status);
  const differences = differencesAt([], withoutServerFields(stored), withoutServerFields(write.desired));
  if (write.action === "create" || !write.ignoresResourceVersion) return differences;
  // Others may have changed the object since it was read, so only the fields that this write changes count.
  const own = differencesAt([], write.observed, write.desired).map(({ field }) => formatField(field));
  return differences.filter(({ field }) => own.includes(formatField(field)));
}

function withoutServerFields({ status, metadata, ...body }: KubeObject): unknown {
  const { resourceVersion, generation, managedFields, ...written } = metadata;
  return { ...body, metadata: written };
}

function differencesAt(field: FieldPath, stored: unknown, wanted: unknown): Difference[] {
  if (sameJson(stored, wanted)) return [];
  if (isRecord(stored) && isRecord(wanted)) {
    const keys = Object.keys({ ...stored, ...wanted });
    return keys.flatMap((key) => differencesAt([...field, key], ownField(stored, key), ownField(wanted, key)));
  }
  if (Array.isArray(stored) && Array.isArray(wanted) && stored.length === wanted.length) {
    return wanted.flatMap((item, index) => differencesAt([...field, index], stored[index], item));
  }
  return [{ field, wanted }];
}
