// Two tenants on one gateway, as a plain description: what they ask for, the objects for that, and what a request should meet.
// It shares no code with Sluice's merging.
import { istioClass, kuadrant, limit, object, targetRef } from "../objects.ts";
import { ANONYMOUS, apiKey, when } from "./auth.ts";

export const TENANTS = ["bank", "blog"];
export const PATHS = ["/admin", "/health", "/pay", "/"];

export const PLATFORM = [
  kuadrant(),
  istioClass(),
  object("Gateway infra/gw", {
    spec: {
      gatewayClassName: "istio",
      listeners: [{ name: "http", port: 80, allowedRoutes: { namespaces: { from: "All" } } }],
    },
  }),
];

/** A rule is `{ path, name }`, and need not have a name. */
export const routeOf = (tenant, rules) =>
  object(`HTTPRoute ${tenant}/r`, {
    spec: {
      parentRefs: [{ namespace: "infra", name: "gw" }],
      hostnames: [`${tenant}.test`],
      rules: rules.map(({ path, name }) => ({ name, matches: [{ path: { value: path } }] })),
    },
  });

export const sectionOf = (rules, index) => rules[index].name ?? `rule-${index + 1}`;

export function ruleIndexFor(rules, path) {
  const index = rules.findIndex((rule) => rule.path === path);
  return index >= 0 ? index : rules.findIndex((rule) => rule.path === "/");
}

/**
 * A policy is `{ kind, namespace, name, section, value, overrides, mistake }`. Its value is the group of its keys or
 * `anonymous`, the name of its limit, or its one tier.
 */
export function policyOf({ kind, namespace, name, section, value, overrides, mistake }) {
  const target = namespace === "infra" ? "Gateway gw" : `HTTPRoute r${section ? `#${section}` : ""}`;
  const body = BODIES[kind](value, mistake);
  const spec = {
    targetRef: targetRef(mistake === "target" ? target.replace(" ", " mistyped-") : target),
    ...(overrides ? { overrides: body } : body),
  };
  return object(`${kind} ${namespace}/${name}`, { spec });
}

/** The API server of the histories refuses an AuthConfig that has this rule. */
export const REFUSED_RULE = "refused";

const BAD_AUTH = {
  expression: { authorization: { a: { patternMatching: { patterns: [{ patternRef: "mistyped" }] } } } },
  schema: { authorization: { a: { patternMatching: { patterns: [{}] } } } },
  refused: { metadata: { [REFUSED_RULE]: {} } },
  secret: {
    metadata: { leak: { http: { url: "http://own.test", sharedSecretRef: { name: "platform", key: "token" } } } },
  },
};

const BODIES = {
  AuthPolicy: (value, mistake) => ({
    rules: { ...(value === "anonymous" ? ANONYMOUS : apiKey(value)), ...BAD_AUTH[mistake] },
  }),
  RateLimitPolicy: (value, mistake) => ({
    limits: { [value]: limit(1, mistake && mistake !== "target" ? { when: when("(") } : {}) },
  }),
  PlanPolicy: (value, mistake) => ({
    plans: [{ tier: value, predicate: mistake && mistake !== "target" ? "(" : "true", limits: { daily: 1 } }],
  }),
};

/** Every policy is atomic. So the gateway's overrides win, and else the most specific policy. */
export function winnerAmong(policies, isAuth, tenant, section) {
  const ofKind = policies.filter(({ kind }) => (kind === "AuthPolicy") === isAuth);
  const ofGateway = ofKind.find(({ namespace }) => namespace === "infra");
  const own = (wanted) => ofKind.find((one) => one.namespace === tenant && one.section === wanted);
  return ofGateway?.overrides ? ofGateway : (own(section) ?? own(undefined) ?? ofGateway);
}

/** What a tenant might create that once reached beyond its namespace. */
export const strayObjectsOf = (tenant) => [
  object(`Kuadrant ${tenant}/kuadrant`, { metadata: { creationTimestamp: "2000-01-01T00:00:00Z" }, spec: {} }),
  object(`Lease ${tenant}/f139389e.kuadrant.io`, {
    spec: { holderIdentity: "trial", leaseDurationSeconds: 1e9, renewTime: "2026-01-01T00:00:00Z" },
  }),
  object(`OIDCPolicy ${tenant}/login`, { spec: { targetRef: targetRef("HTTPRoute r") } }),
];
