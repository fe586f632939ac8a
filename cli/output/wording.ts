// How the commands put limits, paths and statuses into words.

import {
  type Decisions,
  type Evaluated,
  isUnnamed,
  type Limit,
  type LimitDecision,
  ruleIdOf,
  spansRoutes,
} from "../../functions/data-plane/inspect.ts";
import { conditionsOf, findCondition } from "../../shared/api/conditions.ts";
import type { HttpMatch } from "../../shared/api/gateway-api.ts";
import type { Plan } from "../../shared/api/kuadrant/extension-policies.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { listenerId } from "../../shared/gateway-api/graph.ts";
import { type HttpRequest, REGULAR } from "../../shared/gateway-api/matches.ts";
import type { Path } from "../../shared/gateway-api/paths.ts";
import { isReconciled, SHADOWING } from "../../shared/kuadrant/mode.ts";
import type { Removal } from "../../shared/listener-policies/inspect.ts";
import { present } from "../../shared/util/collections.ts";
import { oneLine } from "../../shared/util/format.ts";
import { stringifyJson } from "../../shared/util/json.ts";

export function indented(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [title, ...indented(lines)] : [];
}

export function count({ length }: unknown[], noun: string): string {
  return `${length} ${noun}${length === 1 ? "" : "s"}`;
}

/** The last line of a list, if some of its items are left out. */
export function moreInJson(hidden: number): string[] {
  return hidden > 0 ? [`and ${hidden} more. -o json lists them all`] : [];
}

/** Such as `request.method is "GET"`. */
export function describeValue({ expression, value }: Evaluated): string {
  return `${oneLine(expression)} ${value === undefined ? "cannot be told from this request" : `is ${stringifyJson(value)}`}`;
}

/** A limit's rates, its counters and its predicates, each as one phrase. */
export function limitParts(one: Limit): string[] {
  const { unit, rates, counters, predicates, usagePointers } = one;
  return present([
    rates.map(({ limit, window }) => `${limit}${unit === "tokens" ? " tokens" : ""} per ${window}`).join(" and ") ||
      "no rates",
    counters.length > 0 && `for each ${counters.map(oneLine).join(" and ")}`,
    spansRoutes(one) && "across routes",
    usagePointers && `read at ${usagePointers.join(" or ")}`,
    predicates.length > 0 && `if ${predicates.map(oneLine).join(" and ")}`,
  ]);
}

/** Such as `per-user: 5 per 10s, for each source.address, if request.method == 'GET'`. */
export function describeLimit(limit: Limit): string {
  const mode = limit.isShadow ? ", in shadow mode" : "";
  const idle = limit.unexported ? `, but it counts nothing: no AuthPolicy exports ${limit.unexported} here` : "";
  return `${limit.name}: ${limitParts(limit).join(", ")}${mode}${idle}`;
}

/** Such as `45s`, `12m` or `3h`. */
export function describeAge(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds}s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)}m` : `${Math.round(seconds / 3600)}h`;
}

export function describeTiers(plans: Plan[]): string[] {
  return plans.map(({ tier, predicate }) => `${tier}: ${oneLine(predicate)}`);
}

const RIVALRIES = { overrides: "which overrides", newer: "which is newer", moreSpecific: "which is more specific" };

/** Such as `lost to RateLimitPolicy shop/p, which is more specific`. */
export function describeOutcome({ outcome, lostTo }: Omit<LimitDecision, "limit">, winning = "counts"): string {
  if (outcome === "won") return winning;
  if (outcome === "unmerged") return "is part of policies that are too large to work out";
  return `lost to ${lostTo.map(({ policy, because }) => `${formatRef(policy)}, ${RIVALRIES[because]}`).join(", and to ")}`;
}

/** Such as `GET /toys/* with x-tier: free`. */
export function describeMatch({ method, path, headers, queryParams }: HttpMatch): string {
  const pattern = ({ type, value }: HttpMatch["path"]): string => (type === REGULAR ? `~${value}` : value);
  const tests = [
    ...headers.map((one) => `${one.name}: ${pattern(one)}`),
    ...queryParams.map((one) => `?${one.name}=${pattern(one)}`),
  ];
  const shown = path.type === "PathPrefix" ? `${path.value.replace(/\/$/, "")}/*` : pattern(path);
  return present([method, shown, tests.length > 0 && `with ${tests.join(" and ")}`]).join(" ");
}

/** Such as `HTTPRoute shop/toys#admin on Gateway infra/gw#https`. */
export function describePath(path: Path): string {
  return `${ruleIdOf(path)} on ${listenerId(path.listener)}`;
}

/** A stored status may be about an earlier spec, as it is while Sluice is stopped. */
export function describeStatus(policy: KubeObject, decisions?: Decisions): string {
  if (isUnnamed(policy)) return "the stored action names no policy";
  if (!policy.metadata.uid) return "it no longer exists";
  if (!policy.status) return "it has no status yet";
  const status = describeConditions(policy, decisions);
  return isReconciled(policy) ? status : `its last edit has not been reconciled. Before that: ${status}`;
}

export function statusLine(policy: KubeObject, decisions?: Decisions): string {
  return `${formatRef(policy)}: ${describeStatus(policy, decisions)}`;
}

function describeConditions(policy: KubeObject, decisions?: Decisions): string {
  const conditions = conditionsOf(policy);
  const condition = findCondition(conditions, "Enforced") ?? findCondition(conditions, "Accepted");
  if (!condition) return "it has no status yet";
  const { type, status, reason, message } = condition;
  const caveats = conditions.filter((one) => one !== condition && one.status === "False").map((one) => one.message);
  if (reason === SHADOWING)
    return caveats.length > 0
      ? `in shadow mode, but ${caveats.join("; ")}`
      : "in shadow mode: it counts, and refuses nothing";
  if (status !== "True") return `not ${type.toLowerCase()} (${reason}): ${message}`;
  const extent = type === "Enforced" && decisions?.displaced.has(formatRef(policy)) ? "Enforced in part" : type;
  return caveats.length > 0 ? `${extent}, but ${caveats.join("; ")}` : extent;
}

export function describeRemoval({ object, reason, isReplaced }: Removal): string {
  return `${formatRef(object)} would be ${isReplaced ? "deleted and made again" : "deleted"}: ${reason}`;
}

/** The host is among the headers if the URL does not give it. */
export function asSent({ port, serverName, host, path, query, headers }: HttpRequest): {
  url: string;
  headers: [string, string][];
} {
  const [scheme, usualPort] = serverName === undefined ? ["http", 80] : ["https", 443];
  const authority = (serverName ?? host.replace(/:.*/, "")) + (port === usualPort ? "" : `:${port}`);
  const url = `${scheme}://${authority}${path}${query === undefined ? "" : `?${query}`}`;
  return { url, headers: host === authority ? [...headers] : [["host", host], ...headers] };
}

/** As the arguments of `sluice explain`. */
export function describeRequest(request: HttpRequest): string {
  const quoted = (text: string): string => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const { url, headers } = asSent(request);
  return [
    quoted(request.method),
    quoted(url),
    ...headers.map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`),
  ].join(" ");
}
