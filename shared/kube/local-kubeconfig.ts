// Finds the kubeconfig of this machine or pod, in the order in which kubectl looks for it.
import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { unique } from "../util/collections.ts";
import { type Context, type KubeconfigFile, parseKubeconfig, selectContext } from "./access/kubeconfig-files.ts";
import { Kubeconfig, loadKubeconfig } from "./kubeconfig.ts";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** Whether this process has been given a cluster. A kubeconfig in the home folder does not count. */
export function hasKubeconfig(flag: string | undefined): boolean {
  return Boolean(flag ?? process.env.KUBECONFIG) || existsSync(`${SERVICE_ACCOUNT}/token`);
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
  return unique(localFiles(file).flatMap(({ contexts = [] }) => contexts.map(({ name }) => name)));
}

/** Without a file: the files in `KUBECONFIG`, else `~/.kube/config`, else the pod's service account. */
export function localKubeconfig(file?: string, context?: string): (wasRefused?: boolean) => Kubeconfig {
  let config = loadKubeconfig("the kubeconfig", () => {
    const files = localFiles(file);
    if (files.length > 0) return selectContext(files, context);
    // Whoever names a file or a context does not mean the cluster that this happens to run in.
    if (process.env.KUBECONFIG || context !== undefined || !existsSync(`${SERVICE_ACCOUNT}/token`))
      throw new Error(`there is no file at ${defaultPaths().join(" or ")}`);
    return podContext();
  });
  return (wasRefused) => {
    // A copy drops the cached token. The file is not read again, since its current context may have changed.
    if (wasRefused) config = new Kubeconfig(config.context);
    return config;
  };
}

function podContext(): Context {
  const { KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port } = process.env;
  const namespaceFile = `${SERVICE_ACCOUNT}/namespace`;
  return {
    name: "in-cluster",
    namespace: existsSync(namespaceFile) ? readFileSync(namespaceFile, "utf8") : undefined,
    clusterName: "in-cluster",
    cluster: {
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      "certificate-authority": `${SERVICE_ACCOUNT}/ca.crt`,
    },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
  };
}
