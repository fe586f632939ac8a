// The client library runs credential plugins, but tells them nothing of the cluster and keeps them from the terminal.
import { type SpawnOptions, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve, sep } from "node:path";
import type { Cluster, KubeConfig, User } from "@kubernetes/client-node";
import * as z from "zod";
import { describeIssues } from "../../util/errors.ts";
import { fieldAt, type JsonRecord, listAt } from "../../util/json.ts";

/** Less than the deadline of a reconcile, since every request waits for the plugin. */
const PLUGIN_TIMEOUT_MS = 20_000;

const pluginSchema = z.looseObject({ command: z.string(), env: z.array(z.unknown()).nullish() });

/** A plugin learns from `KUBERNETES_EXEC_INFO` which format to print, and whether it may ask its user. */
export function adaptPlugin(user: User, cluster: Cluster, writtenCluster: JsonRecord, folder: string): User {
  // kubectl runs no plugin for a user that has another credential.
  if (!user.exec || user.token || user.username || user.certFile || user.certData) return { ...user, exec: undefined };
  const { data: plugin, error } = pluginSchema.safeParse(user.exec);
  if (error) throw new Error(`its user ${JSON.stringify(user.name)} is invalid: ${describeIssues(error, "exec")}`);
  const spec = {
    interactive: plugin.interactiveMode !== "Never" && Boolean(process.stdin.isTTY),
    cluster: plugin.provideClusterInfo ? clusterInfo(cluster, writtenCluster) : undefined,
  };
  const value = JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec });
  const env = [...(plugin.env ?? []), { name: "KUBERNETES_EXEC_INFO", value }];
  // A bare name is looked for in PATH.
  const command = plugin.command.includes(sep) ? resolve(folder, plugin.command) : plugin.command;
  return { ...user, exec: { ...plugin, command, env } };
}

function clusterInfo({ caData, caFile }: Cluster, written: JsonRecord): JsonRecord {
  const { extensions: _extensions, "certificate-authority": _file, ...fields } = written;
  const isForPlugins = (extension: unknown): boolean =>
    fieldAt(extension, ["name"]) === "client.authentication.k8s.io/exec";
  return {
    ...fields,
    "certificate-authority-data": caData || (caFile && readFileSync(caFile, "base64")),
    config: fieldAt(listAt(written, ["extensions"]).find(isForPlugins), ["extension"]),
  };
}

/** A plugin says on standard error where to log in, and may read a code. The library has no public option for that. */
export function showPluginPrompts(config: KubeConfig): void {
  const execFn = (command: string, args: string[] | null, options: SpawnOptions): unknown => {
    const child = spawn(command, args ?? [], { ...options, stdio: [process.stdin.isTTY ? "inherit" : "ignore"] });
    child.stderr?.on("data", (text) => process.stderr.write(text));
    // A person at a terminal may take their time.
    if (process.stdin.isTTY) return child;
    const timer = setTimeout(() => {
      child.emit("error", new Error(`${command} gave no credential within ${PLUGIN_TIMEOUT_MS / 1000} s`));
      child.kill("SIGKILL");
      // Its own children may hold these open.
      for (const stream of child.stdio) stream?.destroy();
    }, PLUGIN_TIMEOUT_MS);
    child.once("close", () => clearTimeout(timer));
    return child;
  };
  for (const authenticator of Reflect.get(config, "authenticators")) {
    if ("tokenCache" in authenticator) authenticator.execFn = execFn;
  }
}
