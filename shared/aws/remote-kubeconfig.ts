// The credentials with which a Lambda function calls the API server.
import type { KubeConfig } from "@kubernetes/client-node";
import { type KubeconfigSource, loadKubeconfig } from "../kube/kubeconfig.ts";
import type { Settings } from "../runtime/settings.ts";
import { eksToken } from "./signing.ts";

/** Shorter than an EKS token's 15 minutes, and short enough to pick up a rotated secret. */
const RENEW_AFTER_MS = 5 * 60_000;

export function remoteKubeconfig(settings: Settings): KubeconfigSource {
  const {
    SLUICE_KUBECONFIG_SECRET: secret,
    SLUICE_EKS_CLUSTER: name,
    SLUICE_EKS_ENDPOINT: server,
    SLUICE_EKS_CA: caData,
    AWS_REGION: region,
  } = settings;
  if (secret && !name) return renewedOnUse(() => fromSecret(secret));
  if (secret || !name || !server || !caData || !region) {
    throw new Error(
      "invalid settings: set either SLUICE_KUBECONFIG_SECRET, or SLUICE_EKS_CLUSTER with SLUICE_EKS_ENDPOINT, SLUICE_EKS_CA and AWS_REGION",
    );
  }
  return renewedOnUse(async () => {
    const user = { name: "sluice", token: await eksToken(name, region) };
    return loadKubeconfig("the EKS settings", (config) =>
      config.loadFromClusterAndUser({ name, server, caData, skipTLSVerify: false }, user),
    );
  });
}

async function fromSecret(id: string): Promise<KubeConfig> {
  const text = await (await import("./secrets.ts")).readSecret(id);
  return loadKubeconfig(`the kubeconfig in secret ${id}`, (config) => config.loadFromString(text));
}

/** Renews on use, since a timer would stand still while Lambda freezes the process. A failed load is not cached. */
function renewedOnUse(load: () => Promise<KubeConfig>): KubeconfigSource {
  let current: { config: Promise<KubeConfig>; since: number } | undefined;
  return (wasRefused) => {
    if (!current || wasRefused || Date.now() - current.since >= RENEW_AFTER_MS) {
      current = { config: load(), since: Date.now() };
      current.config.catch(() => {
        current = undefined;
      });
    }
    return current.config;
  };
}
