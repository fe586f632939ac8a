// Which cluster Sluice talks to, and as whom. The client library loads kubeconfigs and credentials. This file and kubectl/
// make up for the places where it differs from kubectl.
import type { RequestOptions } from "node:https";
import { dirname, resolve } from "node:path";
import { type Cluster, KubeConfig, type User } from "@kubernetes/client-node";
import * as z from "zod";
import { describeIssues, messageOf } from "../util/errors.ts";
import { fieldAt, type JsonRecord, listAt, recordAt, sameJson } from "../util/json.ts";
import { parseSecretYaml } from "../util/secret-yaml.ts";
import { adaptPlugin, showPluginPrompts } from "./kubectl/exec-plugin.ts";
import { impersonationHeaders } from "./kubectl/impersonation.ts";
import { oidcToken } from "./kubectl/oidc.ts";
import { proxyFor } from "./kubectl/proxy.ts";

/** Shorter than an EKS token's 15 minutes. */
const RENEW_AFTER_MS = 5 * 60_000;

/** Called before requests, so that it can renew credentials. `wasRefused` is true after a 401, to force a renewal. */
export type KubeconfigSource = (wasRefused?: boolean) => KubectlConfig | Promise<KubectlConfig>;

export interface KubeconfigFile {
  loaded: KubeConfig;
  /** The file as it is written, for the fields that the library drops. */
  content?: JsonRecord;
  path?: string;
}

export function parseKubeconfig(text: string, path?: string): KubeconfigFile {
  const { data: content, error } = z.looseObject({}).safeParse(parseSecretYaml(text, path ?? "it"));
  if (error) throw new Error(`${path ?? "it"} is no kubeconfig: ${describeIssues(error)}`);
  const loaded = new KubeConfig();
  // A fault in another cluster's entry must stop nothing.
  loaded.loadFromString(JSON.stringify(content), { onInvalidEntry: "filter" });
  if (path) loaded.makePathsAbsolute(resolve(dirname(path)));
  return { loaded, content, path };
}

/** One context of some kubeconfig files. The first file to set the current context or to define a name wins. */
export class KubectlConfig extends KubeConfig {
  readonly cluster: Cluster;
  readonly user: User;
  readonly namespace: string | undefined;
  readonly #userPath: string | undefined;
  readonly #impersonation: Record<string, string | string[]>;
  #signingIn = Promise.resolve();

  constructor(
    private readonly files: KubeconfigFile[],
    contextName = files.map(({ loaded }) => loaded.currentContext).find(Boolean),
  ) {
    super();
    if (contextName === undefined) throw new Error("it is empty, or has no current context");
    const context = files.map(({ loaded }) => loaded.getContextObject(contextName)).find(Boolean);
    if (!context) throw new Error(`it has no context ${JSON.stringify(contextName)}`);
    const clusterFile = files.find(({ loaded }) => loaded.getCluster(context.cluster));
    const cluster = clusterFile?.loaded.getCluster(context.cluster);
    if (!cluster) throw new Error(`it has no cluster ${JSON.stringify(context.cluster)} with a server`);
    if (!cluster.server.startsWith("https:") && !cluster.skipTLSVerify)
      throw new Error("its current context names no https server");
    const userFile = files.find(({ loaded }) => loaded.getUser(context.user));
    // A context need not have a user, but without one the library would ignore the cluster's CA.
    const user = userFile?.loaded.getUser(context.user) ?? { name: context.user };
    const writtenUser = entryOf(userFile, "user", user.name);
    const folder = dirname(userFile?.path ?? "");

    this.cluster = { ...cluster, proxyUrl: cluster.proxyUrl || proxyFor(cluster.server) };
    this.user = withTokenFile(user, writtenUser, folder);
    this.user = adaptPlugin(this.user, cluster, entryOf(clusterFile, "cluster", cluster.name), folder);
    this.namespace = context.namespace;
    this.#userPath = userFile?.path;
    this.#impersonation = impersonationHeaders(writtenUser);
    this.loadFromOptions({
      clusters: [this.cluster],
      users: [this.user],
      contexts: [context],
      currentContext: contextName,
    });
    showPluginPrompts(this);
  }

  /** For the log. */
  get identity(): { context: string; cluster: string; server: string } {
    return { context: this.currentContext, cluster: this.cluster.name, server: this.cluster.server };
  }

  /** The same context, without the tokens that the library has cached. */
  withoutCachedTokens(): KubectlConfig {
    return new KubectlConfig(this.files, this.currentContext);
  }

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    const headers: Record<string, string | string[]> = { ...this.#impersonation };
    options.headers = headers;
    try {
      // Calls wait in line, so that a slow plugin or issuer is not asked twice at once.
      const signIn = (): Promise<void> => this.#signIn(options);
      this.#signingIn = this.#signingIn.then(signIn, signIn);
      await this.#signingIn;
    } catch (error) {
      // The message of a SyntaxError quotes the text, which can be a token.
      const reason = error instanceof SyntaxError ? "its credential is no valid JSON" : messageOf(error).trim();
      const hint = fieldAt(error, ["code"]) === "ENOENT" && this.user.exec?.installHint;
      throw new Error(`cannot sign in as ${JSON.stringify(this.user.name)}: ${reason}${hint ? `. ${hint}` : ""}`);
    }
    // The library keeps the line break at the end of a token file, which no header may hold.
    if (headers.Authorization) headers.Authorization = String(headers.Authorization).trim();
  }

  async #signIn(options: RequestOptions): Promise<void> {
    if (this.user.authProvider?.name === "oidc") {
      this.users = [{ ...this.user, authProvider: undefined, token: await oidcToken(this.user, this.#userPath) }];
    }
    await super.applyToHTTPSOptions(options);
  }
}

function entryOf(file: KubeconfigFile | undefined, type: "user" | "cluster", name: string): JsonRecord {
  const entry = listAt(file?.content, [`${type}s`]).find((one) => fieldAt(one, ["name"]) === name);
  return recordAt(entry, [type]);
}

/** The library reads a token file only in the form that it uses for a pod's service account. */
function withTokenFile(user: User, { tokenFile }: JsonRecord, folder: string): User {
  if (!tokenFile) return user;
  const config = { tokenFile: resolve(folder, String(tokenFile)) };
  return { ...user, token: undefined, exec: undefined, authProvider: { name: "tokenFile", config } };
}

/** Renews on use, since a timer would stand still while Lambda freezes the process. A failed load is not cached. */
export function renewedOnUse(
  load: () => Promise<KubectlConfig>,
  onNewServer: (identity: KubectlConfig["identity"]) => void,
): KubeconfigSource {
  let current: { config: Promise<KubectlConfig>; since: number } | undefined;
  let announced: unknown;
  const announce = ({ identity }: KubectlConfig): void => {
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
