// Brings stored and wanted protections into one form, so that they can be shown and compared. A stored rule only names
// its limits and its AuthConfig, so what the Limitador and the AuthConfig hold is added here.

import type { KubeObject } from "../../../shared/api/object.ts";
import { indexBy, present, unique } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { checkExpression, type Role } from "../expressions/check.ts";
import { presenceTests } from "../expressions/presence.ts";
import { authFieldsOf, firstUnexported, keyOf } from "../model/auth.ts";
import { type Auth, type Limit, type Protection, type Sources, trimmed } from "../model/config.ts";
import { identifierOf, locatorOf } from "../model/identity.ts";
import { rulesOfSpec, specOf } from "../output/auth-configs.ts";
import { type ItemsByKey, itemsOf, keyOfLimit, ratesOf } from "../output/limits.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { isTierFilter } from "../policies/plan/tier-filters.ts";

export interface Backends {
  items: ItemsByKey;
  /** Every policy that exists, by locator. */
  policies: Map<string, KubeObject>;
}

/** What an unreadable AuthPolicy asks for is not known, and its status says so. The `stored` auth stands in for it. */
export function completeWanted(asked: Protection, stored: Auth | undefined): Protection {
  const auth = asked.auth?.rules ? withRules(asked.auth, specOf(asked.auth.rules), asked.auth) : asked.auth && stored;
  const limits = asked.limits.map((limit) => ({
    ...limit,
    rates: ratesOf(itemsOf(limit)),
    counters: trimmed(limit.counters),
    predicates: trimmed(limit.predicates),
  }));
  return withExports(auth, limits);
}

/** `asked` only helps to name things, and to tell a limit's own predicates from the presence tests in front of them. */
export function completeStored(
  protection: Protection,
  asked: Protection,
  stored: StoredGateway,
  backends: Backends,
): Protection {
  const resolve = (source: KubeObject): KubeObject => backends.policies.get(locatorOf(source)) ?? source;
  const resolveAll = ([first, ...more]: Sources): Sources => [resolve(first), ...more.map(resolve)];
  const known = indexBy(asked.limits, ({ identifier }) => identifier);
  const limits = protection.limits.map((limit): Limit => {
    const items = backends.items.get(keyOfLimit(limit)) ?? [];
    const wanted = known.get(limit.identifier);
    const name = wanted?.name ?? items[0]?.name ?? limit.name;
    const source = limit.sources.find((one) => identifierOf(one, name) === limit.identifier);
    // The predicates of a typed action cannot be read. Kuadrant has made them from the same policy.
    const all = trimmed(stored.format === "kuadrant" ? (wanted?.predicates ?? []) : limit.predicates);
    const counters = trimmed(limit.counters);
    const { predicates, presence } = splitPredicates(all, counters, wanted);
    const untested = presence.filter((test) => !all.includes(test));
    const sources = resolveAll(source ? [source] : limit.sources);
    return { ...limit, name, sources, rates: ratesOf(items), counters, predicates, presence, untested };
  });
  const { auth } = protection;
  if (!auth) return withExports(undefined, limits);
  const when = stored.format === "kuadrant" ? asked.auth?.when : auth.when;
  const spec = stored.authConfigs.get(auth.name)?.spec;
  return withExports(withRules({ ...auth, when, sources: resolveAll(auth.sources) }, spec, asked.auth), limits);
}

/** An AuthConfig names no policies, so each rule is put down to the policy that has it in `asked`, or else to the first. */
function withRules(auth: Auth, spec: unknown, asked: Auth | undefined): Auth {
  const [first] = auth.sources;
  const ifSource = (policy: KubeObject | undefined): KubeObject => auth.sources.find((one) => one === policy) ?? first;
  const askedRules = indexBy(asked?.rules ?? [], keyOf);
  const rules = spec === undefined ? undefined : rulesOfSpec(spec, first);
  return {
    ...auth,
    when: auth.when && { predicates: trimmed(auth.when.predicates), source: ifSource(asked?.when?.source) },
    rules: rules?.map((rule) => {
      const { source } = askedRules.get(keyOf(rule)) ?? {};
      return { ...rule, source: (isTierFilter(rule) && source) || ifSource(source) };
    }),
  };
}

function withExports(auth: Auth | undefined, limits: Limit[]): Protection {
  const unexportedOf = (limit: Limit): string | undefined =>
    firstUnexported(authFieldsOf(limit), auth?.rules ?? [])?.join(".");
  return { auth, limits: limits.map((limit) => ({ ...limit, unexported: unexportedOf(limit) })) };
}

function splitPredicates(
  all: string[],
  counters: string[],
  wanted: Limit | undefined,
): Pick<Limit, "predicates" | "presence"> {
  if (wanted && sameJson(trimmed(wanted.counters), counters)) {
    const predicates = trimmed(wanted.predicates);
    const isAsWanted = [predicates, [...wanted.presence, ...predicates]].some((one) => sameJson(one, all));
    if (isAsWanted) return { predicates, presence: wanted.presence };
  }
  const treesOf = (texts: string[], role: Role) => present(texts.map((text) => checkExpression(text, role).value));
  const testsFor = (predicates: string[]): string[] =>
    unique([
      ...treesOf(predicates, "predicate").flatMap((tree) => presenceTests([tree], []) ?? []),
      ...(presenceTests([], treesOf(counters, "counter")) ?? []),
    ]);
  const implied = new Set(["true", ...testsFor(all)]);
  const predicates = all.filter((text) => !implied.has(text));
  return { predicates, presence: testsFor(predicates) };
}
