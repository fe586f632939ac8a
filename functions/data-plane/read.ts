import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/api/kuadrant/limitador.ts";
import { type KubeObject, refTo } from "../../shared/api/object.ts";
import { selectsNamespaces } from "../../shared/gateway-api/admission.ts";
import { MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/installation.ts";
import type { Reader } from "../../shared/kube/client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { LIMITADOR_DEPLOYMENT, PEER_AUTHENTICATION_NAME } from "./mtls.ts";
import { SERVED_KINDS, UNSERVED_KINDS } from "./policy-kinds.ts";
import { GATEWAY_OBJECT_KINDS } from "./providers/all.ts";
import { serviceRefsOf } from "./providers/services.ts";
import type { Snapshot } from "./snapshot.ts";
import { TOPOLOGY_NAME } from "./topology.ts";

/** Outputs first, then inputs. */
export async function readSnapshot(reader: Reader, settings: Settings): Promise<Snapshot> {
  // This is the only read that may fail, since the topology is only a picture and must not hold up limits.
  const topologyRead = reader.get(refTo(kinds.ConfigMap, settings.OPERATOR_NAMESPACE, TOPOLOGY_NAME));
  const [limitadors, gatewayObjects, peerAuthentications = [], deployments = [], topology] = await Promise.all([
    reader.list(kinds.Limitador, { name: MANAGED_LIMITADOR_NAME }),
    Promise.all(GATEWAY_OBJECT_KINDS.map((kind) => reader.list(kind))),
    reader.list(kinds.PeerAuthentication, { name: PEER_AUTHENTICATION_NAME }),
    reader.list(kinds.Deployment, { labels: LIMITADOR_APP_LABEL, name: LIMITADOR_DEPLOYMENT }),
    topologyRead.then((value) => ({ value })).catch((error) => ({ problem: messageOf(error) })),
  ]);
  const listAll = async (listed: Kind[]): Promise<KubeObject[]> =>
    present(await Promise.all(listed.map((kind) => reader.list(kind)))).flat();
  const [policies, routes, gateways, listenerSets, gatewayClasses, kuadrants, unservedPolicies] = await Promise.all([
    listAll(SERVED_KINDS),
    listAll([kinds.HTTPRoute, kinds.GRPCRoute]),
    reader.list(kinds.Gateway),
    listAll([kinds.ListenerSet, kinds.XListenerSet]),
    listAll([kinds.GatewayClass]),
    listAll([kinds.Kuadrant]),
    listAll(UNSERVED_KINDS),
  ]);
  // Namespaces are read after the routes, so that no route's Namespace is missing.
  const [namespaces, gatewayServices] = await Promise.all([
    [...(gateways ?? []), ...listenerSets].some(selectsNamespaces) ? listAll([kinds.Namespace]) : [],
    Promise.all((gateways ?? []).flatMap(serviceRefsOf).map((ref) => reader.get(ref))),
  ]);
  const isInstalled = (kind: Kind): boolean => Boolean(gatewayObjects[GATEWAY_OBJECT_KINDS.indexOf(kind)]);
  return {
    installed: {
      gatewayApi: Boolean(gateways),
      istio: isInstalled(kinds.EnvoyFilter),
      envoyGateway: isInstalled(kinds.EnvoyPatchPolicy),
      limitador: Boolean(limitadors),
    },
    kuadrants,
    gatewayClasses,
    gateways: gateways ?? [],
    gatewayServices: present(gatewayServices),
    listenerSets,
    routes,
    namespaces,
    policies,
    unservedPolicies,
    limitadors: limitadors ?? [],
    limitadorDeployments: deployments,
    gatewayObjects: present(gatewayObjects).flat(),
    peerAuthentications,
    topology,
  };
}
