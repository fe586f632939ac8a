import type { GrpcMatch, HttpMatch, Listener } from "../../shared/api/gateway-api.ts";
import { oldestFirst } from "../../shared/api/object.ts";
import { compareText, groupBy, unique, unlessEmpty } from "../../shared/collections.ts";
import { sha256 } from "../../shared/hash.ts";
import { sameJson } from "../../shared/json.ts";
import type { Effective } from "./effective.ts";
import type { Path } from "./paths.ts";
import { locatorOf, type PolicyLimit } from "./policies.ts";
import { grpcPredicates, httpPredicates } from "./predicates.ts";
import { type Action, type ActionSet, RATE_LIMIT_SERVICE } from "./wasm-config.ts";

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

const PATH_TYPES = ["Exact", "PathPrefix", "RegularExpression"];

export function slotsOf(path: Path): Slot[] {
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
}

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
    right.split(".").length - left.split(".").length ||
    Number(left.startsWith("*")) - Number(right.startsWith("*")) ||
    compareText(left, right)
  );
}

export function actionSetOf({ name, hostname, predicates }: Slot, actions: Action[]): ActionSet {
  return { name, routeRuleConditions: { hostnames: [hostname], predicates: unlessEmpty(predicates) }, actions };
}

/** One call to Limitador for all the limits of a path. */
export function actionOf(path: Path, effective: Effective): Action {
  const limits = [...effective.limits.values()];
  const predicatesOf = (limit: PolicyLimit): string[] => [...(effective.guard?.when ?? []), ...limit.when];
  const conditionalData = limits
    .sort(
      (left, right) =>
        compareBytes(predicatesOf(left).join("|"), predicatesOf(right).join("|")) ||
        compareBytes(left.name, right.name),
    )
    .map((limit) => ({
      predicates: unlessEmpty(predicatesOf(limit)),
      data: [
        { expression: { key: limit.identifier, value: "1" } },
        ...limit.counters.map((counter) => ({ expression: { key: counter.trim(), value: counter } })),
      ],
    }));
  const sources = unique(limits.map(({ source }) => locatorOf(source))).sort();
  return { service: RATE_LIMIT_SERVICE, scope: path.route.name, conditionalData, sources };
}

function compareBytes(left: string, right: string): number {
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}
