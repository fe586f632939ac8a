// Which cluster Sluice talks to, and as whom. It chooses as kubectl does.
import { existsSync, readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { sameJson } from "../util/json.ts";
import { type Credential, runExecPlugin } from "./access/exec-plugin.ts";
import {
  type Context,
  type KubeconfigFile,
  parseKubeconfig,
  selectContext,
  type User,
} from "./access/kubeconfig-files.ts";
import { oidcCredential } from "./access/oidc.ts";
import { proxyFor } from "./access/proxy.ts";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
/** Shorter than an EKS token's 15 minutes, and short enough to pick up a rotated secret. */
const RENEW_AFTER_MS = 5 * 60_000;

/** Called before requests, so that it can renew credentials. `wasRefused` is true after a 401, to force a renewal. */
export type KubeconfigSource = (wasRefused?: boolean) => Kubeconfig | Promise<Kubeconfig>;

/** One context. */
export class Kubeconfig {
  readonly proxyUrl: string | undefined;
  #library: ((options: RequestOptions) => Promise<void>) | undefined;
  #credential: Promise<Credential | undefined> | undefined;

  constructor(readonly context: Context) {
    this.proxyUrl = context.cluster["proxy-url"] ?? proxyFor(context.cluster.server);
  }

  /** For the log. */
  get identity(): { context: string; cluster: string; server: string } {
    return { context: this.context.name, cluster: this.context.clusterName, server: this.context.cluster.server };
  }

  /** The options of a request to the API server. */
  async requestOptions(): Promise<RequestOptions> {
    const { cluster, user } = this.context;
    const credential = await this.#currentCredential();
    const token = user.tokenFile ? credential?.token : (user.token ?? credential?.token);
    const options: RequestOptions = {
      ca: pemOf(cluster["certificate-authority"], cluster["certificate-authority-data"]),
      cert: pemOf(user["client-certificate"], user["client-certificate-data"]) ?? credential?.cert,
      key: pemOf(user["client-key"], user["client-key-data"]) ?? credential?.key,
      ...(cluster["insecure-skip-tls-verify"] && { rejectUnauthorized: false }),
      ...(cluster["tls-server-name"] && { servername: cluster["tls-server-name"] }),
      auth: user.username && `${user.username}:${user.password}`,
      headers: { ...impersonation(user), ...(token && { Authorization: `Bearer ${token}` }) },
    };
    if (!this.proxyUrl && !user["auth-provider"]) return options;
    // Loaded on demand, since it takes 2 MiB.
    this.#library ??= (await import("./access/client-library.ts")).libraryAccess(this.context, this.proxyUrl);
    await this.#library(options);
    return options;
  }

  /** Calls wait in line, so that a slow plugin or issuer is asked only once. A failure is not remembered. */
  #currentCredential(): Promise<Credential | undefined> {
    const renew = (): Promise<Credential | undefined> => loadCredential(this.context);
    this.#credential =
      this.#credential?.then((known) => (known && known.expiresAt > Date.now() ? known : renew()), renew) ?? renew();
    return this.#credential;
  }
}

function pemOf(file: string | undefined, base64: string | undefined): string | undefined {
  return file ? readFileSync(file, "utf8") : base64 && Buffer.from(base64, "base64").toString();
}

async function loadCredential({ user, cluster, userEntry }: Context): Promise<Credential | undefined> {
  // The kubelet replaces a token file without notice, so that is read each time.
  if (user.tokenFile) return { token: readFileSync(user.tokenFile, "utf8").trim(), expiresAt: 0 };
  if (user["auth-provider"]?.name === "oidc") return oidcCredential(user["auth-provider"].config, userEntry);
  const hasOwn = user.token ?? user.username ?? user["client-certificate"] ?? user["client-certificate-data"];
  return user.exec && !hasOwn ? runExecPlugin(user.exec, cluster) : undefined;
}

function impersonation({
  as,
  "as-uid": uid,
  "as-groups": groups,
  "as-user-extra": extra = {},
}: User): Record<string, string | string[]> {
  if (!as) return {};
  const extras = Object.entries(extra).map(([name, values]) => [
    `Impersonate-Extra-${encodeURIComponent(name)}`,
    values,
  ]);
  return {
    "Impersonate-User": as,
    ...(uid && { "Impersonate-Uid": uid }),
    ...(groups && { "Impersonate-Group": groups }),
    ...Object.fromEntries(extras),
  };
}

export function loadKubeconfig(origin: string, load: () => Context): Kubeconfig {
  try {
    const context = load();
    const { server, "insecure-skip-tls-verify": isInsecure } = context.cluster;
    if (!server.startsWith("https:") && !isInsecure) throw new Error("its current context names no https server");
    return new Kubeconfig(context);
  } catch (error) {
    throw new Error(`cannot read ${origin}: ${messageOf(error)}`);
  }
}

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

/** Renews on use, since a timer would stand still while Lambda freezes the process. A failed load is not cached. */
export function renewedOnUse(
  load: () => Promise<Kubeconfig>,
  onNewServer: (identity: Kubeconfig["identity"]) => void,
): KubeconfigSource {
  let current: { config: Promise<Kubeconfig>; since: number } | undefined;
  let announced: unknown;
  const announce = ({ identity }: Kubeconfig): void => {
    if (!sameJson(identity, announced)) onNewServer(identity);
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
