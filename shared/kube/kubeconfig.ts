import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { messageOf } from "../util/errors.ts";

/** Called before requests, so that it can renew credentials. `wasRefused` is true after a 401, to force a renewal. */
export type KubeconfigSource = (wasRefused?: boolean) => KubeConfig | Promise<KubeConfig>;

export function loadKubeconfig(origin: string, load: (config: KubeConfig) => void): KubeConfig {
  const config = new KubeConfig();
  try {
    load(config);
  } catch (error) {
    // Only the first line is kept, since the rest of a YAML error quotes the file, including its credentials.
    const reason = error instanceof TypeError ? "it is empty, or is no kubeconfig" : messageOf(error).split("\n")[0];
    throw new Error(`cannot read ${origin}: ${reason}`);
  }
  const cluster = config.getCurrentCluster();
  // If there is no kubeconfig, the library falls back to http://localhost:8080, which it then refuses to call.
  if (!cluster || (!cluster.server.startsWith("https:") && !cluster.skipTLSVerify)) {
    throw new Error(`no cluster to connect to: ${origin} is missing, or its current context names no https server`);
  }
  return config;
}

/** Without a file: `KUBECONFIG`, then `~/.kube/config`, then the pod's service account. */
export function localKubeconfig(file?: string, context?: string): (wasRefused?: boolean) => KubeConfig {
  let config = loadKubeconfig("the kubeconfig", (loading) => {
    if (file) loading.loadFromFile(file);
    else loading.loadFromDefault();
    if (context === undefined) return;
    if (!loading.getContextObject(context)) throw new Error(`it has no context ${JSON.stringify(context)}`);
    loading.setCurrentContext(context);
  });
  return (wasRefused) => {
    // A copy drops the cached token. The file is not read again, since its current context may have changed.
    if (wasRefused) config = loadKubeconfig("the kubeconfig", (copy) => copy.loadFromOptions(config));
    return config;
  };
}
