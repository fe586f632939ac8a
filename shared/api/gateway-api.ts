// The parts of the Gateway API that Sluice reads, with the API server's defaults.
// Statuses are loose, since they are written back with other controllers' fields in them.
import * as z from "zod";
import { storedConditions } from "./conditions.ts";
import { GATEWAY_API_GROUP } from "./kinds.ts";

export const gatewayClassSchema = z.object({ spec: z.object({ controllerName: z.string() }) });

const listener = z.looseObject({ name: z.string(), hostname: z.string().optional(), port: z.number() });

export const gatewaySchema = z.object({
  spec: z.object({ gatewayClassName: z.string(), listeners: z.array(listener) }),
  status: z
    .looseObject({
      conditions: storedConditions,
      listeners: z.array(z.looseObject({ name: z.string(), conditions: storedConditions })).optional(),
    })
    .prefault({}),
});

const parentRef = z.looseObject({
  group: z.string().optional(),
  kind: z.string().optional(),
  namespace: z.string().optional(),
  name: z.string(),
  sectionName: z.string().optional(),
  port: z.number().optional(),
});

const valueMatches = z
  .array(z.object({ type: z.string().default("Exact"), name: z.string(), value: z.string() }))
  .default([]);

const httpMatch = z.object({
  path: z.object({ type: z.string().default("PathPrefix"), value: z.string().default("/") }).prefault({}),
  method: z.string().optional(),
  headers: valueMatches,
  queryParams: valueMatches,
});

const grpcMatch = z.object({
  method: z
    .object({ type: z.string().default("Exact"), service: z.string().optional(), method: z.string().optional() })
    .optional(),
  headers: valueMatches,
});

/** A rule without matches applies to every request, so it is given one empty match. */
function rulesOf<Match extends z.ZodType>(match: Match) {
  const matches = z.preprocess(
    (given) => (Array.isArray(given) && given.length === 0 ? [{}] : (given ?? [{}])),
    z.array(match),
  );
  return z.array(z.object({ name: z.string().optional(), matches }));
}

const routeSpec = z.object({ parentRefs: z.array(parentRef).default([]), hostnames: z.array(z.string()).default([]) });
const parentStatus = z.looseObject({ controllerName: z.string(), parentRef, conditions: storedConditions });
const routeStatus = z.object({ parents: z.array(parentStatus).default([]) }).prefault({});

export const routeSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("HTTPRoute"),
    spec: routeSpec.extend({ rules: rulesOf(httpMatch).prefault([{ matches: [] }]) }),
    status: routeStatus,
  }),
  z.object({
    kind: z.literal("GRPCRoute"),
    spec: routeSpec.extend({ rules: rulesOf(grpcMatch).default([]) }),
    status: routeStatus,
  }),
]);

export type Listener = z.infer<typeof listener>;
export type GatewayFields = z.infer<typeof gatewaySchema>;
export type RouteFields = z.infer<typeof routeSchema>;
export type ParentRef = z.infer<typeof parentRef>;
export type ParentStatus = z.infer<typeof parentStatus>;
export type ValueMatch = z.infer<typeof valueMatches>[number];
export type HttpMatch = z.infer<typeof httpMatch>;
export type GrpcMatch = z.infer<typeof grpcMatch>;

/** The `namespace/name` of the Gateway that a reference names, if it names one. */
export function parentGatewayName(parent: ParentRef, routeNamespace: string | undefined): string | undefined {
  const isGateway =
    (parent.group ?? GATEWAY_API_GROUP) === GATEWAY_API_GROUP && (parent.kind ?? "Gateway") === "Gateway";
  return isGateway ? `${parent.namespace ?? routeNamespace}/${parent.name}` : undefined;
}
