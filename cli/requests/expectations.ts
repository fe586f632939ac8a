// Compares what becomes of a request with what a test expects.

import { type Expectations, hasRate, type Limit, type RequestTrace } from "../../functions/data-plane/inspect.ts";
import { present, unique } from "../../shared/util/collections.ts";
import { sameJson } from "../../shared/util/json.ts";
import { describeLimit } from "../output/wording.ts";

export type Mismatch = { key: string; expected: string; got: string };

const UNTOLD = "this cannot be told without more of the request, such as its sourceAddress or auth";

/** If several gateways serve the request, the test must hold on each. */
export function mismatchesOf(expect: Expectations, traces: RequestTrace[], port: number): Mismatch[] {
  const { rate } = expect;
  // A trace takes a port without a listener for a load balancer's. That must not fail a test that the port is closed.
  const serving = traces.filter(
    ({ rule }) => rule && (expect.rule !== null || rule.pathPlan.path.listener.port === port),
  );
  return (serving.length > 0 ? serving : [undefined]).flatMap((trace) => {
    const mismatches = present([
      expect.rule !== undefined && ruleMismatch(expect.rule, trace),
      expect.limits && limitMismatch("limits", expect.limits, trace?.limits ?? []),
      expect.shadow &&
        limitMismatch("shadow", expect.shadow, trace?.limits.filter(({ limit }) => limit.isShadow) ?? []),
      expect.authenticated !== undefined && authMismatch(expect.authenticated, trace),
      expect.limited !== undefined &&
        countMismatch("limited", expect.limited, `${expect.limited}`, trace, ({ isShadow }) => !isShadow),
      rate && countMismatch("rate", true, describeExpected(expect, "rate"), trace, (limit) => hasRate(limit, rate)),
      expect.tier !== undefined && tierMismatch(expect.tier, trace),
    ]);
    const where = serving.length > 1 ? ` on Gateway ${trace?.plan.gateway.name}` : "";
    return mismatches.map((mismatch) => ({ ...mismatch, got: mismatch.got + where }));
  });
}

function ruleMismatch(expected: string | null, trace: RequestTrace | undefined): Mismatch | false {
  const path = trace?.rule?.pathPlan.path;
  const got = path ? `${path.route.name}#${path.route.ruleNames[path.ruleIndex]}` : null;
  const isMet = expected === got || expected === path?.route.name;
  return !isMet && { key: "rule", expected: expected ?? "no rule", got: got ?? "no rule" };
}

function limitMismatch(key: string, expected: string[], limits: RequestTrace["limits"]): Mismatch | false {
  const namesOf = (counts: string): string[] =>
    unique(limits.flatMap((one) => (one.counts === counts ? one.limit.name : []))).sort();
  const wanted = unique(expected).sort();
  const counting = namesOf("yes");
  const open = namesOf("maybe").filter((name) => !counting.includes(name));
  const list = (all: string[]): string => `[${all.join(", ")}]`;
  const got = open.length > 0 ? `${list(counting)}, and perhaps ${list(open)}: ${UNTOLD}` : list(counting);
  return (open.length > 0 || !sameJson(wanted, counting)) && { key, expected: list(wanted), got };
}

function authMismatch(expected: boolean, trace: RequestTrace | undefined): Mismatch | false {
  const got = { yes: "true", no: "false", maybe: "perhaps: it depends on a condition that cannot be told here" }[
    trace?.auth?.isAuthenticated ?? "no"
  ];
  return got !== String(expected) && { key: "authenticated", expected: String(expected), got };
}

/** `isCounted` says whether one of the limits that are `among` those asked about should count the request. */
function countMismatch(
  key: string,
  isCounted: boolean,
  expected: string,
  trace: RequestTrace | undefined,
  among: (limit: Limit) => boolean,
): Mismatch | false {
  const results = trace?.limits.filter(({ counts, limit }) => counts !== "no" && !limit.isShadow) ?? [];
  const own = results.filter(({ limit }) => among(limit));
  if (isCounted ? own.some(({ counts }) => counts === "yes") : own.length === 0) return false;
  const got = results.map(({ limit, counts }) => `${counts === "maybe" ? "perhaps " : ""}${describeLimit(limit)}`);
  return { key, expected, got: got.join("; ") || "no limit counts it" };
}

function tierMismatch(expected: string, trace: RequestTrace | undefined): Mismatch | false {
  const tier = trace?.auth?.tier;
  const got = tier ?? (tier === undefined && trace?.auth && trace.rule?.pathPlan.tiers ? UNTOLD : "no tier");
  return tier !== expected && { key: "tier", expected, got };
}

export function describeExpected(expect: Expectations, key: keyof Expectations): string {
  const { rate } = expect;
  const value = expect[key];
  if (key === "rate" && rate) return `${rate.limit} per ${rate.window}`;
  return Array.isArray(value) ? `[${value.join(", ")}]` : `${value ?? "no rule"}`;
}
