// Kuadrant after 1.5 lets only the namespaces of gateways reach Limitador and Authorino. Once it is stopped, nothing adds
// a new gateway's, whose requests would go uncounted. NetworkPolicies add up, so Sluice keeps two of its own beside them.
import { kinds } from "../../shared/api/kinds.ts";
import { controllerReference, hasLabels, type KubeObject } from "../../shared/api/object.ts";
import { NAME_LABEL } from "../../shared/gateway-api/admission.ts";
import { besideKuadrant } from "../../shared/kuadrant/installation.ts";
import { AUTHORINO_NAME } from "../../shared/kuadrant/names.ts";
import { remove, type Write } from "../../shared/kube/writes.ts";
import { present, unique } from "../../shared/util/collections.ts";
import { fieldAt, listAt, recordAt } from "../../shared/util/json.ts";
import type { GatewayNamespaces } from "./gateways.ts";
import { LIMITADOR_POD_LABELS, MANAGER } from "./managed-limitador.ts";
import { GATEWAY_ACCESS } from "./resources.ts";

const ENVOY_GATEWAY_NAMESPACE = "envoy-gateway-system";

/** Whether kuadrant-operator or its chart made it. */
export function isKuadrantsPolicy(policy: KubeObject): boolean {
  const { name, ownerReferences = [] } = policy.metadata;
  const isMarked =
    name.startsWith("kuadrant-") ||
    hasLabels(policy, { "app.kubernetes.io/managed-by": "kuadrant-operator" }) ||
    ownerReferences.some(({ kind }) => kind === kinds.Kuadrant.kind);
  return isMarked && !Object.values(GATEWAY_ACCESS).includes(name);
}

interface AccessInputs {
  networkPolicies: KubeObject[];
  limitador: KubeObject | undefined;
  authorino: KubeObject | undefined;
  gateways: GatewayNamespaces;
}

/** A policy isolates the pods that it selects, so there is none unless Kuadrant has isolated them already. */
export function admitGateways(kuadrant: KubeObject, inputs: AccessInputs): Write[] {
  const { namespace } = kuadrant.metadata;
  const { istio, envoyGateway } = inputs.gateways;
  const values = unique([...istio, ...envoyGateway, ...envoyGateway.map(() => ENVOY_GATEWAY_NAMESPACE)]).sort();
  const theirs = inputs.networkPolicies.filter((one) => one.metadata.namespace === namespace && isKuadrantsPolicy(one));
  const policyFor = (name: string, labels: Record<string, string>, port: unknown): Write | undefined => {
    const stored = besideKuadrant(kuadrant, name, inputs.networkPolicies);
    if (values.length === 0 || !theirs.some((one) => isolates(one, labels))) return stored && remove(stored);
    const from = [{ namespaceSelector: { matchExpressions: [{ key: NAME_LABEL, operator: "In", values }] } }];
    const spec = {
      podSelector: { matchLabels: labels },
      policyTypes: ["Ingress"],
      ingress: [{ from, ports: [{ port, protocol: "TCP" }] }],
    };
    const metadata = { namespace, name, ownerReferences: [controllerReference(kuadrant)] };
    return { action: "apply", manager: MANAGER, observed: stored, desired: { ...kinds.NetworkPolicy, metadata, spec } };
  };
  return present([
    policyFor(
      GATEWAY_ACCESS.limitador,
      LIMITADOR_POD_LABELS,
      fieldAt(inputs.limitador, ["spec", "listener", "grpc", "port"]) ?? 8081,
    ),
    policyFor(
      GATEWAY_ACCESS.authorino,
      { "authorino-resource": AUTHORINO_NAME },
      fieldAt(inputs.authorino, ["spec", "listener", "ports", "grpc"]) ?? 50051,
    ),
  ]);
}

/** The pods have more labels than these, so a policy that asks for one of them counts. */
function isolates(policy: KubeObject, labels: Record<string, string>): boolean {
  const selector = recordAt(policy, ["spec", "podSelector"]);
  const selects =
    Object.keys(selector).length === 0 ||
    Object.entries(labels).some(([key, value]) => fieldAt(selector, ["matchLabels", key]) === value);
  return selects && listAt(policy, ["spec", "policyTypes"]).includes("Ingress");
}
