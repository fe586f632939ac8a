// Turns a wasm configuration of Sluice's into one of the shapes that Kuadrant leaves behind.

/** As Kuadrant 1.5 and Sluice 0.1 write it, for routes that match by prefix: no empty sets, and no tests of presence. */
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
