import { crdNameOf, type Kind, kinds } from "../../shared/api/kinds.ts";
import { type KubeObject, refTo } from "../../shared/api/object.ts";
import type { Reader, Selector } from "../../shared/kube/client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { fieldAt, listAt } from "../../shared/util/json.ts";
import { FLAG_KINDS, MANAGED_LABEL, OUTPUT_KINDS } from "./resources.ts";
import type { Snapshot } from "./snapshot.ts";

/** Outputs first, then inputs. */
export async function readNamespace(reader: Reader, namespace: string, settings: Settings): Promise<Snapshot> {
  const list = async (kind: Kind, selector: Selector): Promise<KubeObject[]> =>
    (await reader.list(kind, selector)) ?? [];
  const outputs = await Promise.all(OUTPUT_KINDS.map((kind) => list(kind, { namespace, labels: MANAGED_LABEL })));
  const reach = settings.SLUICE_FLAGS_SHARED_NAMESPACES.length > 0 ? {} : { namespace };
  const [flags, sources, servers, pods, hasRoutes] = await Promise.all([
    list(kinds.FeatureFlag, reach),
    list(kinds.FeatureFlagSource, reach),
    list(kinds.Flagd, { namespace }),
    list(kinds.Pod, { namespace, metadataOnly: true }),
    reader.serves(kinds.HTTPRoute),
  ]);
  return { namespace, outputs: outputs.flat(), flags, sources, servers, pods, hasRoutes };
}

/** The kinds whose CRD would drop a condition, as the OpenFeature Operator's do. */
export async function readKindsWithoutStatus(reader: Reader): Promise<string[]> {
  const found = FLAG_KINDS.map(async (kind) => {
    const crd = await reader.get(refTo(kinds.CustomResourceDefinition, undefined, crdNameOf(kind)));
    const conditions = ["schema", "openAPIV3Schema", "properties", "status", "properties", "conditions"];
    return !crd || listAt(crd, ["spec", "versions"]).some((version) => fieldAt(version, conditions)) ? [] : [kind.kind];
  });
  return (await Promise.all(found)).flat();
}
