// The model's auth rules as an AuthConfig, and a stored AuthConfig as auth rules.
import { conditionOf } from "../../../shared/api/conditions.ts";
import { GATEWAY_API_GROUP, kinds, ROUTE_KINDS } from "../../../shared/api/kinds.ts";
import { DENIALS, NAMED_RULES } from "../../../shared/api/kuadrant/auth-policy.ts";
import { authConfigSpec } from "../../../shared/api/kuadrant/auth-rules.ts";
import { storedForm } from "../../../shared/api/kuadrant/stored-form.ts";
import { hasLabels, type KubeObject } from "../../../shared/api/object.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { TRACE_ANNOTATIONS } from "../../../shared/kuadrant/names.ts";
import { createOrUpdate, type Write } from "../../../shared/kube/writes.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { fieldAt, isRecord, type JsonRecord, recordAt, sameJson, withField } from "../../../shared/util/json.ts";
import { FILTERS, familyAt, PATTERNS } from "../model/auth.ts";
import type { AuthRule } from "../model/config.ts";
import { AUTHORINO } from "./backends.ts";

export function isManaged(authConfig: KubeObject): boolean {
  return hasLabels(authConfig, AUTHORINO.labels);
}

export function specOf(rules: AuthRule[]): JsonRecord {
  let spec: JsonRecord = {};
  for (const same of groupBy(rules, ({ family }) => family.join()).values()) {
    const family = same[0]?.family ?? [];
    const byName = Object.fromEntries(same.map(({ name, value }) => [name, value]));
    spec = withField(spec, family, { ...recordAt(spec, family), ...byName });
  }
  return spec;
}

const FAMILIES = [...NAMED_RULES.map(familyAt), PATTERNS];

/** The reverse of `specOf`, with each value in the form in which it can be compared. A spec names no policies. */
export function rulesOfSpec(spec: unknown, source: KubeObject): AuthRule[] {
  const comparable = comparableSpec(spec);
  const named = FAMILIES.flatMap((family) =>
    Object.keys(recordAt(comparable, family)).map((name) => [...family, name]),
  );
  return [...named, ...DENIALS.filter((field) => fieldAt(comparable, field))].map((field) => ({
    family: field.slice(0, -1),
    name: field.at(-1) ?? "",
    value: fieldAt(comparable, field),
    source,
  }));
}

/** Its success filters, as they are stored. */
export function filtersIn(authConfig: KubeObject | undefined, source: KubeObject): AuthRule[] {
  const filters = Object.entries(recordAt(authConfig?.spec, FILTERS));
  return filters.map(([name, value]) => ({ family: FILTERS, name, value, source }));
}

/** An update cannot store a null inside a free-form value, since a merge patch takes it for a removal. */
export function comparableSpec(spec: unknown): unknown {
  const withoutNulls = (value: unknown): unknown =>
    isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([key, child]) => [key, withoutNulls(child) ?? undefined]))
      : value;
  return withoutNulls(storedForm(authConfigSpec, spec));
}

type AuthConfigContent = { namespace: string; name: string; path: Path; rules: AuthRule[] };

/** Undefined if the stored one is as it should be. The write is quiet, since the policy gets an Event of its own. */
export function writeAuthConfig(content: AuthConfigContent, stored: KubeObject | undefined): Write | undefined {
  const { namespace, name, path, rules } = content;
  const wanted = { hosts: [name], ...specOf(rules) };
  const isSame = sameJson(stored?.spec, wanted) || sameJson(comparableSpec(stored?.spec), comparableSpec(wanted));
  const labels = { ...stored?.metadata.labels, ...AUTHORINO.labels };
  const metadata = { ...stored?.metadata, namespace, name, labels, annotations: annotationsFor(path, stored) };
  const desired = { ...stored, ...kinds.AuthConfig, metadata, spec: isSame ? stored?.spec : wanted };
  return sameJson(stored, desired) ? undefined : { ...createOrUpdate(stored, desired), quiet: true };
}

/** An AuthConfig's name is a hash, so an annotation names its rule. */
const annotationOf = ({ kind }: { kind: string }): string => `${kind}Rule.${GATEWAY_API_GROUP}`;
const RULE_ANNOTATIONS = ROUTE_KINDS.map(annotationOf);

function annotationsFor({ route, ruleIndex }: Path, stored: KubeObject | undefined): Record<string, string> {
  const replaced = [...RULE_ANNOTATIONS, ...TRACE_ANNOTATIONS];
  const others = Object.entries(stored?.metadata.annotations ?? {}).filter(([key]) => !replaced.includes(key));
  const locator = `${route.kind.toLowerCase()}.${GATEWAY_API_GROUP}:${route.name}#${route.ruleNames[ruleIndex]}`;
  return { ...Object.fromEntries(others), [annotationOf(route)]: locator };
}

/** Such as `HTTPRoute`, `shop/toys` and `admin`. One that has served both kinds of route can name two rules. */
export function annotatedRules(authConfig: KubeObject | undefined): { kind: string; route: string; rule: string }[] {
  return ROUTE_KINDS.flatMap(({ kind }) => {
    const [, route, rule] =
      /:([^#]+)#(.+)$/.exec(authConfig?.metadata.annotations?.[annotationOf({ kind })] ?? "") ?? [];
    return route && rule ? { kind, route, rule } : [];
  });
}

/** The reasons of a false `Ready` that waiting will not mend. */
const REFUSALS = ["Invalid", "HostsNotLinked", "CachingError"];

export function isRefused(authConfig: KubeObject): boolean {
  const { status, reason = "" } = conditionOf(authConfig, "Ready") ?? {};
  return status === "False" && REFUSALS.includes(reason);
}

/** Authorino then goes on with the rules that it loaded before, which the spec no longer shows. */
export function hasRefusedEdit(authConfig: KubeObject): boolean {
  return isRefused(authConfig) && authConfig.metadata.generation !== 1;
}
