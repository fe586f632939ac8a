// Short ways to write AuthPolicies and the extension policies, and to read what Sluice made of them.
import { object, targetRef } from "../objects.ts";
import { ruleSetsOf } from "./kuadrant-configs.ts";

export const AUTH_ENFORCED = "True Enforced: AuthPolicy has been successfully enforced";

export const apiKey = (group = "users", fields = {}) => ({
  authentication: { key: { apiKey: { selector: { matchLabels: { group } } }, ...fields } },
});

export const ANONYMOUS = { authentication: { anyone: { anonymous: {} } } };

/** The rules that export these properties as `auth.identity`. */
export function exporting(...names) {
  const properties = Object.fromEntries(names.map((name) => [name, { expression: `auth.identity.${name}` }]));
  return { response: { success: { filters: { identity: { json: { properties } } } } } };
}

export const when = (...predicates) => predicates.map((predicate) => ({ predicate }));

export const authPolicy = (name, target, body = { rules: apiKey() }) =>
  object(`AuthPolicy shop/${name}`, { spec: { targetRef: targetRef(target), ...body } });

/** An AuthPolicy with the name of its route. */
export const routeAuth = (name, group = "users", body = {}) =>
  authPolicy(name, `HTTPRoute ${name}`, { rules: apiKey(group), ...body });

export const planPolicy = (name, target, plans) =>
  object(`PlanPolicy shop/${name}`, { spec: { targetRef: targetRef(target), plans } });

export const telemetryPolicy = (name, labels) =>
  object(`TelemetryPolicy shop/${name}`, {
    spec: { targetRef: targetRef("Gateway gw"), metrics: { default: { labels } } },
  });

export const groupOf = (authConfig) => authConfig?.spec.authentication?.key?.apiKey.selector.matchLabels.group;

/** The auth action of each of a wasm object's sets for this hostname. It is undefined for a set that has none. */
export function authActionsOn(stored, hostname) {
  const sets = ruleSetsOf(stored) ?? [];
  return sets
    .filter(({ routeRuleConditions }) => routeRuleConditions.hostnames.includes(hostname))
    .map(({ actions }) => actions.find(({ service }) => service === "auth-service"));
}

export function isProtected(stored, hostname) {
  const actions = authActionsOn(stored, hostname);
  return actions.length > 0 && actions.every(Boolean);
}

/** Lets the AuthPolicies of shop name this Secret of the Kuadrant's namespace, or any. */
export const secretGrant = (name) =>
  object("ReferenceGrant kuadrant-system/shop", {
    spec: {
      from: [{ group: "kuadrant.io", kind: "AuthPolicy", namespace: "shop" }],
      to: [{ group: "", kind: "Secret", name }],
    },
  });

export const oidcPolicy = (name, target, provider = {}, auth = undefined) =>
  object(`OIDCPolicy shop/${name}`, {
    spec: {
      targetRef: targetRef(target),
      provider: { issuerURL: "https://sso.example.com", clientID: name, ...provider },
      auth,
    },
  });
