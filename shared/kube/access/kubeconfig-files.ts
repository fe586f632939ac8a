// Reads kubeconfigs as kubectl does. The client library merges them the other way round, and drops some of their fields.
import { dirname, resolve, sep } from "node:path";
import { parseDocument } from "yaml";
import * as z from "zod";
import { describeIssues } from "../../util/errors.ts";
import { isRecord } from "../../util/json.ts";

/** kubectl writes null or an empty string for a field that is unset. */
const optional = <Value>(schema: z.ZodType<Value>) => schema.nullish().transform((value) => value || undefined);
const text = optional(z.string());
const texts = optional(z.array(z.string()));

const clusterSchema = z
  .object({
    server: z.string(),
    "certificate-authority": text,
    "certificate-authority-data": text,
    "insecure-skip-tls-verify": optional(z.boolean()),
    "tls-server-name": text,
    "proxy-url": text,
    extensions: optional(z.array(z.object({ name: z.string(), extension: z.unknown() }))),
  })
  .partial()
  .required({ server: true });

const execSchema = z
  .object({
    apiVersion: text,
    command: z.string(),
    args: texts,
    env: optional(z.array(z.object({ name: z.string(), value: z.string() }))),
    installHint: text,
    provideClusterInfo: optional(z.boolean()),
    interactiveMode: text,
  })
  .partial()
  .required({ command: true });

const userSchema = z
  .object({
    "client-certificate": text,
    "client-certificate-data": text,
    "client-key": text,
    "client-key-data": text,
    token: text,
    tokenFile: text,
    "token-file": text,
    username: text,
    password: text,
    as: text,
    "as-uid": text,
    "as-groups": texts,
    "as-user-extra": optional(z.record(z.string(), z.array(z.string()))),
    "auth-provider": optional(z.object({ name: z.string(), config: z.record(z.string(), z.unknown()).default({}) })),
    exec: optional(execSchema),
  })
  .partial();

const contextSchema = z.object({ cluster: text, user: text, namespace: text }).partial();

/** An entry is checked only if it is used, so that a fault in another cluster's stops nothing. */
const entries = optional(z.array(z.looseObject({ name: z.string() })));
const fileSchema = z
  .object({ "current-context": text, contexts: entries, clusters: entries, users: entries })
  .partial();

export type Cluster = z.infer<typeof clusterSchema>;
export type User = z.infer<typeof userSchema>;
export type ExecPlugin = z.infer<typeof execSchema>;
export type KubeconfigFile = z.infer<typeof fileSchema> & { path: string | undefined };

/** One context with its cluster and its user. Paths are absolute. */
export interface Context {
  name: string;
  namespace?: string;
  clusterName: string;
  cluster: Cluster;
  user: User;
  /** Where a renewed token is saved. */
  userEntry?: { path: string; name: string };
}

/** An error gives only the position, since the library's own can quote the file, and so its credentials. */
export function parseSecretYaml(content: string, subject: string): unknown {
  const document = parseDocument(content, { merge: true, uniqueKeys: false });
  const [fault] = document.errors;
  if (fault) throw new Error(`${subject} is not valid YAML: ${fault.code} in line ${fault.linePos?.[0].line}`);
  return document.toJS() ?? {};
}

/** `path` is undefined for a kubeconfig that is in no file. */
export function parseKubeconfig(content: string, path?: string): KubeconfigFile {
  const { data, error } = fileSchema.safeParse(parseSecretYaml(content, path ?? "it"));
  if (error) throw new Error(`${path ?? "it"} is no kubeconfig: ${describeIssues(error)}`);
  return { ...data, path };
}

/** The first file that has a current context decides it, and so does the first that has an entry of a name. */
export function selectContext(files: KubeconfigFile[], wanted?: string): Context {
  const name = wanted ?? files.map((file) => file["current-context"]).find(Boolean);
  if (name === undefined) throw new Error("it is empty, or has no current context");
  const { value: context } = findEntry(files, "context", name, contextSchema);
  const cluster = findEntry(files, "cluster", context.cluster ?? "", clusterSchema);
  // A context may name a user that no file has, as one for `kubectl proxy` can.
  const hasUser = files.some(({ users }) => users?.some((one) => one.name === context.user));
  const user = hasUser ? findEntry(files, "user", context.user ?? "", userSchema) : undefined;
  const { exec, tokenFile = user?.value["token-file"], ...credentials } = user?.value ?? {};
  return {
    name,
    namespace: context.namespace,
    clusterName: context.cluster ?? "",
    cluster: {
      ...cluster.value,
      "certificate-authority": beside(cluster.path, cluster.value["certificate-authority"]),
    },
    user: {
      ...credentials,
      "client-certificate": beside(user?.path, credentials["client-certificate"]),
      "client-key": beside(user?.path, credentials["client-key"]),
      tokenFile: beside(user?.path, tokenFile),
      // A bare name is looked for in PATH.
      exec: exec && {
        ...exec,
        command: (exec.command.includes(sep) && beside(user?.path, exec.command)) || exec.command,
      },
    },
    userEntry: user?.path && context.user ? { path: user.path, name: context.user } : undefined,
  };
}

function findEntry<Value>(
  files: KubeconfigFile[],
  type: "context" | "cluster" | "user",
  name: string,
  schema: z.ZodType<Value>,
): { value: Value; path: string | undefined } {
  for (const { path, [`${type}s` as const]: list } of files) {
    const entry = list?.find((one) => one.name === name);
    if (!entry) continue;
    const { data, error } = schema.safeParse(isRecord(entry[type]) ? entry[type] : {});
    if (error) throw new Error(`its ${type} ${JSON.stringify(name)} is invalid: ${describeIssues(error)}`);
    return { value: data, path };
  }
  throw new Error(`it has no ${type} ${JSON.stringify(name)}`);
}

function beside(kubeconfig: string | undefined, path: string | undefined): string | undefined {
  return kubeconfig && path ? resolve(dirname(kubeconfig), path) : path;
}
