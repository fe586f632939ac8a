import { type Kind, kinds, ROUTE_KINDS } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Lookup } from "../../shared/engine/steps.ts";
import { selectsNamespaces } from "../../shared/gateway-api/admission.ts";
import type { TopologyPart } from "../../shared/gateway-api/topology.ts";
import { AUTHORINO_NAME, LIMITADOR_APP_LABEL, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import { listKinds, type Reader } from "../../shared/kube/client.ts";
import { present } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { namesEnvoyProxy } from "./output/providers/envoy-proxy.ts";
import { serviceRefsOf } from "./output/providers/services.ts";
import { DEPLOYMENTS, GATEWAY_OBJECT_KINDS, PEER_AUTHENTICATION_NAME, UNSERVED_KINDS } from "./resources.ts";
import type { Snapshot } from "./snapshot.ts";

/** Outputs first, then inputs. */
export async function readSnapshot(reader: Reader, parts: TopologyPart[]): Promise<Snapshot> {
  const [authConfigs, limitadors, gatewayObjects, peerAuthentications = [], topologyObjects] = await Promise.all([
    reader.list(kinds.AuthConfig),
    reader.list(kinds.Limitador, { name: MANAGED_LIMITADOR_NAME }),
    Promise.all(GATEWAY_OBJECT_KINDS.map((kind) => reader.list(kind))),
    reader.list(kinds.PeerAuthentication, { name: PEER_AUTHENTICATION_NAME }),
    readTopologyObjects(reader, parts),
  ]);
  const [policies, routes, gateways, listenerSets, gatewayClasses, telemetryPolicies, unservedPolicies] =
    await Promise.all([
      listKinds(reader, [kinds.RateLimitPolicy, kinds.TokenRateLimitPolicy]),
      listKinds(reader, ROUTE_KINDS),
      reader.list(kinds.Gateway),
      listKinds(reader, [kinds.ListenerSet, kinds.XListenerSet]),
      listKinds(reader, [kinds.GatewayClass]),
      listKinds(reader, [kinds.TelemetryPolicy]),
      listKinds(reader, UNSERVED_KINDS),
    ]);
  // These are read after the routes, so that no route is seen without the Namespace or the AuthPolicy that was made for it.
  const [
    installation,
    authPolicies,
    oidcPolicies,
    planPolicies,
    referenceGrants,
    namespaces,
    gatewayServices,
    envoyProxies,
  ] = await Promise.all([
    readInstallation(reader, authConfigs !== undefined),
    reader.list(kinds.AuthPolicy),
    listKinds(reader, [kinds.OIDCPolicy]),
    listKinds(reader, [kinds.PlanPolicy]),
    listKinds(reader, [kinds.ReferenceGrant]),
    [...(gateways ?? []), ...listenerSets].some(selectsNamespaces) ? listKinds(reader, [kinds.Namespace]) : [],
    Promise.all((gateways ?? []).flatMap(serviceRefsOf).map((ref) => reader.get(ref))),
    [...gatewayClasses, ...(gateways ?? [])].some(namesEnvoyProxy) ? listKinds(reader, [kinds.EnvoyProxy]) : [],
  ]);
  const isInstalled = (kind: Kind): boolean => Boolean(gatewayObjects[GATEWAY_OBJECT_KINDS.indexOf(kind)]);
  return {
    installed: {
      gatewayApi: Boolean(gateways),
      istio: isInstalled(kinds.EnvoyFilter),
      envoyGateway: isInstalled(kinds.EnvoyPatchPolicy),
      limitador: Boolean(limitadors),
      authorino: Boolean(installation.authorinos),
      authPolicy: Boolean(authPolicies),
    },
    kuadrants: installation.kuadrants,
    gatewayClasses,
    gateways: gateways ?? [],
    gatewayServices: present(gatewayServices),
    envoyProxies,
    listenerSets,
    routes,
    namespaces,
    policies: [...policies, ...(authPolicies ?? [])],
    oidcPolicies,
    planPolicies,
    telemetryPolicies,
    unservedPolicies,
    referenceGrants,
    limitadors: limitadors ?? [],
    authorinos: installation.authorinos ?? [],
    authConfigs: (installation.authorinos && authConfigs) ?? [],
    deployments: installation.deployments,
    gatewayObjects: present(gatewayObjects).flat(),
    peerAuthentications,
    topologyObjects,
  };
}

/** These are the only reads that may fail, since the topology is only a picture and must not hold up limits. */
async function readTopologyObjects(reader: Reader, parts: TopologyPart[]): Promise<Snapshot["topologyObjects"]> {
  try {
    return { value: (await Promise.all(parts.map((part) => readTopologyPart(reader, part)))).flat() };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

export async function readTopologyPart(reader: Reader, { policyKind, others }: TopologyPart): Promise<KubeObject[]> {
  const list = async ({ kind, ...selector }: Lookup): Promise<KubeObject[]> =>
    (await reader.list(kind, selector)) ?? [];
  const policies = await list({ kind: policyKind });
  if (policies.length === 0) return [];
  return [policies, ...(await Promise.all(others.map((lookup) => list({ ...lookup, metadataOnly: true }))))].flat();
}

interface Installation extends Pick<Snapshot, "kuadrants" | "deployments"> {
  /** Undefined if a CRD of Authorino's is not installed. */
  authorinos: KubeObject[] | undefined;
}

/** This comes last, since on a new installation the servers are made while the routes are read. */
async function readInstallation(reader: Reader, hasAuthConfigs: boolean): Promise<Installation> {
  const authorinos = hasAuthConfigs ? await reader.list(kinds.Authorino, { name: AUTHORINO_NAME }) : undefined;
  const deployments = await Promise.all([
    reader.list(kinds.Deployment, { labels: LIMITADOR_APP_LABEL, name: DEPLOYMENTS.limitador }),
    ...(authorinos ?? []).map(({ metadata: { namespace } }) =>
      reader.list(kinds.Deployment, { namespace, name: DEPLOYMENTS.authorino }),
    ),
  ]);
  return { authorinos, deployments: present(deployments).flat(), kuadrants: await listKinds(reader, [kinds.Kuadrant]) };
}
