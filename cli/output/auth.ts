// How the commands put authentication into words.
import {
  AUTHENTICATION,
  AUTHORIZATION,
  type Auth,
  type AuthRule,
  isAuth,
  isConditional,
  methodsOf,
  type PathPlan,
  placeOf,
  rulesIn,
} from "../../functions/data-plane/inspect.ts";
import { nameOf } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";
import { oneLine } from "../../shared/util/format.ts";
import { recordAt } from "../../shared/util/json.ts";

/** Such as `apiKey` or `opa`. */
export function methodOf(rule: AuthRule): string {
  return methodsOf(rule)?.join(" and ") ?? "";
}

const CREDENTIAL_NAMES: Record<string, string> = {
  apiKey: "an API key",
  jwt: "a JSON Web Token",
  oauth2Introspection: "an OAuth 2.0 access token",
  kubernetesTokenReview: "a Kubernetes token",
  x509: "a client certificate",
};

/** Such as `an API key in the header Authorization, after APIKEY, from a Secret labelled app=toys`. */
export function describeCredential(rule: AuthRule): string | undefined {
  const method = methodOf(rule);
  const what = CREDENTIAL_NAMES[method];
  if (!what) return undefined;
  const { in: place, name, prefix } = placeOf(rule) ?? {};
  const own = recordAt(rule.value, [method]);
  const labels = Object.entries(recordAt(own, ["selector", "matchLabels"])).map((pair) => pair.join("="));
  const issuer = own.issuerUrl || own.jwksUrl || own.endpoint;
  return present([
    place ? `${what} in the ${place === "query" ? "query parameter" : place} ${name}` : what,
    prefix && `after ${prefix}`,
    labels.length > 0 && `${place ? "from" : "signed by"} a Secret labelled ${labels.join(",")}`,
    typeof issuer === "string" && `checked with ${issuer}`,
  ]).join(", ");
}

/** Which credential each way of signing in expects, and where. */
export function describeCredentials({ rules }: Auth): string[] {
  return rulesIn(AUTHENTICATION, rules).flatMap((rule) => {
    const credential = describeCredential(rule);
    return credential ? `${rule.name} expects ${credential}` : [];
  });
}

export function describeWhen({ predicates }: NonNullable<Auth["when"]>): string {
  return `only if ${predicates.map(oneLine).join(" and ")}`;
}

/** The rules that decide who is let in. */
export function decidingRules(rules: Auth["rules"]): AuthRule[] {
  return [...rulesIn(AUTHENTICATION, rules), ...rulesIn(AUTHORIZATION, rules)];
}

export function describeRules({ when, rules }: Pick<Auth, "when" | "rules">, namesSources = false): string[] {
  const from = ({ source }: Pick<AuthRule, "source">): string => (namesSources ? ` (${nameOf(source)})` : "");
  const describe = (rule: AuthRule): string =>
    `${rule.family[0]} ${rule.name}: ${methodOf(rule)}${isConditional(rule) ? ", if its own when holds" : ""}${from(rule)}`;
  return present([when && describeWhen(when) + from(when), ...decidingRules(rules).map(describe)]);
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
