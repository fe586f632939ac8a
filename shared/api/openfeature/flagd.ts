// The OpenFeature Operator's kinds for running flagd: as a sidecar, or on its own.
import * as z from "zod";
import { conditionsSchema } from "../conditions.ts";
import { AGE, conditionColumns, type Definition, define } from "../definition.ts";
import { freeForm, int32, int64, text } from "../fields.ts";
import { GATEWAY_API_GROUP, kinds } from "../kinds.ts";
import { textMap } from "../object.ts";
import { envVar, resourceRequirements } from "../pod-fields.ts";

const texts = z.array(z.string());

/** The original CRDs have no status, so on those a problem is reported only as an Event. */
const reported = {
  status: z.object({ observedGeneration: int64, conditions: conditionsSchema }).partial(),
  columns: [...conditionColumns(["Accepted"]), AGE],
};

const flag = z.object({
  state: z.enum(["ENABLED", "DISABLED"]),
  variants: freeForm.describe("The values by name. All must have one type."),
  defaultVariant: z.string(),
  targeting: freeForm.optional().describe("JsonLogic that names a variant."),
  metadata: freeForm.optional(),
});

const flagSpec = z.object({
  flags: z.record(z.string(), flag),
  $evaluators: freeForm.optional().describe("Rules by name, for $ref."),
  metadata: freeForm.optional(),
});

export type FlagSpec = z.infer<typeof flagSpec>;

export const featureFlag = define({
  kind: kinds.FeatureFlag,
  description: "A set of flags, in flagd's format.",
  spec: z.object({ flagSpec: flagSpec.optional() }),
  shortNames: ["ff"],
  ...reported,
});

const source = z.object({
  source: z.string().describe("A FeatureFlag's name or namespace/name, or an address."),
  provider: text.describe("kubernetes, file, flagd-proxy, http, grpc, gcs, azblob or s3."),
  httpSyncBearerToken: text,
  certPath: text,
  tls: z.boolean().optional(),
  providerID: text,
  selector: text,
  interval: int32.optional(),
});

const sourceSpec = z.object({
  sources: z.array(source).min(1),
  defaultSyncProvider: text.describe("For the sources that name no provider."),
  port: int32.default(8013),
  managementPort: int32.default(8014),
  ofrepPort: int32.default(8016),
  socketPath: text,
  evaluator: z.string().default("json"),
  logFormat: z.string().default("json"),
  debugLogging: z.boolean().default(false),
  probesEnabled: z.boolean().default(true),
  rolloutOnChange: z.boolean().default(false).describe("Restarts the Deployments that use this when its spec changes."),
  envVarPrefix: z.string().default("FLAGD"),
  envVars: z.array(envVar).optional(),
  syncProviderArgs: texts.optional(),
  otelCollectorUri: text,
  resources: resourceRequirements.optional(),
  contextValues: textMap.optional(),
  headerToContextMappings: textMap.optional(),
  cors: texts.optional(),
});

export type SourceSpec = z.infer<typeof sourceSpec>;

export const featureFlagSource = define({
  kind: kinds.FeatureFlagSource,
  description: "Where a flagd gets its flags, and how it is run.",
  spec: sourceSpec,
  shortNames: ["ffs"],
  ...reported,
});

const exposure = { enabled: z.boolean().optional(), annotations: textMap.optional() };

const parentRef = z.object({
  group: z.string().default(GATEWAY_API_GROUP),
  kind: z.string().default(kinds.Gateway.kind),
  namespace: text,
  name: z.string(),
  sectionName: text,
  port: int32.optional(),
});

const flagdSpec = z.object({
  featureFlagSource: z.string().describe("The name of one in this namespace."),
  replicas: int32.default(1),
  serviceAccountName: text,
  serviceType: z.enum(["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]).default("ClusterIP"),
  ingress: z
    .object({
      ...exposure,
      hosts: texts,
      ingressClassName: text,
      tls: z.array(z.object({ hosts: texts.optional(), secretName: text })).optional(),
      pathType: text,
      flagdPath: text,
      ofrepPath: text,
      syncPath: text,
    })
    .optional(),
  gatewayApiRoutes: z.object({ ...exposure, hosts: texts.optional(), parentRefs: z.array(parentRef) }).optional(),
});

export type FlagdSpec = z.infer<typeof flagdSpec>;

export const flagd = define({
  kind: kinds.Flagd,
  description: "A flagd that runs on its own, behind a Service.",
  spec: flagdSpec,
  ...reported,
});

export const definitions: Definition[] = [featureFlag, featureFlagSource, flagd];
