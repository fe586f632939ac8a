// What `sluice join` is told about a cluster and about the functions, once it has been checked.
import * as z from "zod";
import { isNamespaceName } from "../../shared/api/names.ts";
import { clusterSettings, type EksAccess, eksSchema } from "../../shared/fleet/entry.ts";
import { clusterNameSchema } from "../../shared/queues/message.ts";
import { describeIssues } from "../../shared/util/errors.ts";

const QUEUE_URL = /^https:\/\/sqs\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?\/(\d{12})\/([\w-]+)\.fifo$/;

/** The Lambda stack, which has the name of its queue. */
export type Stack = { queueUrl: string; region: string; account: string; name: string; registry: string };

export interface Joining {
  name: string;
  context: string;
  namespace: string;
  image: string;
  chart: string;
  /** For both the watcher and the registry entry. */
  settings: Record<string, string>;
  functions: Stack | { url: string };
  access: EksAccess | { server: string };
}

const required = z.string({ error: "is required" });
const setting = z.string().regex(/^\w+=/, "must be NAME=VALUE");

const flagsSchema = z.object({
  name: clusterNameSchema,
  context: required,
  image: required,
  chart: z.string(),
  namespace: z.string().refine(isNamespaceName, "must be the name of a namespace"),
  set: z.array(setting).default([]),
  queueUrl: z.string().regex(QUEUE_URL, "must be the stack's output QueueUrl").optional(),
  registry: z.string().endsWith("/", "must end with /").optional(),
  functionsUrl: z.url({ protocol: /^https?$/ }).optional(),
  eks: eksSchema.shape.name.optional(),
  region: eksSchema.shape.region.optional(),
  role: eksSchema.shape.role,
  server: z.url({ protocol: /^https$/, error: "must be an https URL" }).optional(),
});

type Flags = z.infer<typeof flagsSchema>;

export function readJoining(input: unknown): Joining {
  const { data: flags, error } = flagsSchema.safeParse(input);
  if (error) throw new Error(describeIssues(error));
  const { name, context, namespace, image, chart } = flags;
  const chosen = Object.fromEntries(flags.set.map((pair) => pair.split(/=(.*)/s, 2)));
  // The watcher's defaults for these come from its pod, and the functions' from their own settings.
  const settings = { OPERATOR_NAMESPACE: namespace, SLUICE_KEPTN_NAMESPACE: "keptn-system", ...chosen };
  clusterSettings(settings, {});
  const functions = functionsOf(flags);
  return { name, context, namespace, image, chart, settings, functions, access: accessOf(flags, functions) };
}

function functionsOf({ queueUrl, registry, functionsUrl }: Flags): Joining["functions"] {
  if (functionsUrl && !queueUrl && !registry) return { url: functionsUrl };
  if (functionsUrl || !queueUrl || !registry)
    throw new Error("pass either --queue-url and --registry, or --functions-url");
  const [, region = "", account = "", name = ""] = QUEUE_URL.exec(queueUrl) ?? [];
  return { queueUrl, region, account, name, registry };
}

function accessOf({ eks: name, region, role, server }: Flags, functions: Joining["functions"]): Joining["access"] {
  if (server && !name && !region && !role) return { server };
  if (server || !name || !region) throw new Error("pass either --eks and --region, or --server");
  if ("url" in functions) throw new Error("--eks needs the Lambda stack's roles: with --functions-url, pass --server");
  return { name, region, role };
}
