import { kinds } from "../../shared/api/kinds.ts";
import type { KuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import { delegableFields } from "../../shared/api/kuadrant/limitador.ts";
import { controllerReference, type KubeObject } from "../../shared/api/object.ts";
import {
  LIMITADOR_APP_LABEL,
  MANAGED_LIMITADOR_NAME,
  RESOURCE_LABEL,
  TRACE_ANNOTATIONS,
} from "../../shared/kuadrant/names.ts";
import { isApplyBy, managersOf } from "../../shared/kube/field-ownership.ts";
import { type Apply, type Update, update } from "../../shared/kube/writes.ts";
import { fieldAt, withField } from "../../shared/util/json.ts";

/** The field manager has kuadrant-operator's name, so that Sluice inherits its fields at a take-over. */
export const MANAGER = "kuadrant-operator";
export const LIMITADOR_POD_LABELS = { ...LIMITADOR_APP_LABEL, [RESOURCE_LABEL]: MANAGED_LIMITADOR_NAME };
const TRACING_ENDPOINT = ["spec", "tracing", "endpoint"];

export function applyLimitador(kuadrant: KubeObject, spec: KuadrantSpec, observed: KubeObject | undefined): Apply {
  const endpoint = spec.observability?.tracing?.defaultEndpoint;
  const { namespace } = kuadrant.metadata;
  const desired = {
    ...kinds.Limitador,
    metadata: { namespace, name: MANAGED_LIMITADOR_NAME, ownerReferences: [controllerReference(kuadrant)] },
    spec: {
      metricLabelsDefault: "descriptors[1]",
      tracing: endpoint && !(observed && hasUsersEndpoint(observed)) ? { endpoint } : undefined,
    },
  };
  return { action: "apply", manager: MANAGER, observed, desired };
}

function hasUsersEndpoint(limitador: KubeObject): boolean {
  if (fieldAt(limitador, TRACING_ENDPOINT) === undefined) return false;
  const managers = managersOf(limitador, TRACING_ENDPOINT);
  return managers.length === 0 || managers.some((entry) => !isApplyBy(MANAGER, entry));
}

/** An update, since an apply would leave a user's `storage.redis` beside `storage.disk`, and remove unset fields. */
export function delegateFields(spec: KuadrantSpec, observed: KubeObject): Update {
  const wanted = (field: string): unknown => fieldAt(spec.limitador, [field]);
  const isFull = spec.limitadorManagement === "Full";
  const fields = Object.keys(delegableFields).filter((field) => isFull || wanted(field) !== undefined);
  const desired = fields.reduce((limitador, field) => withField(limitador, ["spec", field], wanted(field)), observed);
  return update(observed, TRACE_ANNOTATIONS.reduce(withoutAnnotation, desired));
}

function withoutAnnotation(object: KubeObject, key: string): KubeObject {
  return withField(object, ["metadata", "annotations", key], undefined);
}
