// Who is let in on a path, and by which policy. `sluice plan` and `sluice explain` print this.
import { METHODS } from "../../../shared/api/kuadrant/auth-rules.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { Entry } from "../../../shared/gateway-api/merging.ts";
import { unique } from "../../../shared/util/collections.ts";
import { fieldAt, ownField, recordAt } from "../../../shared/util/json.ts";
import type { PathPlan } from "../planning/path-plan.ts";
import { authActionIn, isAuth } from "./actions.ts";
import { type RuleEntry, rulesAmong, whenAmong } from "./policy.ts";

export interface AuthRule {
  source: KubeObject;
  name: string;
  /** Such as `apiKey` or `opa`. */
  method: string;
  /** Whether it has a `when` of its own, which Authorino evaluates. */
  isConditional: boolean;
}

export interface AuthRules {
  sources: KubeObject[];
  /** Unless all of these hold, a request passes without any check. */
  when?: { source: KubeObject; predicates: string[] };
  authentication: AuthRule[];
  authorization: AuthRule[];
}

export interface AuthDecision extends AuthRules {
  /** Set if the path keeps the AuthConfig that it has, or has none and denies every request. */
  heldBy?: Problem;
}

export function methodsOf({ family, value }: RuleEntry): string[] | undefined {
  const methods = ownField<object>(METHODS, family.length > 1 ? "success" : (family[0] ?? ""));
  return methods && Object.keys(methods).filter((method) => fieldAt(value, [method]));
}

export function authRulesAmong([...entries]: Iterable<Entry>): AuthRules {
  const rulesOf = (family: string): AuthRule[] =>
    rulesAmong(entries)
      .filter((entry) => entry.family[0] === family)
      .map((entry) => {
        const { source, name, value } = entry;
        return {
          source,
          name,
          method: methodsOf(entry)?.join(" and ") ?? "",
          isConditional: Boolean(fieldAt(value, ["when"])),
        };
      });
  const sources = unique(entries.map(({ source }) => source));
  return {
    sources,
    when: whenAmong(entries),
    authentication: rulesOf("authentication"),
    authorization: rulesOf("authorization"),
  };
}

/** Undefined if the path has no auth action. */
export function decideAuth({ authScope, effectives, byKind }: PathPlan): AuthDecision | undefined {
  if (!authScope) return undefined;
  const effective = effectives.find(isAuth);
  const rules = authRulesAmong(effective?.entries.values() ?? []);
  const plan = byKind.find(authActionIn);
  // After a bad edit, the action's predicates are not the policy's.
  const predicates = plan ? authActionIn(plan)?.predicates : rules.when?.predicates;
  const source = rules.when?.source ?? rules.sources[0];
  const isWritten = rules.authentication.length + rules.authorization.length > 0;
  return {
    ...rules,
    when: predicates && source && { source, predicates },
    heldBy: isWritten ? undefined : plan?.heldBy,
  };
}

export function anonymousAmong({ authentication }: AuthRules): AuthRule[] {
  return authentication.filter(({ method }) => method === "anonymous");
}

/** Whether a stored AuthConfig takes some requests without credentials. */
export function admitsAnonymous({ spec }: KubeObject): boolean {
  const rules = Object.values(recordAt(spec, ["authentication"]));
  return rules.length === 0 || rules.some((rule) => fieldAt(rule, ["anonymous"]));
}
