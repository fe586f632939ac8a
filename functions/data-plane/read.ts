import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/api/kuadrant/limitador.ts";
import { POLICY_KINDS } from "../../shared/api/kuadrant/rate-limit-policy.ts";
import { refTo } from "../../shared/api/object.ts";
import { MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/installation.ts";
import type { Reader } from "../../shared/kube/client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { FOREIGN_POLICY_KINDS } from "./frozen.ts";
import { GATEWAY_OBJECT_KINDS } from "./gateway-objects.ts";
import { LIMITADOR_DEPLOYMENT, PEER_AUTHENTICATION_NAME } from "./mtls.ts";
import type { Snapshot } from "./snapshot.ts";
import { TOPOLOGY_NAME } from "./topology.ts";

export async function readSnapshot(reader: Reader, settings: Settings): Promise<Snapshot> {
  const [limitadors, gatewayObjects, peerAuthentications = [], limitadorDeployments = [], topology] = await Promise.all(
    [
      reader.list(kinds.Limitador, { name: MANAGED_LIMITADOR_NAME }),
      Promise.all(GATEWAY_OBJECT_KINDS.map((kind) => reader.list(kind))),
      reader.list(kinds.PeerAuthentication, { name: PEER_AUTHENTICATION_NAME }),
      reader.list(kinds.Deployment, { labels: LIMITADOR_APP_LABEL, name: LIMITADOR_DEPLOYMENT }),
      // The one read that may fail: a picture must not hold up limits.
      reader.get(refTo(kinds.ConfigMap, settings.OPERATOR_NAMESPACE, TOPOLOGY_NAME)).then(
        (value) => ({ value }),
        (error) => ({ problem: messageOf(error) }),
      ),
    ],
  );
  const [policies, httpRoutes = [], grpcRoutes = [], gateways, gatewayClasses = [], kuadrants = [], foreign] =
    await Promise.all([
      Promise.all(POLICY_KINDS.map((kind) => reader.list(kind))),
      reader.list(kinds.HTTPRoute),
      reader.list(kinds.GRPCRoute),
      reader.list(kinds.Gateway),
      reader.list(kinds.GatewayClass),
      reader.list(kinds.Kuadrant),
      Promise.all(FOREIGN_POLICY_KINDS.map((kind) => reader.list(kind))),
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
    routes: [...httpRoutes, ...grpcRoutes],
    policies: present(policies).flat(),
    foreignPolicies: present(foreign).flat(),
    limitadors: limitadors ?? [],
    limitadorDeployments,
    gatewayObjects: present(gatewayObjects).flat(),
    peerAuthentications,
    topology,
  };
}
