// The NetworkPolicies that would keep Sluice from its work. Kuadrant after 1.5 denies all traffic into its namespace.
import { isKuadrantsPolicy } from "../../functions/kuadrant/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, hasLabels, type KubeObject } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { listAt, recordAt } from "../../shared/util/json.ts";
import { CHART_LABEL } from "../on-call/liveness.ts";

export async function networkBlockers(
  cluster: Reader,
  kuadrant: KubeObject | undefined,
  settings: Settings,
): Promise<string[]> {
  const all = (await cluster.list(kinds.NetworkPolicy)) ?? [];
  const deployments = (await cluster.list(kinds.Deployment, { labels: CHART_LABEL })) ?? [];
  const home = deployments[0]?.metadata.namespace ?? settings.OPERATOR_NAMESPACE;
  const within = (namespace: string | undefined): KubeObject[] =>
    all.filter(({ metadata }) => metadata.namespace === namespace);
  const denial = within(home).find(deniesAll);
  const isAdmitted = within(home).some((policy) => hasLabels(policy, CHART_LABEL));
  const isolation = settings.SLUICE_VERIFY_LIMITS && within(kuadrant?.metadata.namespace).find(isKuadrantsPolicy);
  return present([
    denial &&
      !isAdmitted &&
      `${formatRef(denial)} keeps the API server from Sluice's webhook. Set networkPolicy.enabled=true in Sluice's chart`,
    isolation &&
      `${formatRef(isolation)} may keep the API server from Limitador's HTTP port. Admit it there, or unset SLUICE_VERIFY_LIMITS`,
  ]);
}

function deniesAll(policy: KubeObject): boolean {
  return (
    Object.keys(recordAt(policy, ["spec", "podSelector"])).length === 0 &&
    listAt(policy, ["spec", "policyTypes"]).includes("Ingress") &&
    listAt(policy, ["spec", "ingress"]).length === 0
  );
}
