// Sluice creates the Authorino and passes the Kuadrant's tracing on to it. Everything else in it is the user's.
import { kinds } from "../../shared/api/kinds.ts";
import type { KuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import { controllerReference, type KubeObject, refTo } from "../../shared/api/object.ts";
import { AUTHORINO_NAME } from "../../shared/kuadrant/names.ts";
import { isApplyBy, managersOf } from "../../shared/kube/field-ownership.ts";
import type { Apply } from "../../shared/kube/writes.ts";
import { fieldAt, recordAt, sameJson, withField } from "../../shared/util/json.ts";
import { MANAGER } from "./managed-limitador.ts";

const INITIAL_SPEC = {
  clusterWide: true,
  supersedingHostSubsets: true,
  listener: { tls: { enabled: false } },
  oidcServer: { tls: { enabled: false } },
};

const INITIAL_FIELDS = [
  ["metadata", "ownerReferences"],
  ["spec", "clusterWide"],
  ["spec", "supersedingHostSubsets"],
  ["spec", "listener", "tls"],
  ["spec", "oidcServer", "tls"],
];

const TRACING = ["spec", "tracing"];

/** kuadrant-operator creates the Authorino under the name of its program, which is `manager` in its image. */
const OWN_MANAGERS = [MANAGER, "manager"];

/** Undefined if the Authorino is as it should be. */
export function applyAuthorino(
  kuadrant: KubeObject,
  spec: KuadrantSpec,
  observed: KubeObject | undefined,
): Apply | undefined {
  const { defaultEndpoint: endpoint, insecure = false } = spec.observability?.tracing ?? {};
  const tracing = endpoint ? { endpoint, insecure } : undefined;
  const bare: KubeObject = { ...refTo(kinds.Authorino, kuadrant.metadata.namespace, AUTHORINO_NAME) };
  const apply = (desired: KubeObject): Apply => ({ action: "apply", manager: MANAGER, observed, desired });
  if (!observed) {
    const owned = withField(bare, ["metadata", "ownerReferences"], [controllerReference(kuadrant)]);
    return apply({ ...owned, spec: { ...INITIAL_SPEC, tracing } });
  }

  const stored = recordAt(observed, TRACING);
  const current = stored.endpoint ? { endpoint: stored.endpoint, insecure: stored.insecure ?? false } : undefined;
  if (sameJson(current, tracing) || (current && hasUsersTracing(observed))) return undefined;
  // An apply removes the fields that its manager owns and leaves out, so those are repeated as they are stored.
  const owned = INITIAL_FIELDS.filter((field) => managersOf(observed, field).some((one) => isApplyBy(MANAGER, one)));
  const kept = owned.reduce((object, field) => withField(object, field, fieldAt(observed, field)), bare);
  // The CRD demands an endpoint beside any tags of the user's, and an empty one means none.
  return apply(withField(kept, TRACING, tracing ?? { endpoint: "", insecure: false }));
}

function hasUsersTracing(authorino: KubeObject): boolean {
  const ofEndpoint = managersOf(authorino, [...TRACING, "endpoint"]);
  const ofInsecure = managersOf(authorino, [...TRACING, "insecure"]);
  return (
    ofEndpoint.length === 0 ||
    [...ofEndpoint, ...ofInsecure].some(({ manager = "" }) => !OWN_MANAGERS.includes(manager))
  );
}
