import { kinds } from "../../shared/api/kinds.ts";
import { controllerOf, type KubeObject } from "../../shared/api/object.ts";
import type { OverlayClient } from "../../shared/kube/overlay-client.ts";
import { fieldAt, isRecord, type JsonRecord, recordAt, sameJson } from "../../shared/util/json.ts";
import { makesPods } from "./pods.ts";

/** Stores an object as applying it would. Returns it, unless it is a workload whose pods stay as they are. */
export async function layOver(client: OverlayClient, written: KubeObject): Promise<KubeObject[]> {
  const live = await client.get(written);
  if (!live) return [client.put(withSecretData(written))];
  const { metadata, status } = live;
  const labels = { ...metadata.labels, ...written.metadata.labels };
  const annotations = { ...metadata.annotations, ...written.metadata.annotations };
  const specOf = (object: KubeObject): JsonRecord => recordAt(object, ["spec"]);
  const stored = client.put({
    ...withSecretData(written),
    metadata: { ...metadata, labels, annotations },
    spec: written.spec && isKuadrants(live) ? { ...specOf(live), ...specOf(written) } : written.spec,
    status,
  });
  return makesPods(written) && keepsItsPods(live, written) ? [] : [stored];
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
  const [before, after] = [live, written].map((object) => fieldAt(object, ["spec", "template"]));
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
