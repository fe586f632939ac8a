// Keeps one AuthConfig for each path that has an effective AuthPolicy.
import * as z from "zod";
import { kinds } from "../../../shared/api/kinds.ts";
import { authConfigSpec } from "../../../shared/api/kuadrant/auth-rules.ts";
import { formatRef, hasLabels, type KubeObject } from "../../../shared/api/object.ts";
import { fieldProblem, type Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { createOrUpdate, remove, type Write } from "../../../shared/kube/writes.ts";
import { groupBy, indexBy } from "../../../shared/util/collections.ts";
import { isRecord, type JsonRecord, recordAt, sameJson, withField } from "../../../shared/util/json.ts";
import { didYouMean, nearest } from "../../../shared/util/spelling.ts";
import { TIER_FILTER, type Tiers, tierRuleOf } from "../extensions/plans.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import type { Address } from "../providers/provider.ts";
import { AUTHORINO, isAuth } from "./actions.ts";
import { annotationFor } from "./annotation.ts";
import { FILTERS, keyOf, PATTERNS, rulesAmong, unreadableAmong } from "./policy.ts";
import { storedForm } from "./stored-form.ts";

export interface AuthConfigPlan {
  name: string;
  stored: KubeObject | undefined;
  /** Undefined if the stored one is as it should be, or must stay as it is. */
  write?: Write;
  /** Set if the effective policy must not be written, though it could be merged. */
  problem?: Problem;
}

export interface AuthConfigsPlan {
  authorino: KubeObject | undefined;
  byPath: Map<Path, AuthConfigPlan>;
  writes: Write[];
  /** The managed AuthConfigs that no path wants. Each is deleted once no wasm object names it. */
  unwanted: KubeObject[];
  /** Copies that an earlier Kuadrant left in its namespace. Authorino may take such a copy in place of the wanted one. */
  superseded: KubeObject[];
}

export interface AuthConfigInputs {
  authorino: KubeObject | undefined;
  authConfigs: KubeObject[];
  tiers: Tiers;
  cache: Cache;
}

/** Without an Authorino, nothing is written. */
export function planAuthConfigs(gateways: GatewayPlan[], inputs: AuthConfigInputs): AuthConfigsPlan {
  const { authorino, authConfigs, tiers, cache } = inputs;
  const namespace = authorino?.metadata.namespace;
  const isAtHome = ({ metadata }: KubeObject): boolean => metadata.namespace === namespace;
  const byName = indexBy(authConfigs.filter(isAtHome), ({ metadata }) => metadata.name);
  const byPath = new Map<Path, AuthConfigPlan>();
  for (const { paths, frozen } of gateways) {
    for (const { path, effectives, authScope: name } of paths) {
      if (!name) continue;
      const [effective, stored] = [effectives.find(isAuth), byName.get(name)];
      // Extensions add to the AuthConfigs of a frozen gateway.
      const isWritten = effective?.isMerged && namespace && !frozen;
      const tierRule = tierRuleOf(tiers.policyOn(path), stored);
      byPath.set(
        path,
        isWritten ? cache.memo(planOne, effective, path, namespace, name, stored, tierRule) : { name, stored },
      );
    }
  }
  const wanted = new Set(Array.from(byPath.values(), ({ name }) => name));
  const others = authConfigs.filter((one) => !(isAtHome(one) && wanted.has(one.metadata.name)) && isManaged(one));
  return {
    authorino,
    byPath,
    writes: [...byPath.values()].flatMap(({ write }) => write ?? []),
    unwanted: others.filter(({ metadata }) => !wanted.has(metadata.name)),
    superseded: others.filter((one) => !isAtHome(one) && byName.has(one.metadata.name)),
  };
}

export function isManaged(authConfig: KubeObject): boolean {
  return hasLabels(authConfig, AUTHORINO.labels);
}

function planOne(
  effective: EffectivePolicy,
  path: Path,
  namespace: string,
  name: string,
  stored: KubeObject | undefined,
  tierRule: unknown,
): AuthConfigPlan {
  const problem = unreadableAmong(effective.entries.values()) ?? missingPattern(effective);
  if (problem) return { name, stored, problem };
  const wanted = { hosts: [name], ...rulesOf(effective, tierRule) };
  const isSame = sameJson(stored?.spec, wanted) || sameJson(comparableSpec(stored?.spec), comparableSpec(wanted));
  const labels = { ...stored?.metadata.labels, ...AUTHORINO.labels };
  const annotations = { ...stored?.metadata.annotations, ...annotationFor(path) };
  const metadata = { ...stored?.metadata, namespace, name, labels, annotations };
  const desired = { ...stored, ...kinds.AuthConfig, metadata, spec: isSame ? stored?.spec : wanted };
  // The write is quiet, since the policy gets an Event of its own.
  return {
    name,
    stored,
    write: sameJson(stored, desired) ? undefined : { ...createOrUpdate(stored, desired), quiet: true },
  };
}

/** Authorino reads a patternRef that names no pattern as true, so the rule would allow everybody. */
function missingPattern({ entries }: EffectivePolicy): Problem | undefined {
  for (const { source, patternRefs } of rulesAmong(entries.values())) {
    const missing = patternRefs.find(({ name }) => !entries.has(keyOf(PATTERNS, name)));
    if (!missing) continue;
    const patterns = rulesAmong(entries.values()).flatMap(({ family, name }) => (family === PATTERNS ? name : []));
    const problem = fieldProblem(
      source,
      missing.field,
      "UnknownPattern",
      didYouMean(`no pattern is named ${JSON.stringify(missing.name)}`, nearest(missing.name, patterns)),
    );
    return { ...problem, message: `${formatRef(source)} ${problem.message}` };
  }
  return undefined;
}

export function rulesOf({ entries }: EffectivePolicy, tierRule: unknown): JsonRecord {
  let spec: JsonRecord = {};
  for (const rules of groupBy(rulesAmong(entries.values()), ({ family }) => family.join()).values()) {
    const family = rules[0]?.family ?? [];
    const byName = Object.fromEntries(rules.map(({ name, value }) => [name, value]));
    spec = withField(spec, family, { ...recordAt(spec, family), ...byName });
  }
  return tierRule ? withField(spec, [...FILTERS, TIER_FILTER], tierRule) : spec;
}

/** An update cannot store a null inside a free-form value, since a merge patch takes it for a removal. */
export function comparableSpec(spec: unknown): unknown {
  const withoutNulls = (value: unknown): unknown =>
    isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([key, child]) => [key, withoutNulls(child) ?? undefined]))
      : value;
  return withoutNulls(storedForm(authConfigSpec, spec));
}

/** `scopes` are those that the stored wasm objects name. */
export function removeUnusedAuthConfigs({ unwanted, superseded }: AuthConfigsPlan, scopes: () => Set<string>): Write[] {
  const named = unwanted.length > 0 ? scopes() : undefined;
  const unused = [...unwanted.filter(({ metadata }) => !named?.has(metadata.name)), ...superseded];
  return unused.map((authConfig) => ({ ...remove(authConfig), quiet: true }));
}

const port = z.number().optional().catch(undefined);
const listener = z.object({ port, ports: z.object({ grpc: port }).optional() });

/** Without an Authorino, this is where one that Sluice creates will answer. */
export function authorinoAddress(namespace: string | undefined, authorino: KubeObject | undefined): Address {
  const { port, ports } = listener.safeParse(recordAt(authorino, ["spec", "listener"])).data ?? {};
  return {
    host: `authorino-authorino-authorization.${namespace}.svc.cluster.local`,
    port: ports?.grpc ?? port ?? 50051,
  };
}
