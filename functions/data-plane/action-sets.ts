import type { GrpcMatch, HttpMatch, Listener } from "../../shared/api/gateway-api.ts";
import { countsTokens } from "../../shared/api/kuadrant/rate-limit-policy.ts";
import { oldestFirst } from "../../shared/api/object.ts";
import { memoised } from "../../shared/memo.ts";
import { compareText, groupBy, unique, unlessEmpty } from "../../shared/util/collections.ts";
import { sha256 } from "../../shared/util/hash.ts";
import { sameJson } from "../../shared/util/json.ts";
import type { Effective } from "./effective.ts";
import type { Path } from "./paths.ts";
import { locatorOf, type PolicyLimit } from "./policies.ts";
import { grpcPredicates, httpPredicates } from "./predicates.ts";
import {
  type Action,
  type ActionSet,
  CHECK_SERVICE,
  HITS_KEY,
  RATE_LIMIT_SERVICE,
  REPORT_SERVICE,
} from "./wasm-config.ts";

/** An action set without its actions: one match of one path on one hostname. */
export interface Slot {
  path: Path;
  hostname: string;
  matchIndex: number;
  name: string;
  predicates: string[];
  /** Lower goes first, number by number. */
  rank: number[];
}

const TOKENS_USED = 'responseBodyJSON("/usage/total_tokens")';
const PATH_TYPES = ["Exact", "PathPrefix", "RegularExpression"];

export const slotsOf = memoised((path: Path): Slot[] => {
  const { route, ruleIndex } = path;
  const matches =
    route.kind === "HTTPRoute"
      ? route.spec.rules[ruleIndex]?.matches.map((match) => ({
          predicates: httpPredicates(match),
          rank: rankOf(match),
        }))
      : route.spec.rules[ruleIndex]?.matches.map((match) => ({
          predicates: grpcPredicates(match),
          rank: rankOf(asHttp(match)),
        }));
  return path.hostnames.flatMap((hostname) =>
    (matches ?? []).map((match, matchIndex) => ({
      ...match,
      path,
      hostname,
      matchIndex,
      name: sha256(`${path.id}|${matchIndex + 1}|${hostname}`),
    })),
  );
});

function rankOf({ path, method, headers, queryParams }: HttpMatch): number[] {
  const type = PATH_TYPES.indexOf(path.type);
  return [
    type < 0 ? PATH_TYPES.length : type,
    -Buffer.byteLength(path.value),
    method ? 0 : 1,
    -headers.length,
    -queryParams.length,
  ];
}

/** For ranking only. A match without a method has no path, and so goes last. */
function asHttp({ method, headers }: GrpcMatch): HttpMatch {
  const parts = [method?.service, method?.method].filter(Boolean);
  const value = `/${parts.join("/")}`;
  const whole = parts.length === 2;
  const path =
    method?.type === "RegularExpression"
      ? { type: "RegularExpression", value: `^${value}${whole ? "$" : ""}` }
      : { type: whole ? "Exact" : "PathPrefix", value };
  return { path: parts.length > 0 ? path : { type: "", value: "" }, headers, queryParams: [] };
}

/** The module takes the first set that matches, so this must be the order in which Istio tries routes. No two slots tie. */
export function byPrecedence(left: Slot, right: Slot): number {
  return (
    byHostname(left.hostname, right.hostname) ||
    left.rank.reduce((difference, value, index) => difference || value - (right.rank[index] ?? 0), 0) ||
    oldestFirst(left.path.route.object, right.path.route.object) ||
    left.path.ruleIndex - right.path.ruleIndex ||
    left.matchIndex - right.matchIndex ||
    byListener(left.path.listener, right.path.listener) ||
    compareText(left.name, right.name) ||
    compareText(left.path.route.kind, right.path.route.kind)
  );
}

/** A request goes to the listener with the most specific hostname. */
export function byListener(left: Listener, right: Listener): number {
  return byHostname(left.hostname ?? "*", right.hostname ?? "*");
}

/** Whether every request meets the same actions in both. Kuadrant orders tied sets at random, and that is no reason to reload Envoy. */
export function actAlike(left: ActionSet[], right: ActionSet[]): boolean {
  const normalised = (sets: ActionSet[]): unknown =>
    Object.fromEntries(
      [...groupBy(sets, (set) => `${set.routeRuleConditions?.hostnames}`)].map(([hostname, inOrder]) => {
        let run = 0;
        const runs = inOrder.map((set, index) => {
          if (!sameJson(set.actions, inOrder[index - 1]?.actions)) run++;
          return [set.name, { run, set }];
        });
        return [hostname, Object.fromEntries(runs)];
      }),
    );
  return left.length === right.length && sameJson(normalised(left), normalised(right));
}

function byHostname(left: string, right: string): number {
  if (left === right) return 0;
  return (
    dotsIn(right) - dotsIn(left) ||
    Number(left.startsWith("*")) - Number(right.startsWith("*")) ||
    compareText(left, right)
  );
}

function dotsIn(hostname: string): number {
  let dots = 0;
  for (let at = hostname.indexOf("."); at >= 0; at = hostname.indexOf(".", at + 1)) dots++;
  return dots;
}

export const actionSetOf = memoised(({ name, hostname, predicates }: Slot, actions: Action[]): ActionSet => {
  return { name, routeRuleConditions: { hostnames: [hostname], predicates: unlessEmpty(predicates) }, actions };
});

/** An action with a bad expression is left out: the module would refuse its whole configuration. */
export const actionsOf = memoised(({ kind, guard, limits }: Effective, path: Path): Action[] => {
  const predicatesOf = (limit: PolicyLimit): string[] => [...(guard?.when ?? []), ...limit.when];
  const action = (service: string, counted: PolicyLimit[], hits?: string): Action[] => {
    if (guard?.problem || counted.some(({ problem }) => problem)) return [];
    const conditionalData = counted.map((limit) => ({
      predicates: unlessEmpty(predicatesOf(limit)),
      data: [
        { expression: { key: limit.identifier, value: "1" } },
        ...limit.counters.map((counter) => ({ expression: { key: counter.trim(), value: counter } })),
        ...(hits ? [{ expression: { key: HITS_KEY, value: hits } }] : []),
      ],
    }));
    const sources = unique(counted.map(({ source }) => locatorOf(source))).sort();
    return [{ service, scope: path.route.name, conditionalData, sources }];
  };

  const byName = [...limits.values()].sort((left, right) => compareBytes(left.name, right.name));
  // A request only asks whether a token limit is used up. Its response says how much to count.
  if (countsTokens({ kind })) {
    return byName.flatMap((limit) => [
      ...action(CHECK_SERVICE, [limit], "0"),
      ...action(REPORT_SERVICE, [limit], TOKENS_USED),
    ]);
  }
  return action(
    RATE_LIMIT_SERVICE,
    byName.sort((left, right) => compareBytes(predicatesOf(left).join("|"), predicatesOf(right).join("|"))),
  );
});

function compareBytes(left: string, right: string): number {
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}
