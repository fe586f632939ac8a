import { kinds } from "../../shared/api/kinds.ts";
import { isObjectName } from "../../shared/api/names.ts";
import { type Metadata, qualifiedName } from "../../shared/api/object.ts";
import type { WatchedFunction } from "../../shared/engine/reconciler.ts";
import { LIMITADOR_APP_LABEL, RESOURCE_LABEL } from "../../shared/kuadrant/names.ts";

const { Deployment, Service, ConfigMap, PersistentVolumeClaim, PodDisruptionBudget } = kinds;
export const OWNED_KINDS = [Deployment, Service, ConfigMap, PersistentVolumeClaim, PodDisruptionBudget];
const OWN_LABEL = { labels: LIMITADOR_APP_LABEL };

function labelledKeys({ namespace, labels }: Metadata): string[] {
  const name = labels?.[RESOURCE_LABEL];
  // A label's value need not be a valid name, and a message with such a key would become a dead letter.
  return name && isObjectName(name) ? [qualifiedName({ namespace, name })] : [];
}

export const limitadorWatches: WatchedFunction = {
  name: "limitador",
  scope: "object",
  watches: [
    { kind: kinds.Limitador, keys: (metadata) => [qualifiedName(metadata)] },
    ...[...OWNED_KINDS, kinds.Pod].map((kind) => ({ kind, selector: OWN_LABEL, keys: labelledKeys })),
  ],
};
