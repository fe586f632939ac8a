// The credentials with which a Lambda function calls the API server.
import { type KubeconfigSource, KubectlConfig, parseKubeconfig, renewedOnUse } from "../kube/kubeconfig.ts";
import type { Log } from "../runtime/log.ts";
import type { Settings } from "../runtime/settings.ts";
import { readSecret, secretsClient } from "./secrets.ts";
import { signedKubeconfig } from "./signing.ts";

export function remoteKubeconfig(settings: Settings, log: Log): KubeconfigSource {
  const {
    SLUICE_KUBECONFIG_SECRET: secret,
    SLUICE_EKS_CLUSTER: name,
    SLUICE_EKS_ENDPOINT: server,
    SLUICE_EKS_CA: caData,
    AWS_REGION: region,
  } = settings;
  const announce = (identity: KubectlConfig["identity"]): void => log.info(identity, "cluster chosen");
  if (secret && !name) return renewedOnUse(() => fromSecret(secret), announce);
  if (secret || !name || !server || !caData || !region) {
    throw new Error(
      "invalid settings: set either SLUICE_KUBECONFIG_SECRET, or SLUICE_EKS_CLUSTER with SLUICE_EKS_ENDPOINT, SLUICE_EKS_CA and AWS_REGION, or SLUICE_REGISTRY_PREFIX",
    );
  }
  return renewedOnUse(() => signedKubeconfig({ name, region, server, caData }), announce);
}

async function fromSecret(id: string): Promise<KubectlConfig> {
  const text = await readSecret(secretsClient(), id);
  return new KubectlConfig([parseKubeconfig(text)]);
}
