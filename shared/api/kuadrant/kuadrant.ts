import * as z from "zod";
import { conditionsSchema } from "../conditions.ts";
import { int64, withRules } from "../fields.ts";
import { delegableFields, diskHasOneReplica } from "./limitador.ts";

const logLevel = z.object({ debug: z.string(), info: z.string(), warn: z.string(), error: z.string() }).partial();

const observability = z
  .object({
    enable: z.boolean().describe("Makes the Prometheus Operator's monitors for Limitador, Authorino and the gateways."),
    dataPlane: z
      .object({ defaultLevels: z.array(logLevel), httpHeaderIdentifier: z.string() })
      .partial()
      .describe("Logging of the gateways' wasm module."),
    tracing: z.object({ defaultEndpoint: z.string(), insecure: z.boolean() }).partial(),
  })
  .partial();

export const kuadrantSpec = z
  .object({
    observability,
    mtls: z
      .object({ enable: z.boolean(), limitador: z.boolean(), authorino: z.boolean() })
      .partial()
      .describe("Mutual TLS from Istio gateways to Limitador and Authorino."),
    tokenRateLimiting: z
      .object({ mode: z.enum(["Reservation", "Optimistic"]) })
      .partial()
      .describe("Sluice reserves no tokens. Unless the mode is Optimistic, a limit that asks for some says so."),
    components: z
      .object({ developerPortal: z.object({ enabled: z.boolean() }).partial() })
      .partial()
      .describe("Stored, but not acted on."),
    limitador: withRules(z.object(delegableFields).partial(), [diskHasOneReplica]).describe(
      "Each field set here replaces that field of the Limitador whole.",
    ),
    limitadorManagement: z
      .enum(["Partial", "Full"])
      .describe("Partial, the default, leaves the fields that spec.limitador omits to the user. Full resets them."),
  })
  .partial();

export type KuadrantSpec = z.infer<typeof kuadrantSpec>;

export const kuadrantStatus = z
  .object({
    observedGeneration: int64,
    conditions: conditionsSchema,
    mtlsLimitador: z.boolean(),
    mtlsAuthorino: z.boolean(),
  })
  .partial();
