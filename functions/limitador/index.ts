import { kinds } from "../../shared/api/kinds.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/api/limitador.ts";
import { type Metadata, qualifiedName } from "../../shared/api/object.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import type { Settings } from "../../shared/settings.ts";
import { planLimitador } from "./plan.ts";
import { readLimitador } from "./read.ts";
import { RESOURCE_LABEL, type Snapshot } from "./server.ts";

const OWNED_KINDS = [
  kinds.Deployment,
  kinds.Service,
  kinds.ConfigMap,
  kinds.PersistentVolumeClaim,
  kinds.PodDisruptionBudget,
  kinds.Pod,
];

function labelledKeys({ namespace, labels }: Metadata): string[] {
  const name = labels?.[RESOURCE_LABEL];
  return name ? [qualifiedName({ namespace, name })] : [];
}

/** Runs a Limitador server for each Limitador resource, and gets its limits to the pods at once. */
export function limitador(settings: Settings): Reconciler<Snapshot | undefined> {
  return {
    name: "limitador",
    scope: "object",
    watches: [
      { kind: kinds.Limitador, keys: (metadata) => [qualifiedName(metadata)] },
      ...OWNED_KINDS.map((kind) => ({ kind, selector: { labels: LIMITADOR_APP_LABEL }, keys: labelledKeys })),
    ],
    read: readLimitador,
    plan: (snapshot, now) => (snapshot ? planLimitador(snapshot, settings, now) : { writes: [] }),
  };
}
