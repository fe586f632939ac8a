// How the commands put authentication into words.
import type { Auth, AuthRule, PathPlan } from "../../functions/data-plane/inspect.ts";
import {
  AUTHENTICATION,
  AUTHORIZATION,
  isAuth,
  isConditional,
  methodsOf,
  rulesIn,
} from "../../functions/data-plane/inspect.ts";
import { nameOf } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";
import { oneLine } from "./wording.ts";

/** Such as `apiKey` or `opa`. */
export function methodOf(rule: AuthRule): string {
  return methodsOf(rule)?.join(" and ") ?? "";
}

/** One line for each rule that decides who is let in. */
export function describeRules({ when, rules }: Pick<Auth, "when" | "rules">, namesSources = false): string[] {
  const from = ({ source }: Pick<AuthRule, "source">): string => (namesSources ? ` (${nameOf(source)})` : "");
  const describe = (rule: AuthRule): string =>
    `${rule.family[0]} ${rule.name}: ${methodOf(rule)}${isConditional(rule) ? ", if its own when holds" : ""}${from(rule)}`;
  return present([
    when && `only if ${when.predicates.map(oneLine).join(" and ")}${from(when)}`,
    ...[...rulesIn(AUTHENTICATION, rules), ...rulesIn(AUTHORIZATION, rules)].map(describe),
  ]);
}

export function describeAuth(auth: Auth): string[] {
  if (!auth.rules)
    return [`${auth.name ? "its AuthConfig is missing" : "the rule is closed"}, so every request is denied`];
  const open = `no authentication rule, so everybody is anonymous (${auth.sources.map(nameOf).join(", ")})`;
  return present([rulesIn(AUTHENTICATION, auth.rules).length === 0 && open, ...describeRules(auth, true)]);
}

/** What the policies on a path ask for. After a bad edit, the `when` is not the policy's. */
export function describePlannedAuth({ authName, policies, isWritten }: PathPlan): string[] {
  if (!authName) return ["no authentication"];
  const { asked, given, blockedBy, badAuthRules = blockedBy, isLastGood } = policies.find(isAuth) ?? {};
  const auth = (isWritten ? given : asked)?.auth;
  if (auth?.rules) return describeAuth(auth);
  const cause = badAuthRules?.message ?? "a CRD that AuthPolicies need is missing";
  return [`it ${isLastGood ? "keeps its last good auth rules" : "denies every request"}: ${cause}`];
}
