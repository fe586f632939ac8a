// A flagd-proxy for one namespace. It hands any flags that it can read to whoever asks, so no two namespaces share one.
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { containerPorts, probesOn, resourcesOf, SECURITY_CONTEXT } from "../../shared/flagd/container.ts";
import { PROXY, READS_API } from "../../shared/flagd/names.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import { managed, servicePort } from "./objects.ts";

export function proxyObjects(namespace: string, settings: Settings): KubeObject[] {
  const { name, port, managementPort } = PROXY;
  const labels = { "app.kubernetes.io/name": name };
  const object = (kind: Kind, spec: JsonRecord): KubeObject => managed(kind, { namespace, name, labels }, { spec });
  const container = {
    name: "flagd-proxy",
    image: `${settings.FLAGD_PROXY_IMAGE}:${settings.FLAGD_PROXY_TAG}`,
    args: ["start", "--port", `${port}`, "--management-port", `${managementPort}`],
    ports: containerPorts({ sync: port, management: managementPort }),
    ...probesOn(managementPort),
    resources: { requests: resourcesOf(settings).requests },
    securityContext: SECURITY_CONTEXT,
  };
  const template = {
    metadata: { labels, annotations: { [READS_API]: "true" } },
    spec: { automountServiceAccountToken: true, containers: [container] },
  };
  return [
    object(kinds.NetworkPolicy, {
      podSelector: { matchLabels: labels },
      policyTypes: ["Ingress"],
      ingress: [{ from: [{ podSelector: {} }] }],
    }),
    object(kinds.Deployment, {
      replicas: settings.FLAGD_PROXY_REPLICA_COUNT,
      selector: { matchLabels: labels },
      template,
    }),
    object(kinds.Service, { selector: labels, ports: [servicePort("sync", "grpc", port)] }),
  ];
}
