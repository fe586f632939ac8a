// The credentials with which a Lambda function calls the API server.
import { parseKubeconfig, selectContext } from "../kube/access/kubeconfig-files.ts";
import { Kubeconfig, type KubeconfigSource, loadKubeconfig } from "../kube/kubeconfig.ts";
import type { Log } from "../runtime/log.ts";
import type { Settings } from "../runtime/settings.ts";
import { sameJson } from "../util/json.ts";
import { eksToken } from "./signing.ts";

/** Shorter than an EKS token's 15 minutes, and short enough to pick up a rotated secret. */
const RENEW_AFTER_MS = 5 * 60_000;

export function remoteKubeconfig(settings: Settings, log: Log): KubeconfigSource {
  const {
    SLUICE_KUBECONFIG_SECRET: secret,
    SLUICE_EKS_CLUSTER: name,
    SLUICE_EKS_ENDPOINT: server,
    SLUICE_EKS_CA: caData,
    AWS_REGION: region,
  } = settings;
  if (secret && !name) return renewedOnUse(log, () => fromSecret(secret));
  if (secret || !name || !server || !caData || !region) {
    throw new Error(
      "invalid settings: set either SLUICE_KUBECONFIG_SECRET, or SLUICE_EKS_CLUSTER with SLUICE_EKS_ENDPOINT, SLUICE_EKS_CA and AWS_REGION",
    );
  }
  return renewedOnUse(log, async () => {
    const cluster = { server, "certificate-authority-data": caData };
    return new Kubeconfig({ name, clusterName: name, cluster, user: { token: await eksToken(name, region) } });
  });
}

async function fromSecret(id: string): Promise<Kubeconfig> {
  const text = await (await import("./secrets.ts")).readSecret(id);
  return loadKubeconfig(`the kubeconfig in secret ${id}`, () => selectContext([parseKubeconfig(text)]));
}

/** Renews on use, since a timer would stand still while Lambda freezes the process. A failed load is not cached. */
function renewedOnUse(log: Log, load: () => Promise<Kubeconfig>): KubeconfigSource {
  let current: { config: Promise<Kubeconfig>; since: number } | undefined;
  let announced: unknown;
  const announce = ({ identity }: Kubeconfig): void => {
    if (!sameJson(identity, announced)) log.info(identity, "cluster chosen");
    announced = identity;
  };
  return (wasRefused) => {
    if (!current || wasRefused || Date.now() - current.since >= RENEW_AFTER_MS) {
      current = { config: load(), since: Date.now() };
      current.config.then(announce, () => {
        current = undefined;
      });
    }
    return current.config;
  };
}
