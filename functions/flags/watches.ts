import { kinds } from "../../shared/api/kinds.ts";
import type { Metadata } from "../../shared/api/object.ts";
import type { Watch, WatchedFunction } from "../../shared/engine/reconciler.ts";
import { isShared, SOURCES_ANNOTATION } from "../../shared/flagd/names.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { MANAGED_LABEL, OUTPUT_KINDS } from "./resources.ts";

const keys = ({ namespace }: Metadata): string[] => (namespace ? [namespace] : []);

export function flagsWatches(settings: Settings): WatchedFunction {
  const isReadBy = (key: string, namespace: string | undefined): boolean =>
    isShared(namespace, settings) || isShared(key, settings);
  // Only a pod can tell that its namespace uses another's FeatureFlagSource.
  const podKeys = (pod: Metadata): string[] => (pod.annotations?.[SOURCES_ANNOTATION]?.includes("/") ? keys(pod) : []);
  const ofOutputs = OUTPUT_KINDS.map(
    (kind): Watch => ({
      kind,
      selector: { labels: MANAGED_LABEL },
      keys,
      ignores: ({ generation }, hasNewGeneration) => generation !== undefined && !hasNewGeneration,
    }),
  );
  return {
    name: "flags",
    scope: "namespace",
    watches: [
      { kind: kinds.FeatureFlag, keys, isReadBy },
      { kind: kinds.FeatureFlagSource, keys, isReadBy },
      { kind: kinds.Flagd, keys },
      { kind: kinds.Pod, selector: { fields: { "spec.nodeName": "" } }, keys: podKeys },
      ...ofOutputs,
    ],
  };
}
