// The keys and names on which the pod webhook and the flags function must agree.
import type { Kind } from "../api/kinds.ts";
import { hashedName } from "../api/names.ts";
import { nameOf, type Ref, refTo } from "../api/object.ts";
import type { Settings } from "../runtime/settings.ts";

/** A pod's annotation, which lists FeatureFlagSources. */
export const SOURCES_ANNOTATION = "openfeature.dev/featureflagsource";

/** These mark the pods whose flagd reads FeatureFlags from the API server, or from the namespace's proxy. */
export const READS_API = "openfeature.dev/allowkubernetessync";
export const READS_PROXY = "sluice/flagd-proxy";

export const PROXY = { name: "sluice-flagd-proxy", port: 8015, managementPort: 8016 };

/** `namespace/name`, or a name in this namespace. */
export function referenceTo(kind: Kind, text: string, namespace: string): Ref {
  const [, inNamespace = namespace, name = text] = /^([^/]*)\/([^/]*)$/.exec(text) ?? [];
  return refTo(kind, inNamespace, name);
}

export function isShared(namespace: string | undefined, { SLUICE_FLAGS_SHARED_NAMESPACES: shared }: Settings): boolean {
  return shared.includes(namespace ?? "") || shared.includes("*");
}

export function mayUse(namespace: string, { metadata }: Ref, settings: Settings): boolean {
  return metadata.namespace === namespace || isShared(metadata.namespace, settings);
}

export const NOT_SHARED = "is in another namespace, which SLUICE_FLAGS_SHARED_NAMESPACES does not list";

/** Where the pods of a namespace find a FeatureFlag's file. A pod cannot mount another namespace's ConfigMap, so it gets a copy. */
export function fileOf(flag: Ref, namespace: string): { configMap: string; folder: string; key: string } {
  const { namespace: home, name } = flag.metadata;
  const configMap = home === namespace ? name : hashedName(`${home}-${name}`, nameOf(flag));
  return { configMap, folder: `/etc/flagd/${home}_${name}`, key: `${home}_${name}.flagd.json` };
}
