import * as z from "zod";
import { conditionsSchema } from "../conditions.ts";
import { freeForm, type Int64, int32, int64, intOrString, quantity, withRules } from "../fields.ts";
import { affinity, localReference, resourceRequirements } from "../pod-fields.ts";

export const limitSchema = z.object({
  name: z.string().optional(),
  namespace: z.string().describe("The domain that a request must name for this limit to count."),
  conditions: z.array(z.string()).describe("CEL over `descriptors`. All must hold."),
  variables: z.array(z.string()).describe("CEL over `descriptors`. Each distinct set of values has its own counter."),
  max_value: int64,
  seconds: int64,
});

export type Limit = z.infer<typeof limitSchema>;

const configSecretRef = localReference.describe("A Secret in this namespace with the key URL.");

const storage = z
  .object({
    redis: z.object({ configSecretRef }).partial(),
    "redis-cached": z
      .object({
        configSecretRef,
        options: z
          .object({ "flush-period": int64, "max-cached": int64, "response-timeout": int64, "batch-size": int64 })
          .partial(),
      })
      .partial(),
    disk: z
      .object({
        optimize: z.enum(["throughput", "disk"]),
        persistentVolumeClaim: z
          .object({ storageClassName: z.string(), volumeName: z.string(), resources: z.object({ requests: quantity }) })
          .partial(),
      })
      .partial(),
  })
  .partial();

const disruptionBudget = withRules(z.object({ maxUnavailable: intOrString, minAvailable: intOrString }).partial(), [
  {
    cel: "!has(self.maxUnavailable) || !has(self.minAvailable)",
    holds: (budget) => budget.maxUnavailable === undefined || budget.minAvailable === undefined,
    message: "pdb spec invalid, maxUnavailable and minAvailable are mutually exclusive",
  },
]);

/** The fields that a Kuadrant can set on its Limitador. */
export const delegableFields = {
  affinity: affinity.describe("Copied to the pods."),
  replicas: int64.describe("Leave it unset to let an autoscaler decide. The count then starts at 1."),
  resourceRequirements: resourceRequirements.describe("Replaces the default requests and limits whole."),
  pdb: disruptionBudget.describe("Adds a PodDisruptionBudget."),
  storage: storage.describe("Where counters live: the first of redis, redis-cached and disk that is set, else memory."),
  rateLimitHeaders: z.enum(["NONE", "DRAFT_VERSION_03"]).describe("The rate limit headers that responses get."),
  telemetry: z.enum(["basic", "exhaustive"]).describe("exhaustive adds limit names to metric labels."),
  verbosity: z.int().min(1).max(4).describe("1 to 4: warn, info, debug, trace."),
};

export const diskHasOneReplica = {
  cel: "!has(self.storage) || !has(self.storage.disk) || !has(self.replicas) || self.replicas <= 1",
  holds: (spec: { storage?: { disk?: unknown }; replicas?: Int64 }) => !spec.storage?.disk || (spec.replicas ?? 1) <= 1,
  message: "disk storage does not allow multiple replicas",
};

const listener = z.object({ port: int32 }).partial();

export const limitadorSpec = withRules(
  z
    .object({
      ...delegableFields,
      image: z.string().describe("The server's image. Wins over version."),
      version: z.string().describe("Deprecated: a tag of quay.io/kuadrant/limitador. Use image."),
      imagePullSecrets: z.array(localReference).describe("Copied to the pods."),
      listener: z.object({ http: listener, grpc: listener }).partial().describe("Ports: 8080 and 8081 by default."),
      tracing: z.object({ endpoint: z.string() }).describe("Where the server sends traces."),
      metricLabelsDefault: z.string().describe("CEL that gives the labels of the server's metrics."),
      reservations: freeForm.describe("Stored, but not acted on."),
      limits: z.array(limitSchema).describe("The limits file. An edit reaches running pods without a restart."),
    })
    .partial(),
  [diskHasOneReplica],
);

export type LimitadorSpec = z.infer<typeof limitadorSpec>;

export const limitadorStatus = z
  .object({
    observedGeneration: int64,
    conditions: conditionsSchema,
    service: z.object({ host: z.string(), ports: z.object({ http: int32, grpc: int32 }).partial() }).partial(),
  })
  .partial();
