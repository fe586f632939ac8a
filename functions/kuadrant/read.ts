import { kinds } from "../../shared/api/kinds.ts";
import { activeKuadrant } from "../../shared/kuadrant/installation.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import type { Reader } from "../../shared/kube/client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { gatewayNamespaces } from "./gateways.ts";
import { wantsMonitors } from "./monitors.ts";
import type { Snapshot } from "./reconcile.ts";
import { MONITOR_KINDS, MONITOR_LABEL } from "./resources.ts";

export async function readKuadrants(reader: Reader, settings: Settings): Promise<Snapshot> {
  const [limitadors, authorinos, ...monitors] = await Promise.all([
    reader.list(kinds.Limitador, { name: MANAGED_LIMITADOR_NAME }),
    reader.list(kinds.Authorino, { name: AUTHORINO_NAME }),
    ...MONITOR_KINDS.map((kind) => reader.list(kind, { labels: MONITOR_LABEL })),
  ]);
  const [kuadrants = [], gatewayApi, istio, envoyGateway, authorino, authPolicies] = await Promise.all([
    reader.list(kinds.Kuadrant),
    reader.serves(kinds.Gateway),
    reader.serves(kinds.EnvoyFilter),
    reader.serves(kinds.EnvoyPatchPolicy),
    authorinos !== undefined && reader.serves(kinds.AuthConfig),
    reader.list(kinds.AuthPolicy, { firstOnly: true }),
  ]);
  const active = activeKuadrant(kuadrants, settings);
  const namespace = active?.metadata.namespace;
  const networkPolicies = (active && (await reader.list(kinds.NetworkPolicy, { namespace }))) ?? [];
  const needsGateways = wantsMonitors(active) || networkPolicies.length > 0;
  const [gateways, classes] = await Promise.all(
    [kinds.Gateway, kinds.GatewayClass].map((kind) => (needsGateways ? reader.list(kind) : [])),
  );
  return {
    kuadrants,
    monitors: monitors.every(Boolean) ? present(monitors).flat() : undefined,
    networkPolicies,
    gateways: gatewayNamespaces(gateways ?? [], classes ?? [], settings),
    limitadors: limitadors ?? [],
    authorinos: authorinos ?? [],
    hasAuthPolicy: Boolean(authPolicies?.length),
    installed: { gatewayApi, istio, envoyGateway, limitador: Boolean(limitadors), authorino },
  };
}
