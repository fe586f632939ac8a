import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import { type Reader, unlessForbidden } from "../../shared/kube/client.ts";
import type { Snapshot } from "./reconcile.ts";

export async function readKuadrants(reader: Reader): Promise<Snapshot> {
  const forbidden: Kind[] = [];
  const [limitadors, authorinos] = await Promise.all([
    reader.list(kinds.Limitador, { name: MANAGED_LIMITADOR_NAME }),
    unlessForbidden(reader.list(kinds.Authorino, { name: AUTHORINO_NAME }), kinds.Authorino, forbidden),
  ]);
  const mayHaveAuthorino = Boolean(authorinos) || forbidden.length > 0;
  const [kuadrants = [], gatewayApi, istio, envoyGateway, authConfigs, authPolicies] = await Promise.all([
    reader.list(kinds.Kuadrant),
    reader.serves(kinds.Gateway),
    reader.serves(kinds.EnvoyFilter),
    reader.serves(kinds.EnvoyPatchPolicy),
    mayHaveAuthorino && unlessForbidden(reader.serves(kinds.AuthConfig), kinds.AuthConfig, forbidden),
    unlessForbidden(reader.list(kinds.AuthPolicy, { firstOnly: true }), kinds.AuthPolicy),
  ]);
  return {
    kuadrants,
    limitadors: limitadors ?? [],
    authorinos: authorinos ?? [],
    hasAuthPolicy: Boolean(authPolicies?.length),
    installed: { gatewayApi, istio, envoyGateway, limitador: Boolean(limitadors), authorino: authConfigs !== false },
    forbidden,
  };
}
