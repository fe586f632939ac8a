// A cluster's entry in the registry: how to reach it, and its settings.

import * as z from "zod";
import { KubectlConfig, parseKubeconfig } from "../kube/kubeconfig.ts";
import { clusterSettingNames, type Environment, readSettings, type Settings, token } from "../runtime/settings.ts";
import { describeIssues } from "../util/errors.ts";
import { parseSecretYaml } from "../util/secret-yaml.ts";

export const eksSchema = z.strictObject({
  name: z.string().regex(/^[0-9A-Za-z][\w-]{0,99}$/, "must be the name of an EKS cluster"),
  region: z.string().regex(/^[a-z]+(-[a-z]+)+-\d+$/, "must be a region such as eu-west-1"),
  role: z
    .string()
    .regex(/^arn:[a-z-]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, "must be the ARN of an IAM role")
    .optional(),
  endpoint: z.url({ protocol: /^https$/, error: "must be an https URL" }).optional(),
  ca: z.base64().optional(),
});

export type EksAccess = z.infer<typeof eksSchema>;

const entrySchema = z
  .strictObject({
    eks: eksSchema.refine(({ endpoint, ca }) => !endpoint === !ca, "set endpoint and ca together").optional(),
    /** As text, or as YAML within the entry. */
    kubeconfig: z.union([z.string(), z.looseObject({}).transform((inline) => JSON.stringify(inline))]).optional(),
    token: token.min(16).optional(),
    settings: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).nullish(),
  })
  .refine(({ eks, kubeconfig }) => (eks === undefined) !== (kubeconfig === undefined), "set either eks or kubeconfig");

export interface Entry {
  access: EksAccess | KubectlConfig;
  token: string | undefined;
  settings: Settings;
}

/** The host's own `environment` gives the defaults of the entry's settings. */
export function parseEntry(text: string, environment: Environment): Entry {
  const { data, error } = entrySchema.safeParse(parseSecretYaml(text, "it"));
  if (error) throw new Error(describeIssues(error));
  const access = data.eks ?? new KubectlConfig([parseKubeconfig(data.kubeconfig ?? "")]);
  return { access, token: data.token, settings: clusterSettings(data.settings ?? {}, environment) };
}

export function clusterSettings(own: Record<string, string>, environment: Environment): Settings {
  const unknown = Object.keys(own).find((name) => !clusterSettingNames.includes(name));
  if (unknown) throw new Error(`invalid settings: ${JSON.stringify(unknown)} is no setting of a cluster`);
  // A Service name resolves where the functions run. A release would then be judged by another cluster's metrics.
  const settings = readSettings({
    ...environment,
    SLUICE_METRICS_TARGETS: undefined,
    POD_NAMESPACE: undefined,
    ...own,
  });
  return { ...settings, SLUICE_METRICS_TARGETS: settings.SLUICE_METRICS_TARGETS ?? [] };
}
