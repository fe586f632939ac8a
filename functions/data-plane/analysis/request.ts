// What a protection does with one request. This is the only answer to "does this limit count this request?".
import { sortBy } from "../../../shared/util/collections.ts";
import type { ClientRequest, Evaluate, Evaluated } from "../expressions/evaluate.ts";
import { requiresAuth } from "../expressions/fields.ts";
import { needsCredentials } from "../model/auth.ts";
import type { Auth, Limit, Protection } from "../model/config.ts";

type Answer = "yes" | "no" | "maybe";

export interface AuthResult {
  auth: Auth;
  /** `maybe`: a predicate, or an anonymous rule's `when`, needs more than the request shows. */
  isAuthenticated: Answer;
  /** Set if its `when` is false, so that Authorino is not asked. */
  isSkipped?: true;
  /** The predicates of `when` that are not known to hold. */
  values: Evaluated[];
}

export interface LimitResult {
  limit: Limit;
  /** `maybe`: a predicate, or a counter that reads `auth`, needs more than the request shows. */
  counts: Answer;
  /** The predicates that decided it, and the counters. A value is undefined if the request does not give it. */
  values: Evaluated[];
  /** Set if the module skips it, because this other limit of the same call reads what the request lacks. */
  skippedBecauseOf?: Limit;
}

export interface RequestResult {
  /** Undefined if the protection has no auth. */
  auth: AuthResult | undefined;
  /** In the order of their names. */
  limits: LimitResult[];
}

export function resultOf(
  protection: Protection,
  request: ClientRequest,
  evaluatorFor: (request: ClientRequest) => Evaluate,
): RequestResult {
  const auth = protection.auth && authResult(protection.auth, evaluatorFor(request));
  const evaluate = evaluatorFor(auth && !auth.isSkipped ? request : { ...request, auth: null });
  const isFalse = (expression: string): boolean => evaluate(expression) === false;
  const fails = ({ untested = [], predicates }: Limit): boolean => untested.some(isFalse) && !predicates.some(isFalse);
  // Kuadrant's request limits share one call, which fails as a whole. Its token limits have one each.
  const isInSameCall = (one: Limit, other: Limit): boolean =>
    one === other || (one.unit === "requests" && other.unit === "requests" && one.isShadow === other.isShadow);
  const failing = protection.limits.filter(fails);
  const limits = sortBy(protection.limits, ({ name }) => name).map((limit): LimitResult => {
    const own = limitResult(limit, evaluate);
    const skippedBecauseOf = own.counts !== "no" && failing.find((other) => isInSameCall(limit, other));
    return skippedBecauseOf ? { limit, counts: "no", values: [], skippedBecauseOf } : own;
  });
  return { auth, limits };
}

function valuesOf(expressions: string[], evaluate: Evaluate): Evaluated[] {
  return expressions.map((expression) => ({ expression, value: evaluate(expression) }));
}

function authResult(auth: Auth, evaluate: Evaluate): AuthResult {
  const all = valuesOf(auth.when?.predicates ?? [], evaluate);
  const unmet = all.find(({ value }) => value === false);
  if (unmet) return { auth, isAuthenticated: "no", isSkipped: true, values: [unmet] };
  const answer = needsCredentials(auth);
  if (answer === "no") return { auth, isAuthenticated: "no", values: [] };
  const values = all.filter(({ value }) => value !== true);
  return { auth, isAuthenticated: values.length > 0 ? "maybe" : answer, values };
}

function limitResult(limit: Limit, evaluate: Evaluate): LimitResult {
  if (limit.rates.length === 0) return { limit, counts: "no", values: [] };
  const predicates = valuesOf(limit.predicates, evaluate);
  const presence = valuesOf(limit.presence, evaluate);
  const unmet = [...predicates, ...presence].find(({ value }) => value === false);
  if (unmet) return { limit, counts: "no", values: [unmet] };
  if (limit.unexported) return { limit, counts: "no", values: [] };
  const open = predicates.filter(({ value }) => value === undefined);
  // Every request has a source address, but Authorino may export nothing for a caller.
  const needsIdentity = requiresAuth(
    presence.flatMap(({ expression, value }) => (value === undefined ? expression : [])),
  );
  return {
    limit,
    counts: open.length > 0 || needsIdentity ? "maybe" : "yes",
    values: [...open, ...valuesOf(limit.counters, evaluate)],
  };
}
