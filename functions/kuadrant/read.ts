import { kinds } from "../../shared/api/kinds.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import type { Reader } from "../../shared/kube/client.ts";
import type { Snapshot } from "./reconcile.ts";

export async function readKuadrants(reader: Reader): Promise<Snapshot> {
  const [limitadors, authorinos] = await Promise.all([
    reader.list(kinds.Limitador, { name: MANAGED_LIMITADOR_NAME }),
    reader.list(kinds.Authorino, { name: AUTHORINO_NAME }),
  ]);
  const [kuadrants = [], gatewayApi, istio, envoyGateway, authorino, authPolicies] = await Promise.all([
    reader.list(kinds.Kuadrant),
    reader.serves(kinds.Gateway),
    reader.serves(kinds.EnvoyFilter),
    reader.serves(kinds.EnvoyPatchPolicy),
    authorinos !== undefined && reader.serves(kinds.AuthConfig),
    reader.list(kinds.AuthPolicy, { firstOnly: true }),
  ]);
  return {
    kuadrants,
    limitadors: limitadors ?? [],
    authorinos: authorinos ?? [],
    hasAuthPolicy: Boolean(authPolicies?.length),
    installed: { gatewayApi, istio, envoyGateway, limitador: Boolean(limitadors), authorino },
  };
}
