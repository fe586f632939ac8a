// The compiled actions cannot be read back as rules. So the model that they were made from is stored with them, as the name
// of a last set that takes no request: `sluice/1:<digest of the other sets>:<JSON, in Brotli and base64>`.
import * as z from "zod";
import { kinds } from "../../../../shared/api/kinds.ts";
import { parseJsonAs } from "../../../../shared/api/parse.ts";
import { sortBy, unique } from "../../../../shared/util/collections.ts";
import { compress, decompress } from "../../../../shared/util/compression.ts";
import { sha256 } from "../../../../shared/util/hash.ts";
import { fieldAt, isRecord } from "../../../../shared/util/json.ts";
import {
  type GatewayConfig,
  type Limit,
  NO_CONFIG,
  type Predicate,
  type Protection,
  type RuleConfig,
  type Sources,
} from "../../model/config.ts";
import { asSources, isUnnamed, locatorOf, parseIdentifier, policyAt } from "../../model/identity.ts";
import { pathPredicate } from "./predicates.ts";

const PREFIX = "sluice/1:";
/** Far more than the rules that fit in a gateway's object come to. */
const LARGEST_JSON_BYTES = 64_000_000;

const texts = z.array(z.string());
const predicateSchema = z.union([
  z.strictObject({ type: z.enum(["Exact", "PathPrefix"]), path: z.string() }),
  z.object({ type: z.literal("StringPrefix"), path: z.string(), cel: z.string() }),
  z.object({ type: z.enum(["HeaderScan", "Listener", "Opaque"]), cel: z.string() }),
]);
const limitSchema = z.object({
  namespace: z.string(),
  identifier: z.string(),
  isShadow: z.boolean().optional(),
  predicates: texts,
  counters: texts,
  usagePointers: texts.optional(),
  sources: texts,
});
const protectionSchema = z.object({
  auth: z
    .object({ name: z.string(), when: texts.optional(), callsProvider: z.literal(true).optional(), sources: texts })
    .optional(),
  limits: z.array(limitSchema),
});
/** `protection` is an index. */
const ruleSchema = z.object({
  name: z.string(),
  hostnames: texts,
  match: z.array(predicateSchema),
  protection: z.number(),
  routes: texts,
  routeNames: texts.optional(),
});
const recordSchema = z.object({
  rules: z.array(ruleSchema),
  fallbacks: z.array(ruleSchema),
  protections: z.array(protectionSchema),
  labels: z.record(z.string(), z.string()),
});

export type ConfigRecord = z.infer<typeof recordSchema>;

/** `record` is the JSON of `asRecord`. */
export function recordName(record: string, sets: unknown[]): string {
  return `${PREFIX}${digestOf(sets)}:${compress(record)}`;
}

export function asRecord({ rules, fallbacks, labels }: GatewayConfig): ConfigRecord {
  const protections = unique([...rules, ...fallbacks].map(({ protection }) => protection));
  const indexes = new Map(protections.map((protection, index) => [protection, index]));
  const ofRule = ({
    name,
    hostnames,
    match,
    protection,
    routes,
    routeNames,
  }: RuleConfig): ConfigRecord["rules"][number] => ({
    name,
    hostnames,
    match: match.map((one) =>
      one.type === "Exact" || one.type === "PathPrefix" ? { type: one.type, path: one.path } : one,
    ),
    protection: indexes.get(protection) ?? 0,
    routes,
    routeNames,
  });
  return {
    rules: rules.map(ofRule),
    fallbacks: fallbacks.map(ofRule),
    protections: protections.map(ofProtection),
    labels,
  };
}

function ofProtection({ auth, limits }: Protection): z.infer<typeof protectionSchema> {
  const locatorsOf = (sources: Sources): string[] =>
    sources
      .filter((one) => !isUnnamed(one))
      .map(locatorOf)
      .sort();
  return {
    auth: auth && {
      name: auth.name,
      when: auth.when?.predicates,
      callsProvider: auth.callsProvider,
      sources: locatorsOf(auth.sources),
    },
    limits: limits.map(
      ({ namespace, identifier, isShadow, presence, predicates, counters, usagePointers, sources }) => ({
        namespace,
        identifier,
        isShadow: isShadow || undefined,
        predicates: [...presence, ...predicates],
        counters,
        usagePointers,
        sources: locatorsOf(sources),
      }),
    ),
  };
}

/** The API server sorts the keys of the JSON that it stores, so they are sorted here too. */
function digestOf(sets: unknown[]): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(sortBy(Object.entries(value), ([key]) => key)) : value;
  return sha256(JSON.stringify(sets, sorted)).slice(0, 16);
}

/** Undefined if Sluice did not write these sets. A damaged record has no rules. `isIntact` is false if a set was changed. */
export function readRecord(sets: unknown[]): { config: GatewayConfig; isIntact: boolean } | undefined {
  const names = sets.map((set) => String(fieldAt(set, ["name"])));
  const index = names.findIndex((name) => name.startsWith(PREFIX));
  if (index < 0) return undefined;
  const [digest, packed = ""] = names[index]?.slice(PREFIX.length).split(":") ?? [];
  const record = parseJsonAs(recordSchema, decompress(packed, LARGEST_JSON_BYTES) ?? "").value;
  const config = record ? fromRecord(record) : NO_CONFIG;
  return { config, isIntact: record !== undefined && digest === digestOf(sets.toSpliced(index, 1)) };
}

function fromRecord(record: ConfigRecord): GatewayConfig {
  const protections = record.protections.map(({ auth, limits }): Protection => {
    const sources = asSources(auth?.sources.map(policyAt) ?? [], kinds.AuthPolicy);
    const when = auth?.when && { predicates: auth.when, source: sources[0] };
    return { auth: auth && { ...auth, sources, when }, limits: limits.map(limitIn) };
  });
  const ruleIn = (rule: ConfigRecord["rules"][number]): RuleConfig => ({
    ...rule,
    match: rule.match.map(
      (one): Predicate => ("cel" in one ? one : pathPredicate({ type: one.type, value: one.path })),
    ),
    protection: protections[rule.protection] ?? { limits: [] },
  });
  return { rules: record.rules.map(ruleIn), fallbacks: record.fallbacks.map(ruleIn), labels: record.labels };
}

function limitIn({ sources, isShadow = false, ...limit }: z.infer<typeof limitSchema>): Limit {
  const { name = limit.identifier, unit = "requests" } = parseIdentifier(limit.identifier) ?? {};
  const kind = unit === "tokens" ? kinds.TokenRateLimitPolicy : kinds.RateLimitPolicy;
  return { ...limit, name, unit, isShadow, sources: asSources(sources.map(policyAt), kind), presence: [], rates: [] };
}
