// Which cluster Sluice talks to, and as whom.
import { readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { messageOf } from "../util/errors.ts";
import { sameJson } from "../util/json.ts";
import { type Credential, runExecPlugin } from "./access/exec-plugin.ts";
import type { Context, User } from "./access/kubeconfig-files.ts";
import { oidcCredential } from "./access/oidc.ts";
import { proxyFor } from "./access/proxy.ts";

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
