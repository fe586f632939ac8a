// How the commands put authentication into words.
import type { AuthDecision, AuthInForce, AuthRule, AuthRules } from "../../functions/data-plane/inspect.ts";
import { nameOf } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";
import { oneLine } from "./wording.ts";

function describeRule({ name, method, isConditional }: AuthRule): string {
  return `${name}: ${method}${isConditional ? ", if its own when holds" : ""}`;
}

/** One line for each rule that decides who is let in. */
export function describeRules({ when, authentication, authorization }: AuthRules, namesSources = false): string[] {
  const from = ({ source }: Pick<AuthRule, "source">): string => (namesSources ? ` (${nameOf(source)})` : "");
  return present([
    when && `only if ${when.predicates.map(oneLine).join(" and ")}${from(when)}`,
    ...authentication.map((rule) => `authentication ${describeRule(rule)}${from(rule)}`),
    ...authorization.map((rule) => `authorization ${describeRule(rule)}${from(rule)}`),
  ]);
}

function describeAccess(rules: AuthRules): string[] {
  const open = `no authentication rule, so everybody is anonymous (${rules.sources.map(nameOf).join(", ")})`;
  return present([rules.authentication.length === 0 && open, ...describeRules(rules, true)]);
}

/** What the policies on a path ask for. */
export function describeAuth(decision: AuthDecision | undefined): string[] {
  if (!decision) return ["no authentication"];
  if (!decision.heldBy && decision.sources.length > 0) return describeAccess(decision);
  const cause = decision.heldBy?.message ?? "a CRD that AuthPolicies need is missing";
  return [`it keeps the AuthConfig that it has, and without one denies every request: ${cause}`];
}

export function describeStoredAuth(auth: AuthInForce): string[] {
  return auth.isDenied ? ["its AuthConfig is missing, so every request is denied"] : describeAccess(auth);
}
