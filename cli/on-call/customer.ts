// One customer, by the Secret of an API key: whether Authorino sees the key, its tier, and what is left of its quotas.
import { type Decisions, type KeyUse, keyIn, ruleIdOf, usesOfKey } from "../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { groupBy, indexBy, unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { describeCredential } from "../output/auth.ts";
import { masked, readUsage, type Usage } from "./usage.ts";

/** It is also the shape of `-o json`. It never holds the key. */
export interface Customer {
  subject: string;
  key?: string;
  isSeen: boolean;
  /** The rules that treat the key alike are together. */
  uses: { rules: string[]; policy: string; expects?: string; tier?: string | null; problem?: string }[];
  /** The fullest first. */
  quotas: Quota[];
  errors: string[];
}

export interface Quota extends Pick<Usage, "policy" | "limit" | "route" | "mode" | "unit" | "window"> {
  max: number;
  /** It counts only the requests for which these hold. */
  when: string[];
  /** `key`: the counter is this customer's. `everybody`: all callers share it. `request`: the key does not decide it. */
  keptBy: "key" | "everybody" | "request";
  /** Undefined if it cannot be told. */
  remaining?: number;
  resetsInSeconds?: number;
}

/** Files have no `connection`, and no counters. */
export async function customerOf(secret: KubeObject, decisions: Decisions, connection?: Connection): Promise<Customer> {
  const all = usesOfKey(decisions, secret);
  const described = all.map(({ state, rule, tier, unseen, refusal }) => ({
    rule: ruleIdOf(state.pathPlan.path),
    use: {
      policy: formatRef(rule.source),
      expects: describeCredential(rule),
      tier,
      problem: unseen ? `Authorino does not see it: ${unseen}` : refusal,
    },
  }));
  const uses = [...groupBy(described, ({ use }) => JSON.stringify(use)).values()].flatMap((same) =>
    same.slice(0, 1).map(({ use }) => ({ rules: unique(same.map(({ rule }) => rule)), ...use })),
  );

  const counting = all.flatMap(({ limits }) => limits);
  const limits = [...indexBy(counting, ({ limit }) => `${limit.namespace} ${limit.identifier}`).values()];
  const query = { threshold: 0, showValues: true, among: limits.map(({ limit }) => limit) };
  const { usage, errors = [] } =
    connection && limits.length > 0
      ? await readUsage(decisions, connection, query).catch((error) => ({ usage: [], errors: [messageOf(error)] }))
      : {};
  const byRoute = usage && errors.length === 0 ? groupBy(usage, ({ route }) => route) : undefined;
  const left = ({ remaining, max }: Quota): number => (remaining ?? max) / Math.max(1, max);
  const quotas = limits.flatMap((one) => quotasOf(one, byRoute)).sort((one, other) => left(one) - left(other));
  const key = keyIn(secret);
  return {
    subject: formatRef(secret),
    key: key ? masked(key) : undefined,
    isSeen: all.some(({ unseen }) => !unseen),
    uses,
    quotas,
    errors,
  };
}

function quotasOf({ limit, counters }: KeyUse["limits"][number], byRoute: Map<string, Usage[]> | undefined): Quota[] {
  const { name, namespace: route, unit, isShadow, predicates } = limit;
  const policy = formatRef(limit.sources[0]);
  const known = counters.filter(({ value }) => value !== undefined);
  const keptBy = counters.length === 0 ? "everybody" : known.length > 0 ? "key" : "request";
  const isOwn = ({ values }: Usage): boolean =>
    known.every(({ expression, value }) =>
      Object.entries(values).some(([key, text]) => key.trim() === expression && text === String(value)),
    );
  return limit.rates.map(({ limit: count, window }) => {
    const max = Number(count);
    const isKnown = byRoute && keptBy !== "request";
    // The fullest comes first. Without a counter, nothing has been used in this window.
    const counter = isKnown
      ? byRoute
          .get(route)
          ?.find((one) => one.policy === policy && one.limit === name && one.window === window && isOwn(one))
      : undefined;
    return {
      ...{ policy, limit: name, route, mode: isShadow ? "shadow" : "enforce", unit, window, max },
      when: predicates,
      keptBy,
      remaining: isKnown ? Math.max(0, max - Number(counter?.used ?? 0)) : undefined,
      resetsInSeconds: counter?.resetsInSeconds,
    };
  });
}
