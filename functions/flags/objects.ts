// What the objects that this function applies have in common.
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import type { KubeObject, Metadata } from "../../shared/api/object.ts";
import type { Apply } from "../../shared/kube/writes.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import { MANAGED_LABEL } from "./resources.ts";

const MANAGER = "open-feature-operator";

/** The operator writes under the name of its program, which is `manager` in its image. */
const OLD_MANAGERS = [MANAGER, "manager"];

const POD = ["spec", "template"];

/** What the operator has set in these must go when it is no longer wanted. Its labels and image pull secrets stay. */
const INHERITED: Record<string, string[][]> = {
  [kinds.Deployment.kind]: [
    [...POD, "spec", "containers"],
    [...POD, "spec", "volumes"],
    [...POD, "spec", "serviceAccountName"],
    [...POD, "spec", "serviceAccount"],
  ],
  [kinds.Service.kind]: [
    ["spec", "ports"],
    ["metadata", "annotations"],
  ],
  [kinds.Ingress.kind]: [["spec"], ["metadata", "annotations"]],
  [kinds.HTTPRoute.kind]: [["spec"], ["metadata", "annotations"]],
};

export function managed(kind: Kind, metadata: Metadata, body: JsonRecord): KubeObject {
  const annotations = Object.keys(metadata.annotations ?? {}).length > 0 ? metadata.annotations : undefined;
  return { ...kind, metadata: { ...metadata, labels: { ...metadata.labels, ...MANAGED_LABEL }, annotations }, ...body };
}

export function apply(desired: KubeObject, observed: KubeObject | undefined): Apply {
  const takeovers = INHERITED[desired.kind]?.map((path) => ({ path, from: OLD_MANAGERS }));
  return { action: "apply", manager: MANAGER, observed, desired, takeovers };
}

export function servicePort(name: string, appProtocol: string, port: number, targetPort = port): JsonRecord {
  return { name, appProtocol, port, targetPort, protocol: "TCP" };
}
