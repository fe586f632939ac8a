// What becomes of a request that somebody types.

import { type ClientRequest, type Decisions, ruleIdOf, traceRequest } from "../../functions/data-plane/inspect.ts";
import { formatRef } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";
import { MOST_RIVALS, missingCredential } from "../output/explain/request.ts";
import { describeMatch, describeValue } from "../output/wording.ts";
import { requestOfFlags } from "../requests/request.ts";
import { authEntries, driftOf, type Entry, limitEntry, overriddenOn, type TypedRequest } from "./traffic.ts";

/** For one gateway that has routes for the request's hostname. */
export interface TraceView {
  gateway: string;
  /** Undefined if no rule matches. */
  rule?: string;
  listener?: string;
  authenticated: "yes" | "no" | "maybe";
  remarks: string[];
  auth: Entry[];
  limits: (Entry & { counts: "yes" | "no" | "maybe"; values: string[] })[];
  overridden: Entry[];
  drift: string[];
  /** The nearest of the `rivalCount` other rules. */
  rivals: { rule: string; match: string; isMet: boolean; why: string }[];
  rivalCount: number;
}

export function requestOf({ method, url, headers = "", auth, sourceAddress }: TypedRequest): ClientRequest {
  const header = headers.split("\n").flatMap((line) => line.trim() || []);
  return requestOfFlags(`${method} ${url.trim()}`, { header, auth, sourceAddress });
}

export function traceViews(decisions: Decisions, request: ClientRequest): TraceView[] {
  return traceRequest(decisions, request).map((trace) => {
    const { plan, path, rule, auth, limits } = trace;
    const rivals = trace.rivals();
    return {
      gateway: formatRef(plan.gateway.object),
      rule: rule && ruleIdOf(rule.pathPlan.path),
      listener: rule?.pathPlan.path.listener.name,
      authenticated: auth?.isAuthenticated ?? "no",
      remarks: present([
        path !== request.path && `the gateway turns its path into ${path}`,
        auth?.isSkipped && "the policy's when lets it pass unchecked",
        ...(auth?.values.map(describeValue) ?? []),
        missingCredential(trace, request),
        auth?.refusedBy && `the authorization rule ${auth.refusedBy.name} refuses it`,
        auth?.tier === null ? "it has no tier" : auth?.tier && `its tier is ${auth.tier}`,
      ]),
      auth: authEntries(auth?.auth),
      limits: limits.map(({ limit, counts, values }) => ({
        ...limitEntry(limit),
        counts,
        values: values.map(describeValue),
      })),
      overridden: rule ? overriddenOn(rule.pathPlan) : [],
      drift: rule ? driftOf(rule) : [],
      rivals: rivals.slice(0, MOST_RIVALS).map((one) => ({ ...one, match: describeMatch(one.match) })),
      rivalCount: rivals.length,
    };
  });
}
