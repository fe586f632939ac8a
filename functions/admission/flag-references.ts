import { kinds } from "../../shared/api/kinds.ts";
import { type Ref, refTo } from "../../shared/api/object.ts";
import { splitList } from "../../shared/util/collections.ts";
import { type Pod, Refusal } from "./pod.ts";

const ENABLED = "openfeature.dev/enabled";
const SIDECAR = "openfeature.dev/featureflagsource";
export const IN_PROCESS = "openfeature.dev/inprocessconfiguration";
export const FLAG_KEYS = { enabled: ENABLED, sidecar: SIDECAR, inProcess: IN_PROCESS };
const MOST_REFERENCES = 32;
const NO_SOURCE = `cannot mutate pods without a 'featureflagsource' or 'inprocessconfiguration' annotation as ${ENABLED} annotation is present with a value true`;

/** The InProcessConfigurations that a pod names, in order, or undefined if it wants no flags. Throws a `Refusal`. */
export function flagReferences(pod: Pod, namespace: string, shared: string[]): Ref[] | "sidecar" | undefined {
  const { annotations = {}, ownerReferences = [] } = pod.metadata;
  if (annotations[ENABLED] !== "true") return undefined;
  if (ownerReferences.length === 0) throw new Refusal(403, "static or orphaned pods cannot be mutated");
  if (SIDECAR in annotations) return "sidecar";
  const list = annotations[IN_PROCESS];
  if (list === undefined) throw new Refusal(403, NO_SOURCE);

  const items = splitList(list);
  if (items.length > MOST_REFERENCES) {
    throw new Refusal(400, `${IN_PROCESS}: ${items.length} items, over the limit of ${MOST_REFERENCES}`);
  }
  return items.map((item) => {
    const [, inNamespace = namespace, name = item] = /^([^/]*)\/([^/]*)$/.exec(item) ?? [];
    if (inNamespace !== namespace && !shared.includes(inNamespace) && !shared.includes("*")) {
      const why = "is in another namespace, which SLUICE_FLAGS_SHARED_NAMESPACES does not list";
      throw new Refusal(403, `${IN_PROCESS}: ${JSON.stringify(item)} ${why}`);
    }
    return refTo(kinds.InProcessConfiguration, inNamespace, name);
  });
}
