// Random gateways, routes and policies, drawn from few names so that they often meet.
import fc from "fast-check";
import { gateway, istioClass, kuadrant, object, policy } from "../objects.ts";

const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const named = (prefix, arbitrary, minLength, maxLength) =>
  fc.array(arbitrary, { minLength, maxLength }).map((items) => items.map((item, index) => [`${prefix}${index}`, item]));

const hostname = fc.constantFrom("*.a.com", "x.a.com", "*.com", "y.b.com");
const age = fc.constantFrom("2025-01-01T00:00:00Z", "2025-06-01T00:00:00Z");

const gateways = named("gw", named("l", optional(hostname), 1, 2), 1, 2).map((all) =>
  all.map(([name, listeners]) =>
    gateway(
      name,
      listeners.map(([name, hostname]) => ({ name, hostname, port: 80 })),
    ),
  ),
);

const match = fc.record({
  path: fc.record({
    type: fc.constantFrom("Exact", "PathPrefix", "RegularExpression"),
    value: fc.constantFrom("/", "/a", "/b"),
  }),
  headers: optional(fc.constant([{ name: "a", value: "b" }])),
});

const routeSpec = fc.record({
  parentRefs: fc.array(
    fc.record({ name: fc.constantFrom("gw0", "gw1"), sectionName: optional(fc.constantFrom("l0", "l1")) }),
    { minLength: 1, maxLength: 2 },
  ),
  hostnames: fc.uniqueArray(hostname, { maxLength: 2 }),
  rules: fc.array(fc.record({ matches: fc.array(match, { maxLength: 2 }) }), { minLength: 1, maxLength: 2 }),
});

const routes = named("r", fc.tuple(fc.constantFrom("HTTPRoute", "HTTPRoute", "GRPCRoute"), routeSpec, age), 1, 3).map(
  (all) =>
    all.map(([name, [kind, spec, creationTimestamp]]) =>
      object(`${kind} shop/${name}`, { metadata: { creationTimestamp }, spec }),
    ),
);

const when = optional(fc.constantFrom("source.port > 1", "source.port > 2").map((predicate) => [{ predicate }]));
const limit = fc.record({
  when,
  counters: optional(fc.constant([{ expression: 'request.headers["x"]' }])),
  rates: fc.array(fc.record({ limit: fc.integer({ min: 1, max: 3 }), window: fc.constantFrom("1s", "1m") }), {
    minLength: 1,
    maxLength: 2,
  }),
});
const body = fc.record({
  when,
  strategy: fc.constantFrom("atomic", "merge"),
  limits: fc.dictionary(fc.constantFrom("a", "b", "c"), limit, { minKeys: 1, noNullPrototype: true }),
});
const target = fc.constantFrom(
  "Gateway gw0",
  "Gateway gw0",
  "Gateway gw0#l0",
  "Gateway gw1",
  "HTTPRoute r0",
  "HTTPRoute r0#rule-1",
  "HTTPRoute r1",
  "GRPCRoute r1",
);

const policies = named("p", fc.tuple(target, fc.constantFrom("defaults", "overrides"), body, age), 1, 5).map((all) =>
  all.map(([name, [target, mode, body, creationTimestamp]]) => {
    const made = policy(name, target, { [mode]: body });
    return { ...made, metadata: { ...made.metadata, creationTimestamp } };
  }),
);

export const graphs = fc.tuple(gateways, routes, policies).map((parts) => [kuadrant(), istioClass(), ...parts.flat()]);
