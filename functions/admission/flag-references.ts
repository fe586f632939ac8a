import { kinds } from "../../shared/api/kinds.ts";
import type { Ref } from "../../shared/api/object.ts";
import { mayUse, NOT_SHARED, referenceTo, SOURCES_ANNOTATION } from "../../shared/flagd/names.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { splitList } from "../../shared/util/collections.ts";
import { type Pod, Refusal } from "./pod.ts";

const ENABLED = "openfeature.dev/enabled";
export const FLAG_KEYS = {
  enabled: ENABLED,
  sidecar: SOURCES_ANNOTATION,
  inProcess: "openfeature.dev/inprocessconfiguration",
};
const MOST_REFERENCES = 32;
const NO_SOURCE = `cannot mutate pods without a 'featureflagsource' or 'inprocessconfiguration' annotation as ${ENABLED} annotation is present with a value true`;

export interface FlagReferences {
  mode: "sidecar" | "inProcess";
  /** FeatureFlagSources or InProcessConfigurations, in order. */
  refs: Ref[];
}

/** Undefined if the pod wants no flags. Throws a `Refusal`. */
export function flagReferences(pod: Pod, namespace: string, settings: Settings): FlagReferences | undefined {
  const { annotations = {}, ownerReferences = [] } = pod.metadata;
  if (annotations[ENABLED] !== "true") return undefined;
  if (ownerReferences.length === 0) throw new Refusal(403, "static or orphaned pods cannot be mutated");
  const mode = FLAG_KEYS.sidecar in annotations ? "sidecar" : "inProcess";
  const key = FLAG_KEYS[mode];
  const list = annotations[key];
  if (list === undefined) throw new Refusal(403, NO_SOURCE);

  const items = splitList(list);
  if (items.length > MOST_REFERENCES) {
    throw new Refusal(400, `${key}: ${items.length} items, over the limit of ${MOST_REFERENCES}`);
  }
  const kind = mode === "sidecar" ? kinds.FeatureFlagSource : kinds.InProcessConfiguration;
  const refs = items.map((item) => {
    const ref = referenceTo(kind, item, namespace);
    if (!mayUse(namespace, ref, settings)) throw new Refusal(403, `${key}: ${JSON.stringify(item)} ${NOT_SHARED}`);
    return ref;
  });
  return { mode, refs };
}
