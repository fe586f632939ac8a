// The parts of the Gateway API that Sluice reads, with the API server's defaults.
// Statuses are loose, since they are written back with other controllers' fields in them.
import * as z from "zod";
import { storedConditions } from "./conditions.ts";
import { GATEWAY_API_GROUP, groupOf, kinds } from "./kinds.ts";
import { formatRef, textMap } from "./object.ts";

export const gatewayClassSchema = z.object({ spec: z.object({ controllerName: z.string() }) });

export const labelSelector = z.object({
  matchLabels: textMap.default({}),
  matchExpressions: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).default([]) }))
    .default([]),
});

const namespacesFrom = (from: string) =>
  z.object({ from: z.string().default(from), selector: labelSelector.optional() }).prefault({});

const listener = z.object({
  name: z.string(),
  hostname: z.string().optional(),
  port: z.number(),
  protocol: z.string().default("HTTP"),
  allowedRoutes: z
    .object({
      namespaces: namespacesFrom("Same"),
      kinds: z.array(z.object({ group: z.string().default(GATEWAY_API_GROUP), kind: z.string() })).default([]),
    })
    .prefault({}),
});

const certificateRef = z.object({
  group: z.string().default(""),
  kind: z.string().default("Secret"),
  namespace: z.string().optional(),
  name: z.string(),
});

const listenerTls = z.object({
  mode: z.string().default("Terminate"),
  certificateRefs: z.array(certificateRef).default([]),
});

const addresses = z.array(z.object({ type: z.string().default("IPAddress"), value: z.string() })).default([]);

const listenersStatus = z.looseObject({
  conditions: storedConditions,
  listeners: z
    .array(z.looseObject({ name: z.string(), attachedRoutes: z.number().optional(), conditions: storedConditions }))
    .optional(),
});

export const gatewaySchema = z.object({
  spec: z.object({
    gatewayClassName: z.string(),
    listeners: z.array(listener.extend({ tls: listenerTls.optional() })),
    allowedListeners: z.object({ namespaces: namespacesFrom("None") }).prefault({}),
  }),
  status: listenersStatus.extend({ addresses }).prefault({}),
});

export const parentRef = z.looseObject({
  group: z.string().optional(),
  kind: z.string().optional(),
  namespace: z.string().optional(),
  name: z.string(),
  sectionName: z.string().optional(),
  port: z.number().optional(),
});

export const listenerSetSchema = z.object({
  // Istio lets a listener leave its port out, and then takes the protocol's usual one.
  spec: z.object({ parentRef, listeners: z.array(listener.partial({ port: true })) }),
  status: listenersStatus.prefault({}),
});

export const HTTP_METHODS = ["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"];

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

const backend = z.object({ kind: z.string().default("Service"), namespace: z.string().optional(), name: z.string() });

const filter = z.object({
  type: z.string(),
  requestMirror: z.object({ backendRef: backend }).optional(),
  urlRewrite: z.object({ path: z.looseObject({}).optional() }).optional(),
  extensionRef: z.looseObject({}).optional(),
});
const filters = z.array(filter).default([]);
const backendRef = backend.extend({ weight: z.number().default(1), filters });

const rule = z.object({ name: z.string().optional(), filters, backendRefs: z.array(backendRef).default([]) });

// An empty list of matches takes every request, as one empty match does. Gateways rank the two differently.
const httpRule = rule.extend({ matches: z.array(httpMatch).prefault([{}]) });
const grpcRule = rule.extend({ matches: z.array(grpcMatch).default([]) });

const routeSpec = z.object({ parentRefs: z.array(parentRef).default([]), hostnames: z.array(z.string()).default([]) });
const parentStatus = z.looseObject({ controllerName: z.string(), parentRef, conditions: storedConditions });
const routeStatus = z.object({ parents: z.array(parentStatus).default([]) }).prefault({});

export const routeSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("HTTPRoute"),
    spec: routeSpec.extend({ rules: z.array(httpRule).prefault([{}]) }),
    status: routeStatus,
  }),
  z.object({
    kind: z.literal("GRPCRoute"),
    spec: routeSpec.extend({ rules: z.array(grpcRule).default([]) }),
    status: routeStatus,
  }),
]);

export type ListenerSpec = z.infer<typeof listener>;
export type ListenerTls = z.infer<typeof listenerTls>;
export type GatewayAddress = z.infer<typeof addresses>[number];
export type AllowedNamespaces = ListenerSpec["allowedRoutes"]["namespaces"];
export type ListenerSetFields = z.infer<typeof listenerSetSchema>;
export type GatewayFields = z.infer<typeof gatewaySchema>;
export type RouteFields = z.infer<typeof routeSchema>;
export type ParentRef = z.infer<typeof parentRef>;
export type ParentStatus = z.infer<typeof parentStatus>;
export type ValueMatch = z.infer<typeof valueMatches>[number];
export type HttpMatch = z.infer<typeof httpMatch>;
export type GrpcMatch = z.infer<typeof grpcMatch>;

/**
 * The names by which policies target a route's rules. An unnamed rule is `rule-<position>`, unless another rule has that
 * name. It then gets one that no `sectionName` can spell, so that the two share no policy.
 */
export function ruleNamesOf({ spec }: RouteFields): string[] {
  const given = new Set(spec.rules.map(({ name }) => name));
  return spec.rules.map(
    ({ name }, index) => name ?? (given.has(`rule-${index + 1}`) ? `rules[${index}]` : `rule-${index + 1}`),
  );
}

const PARENT_KINDS = [kinds.Gateway, kinds.ListenerSet, kinds.XListenerSet];

/** The printed reference of the Gateway or ListenerSet that a parentRef names, if it names one. */
export function parentId(ref: ParentRef, ownNamespace: string | undefined): string | undefined {
  const { group = GATEWAY_API_GROUP, kind = kinds.Gateway.kind, namespace = ownNamespace, name } = ref;
  const isKnown = PARENT_KINDS.some((known) => known.kind === kind && groupOf(known) === group);
  return isKnown ? formatRef({ kind, metadata: { namespace, name } }) : undefined;
}
