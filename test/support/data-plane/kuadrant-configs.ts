// Turns a wasm configuration of Sluice's into one of the shapes that Kuadrant and Sluice 0.2 leave behind.
import { decodeWasm } from "../../../functions/data-plane/output/wasm/decode.ts";
import { wasmConfigOf } from "../objects.ts";

const SERVICES = {
  "auth-service": { type: "auth", endpoint: "kuadrant-auth-service", failureMode: "deny", timeout: "200ms" },
  ...Object.fromEntries(
    ["ratelimit", "ratelimit-check", "ratelimit-report"].map((type) => [
      `${type}-service`,
      { type, endpoint: "kuadrant-ratelimit-service", failureMode: "allow", timeout: "100ms" },
    ]),
  ),
};

const locatorsOf = (policies) =>
  [
    ...new Set(
      policies
        .filter(({ metadata }) => metadata.namespace)
        .map(({ kind, metadata }) => `${kind.toLowerCase()}.kuadrant.io:${metadata.namespace}/${metadata.name}`),
    ),
  ].sort();

function legacyActions({ auth, limits }) {
  const call = (service, some, hits) =>
    some.length > 0 && {
      service,
      scope: some[0].namespace,
      conditionalData: some.map(({ identifier, predicates, counters }) => ({
        predicates: predicates.length > 0 ? predicates : undefined,
        data: [
          [identifier, "1"],
          ...counters.map((one) => [one.trim(), one]),
          ...(hits ? [["ratelimit.hits_addend", hits]] : []),
        ].map(([key, value]) => ({ expression: { key, value } })),
      })),
      sources: locatorsOf(some.flatMap(({ sources }) => sources)),
    };
  const among = (unit, isShadow) => limits.filter((one) => one.unit === unit && one.isShadow === isShadow);
  const used = 'responseBodyJSON("/usage/total_tokens")';
  const requests = call("ratelimit-service", among("requests", false));
  const check = auth && {
    service: "auth-service",
    scope: auth.name,
    predicates: auth.when?.predicates,
    sources: locatorsOf(auth.sources),
  };
  return [
    ...(/(?<!')\bauth\b/.test(JSON.stringify(requests.conditionalData)) ? [check, requests] : [requests, check]),
    ...among("tokens", false).flatMap((one) => [
      call("ratelimit-check-service", [one], "0"),
      call("ratelimit-report-service", [one], used),
    ]),
    call("shadow-ratelimit-report-service", among("requests", true)),
    call("shadow-ratelimit-report-service", among("tokens", true), used),
  ].filter(Boolean);
}

/** An action set with untyped actions for each rule that the configuration records, as Sluice 0.2 would write it. */
export function asLegacy(config, part = "rules") {
  const { [part]: rules, labels } = decodeWasm(config).config;
  const requestData = Object.entries(labels).map(([name, expression]) => [`metrics.labels.${name}`, expression]);
  const actionSets = rules.map(({ name, hostnames, match, protection }) => ({
    name,
    routeRuleConditions: { hostnames, predicates: match.map(({ cel }) => cel) },
    actions: legacyActions(protection),
  }));
  return JSON.parse(
    JSON.stringify({
      services: SERVICES,
      requestData: requestData.length > 0 ? Object.fromEntries(requestData) : undefined,
      actionSets,
    }),
  );
}

/** The rules of a stored wasm object, in that form, which is far easier to read than compiled actions. */
export const ruleSetsOf = (stored, part) => (stored ? asLegacy(wasmConfigOf(stored), part).actionSets : undefined);

/** From a legacy configuration: as Kuadrant 1.5 and Sluice 0.1 write it, for routes that match by prefix. It has no empty sets, and no tests of presence. */
export function asKuadrantWrites({ actionSets, ...rest }) {
  const inexact = (predicate) =>
    predicate.replace(/^\(request.url_path == ('.*?') \|\| .*/, "request.url_path.startsWith($1)");
  const withoutPresence = ({ predicates = [], data }) => {
    const own = predicates.filter((predicate) => !predicate.endsWith(" in request.headers"));
    return { predicates: own.length > 0 ? own : undefined, data };
  };
  const sets = actionSets
    .filter(({ actions }) => actions.length > 0)
    .map(({ name, routeRuleConditions: { hostnames, predicates }, actions }) => ({
      name,
      routeRuleConditions: { hostnames, predicates: predicates.map(inexact) },
      actions: actions.map((action) => ({ ...action, conditionalData: action.conditionalData.map(withoutPresence) })),
    }));
  return { ...rest, actionSets: sets };
}

/** As Kuadrant writes it after 1.5. */
export function withTypedActions({ actionSets, services }) {
  const typed = ({ service, scope, conditionalData, sources }) => {
    const entries = conditionalData
      .flatMap(({ data }) => data)
      .map(
        ({ expression: { key, value } }) =>
          `RateLimitDescriptor.Entry { key: ${JSON.stringify(key)}, value: string(${value}) }`,
      );
    const messageBuilder = `RateLimitRequest {\n  domain: "${scope}",\n  hits_addend: 1u,\n  descriptors: [RateLimitDescriptor { entries: [${entries}] }]\n}`;
    const onReply = [{ type: "deny", predicate: "reply.overall_code == 2", terminal: true }];
    return { type: "grpc", predicate: "true", var: "reply", service, messageBuilder, onReply, sources: [...sources] };
  };
  return {
    services: Object.fromEntries(
      Object.entries(services).map(([name, service]) => [name, { ...service, type: "dynamic" }]),
    ),
    descriptorService: "kuadrant-operator-grpc",
    actionSets: actionSets.map((set) => ({ ...set, actions: set.actions.map(typed) })),
  };
}
