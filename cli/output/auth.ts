// How the commands put authentication, tiers and labels into words.
import type { AuthDecision, AuthRule, AuthRules, Decisions, RequestTrace } from "../../functions/data-plane/inspect.ts";
import { anonymousAmong } from "../../functions/data-plane/inspect.ts";
import { formatRef, nameOf } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";
import { describeStatus, describeValue, oneLine, section } from "./wording.ts";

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

export function describeAuth(decision: AuthDecision | undefined): string[] {
  if (!decision) return ["no authentication"];
  const { heldBy, authentication, sources } = decision;
  if (heldBy || sources.length === 0) return [describeHold(decision)];
  const open = `no authentication rule, so everybody is anonymous (${sources.map(nameOf).join(", ")})`;
  return present([authentication.length === 0 && open, ...describeRules(decision, true)]);
}

function describeHold({ heldBy }: AuthDecision): string {
  const cause = heldBy?.message ?? "a CRD that AuthPolicies need is missing";
  return `it keeps the AuthConfig that it has, and without one denies every request: ${cause}`;
}

const TITLES = { yes: "authenticated by:", maybe: "may be authenticated by:", no: "not authenticated:" };

export function explainAuth({ auth, isUnprotected }: RequestTrace, decisions: Decisions): string[] {
  if (!auth) return [`${TITLES.no} no AuthPolicy covers this rule`];
  const { isAuthenticated, when, values, sources } = auth;
  const statuses = sources.map((source) => `from ${formatRef(source)}: ${describeStatus(source, decisions)}`);
  if (isUnprotected) return section(`${TITLES.no} the gateway has no auth action for it`, statuses);
  const remarks = values.map(describeValue);
  if (when && auth.isSkipped) {
    return section(`${TITLES.no} the when of ${formatRef(when.source)} lets it pass unchecked`, remarks);
  }
  const lines = [...describeAuth({ ...auth, when: undefined }), ...remarks, ...statuses];
  if (isAuthenticated !== "no") return section(TITLES[isAuthenticated], lines);
  const anonymous = anonymousAmong(auth).find(({ isConditional }) => !isConditional);
  const reason = anonymous
    ? `the rule ${anonymous.name} of ${formatRef(anonymous.source)} takes requests without credentials`
    : `no authentication rule is left in ${sources.map(formatRef).join(" and ")}`;
  return section(`${TITLES.no} ${reason}`, lines);
}
