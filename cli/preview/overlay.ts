import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { controllerOf, type KubeObject, LAST_APPLIED, textMap } from "../../shared/api/object.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { managersOf } from "../../shared/kube/field-ownership.ts";
import { fieldAt, isRecord, type JsonRecord, recordAt, sameJson } from "../../shared/util/json.ts";
import type { OverlayClient } from "./overlay-client.ts";
import { makesPods } from "./pods.ts";

/** Stores an object as applying it would. `earlier` is what was applied before, if that is not recorded in the object. */
export async function layOver(
  client: OverlayClient,
  written: KubeObject,
  earlier?: KubeObject,
): Promise<{ stored: KubeObject; keepsPods?: boolean }> {
  const live = await client.get(written);
  if (!live) return { stored: client.put(withSecretData(written)) };
  const { metadata, status } = live;
  const applied = earlier ?? parseJsonAs(z.unknown(), metadata.annotations?.[LAST_APPLIED] ?? "").value;
  // An apply removes what the one before it set, and leaves what others have added.
  const merged = (...path: string[]): JsonRecord => {
    const isApplied = (key: string): boolean =>
      fieldAt(applied, [...path, key]) !== undefined ||
      (path[0] === "metadata" && managersOf(live, [...path, key]).some(({ operation }) => operation === "Apply"));
    const kept = Object.entries(recordAt(live, path)).filter(([key]) => !isApplied(key));
    return { ...Object.fromEntries(kept), ...recordAt(written, path) };
  };
  const labels = textMap.parse(merged("metadata", "labels"));
  const annotations = textMap.parse(merged("metadata", "annotations"));
  const stored = client.put({
    ...withSecretData(written),
    metadata: { ...metadata, labels, annotations },
    spec: written.spec && isKuadrants(live) ? merged("spec") : written.spec,
    status,
  });
  return { stored, keepsPods: makesPods(written) && keepsItsPods(live, written) };
}

/** Most of such a Limitador's spec is Sluice's own, and in no file. */
function isKuadrants(live: KubeObject): boolean {
  return live.kind === kinds.Limitador.kind && controllerOf(live)?.kind === kinds.Kuadrant.kind;
}

/** Only the keys are ever read. */
function withSecretData({ stringData, ...object }: KubeObject): KubeObject {
  return stringData ? { ...object, data: { ...recordAt(object, ["data"]), ...recordAt(stringData, []) } } : object;
}

function keepsItsPods(live: KubeObject, written: KubeObject): boolean {
  const before = fieldAt(live, ["spec", "template"]);
  const after = fieldAt(written, ["spec", "template"]);
  const keysOf = (template: unknown): string[] =>
    Object.keys(recordAt(template, ["metadata", "annotations"]))
      .filter((key) => /^(keptn\.sh|openfeature\.dev)\//.test(key))
      .sort();
  return includes(before, after) && sameJson(keysOf(before), keysOf(after));
}

/** What is stored has the API server's defaults besides. */
function includes(stored: unknown, written: unknown): boolean {
  if (Array.isArray(stored) && Array.isArray(written)) {
    return stored.length === written.length && written.every((item, index) => includes(stored[index], item));
  }
  if (!isRecord(written)) return `${stored}` === `${written}`;
  return Object.entries(written).every(([key, value]) => includes(fieldAt(stored, [key]), value));
}
