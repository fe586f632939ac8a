// The credentials with which a Lambda function calls the API server.
import { parseKubeconfig, selectContext } from "../kube/access/kubeconfig-files.ts";
import { type Kubeconfig, type KubeconfigSource, loadKubeconfig, renewedOnUse } from "../kube/kubeconfig.ts";
import type { Log } from "../runtime/log.ts";
import type { Settings } from "../runtime/settings.ts";
import { signedKubeconfig } from "./signing.ts";

export function remoteKubeconfig(settings: Settings, log: Log): KubeconfigSource {
  const {
    SLUICE_KUBECONFIG_SECRET: secret,
    SLUICE_EKS_CLUSTER: name,
    SLUICE_EKS_ENDPOINT: server,
    SLUICE_EKS_CA: caData,
    AWS_REGION: region,
  } = settings;
  const announce = (identity: Kubeconfig["identity"]): void => log.info(identity, "cluster chosen");
  if (secret && !name) return renewedOnUse(() => fromSecret(secret), announce);
  if (secret || !name || !server || !caData || !region) {
    throw new Error(
      "invalid settings: set either SLUICE_KUBECONFIG_SECRET, or SLUICE_EKS_CLUSTER with SLUICE_EKS_ENDPOINT, SLUICE_EKS_CA and AWS_REGION, or SLUICE_REGISTRY_PREFIX",
    );
  }
  return renewedOnUse(() => signedKubeconfig({ name, region, server, caData }), announce);
}

async function fromSecret(id: string): Promise<Kubeconfig> {
  const text = await (await import("./secrets.ts")).readSecret(id);
  return loadKubeconfig(`the kubeconfig in secret ${id}`, () => selectContext([parseKubeconfig(text)]));
}
