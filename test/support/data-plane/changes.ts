// Seeded pairs of small configurations, and what each does with a request, worked out without any of Sluice's code.
import fc from "fast-check";
import { compare, decide } from "../../../functions/data-plane/inspect.ts";
import { CONTROLLERS } from "../../../shared/kuadrant/providers.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import { memoryCluster } from "../memory.ts";
import { gateway, kuadrant, limit, object, policy, route } from "../objects.ts";
import { apiKey, authPolicy, when } from "./auth.ts";
import { servingRule } from "./plain-router.ts";

const targetOf = ({ path, query }) => (query === undefined ? path : `${path}?${query}`);
const headerOf = ({ headers }) => headers.find(([name]) => name === "x-a")?.[1];

/** Each predicate with its twin. Undefined is an error. */
const PREDICATES = {
  true: () => true,
  "request.method == 'GET'": ({ method }) => method === "GET",
  "!(request.method in ['GET', 'PUT'])": ({ method }) => !["GET", "PUT"].includes(method),
  "request.url_path.startsWith('/a')": ({ path }) => path.startsWith("/a"),
  "request.url_path.matches('b$')": ({ path }) => path.endsWith("b"),
  "request.path != '/a'": (request) => targetOf(request) !== "/a",
  "request.path.contains('q=1')": (request) => targetOf(request).includes("q=1"),
  "request.host.endsWith('.a.test')": ({ host }) => host.endsWith(".a.test"),
  "request.headers['x-a'] != '1'": (request) =>
    headerOf(request) === undefined ? undefined : headerOf(request) !== "1",
  "'x-a' in request.headers || request.method == 'POST'": (request) =>
    headerOf(request) !== undefined || request.method === "POST",
};

const rarely = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const typed = (type, ...values) => fc.constantFrom(...values).map((value) => ({ type, value }));
const named = (name) =>
  fc.oneof(typed("Exact", "1", "2"), typed("RegularExpression", "[12]", "1+")).map((one) => [{ name, ...one }]);
const predicate = fc.option(fc.constantFrom("true", "true", "true", ...Object.keys(PREDICATES)), {
  nil: undefined,
  freq: 3,
});

const FIELDS = {
  path: fc.oneof(
    typed("PathPrefix", "/", "/", "/a", "/a/b"),
    typed("Exact", "/a", "/a/", "/b"),
    typed("RegularExpression", "/.*", "/a.*", "/a|/b", "/[ab]+", "/[ab]", "/(a/)*b"),
  ),
  method: rarely(fc.constantFrom("GET", "POST")),
  headers: rarely(named("x-a")),
  queryParams: rarely(named("q")),
  limit: predicate,
  auth: predicate,
  hostname: fc.constantFrom("a.test", "x.a.test", "*.a.test", "*.test", "*.test"),
  sectionName: rarely(fc.constantFrom("plain", "wide")),
  creationTimestamp: fc.constantFrom("2025-01-01T00:00:00Z", "2025-06-01T00:00:00Z"),
  isThere: fc.constantFrom(true, true, true, false),
};
const edit = fc.tuple(
  fc.nat(4),
  fc.constantFrom(...Object.keys(FIELDS), "limit", "auth", "path").chain((key) => fc.record({ [key]: FIELDS[key] })),
);

/** Each item of a side is a route with one rule. */
export const pairs = fc
  .tuple(fc.array(fc.record(FIELDS), { minLength: 5, maxLength: 5 }), fc.array(edit, { minLength: 1, maxLength: 3 }))
  .map(([before, edits]) => [
    before,
    edits.reduce((side, [index, fields]) => side.with(index, { ...side[index], ...fields }), before),
  ]);

const allowedRoutes = { namespaces: { from: "All" } };
export const LISTENERS = [
  { name: "plain", port: 80, protocol: "HTTP", allowedRoutes },
  { name: "wide", port: 443, protocol: "HTTPS", hostname: "*.test", allowedRoutes },
  { name: "narrow", port: 443, protocol: "HTTPS", hostname: "a.test", allowedRoutes },
];

function routesOf(side) {
  return side.flatMap(({ isThere, hostname, sectionName, creationTimestamp, limit, auth, ...match }, index) => {
    const made = route(`r${index}`, {
      parentRefs: [{ name: "gw", sectionName }],
      hostnames: [hostname],
      rules: [{ name: `r${index}`, matches: [match] }],
    });
    return isThere ? { ...made, metadata: { ...made.metadata, creationTimestamp } } : [];
  });
}

/** Settles each side in a cluster of its own, and compares them. */
export async function comparedOn(provider, sides, listeners = LISTENERS) {
  const clusters = sides.map((side) =>
    memoryCluster([
      kuadrant(),
      object("GatewayClass istio", { spec: { controllerName: CONTROLLERS[provider] } }),
      gateway("gw", listeners),
      ...routesOf(side),
      ...side.flatMap((one, index) => [
        ...(one.limit
          ? [policy(`r${index}`, `HTTPRoute r${index}`, { limits: { l: limit(1, { when: when(one.limit) }) } })]
          : []),
        ...(one.auth
          ? [authPolicy(`r${index}`, `HTTPRoute r${index}`, { rules: apiKey(), when: when(one.auth) })]
          : []),
      ]),
    ]),
  );
  for (const cluster of clusters) await cluster.settle();
  const decisions = await Promise.all(clusters.map(({ client }) => decide(client, readSettings({}))));
  return { clusters, decisions, changes: compare(...decisions) };
}

/** For a request that the function it returns gives undefined for, no rule serves it. */
export function plainAnswers(provider, side) {
  const graph = { listeners: LISTENERS, routes: routesOf(side) };
  return (request) => {
    const rule = servingRule(provider, graph, request);
    const own = rule && side[rule.slice(1)];
    // An error in the `when` of an AuthPolicy lets nobody in.
    return (
      own && {
        rule,
        limit: PREDICATES[own.limit]?.(request) === true,
        auth: Boolean(own.auth) && PREDICATES[own.auth](request) !== false,
      }
    );
  };
}

const product = (choices) =>
  Object.entries(choices).reduce(
    (all, [key, values]) => all.flatMap((one) => values.map((value) => ({ ...one, [key]: value }))),
    [{}],
  );

export const ALL_REQUESTS = product({
  host: ["a.test", "x.a.test", "y.a.test", "b.test"],
  handshake: ["none", "own", "b.test"],
  method: ["GET", "POST", "PUT"],
  path: ["/", "/a", "/a/", "/a/b", "/ab", "/b"],
  query: [undefined, "q=1", "q=2"],
  headers: [[], [["x-a", "1"]], [["x-a", "2"]]],
}).map(({ handshake, ...request }) => ({
  ...request,
  port: handshake === "none" ? 80 : 443,
  serverName: handshake === "none" ? undefined : handshake === "own" ? request.host : handshake,
}));
