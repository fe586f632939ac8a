// What a protection does with one request. `proof/meaning.ts` says the same of all requests at once.

import { sortBy } from "../../../shared/util/collections.ts";
import { fieldAt, recordAt } from "../../../shared/util/json.ts";
import type { ClientRequest, Evaluate, Evaluated } from "../expressions/evaluate.ts";
import { requiresAuth } from "../expressions/fields.ts";
import { authFieldsOf } from "../model/auth.ts";
import type { Auth, AuthRule, Limit, Protection } from "../model/config.ts";
import { TIER_FILTER } from "../policies/plan/tier-filters.ts";
import { type Formula, not, possibly, surely } from "./proof/formula.ts";
import { isInSameCall, meaningOf } from "./proof/meaning.ts";
import type { GatewayView } from "./view.ts";

type Answer = "yes" | "no" | "maybe";

export interface AuthResult {
  auth: Auth;
  /** `maybe`: a predicate, or an anonymous rule's `when`, needs more than the request shows. */
  isAuthenticated: Answer;
  /** Set if its `when` is false, so that Authorino is not asked. */
  isSkipped?: true;
  /** The authorization rule that refuses it, whoever sends it. */
  refusedBy?: AuthRule;
  /** Null if it has no tier. Undefined if that needs more than the request shows. */
  tier?: string | null;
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

export function resultOf(protection: Protection, request: ClientRequest, view: GatewayView): RequestResult {
  const { evaluatorFor } = view;
  const auth = protection.auth && authResult(protection.auth, request, view);
  const evaluate = evaluatorFor(auth && !auth.isSkipped ? request : { ...request, auth: null });
  // A tier's limits need no more of the caller than its tier.
  const tiered = auth?.tier && { [TIER_FILTER]: { plan: auth.tier, caller: "(the caller)" } };
  const readsOnlyTier = (limit: Limit): boolean => authFieldsOf(limit).every(([, filter]) => filter === TIER_FILTER);
  const evaluatorOf = (limit: Limit): Evaluate =>
    auth?.tier !== undefined && !fieldAt(request.auth, [TIER_FILTER]) && (request.auth || readsOnlyTier(limit))
      ? evaluatorFor({ ...request, auth: { ...recordAt(request.auth, []), ...tiered } })
      : evaluate;
  const isFalse = (expression: string): boolean => evaluate(expression) === false;
  const fails = ({ untested = [], predicates }: Limit): boolean => untested.some(isFalse) && !predicates.some(isFalse);
  const failing = protection.limits.filter(fails);
  const limits = sortBy(protection.limits, ({ name }) => name).map((limit): LimitResult => {
    const own = limitResult(limit, evaluatorOf(limit));
    const skippedBecauseOf = own.counts !== "no" && failing.find((other) => isInSameCall(limit, other));
    return skippedBecauseOf ? { limit, counts: "no", values: [], skippedBecauseOf } : own;
  });
  return { auth, limits };
}

function valuesOf(expressions: string[], evaluate: Evaluate): Evaluated[] {
  return expressions.map((expression) => ({ expression, value: evaluate(expression) }));
}

function authResult(auth: Auth, request: ClientRequest, { evaluatorFor, solver }: GatewayView): AuthResult {
  const evaluate = evaluatorFor(request);
  const all = valuesOf(auth.when?.predicates ?? [], evaluate);
  const unmet = all.find(({ value }) => value === false);
  if (unmet) return { auth, isAuthenticated: "no", isSkipped: true, values: [unmet] };
  const answerOf = (formula: Formula): Answer =>
    solver.holdsFor(surely(formula), request) ? "yes" : solver.holdsFor(possibly(formula), request) ? "maybe" : "no";
  const checked = { auth: { ...auth, when: undefined }, limits: [] };
  const { isOpen, authorization, tiers } = meaningOf(checked, request.auth ? evaluate : undefined);
  const [refusedBy] = [...authorization].find(([, passes]) => answerOf(passes) === "no") ?? [];
  const [first, members] = [...tiers].find(([, some]) => answerOf(some) !== "no") ?? [];
  const given = fieldAt(request.auth, [TIER_FILTER, "plan"])?.toString();
  const tier =
    given ?? (members ? (answerOf(members) === "yes" ? first?.tier : undefined) : tiers.size > 0 ? null : undefined);
  const answer = answerOf(not(isOpen));
  const values = answer === "no" ? [] : all.filter(({ value }) => value !== true);
  return { auth, isAuthenticated: values.length > 0 ? "maybe" : answer, refusedBy, tier, values };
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
