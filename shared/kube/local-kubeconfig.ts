// Finds the kubeconfig of this machine or pod, in kubectl's order. The client library's own search fails on a listed
// file that is absent, and ends at http://localhost:8080, which could be any cluster.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { type KubeconfigFile, KubectlConfig, parseKubeconfig } from "./kubeconfig.ts";

const POD_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/** Whether this process has been given a cluster. A kubeconfig in the home folder does not count. */
export function hasKubeconfig(flag: string | undefined): boolean {
  return Boolean(flag ?? process.env.KUBECONFIG) || existsSync(POD_TOKEN);
}

function defaultPaths(): string[] {
  const { KUBECONFIG: listed } = process.env;
  return listed ? listed.split(delimiter) : [join(homedir(), ".kube", "config")];
}

function localFiles(file: string | undefined): KubeconfigFile[] {
  const paths = file ? [file] : defaultPaths().filter((path) => existsSync(path));
  return paths.map((path) => parseKubeconfig(readFileSync(path, "utf8"), path));
}

export function contextNames(file: string | undefined): string[] {
  return unique(localFiles(file).flatMap(({ loaded }) => loaded.contexts.map(({ name }) => name)));
}

/** Without a file: the files in `KUBECONFIG`, else `~/.kube/config`, else the pod's service account. */
export function localKubeconfig(file?: string, context?: string): (wasRefused?: boolean) => KubectlConfig {
  let config: KubectlConfig;
  try {
    const files = localFiles(file);
    config = files.length > 0 ? new KubectlConfig(files, context) : podKubeconfig(context);
  } catch (error) {
    throw new Error(`cannot read the kubeconfig: ${messageOf(error)}`);
  }
  return (wasRefused) => {
    // The files are not read again, since their current context may have changed.
    if (wasRefused) config = config.withoutCachedTokens();
    return config;
  };
}

function podKubeconfig(context: string | undefined): KubectlConfig {
  // Whoever names a file or a context does not mean the cluster that this happens to run in.
  if (process.env.KUBECONFIG || context !== undefined || !existsSync(POD_TOKEN))
    throw new Error(`there is no file at ${defaultPaths().join(" or ")}`);
  const loaded = new KubeConfig();
  loaded.loadFromCluster();
  return new KubectlConfig([{ loaded }]);
}
