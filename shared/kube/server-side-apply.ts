// Predicts what a server-side apply does, so that one which would change nothing is never sent.
// It knows the merge rules of the fields that Sluice applies, not those of every kind.
import { type KubeObject, objectSchema } from "../api/object.ts";
import { isRecord, type JsonRecord, ownField } from "../util/json.ts";
import { appliedFields, encodeStep, withAppliedFields, withTakeovers } from "./field-ownership.ts";
import type { Apply } from "./writes.ts";

/** Lists that merge item by item, and the fields that identify an item. Any other list is replaced whole. */
const LIST_KEYS: Record<string, string[]> = {
  claims: ["name"],
  containers: ["name"],
  env: ["name"],
  imagePullSecrets: ["name"],
  ownerReferences: ["uid"],
  ports: ["containerPort", "port", "protocol"],
  volumeMounts: ["mountPath"],
  volumes: ["name"],
};

const ATOMIC_MAPS = new Set(["selector", "podSelector", "secretKeyRef"]);

/** What `stored` would be after the apply, including the transfer of the fields that precedes it. */
export function predictWrite({ desired, manager, takeovers = [] }: Apply, stored: KubeObject): KubeObject {
  return predictApply(withTakeovers(stored, manager, takeovers), desired, manager);
}

/** `observed` with the fields of `desired`, and without those that `manager` owns but no longer sets. */
export function predictApply(observed: KubeObject, desired: KubeObject, manager: string): KubeObject {
  return objectSchema.parse(merge("", observed, desired, appliedFields(observed, manager)));
}

export function recordApply(object: KubeObject, desired: KubeObject, manager: string): KubeObject {
  const { apiVersion, kind, metadata, ...body } = desired;
  const { name, namespace, ...ownedMetadata } = metadata;
  return withAppliedFields(object, manager, fieldSet("", { ...body, metadata: ownedMetadata }));
}

type Child = { field: string; value: unknown };

/** The separately owned parts of a value, by their step in a field set. Undefined if the value is atomic. */
function childrenOf(field: string, value: unknown): Map<string, Child> | undefined {
  if (isRecord(value) && !ATOMIC_MAPS.has(field)) {
    const fields = Object.entries(value).filter(([, child]) => child !== undefined);
    return new Map(fields.map(([name, child]) => [encodeStep(name), { field: name, value: child }]));
  }
  const keys = ownField(LIST_KEYS, field);
  if (!Array.isArray(value) || !keys) return undefined;
  const stepOf = (item: JsonRecord): string => encodeStep(Object.fromEntries(keys.map((key) => [key, item[key]])));
  return new Map(value.filter(isRecord).map((item) => [stepOf(item), { field: "", value: item }]));
}

function merge(field: string, observed: unknown, desired: unknown, owned: unknown): unknown {
  const stored = childrenOf(field, observed);
  const wanted = childrenOf(field, desired);
  const ownedSteps = isRecord(owned) ? owned : {};
  if (desired === undefined && owned === undefined) return observed;
  if (!stored || (desired !== undefined && !wanted)) return desired;
  if (desired === undefined && ("." in ownedSteps || Object.keys(ownedSteps).length === 0)) return undefined;

  const children = [...new Map([...stored, ...(wanted ?? [])])].flatMap(([step, child]) => {
    const value = merge(child.field, stored.get(step)?.value, wanted?.get(step)?.value, ownedSteps[step]);
    return value === undefined ? [] : [{ ...child, value }];
  });
  if (desired === undefined && children.length === 0) return undefined;
  if (Array.isArray(observed)) return children.map((child) => child.value);
  return Object.fromEntries(children.map((child) => [child.field, child.value]));
}

function fieldSet(field: string, value: unknown): JsonRecord {
  const children = [...(childrenOf(field, value) ?? [])];
  return Object.fromEntries(children.map(([step, child]) => [step, fieldSet(child.field, child.value)]));
}
