// Who is near or over which limit: the Limitadors' counters, joined with the policies that their limits came from.
import {
  type Decisions,
  descriptorKeyIn,
  type Limit,
  limitFinder,
  ratesOf,
} from "../../functions/data-plane/inspect.ts";
import { type Counter, readCounters } from "../../functions/limitador/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { Limit as LimitItem } from "../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { compareText, sumOf } from "../../shared/util/collections.ts";
import { sha256 } from "../../shared/util/hash.ts";

/** One counter. It is also the shape of `-o json`. */
export interface Usage {
  /** The policy or, for a limit that no policy made, its Limitador. */
  policy: string;
  limit: string;
  /** The limit's namespace in Limitador, which for a policy is its route. */
  route: string;
  mode: "enforce" | "shadow";
  unit: "requests" | "tokens";
  window: string;
  max: bigint;
  used: bigint;
  /** `refused`: its next request is. `wouldBeRefused`: the same, but the limit is in shadow mode. */
  state: "refused" | "wouldBeRefused" | "near";
  resetsInSeconds: number;
  /** By counter expression. */
  values: Record<string, string>;
  pod?: string;
}

interface UsageQuery {
  policy?: Ref;
  namespace?: string;
  /** In percent of the limit. */
  threshold: number;
  showValues?: boolean;
  /** Only the counters that are kept by this value, given as it is or masked. */
  value?: string;
  /** Only the counters of these limits. */
  among?: Limit[];
}

export function masked(value: string): string {
  return `sha256:${sha256(value).slice(0, 8)}`;
}

/** The fullest counters come first. `counted` is how many there are in all, near their limits or not. */
export async function readUsage(
  decisions: Decisions,
  connection: Connection,
  query: UsageQuery,
): Promise<{ usage: Usage[]; counted: number; errors: string[] }> {
  const findLimit = limitFinder(decisions);
  const limitadors = (await new ApiClient(connection).list(kinds.Limitador)) ?? [];
  if (limitadors.length === 0) throw new Error("the cluster has no Limitador");
  const keyOf = (limit: Limit | undefined): string => `${limit?.namespace} ${limit?.identifier}`;
  const wanted = query.among && new Set(query.among.map(keyOf));
  const isAsked = ({ values }: Counter): boolean =>
    query.value === undefined || Object.values(values).some((one) => [one, masked(one)].includes(query.value ?? ""));
  const results = limitadors.map(async (limitador) => {
    const isWanted = (limit: LimitItem): boolean => {
      if (wanted) return wanted.has(keyOf(findLimit(limitador, limit)));
      const owner = findLimit(limitador, limit)?.sources[0] ?? limitador;
      if (query.policy) return formatRef(owner) === formatRef(query.policy);
      // A gateway's policy counts on the routes of other namespaces.
      return (
        !query.namespace ||
        owner.metadata.namespace === query.namespace ||
        limit.namespace.startsWith(`${query.namespace}/`)
      );
    };
    const { counters: all, errors } = await readCounters(connection, limitador, isWanted);
    const counters = all.filter(isAsked);
    const near = counters.filter(({ used, limit }) => 100n * used >= BigInt(query.threshold) * BigInt(limit.max_value));
    const usage = near.map((counter) => usageOf(counter, limitador, findLimit(limitador, counter.limit), query));
    return { usage, counted: counters.length, errors };
  });
  const all = await Promise.all(results);
  const fullness = ({ used, max }: Usage): number => Number(used) / Math.max(1, Number(max));
  return {
    usage: all
      .flatMap(({ usage }) => usage)
      .sort(
        (left, right) =>
          fullness(right) - fullness(left) || compareText(left.policy + left.limit, right.policy + right.limit),
      ),
    counted: sumOf(all, ({ counted }) => counted),
    errors: all.flatMap(({ errors }) => errors),
  };
}

function usageOf(
  { limit, values, used, ...rest }: Counter,
  limitador: KubeObject,
  known: Limit | undefined,
  { showValues }: UsageQuery,
): Usage {
  const max = BigInt(limit.max_value);
  const shown = Object.entries(values).map(([variable, value]) => [
    descriptorKeyIn(variable) ?? variable,
    showValues ? value : masked(value),
  ]);
  return {
    policy: formatRef(known?.sources[0] ?? limitador),
    limit: known?.name ?? limit.name ?? "(unnamed)",
    route: limit.namespace,
    mode: known?.isShadow ? "shadow" : "enforce",
    unit: known?.unit ?? "requests",
    window: ratesOf([limit])[0]?.window ?? "",
    max,
    used,
    state: used < max ? "near" : known?.isShadow ? "wouldBeRefused" : "refused",
    values: Object.fromEntries(shown),
    ...rest,
  };
}
