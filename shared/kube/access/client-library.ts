// What only the Kubernetes client library has: agents for HTTP and SOCKS proxies, and the old cloud providers' tokens.
import type { RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { Context } from "./kubeconfig-files.ts";

/** The function that is returned adds those to the options of a request. */
export function libraryAccess(
  { cluster, user }: Context,
  proxyUrl: string | undefined,
): (options: RequestOptions) => Promise<void> {
  const provider = user["auth-provider"];
  const library = new KubeConfig();
  library.loadFromClusterAndUser(
    { name: "cluster", server: cluster.server, skipTLSVerify: cluster["insecure-skip-tls-verify"] ?? false, proxyUrl },
    { name: "user", authProvider: provider?.name === "oidc" ? undefined : provider },
  );
  return (options) => library.applyToHTTPSOptions(options);
}
