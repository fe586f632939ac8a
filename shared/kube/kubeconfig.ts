import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { messageOf } from "../util/errors.ts";

/** Asked as requests are made, so that a credential can be renewed on use, and at once if the last one `wasRefused`. */
export type KubeconfigSource = (wasRefused?: boolean) => KubeConfig | Promise<KubeConfig>;

export function loadKubeconfig(origin: string, load: (config: KubeConfig) => void): KubeConfig {
  const config = new KubeConfig();
  try {
    load(config);
  } catch (error) {
    // A YAML error goes on to quote the file, credentials and all.
    const reason = error instanceof TypeError ? "it is empty, or is no kubeconfig" : messageOf(error).split("\n")[0];
    throw new Error(`cannot read ${origin}: ${reason}`);
  }
  const cluster = config.getCurrentCluster();
  // With no kubeconfig at all, the library makes up a plain HTTP cluster that it then refuses to call.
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
    // A copy holds no token yet. The file is not read again, since it may name another cluster by now.
    if (wasRefused) config = loadKubeconfig("the kubeconfig", (copy) => copy.loadFromOptions(config));
    return config;
  };
}
