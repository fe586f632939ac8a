// What a policy holds, in words. `plan` and `explain` print this.
import { type Decisions, isAuth, limitsOf, rulesAmong, whenAmong } from "../../functions/data-plane/inspect.ts";
import type { OidcPolicySpec } from "../../shared/api/kuadrant/oidc-policy.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Policy } from "../../shared/gateway-api/merging.ts";
import { present } from "../../shared/util/collections.ts";
import { oneLine } from "../../shared/util/format.ts";
import { describeRules } from "./auth.ts";
import { describeLimit, describeTiers } from "./wording.ts";

function about<Some extends { object: KubeObject }>(object: KubeObject, all: Some[]): Some | undefined {
  return all.find((one) => formatRef(one.object) === formatRef(object));
}

/** The stored policies that a PlanPolicy or an OIDCPolicy has been expanded into. */
export function expansionOf(object: KubeObject, { plans, logins }: Decisions): KubeObject[] {
  const { authPolicy, callbackPolicies = [] } = about(object, logins) ?? {};
  return present([about(object, plans)?.limitPolicy, authPolicy, ...callbackPolicies]);
}

function describeLogin({ provider, auth }: OidcPolicySpec): string[] {
  return [
    `browsers log in at ${provider.issuerURL || provider.authorizationEndpoint}, as the client ${provider.clientID}`,
    `the provider must allow the redirect URI ${provider.redirectURI || "/auth/callback on each of the target's hosts"}`,
    ...Object.entries(auth?.claims ?? {}).map(([name, value]) => `claim ${name}: ${value}`),
  ];
}

/** An OIDCPolicy's provider, a PlanPolicy's tiers, or a TelemetryPolicy's labels. */
export function describeExtension(object: KubeObject, decisions: Decisions): string[] {
  const login = about(object, decisions.logins)?.spec;
  if (login) return describeLogin(login);
  const telemetry = about(object, decisions.telemetry);
  if (telemetry) return Array.from(telemetry.labels, ([name, text]) => `label ${name}: ${oneLine(text)}`);
  const { plans = [] } = about(object, decisions.plans) ?? {};
  return describeTiers(plans).map((line) => `tier ${line}`);
}

export function describeEntries({ object, entries }: Policy): string[] {
  return isAuth(object)
    ? describeRules({ when: whenAmong(entries), rules: rulesAmong(entries) })
    : limitsOf(entries).map(describeLimit);
}
