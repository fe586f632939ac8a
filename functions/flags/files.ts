// The ConfigMaps that hold flags for the provider `file`.
import { kinds } from "../../shared/api/kinds.ts";
import {
  formatRef,
  isLivePod,
  type KubeObject,
  nameOf,
  type Ref,
  refTo,
  withController,
} from "../../shared/api/object.ts";
import type { FlagSpec } from "../../shared/api/openfeature/flagd.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../shared/api/problem.ts";
import { find, type Steps, write } from "../../shared/engine/steps.ts";
import { fileOf, referenceTo } from "../../shared/flagd/names.ts";
import { createOrUpdate, updateField, type Write } from "../../shared/kube/writes.ts";
import { fieldAt, listAt, stringifyJson, withField } from "../../shared/util/json.ts";
import { MANAGED_LABEL } from "./resources.ts";

/** Names the FeatureFlag that a ConfigMap was made from. The OpenFeature Operator sets it too. */
const MADE_FROM = "openfeature.dev/featureflag";

const LARGEST_FILE_BYTES = 1_048_000;

export function configMapFor(flag: Ref, namespace: string): Ref {
  return refTo(kinds.ConfigMap, namespace, fileOf(flag, namespace).configMap);
}

/** Undefined for any other object. */
export function flagBehind({ kind, metadata }: KubeObject): Ref | undefined {
  const name = kind === kinds.ConfigMap.kind && metadata.annotations?.[MADE_FROM];
  return name ? referenceTo(kinds.FeatureFlag, name, metadata.namespace ?? "") : undefined;
}

/** `stored` is the ConfigMap that has the file's name, whoever made it. */
export function planFile(
  flag: KubeObject,
  flagSpec: FlagSpec,
  namespace: string,
  stored: KubeObject | undefined,
): { write?: Write; problem?: Problem } {
  if (stored && !flagBehind(stored))
    return {
      problem: newProblem(flag, "NotOwned", `${formatRef(stored)} belongs to someone else, and pods get its content`),
    };
  const text = stringifyJson(flagSpec);
  if (Buffer.byteLength(text) > LARGEST_FILE_BYTES)
    return {
      problem: newProblem(
        flag,
        TOO_LARGE,
        `spec.flagSpec: its file would be over the limit of ${LARGEST_FILE_BYTES} bytes`,
      ),
    };

  const { key } = fileOf(flag, namespace);
  const isCopy = flag.metadata.namespace !== namespace;
  const base: KubeObject = stored ?? { ...configMapFor(flag, namespace) };
  const labels = { ...base.metadata.labels, ...MANAGED_LABEL };
  const annotations = { ...base.metadata.annotations, [MADE_FROM]: isCopy ? nameOf(flag) : flag.metadata.name };
  const marked = { ...base, metadata: { ...base.metadata, labels, annotations } };
  return {
    write: createOrUpdate(stored, withField(isCopy ? marked : withController(flag, marked), ["data", key], text)),
  };
}

/** The kubelet updates a pod's files at once when the pod changes, and otherwise only within a minute or so. */
export function* refreshPods(changed: KubeObject[], namespace: string): Steps {
  if (changed.length === 0) return;
  const pods = yield* find([{ kind: kinds.Pod, namespace }]);
  const refreshes = pods.filter(isLivePod).flatMap((pod): Write | [] => {
    const mounted = listAt(pod, ["spec", "volumes"]).map((volume) => fieldAt(volume, ["configMap", "name"]));
    const files = changed.filter(({ metadata }) => mounted.includes(metadata.name));
    const version = files.map(({ metadata }) => metadata.resourceVersion).join();
    const refresh = updateField(pod, ["metadata", "annotations", "sluice/flags-version"], version);
    return files.length > 0 ? { ...refresh, ignoresResourceVersion: true, quiet: true } : [];
  });
  yield* write(refreshes);
}
