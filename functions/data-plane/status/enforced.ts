// The `Enforced` condition of each accepted policy: whether it is in force for traffic, and if not, why.

import { conditionFrom, type DesiredCondition, falseCondition, trueCondition } from "../../../shared/api/conditions.ts";
import { countsTokens } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import { formatRef, type KubeObject, nameOf } from "../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../shared/api/problem.ts";
import { intersection } from "../../../shared/gateway-api/hostnames.ts";
import { NO_ROUTES, nameList } from "../../../shared/gateway-api/policy-status.ts";
import { isShadow, MODE, SHADOWING } from "../../../shared/kuadrant/mode.ts";
import { groupBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import { summarise } from "../../../shared/util/format.ts";
import { isClosed } from "../model/config.ts";
import { isAuth, locatorOf, routeIdOf } from "../model/identity.ts";
import { serverOf } from "../policies/kinds.ts";
import { limitsAmong } from "../policies/rate-limit/policy.ts";
import { FROZEN } from "../retain/frozen.ts";
import { UNMATCHABLE } from "../translate/matches.ts";
import type { PolicyPlan } from "../translate/plan.ts";
import { type OnPath, type Outcome, winsOf } from "./outcome.ts";
import { waitingFor } from "./pending.ts";
import { withUnprotected } from "./unprotected.ts";

export const OVERRIDDEN = "Overridden";

export function enforcedOf(policy: KubeObject, outcome: Outcome): DesiredCondition {
  const onPaths = outcome.byPolicy.get(policy) ?? [];
  // An invalid gateway is on no path, but goes on running the rules that it has.
  const frozen = onPaths.length === 0 && outcome.frozenSources.get(locatorOf(policy));
  const condition = frozen ? conditionFrom(FROZEN, [frozen]) : enforcedOn(policy, onPaths, outcome);
  if (!isAuth(policy) || condition.status === "True") return condition;
  const open = winsOf(policy, outcome).filter(({ gateway, plan }) => gateway.isUnprotected(plan.path));
  return withUnprotected(
    condition,
    open.map(({ plan }) => plan.path),
  );
}

/** The problems of a path's matches matter only where Sluice writes rules for them. */
function matchProblemsOn(onPaths: OnPath[]): Problem[] {
  return unique(onPaths.flatMap(({ plan }) => (plan.isWritten && plan.rule?.problems) || []));
}

function enforcedOn(
  policy: KubeObject,
  onPaths: OnPath[],
  { servers, expectsReservations }: Outcome,
): DesiredCondition {
  const { kind } = policy;
  const served = onPaths.filter(({ plan }) => plan.path.isServed && (!plan.isWritten || plan.rule?.isUsable));
  if (served.length === 0) {
    const causes = matchProblemsOn(onPaths);
    return falseCondition("Unknown", withReasons(`${kind} ${NO_ROUTES}`, causes), { cause: causes[0] });
  }
  const wins = served.filter(({ merge }) => merge.wins);
  const rivals = unique(served.flatMap(({ merge }) => merge.lostTo));
  if (wins.length === 0)
    return falseCondition(OVERRIDDEN, `${kind} is overridden by ${nameList(sortBy(rivals, nameOf))}`);

  const server = servers[serverOf(policy)];
  const badMatches = matchProblemsOn(onPaths.filter(({ merge }) => merge.wins));
  const fault = server.missing ?? faultOf(policy, onPaths, wins) ?? missedRequests(policy, badMatches);
  if (fault) return fault;

  const pathsOf = (some: OnPath[]) => some.map(({ plan }) => plan.path);
  const pending = [
    ...server.pending(policy, pathsOf(wins)),
    ...[...groupBy(wins, ({ gateway }) => gateway)].flatMap(([gateway, own]) => gateway.pending(policy, pathsOf(own))),
  ];
  if (pending.length > 0) return waitingFor(kind, pending);
  if (isShadow(policy)) return shadowCondition(policy);

  const shortfalls = present([
    ...badMatches,
    server.shortfall,
    ...(expectsReservations ? unreserved(policy, wins) : []),
  ]);
  const extent = rivals.length > 0 || shortfalls.length > 0 ? "partially" : "successfully";
  const message = withReasons(`${kind} has been ${extent} enforced`, shortfalls);
  const foreign = unique(wins.flatMap(foreignRequestsOn));
  const also = withReasons(`it may ${isAuth(policy) ? "check" : "count"} the requests of other rules too`, foreign);
  return trueCondition("Enforced", foreign.length > 0 ? `${message}; ${also}` : message);
}

function unreserved(policy: KubeObject, wins: OnPath[]): Problem[] {
  if (!countsTokens(policy)) return [];
  const limits = unique(wins.flatMap(({ part }) => limitsAmong(part.effective?.entries.values() ?? [])));
  const text = "Sluice reserves no tokens, so requests that run at the same time can together pass the limit";
  return limits.flatMap(({ source, reservationField: field }) =>
    source === policy && field ? fieldWarning(policy, field, "NotReserved", text) : [],
  );
}

/** Why the policy cannot be in force until someone edits something. */
function faultOf(policy: KubeObject, onPaths: OnPath[], wins: OnPath[]): DesiredCondition | undefined {
  const frozen = unique(present(wins.map(({ gateway }) => gateway.target.frozen)));
  if (frozen.length > 0) return conditionFrom(FROZEN, frozen);
  // An AuthPolicy's `when` guards the other policies' rules too. A limit concerns only its own policy.
  const badExpressions = unique(onPaths.flatMap(({ part }) => part.badExpressions)).filter(
    ({ object }) => isAuth(policy) || object === policy,
  );
  if (badExpressions.length > 0) {
    const listed = summarise(badExpressions.map(({ object, message }) => `${formatRef(object)} ${message}`));
    const cause = badExpressions.find(({ object }) => object === policy) ?? badExpressions[0];
    return falseCondition("InvalidCelExpression", `validation issues: [${listed}]`, { cause });
  }
  const keepsLastGood = ({ plan, part }: OnPath, cause: Problem, severity?: Problem["severity"]): DesiredCondition => {
    const effect = isClosed(part.given)
      ? "denies every request"
      : `keeps its last good ${isAuth(policy) ? "auth rules" : "limits"}`;
    return {
      ...conditionFrom("Unknown", [cause], severity),
      message: `${routeIdOf(plan.path)} ${effect}: ${cause.message}`,
    };
  };
  const blocked = wins.find(({ part }) => part.blockedBy && !getsItsLimits(policy, part));
  if (blocked?.part.blockedBy) return keepsLastGood(blocked, blocked.part.blockedBy);
  const refused = wins.find(({ part }) => part.badAuthRules);
  return refused?.part.badAuthRules && keepsLastGood(refused, refused.part.badAuthRules, "error");
}

function getsItsLimits(policy: KubeObject, { asked, given }: PolicyPlan): boolean {
  const own = asked.limits.filter(({ sources }) => sources[0] === policy);
  return own.length > 0 && own.every((limit) => given.limits.includes(limit));
}

function missedRequests({ kind }: KubeObject, badMatches: Problem[]): DesiredCondition | undefined {
  const [cause, ...more] = badMatches.filter(({ code }) => code === UNMATCHABLE);
  return cause && falseCondition("Unknown", withReasons(`${kind} misses some requests`, [cause, ...more]), { cause });
}

/** Why requests that have no rule of their own may meet this path's. */
function foreignRequestsOn({ gateway, plan }: OnPath): Problem[] {
  const shares = (hostname: string): boolean => plan.path.hostnames.some((own) => intersection(own, hostname));
  return [...gateway.unmatched].flatMap(([hostname, cause]) => (shares(hostname) ? cause : []));
}

function withReasons(message: string, problems: Problem[]): string {
  return problems.length > 0 ? `${message}: ${summarise(problems.map((problem) => problem.message))}` : message;
}

export function shadowCondition(policy: KubeObject): DesiredCondition {
  const message = `${policy.kind} is in shadow mode: it counts ${countsTokens(policy) ? "tokens" : "requests"} and refuses nothing. Remove the annotation ${MODE} to enforce it`;
  return falseCondition(SHADOWING, message, { isIntended: true });
}
