// On Lambda, the settings that name one cluster are that cluster's entry in the registry.
import type { Registry } from "../fleet/registry.ts";
import type { Environment, Settings } from "../runtime/settings.ts";
import { readSecret, secretsClient } from "./secrets.ts";

/** `registry`, with an entry for the cluster of the settings if there is one. Its name is `SLUICE_CLUSTER`, which may be unset. */
export function withStackCluster(
  registry: Registry | undefined,
  settings: Settings,
  environment: Environment,
): Registry {
  const { SLUICE_CLUSTER: ownName, SLUICE_EKS_CLUSTER, SLUICE_KUBECONFIG_SECRET } = settings;
  if (registry && !SLUICE_EKS_CLUSTER && !SLUICE_KUBECONFIG_SECRET) return registry;
  const readAccess = accessOf(settings);
  // Other entries do not inherit these two from the functions.
  const ownSettings = {
    SLUICE_METRICS_TARGETS: environment.SLUICE_METRICS_TARGETS,
    SLUICE_KEPTN_NAMESPACE: settings.SLUICE_KEPTN_NAMESPACE ?? settings.POD_NAMESPACE,
  };
  return {
    names: async () => [ownName, ...((await registry?.names()) ?? [])],
    read: async (name) =>
      name === ownName ? JSON.stringify({ ...(await readAccess()), settings: ownSettings }) : registry?.read(name),
  };
}

function accessOf(settings: Settings): () => Promise<object> {
  const {
    SLUICE_KUBECONFIG_SECRET: secret,
    SLUICE_EKS_CLUSTER: name,
    SLUICE_EKS_ENDPOINT: endpoint,
    SLUICE_EKS_CA: ca,
    AWS_REGION: region,
  } = settings;
  if (secret && !name) {
    const client = secretsClient();
    return async () => ({ kubeconfig: await readSecret(client, secret) });
  }
  if (!secret && name && !endpoint === !ca && region) return async () => ({ eks: { name, region, endpoint, ca } });
  throw new Error(
    "invalid settings: set either SLUICE_KUBECONFIG_SECRET, or SLUICE_EKS_CLUSTER with AWS_REGION and both or neither of SLUICE_EKS_ENDPOINT and SLUICE_EKS_CA, or SLUICE_REGISTRY_PREFIX",
  );
}
