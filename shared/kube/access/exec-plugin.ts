// Asks a kubeconfig's credential plugin, such as `aws eks get-token`, for a token or a client certificate.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { parseJsonAs } from "../../api/parse.ts";
import { present } from "../../util/collections.ts";
import { messageOf } from "../../util/errors.ts";
import type { Cluster, ExecPlugin } from "./kubeconfig-files.ts";

export interface Credential {
  token?: string;
  cert?: string;
  key?: string;
  /** In epoch milliseconds. */
  expiresAt: number;
}

const answerSchema = z.object({
  status: z
    .object({
      token: z.string(),
      clientCertificateData: z.string(),
      clientKeyData: z.string(),
      expirationTimestamp: z.string().nullable(),
    })
    .partial(),
});

/** A credential that names no end is used until the API server refuses it. */
export async function runExecPlugin(plugin: ExecPlugin, cluster: Cluster): Promise<Credential> {
  const { apiVersion, command, args, env = [], installHint, provideClusterInfo, interactiveMode } = plugin;
  const interactive = interactiveMode !== "Never" && Boolean(process.stdin.isTTY);
  const spec = { interactive, cluster: provideClusterInfo ? clusterInfo(cluster) : undefined };
  const child = spawn(command, args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: "ExecCredential", spec }),
    },
    // A plugin tells its user where to log in on standard error.
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
  });
  const failure = (reason: string): Error => new Error(`the credential plugin ${command} ${reason}`);
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, "close")]).catch((error) => {
    throw failure(present([`cannot be run: ${messageOf(error)}`, installHint]).join(". "));
  });
  if (code !== 0) throw failure(`exited with ${code}`);
  // The reason is left out, since it could quote a token.
  const {
    token,
    clientCertificateData: cert,
    clientKeyData: key,
    expirationTimestamp,
  } = parseJsonAs(answerSchema, output).value?.status ?? {};
  if (!token && !cert) throw failure("printed no ExecCredential with a token or a certificate");
  return { token, cert, key, expiresAt: Date.parse(expirationTimestamp ?? "") || Infinity };
}

function clusterInfo({ extensions, "certificate-authority": caFile, ...cluster }: Cluster): object {
  return {
    ...cluster,
    "certificate-authority-data": cluster["certificate-authority-data"] ?? (caFile && readFileSync(caFile, "base64")),
    config: extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}
