import * as z from "zod";
import { conditionSchema } from "../conditions.ts";
import { int32, int64, type Rule, withRules } from "../fields.ts";
import { gatewayTarget, policyStatus } from "./policy.ts";

const secretRef = z.object({ name: z.string() });

/** A rule about an edit. An object on its own cannot break it. */
const onUpdate = (cel: string, message: string): Rule<unknown> => ({ cel, holds: () => true, message });

const healthCheck = z.object({
  path: z
    .string()
    .regex(/^[?/][\w\-.~:/?#[\]@!$&'()*+,;=]+[a-zA-Z0-9/]$/)
    .optional(),
  port: withRules(z.int(), [
    {
      cel: "self == 80 || self == 443 || (self >= 1024 && self <= 49151)",
      holds: (port) => port === 80 || port === 443 || (port >= 1024 && port <= 49_151),
      message: "Only ports 80, 443, 1024-49151 are allowed",
    },
  ]).default(443),
  protocol: withRules(z.string(), [
    {
      cel: "self in ['HTTP', 'HTTPS']",
      holds: (protocol) => ["HTTP", "HTTPS"].includes(protocol),
      message: "Only HTTP or HTTPS protocols are allowed",
    },
  ]).default("HTTPS"),
  interval: z.string().default("5m"),
  failureThreshold: withRules(z.int(), [
    { cel: "self > 0", holds: (count) => count > 0, message: "Failure threshold must be greater than 0" },
  ]).default(5),
  additionalHeadersRef: secretRef.optional().describe("A Secret with headers for each probe."),
});

const loadBalancing = z.object({
  weight: int64.default(120).describe("This gateway's share among those of its region."),
  geo: z.string().min(2).describe("Its region, as the DNS provider names it."),
  defaultGeo: z.boolean().describe("Whether its region also serves clients of no listed region."),
});

const uncheckedSpec = z.object({
  targetRef: gatewayTarget,
  providerRefs: z
    .array(secretRef)
    .max(1)
    .optional()
    .describe("The Secret of a DNS provider. Without one, dns-operator takes its default."),
  delegate: withRules(z.boolean(), [onUpdate("self == oldSelf", "delegate is immutable")])
    .optional()
    .describe("Leaves publishing to a primary cluster."),
  loadBalancing: loadBalancing.optional().describe("For a hostname that several gateways share."),
  healthCheck: healthCheck.optional().describe("How dns-operator probes each address."),
  excludeAddresses: z.array(z.string()).max(20).optional().describe("Addresses or CIDRs that are never published."),
});

const delegates = (spec: string): string => `(has(${spec}.delegate) && ${spec}.delegate)`;

export const dnsPolicySpec = withRules(uncheckedSpec, [
  onUpdate(`has(oldSelf.delegate) || !${delegates("self")}`, "delegate can't be set to true if unset"),
  onUpdate(`has(self.delegate) || !${delegates("oldSelf")}`, "delegate can't be unset if true"),
  {
    cel: `!has(self.providerRefs) || !${delegates("self")}`,
    holds: ({ providerRefs, delegate }) => !providerRefs || !delegate,
    message: "delegate=true and providerRefs are mutually exclusive",
  },
]);

export type DnsPolicySpec = z.infer<typeof dnsPolicySpec>;

const conditions = z.array(conditionSchema).optional();
const probe = z.object({
  id: z.string(),
  host: z.string(),
  ipAddress: z.string(),
  synced: z.boolean().optional(),
  conditions,
});

export const dnsPolicyStatus = policyStatus.extend({
  totalRecords: int32.optional(),
  recordConditions: z
    .record(z.string(), z.array(conditionSchema))
    .optional()
    .describe("By hostname, its record's conditions that are not true."),
  healthCheck: z.object({ conditions, probes: z.array(probe).optional() }).optional(),
});
