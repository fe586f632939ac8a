// The rule that counts a request is the rule that serves it.
import fc from "fast-check";
import { expect, test } from "vitest";
import { decide, traceRequest } from "../../../functions/data-plane/inspect.ts";
import { CONTROLLERS } from "../../../shared/kuadrant/providers.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import { withField } from "../../../shared/util/json.ts";
import { ANONYMOUS, apiKey, authPolicy, groupOf } from "../../support/data-plane/auth.ts";
import { limitsFor, outcomeOf } from "../../support/data-plane/module.ts";
import { servingRule } from "../../support/data-plane/plain-router.ts";
import { memoryCluster } from "../../support/memory.ts";
import { gateway, istioClass, kuadrant, limit, object, targetRef, wasmConfigOf } from "../../support/objects.ts";
import { check, scaled } from "../../support/properties.ts";

const rarely = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const typed = (type, ...values) => fc.constantFrom(...values).map((value) => ({ type, value }));
const hostname = fc.constantFrom("a.test", "x.a.test", "*.a.test", "*.x.a.test", "*.test");

function graphsFor(provider) {
  const patterns = ["\\d+", "^1$|x", "\\w*", ...(provider === "istio" ? ["*"] : [])];
  const named = (...names) =>
    fc.uniqueArray(
      fc
        .tuple(
          fc.constantFrom(...names),
          fc.oneof(typed("Exact", "1", "2", "1,2", "a.test"), typed("RegularExpression", ...patterns)),
        )
        .map(([name, rest]) => ({ name, ...rest })),
      { selector: ({ name }) => name, minLength: 1, maxLength: 2 },
    );
  const match = fc.record({
    path: fc.oneof(
      typed("PathPrefix", "/", "/a"),
      typed("PathPrefix", "/", "/a/", "/a/b", "/ab"),
      typed("Exact", "/", "/a", "/a/"),
      typed("RegularExpression", ".*", "/a.*", "/a|/b", "/\\w+", "/a/%7Bb%7D|/a/{b}", "\\Q/a\\E.*"),
    ),
    method: rarely(fc.constantFrom("GET", "POST")),
    headers: rarely(named("x-a", "X-A", "x-b", "Host")),
    queryParams: rarely(named("q", "r")),
  });
  const rule = fc.record({ matches: fc.array(match, { maxLength: 2 }), isLimited: fc.constantFrom(true, true, false) });
  const route = fc.record({
    name: fc.constantFrom("shop/a", "shop/ab", "shop/b", "other/a", "other/b", "a/a"),
    creationTimestamp: fc.constantFrom("2025-01-01T00:00:00Z", "2025-06-01T00:00:00Z"),
    hostnames: fc.uniqueArray(hostname, { maxLength: 2 }),
    sectionName: rarely(fc.constantFrom("l0", "l1")),
    port: rarely(fc.constantFrom(80, 443)),
    rules: fc.array(rule, { minLength: 1, maxLength: 3 }),
  });
  const listener = fc.record({
    hostname: fc.option(hostname, { nil: undefined, freq: 2 }),
    port: fc.constantFrom(80, 80, 443, 443, 8000),
    from: fc.constantFrom("All", "All", "Same"),
  });
  const listeners = fc.uniqueArray(listener, {
    selector: (one) => `${one.hostname} ${one.port}`,
    minLength: 1,
    maxLength: 5,
  });
  const routes = fc.uniqueArray(route, { selector: ({ name }) => name, minLength: 2, maxLength: 6 });
  return fc.record({ listeners, routes }).map((drawn) => ({
    listeners: drawn.listeners.map(({ from, ...rest }, index) => ({
      ...rest,
      name: `l${index}`,
      protocol: rest.port === 443 ? "HTTPS" : "HTTP",
      allowedRoutes: { namespaces: { from } },
    })),
    routes: drawn.routes.map(({ name, creationTimestamp, hostnames, sectionName, port, rules }, routeIndex) =>
      object(`HTTPRoute ${name}`, {
        metadata: { creationTimestamp },
        spec: {
          parentRefs: [{ namespace: "shop", name: "gw", sectionName, port }],
          hostnames,
          rules: rules.map(({ matches, isLimited }, index) => ({
            name: `${isLimited ? "limited" : "free"}${routeIndex}${index}`,
            matches,
          })),
        },
      }),
    ),
  }));
}

const host = fc.constantFrom("a.test", "x.a.test", "y.a.test", "y.x.a.test", "b.test", "b.org");
const requests = fc.array(
  fc.record({
    method: fc.constantFrom("GET", "POST"),
    host: fc.oneof(
      host,
      host,
      host.map((one) => `${one}:80`),
      host.map((one) => one.replace(/^.|t$/g, (letter) => letter.toUpperCase())),
      host.map((one) => one.replace(/^./, (letter) => letter.toUpperCase())),
    ),
    otherServerName: rarely(host),
    listener: fc.nat(4),
    path: fc.constantFrom("/", "/a", "/a/", "/a/b", "/a/b/c", "/ab", "/b", "/a/%7Bb%7D"),
    query: fc.option(
      fc
        .array(fc.constantFrom("q", "q=", "q=1", "q=2", "r=1", "r=x", "qq=1", "q=%31"), { maxLength: 3 })
        .map((all) => all.join("&")),
      { nil: undefined },
    ),
    headers: fc.array(fc.tuple(fc.constantFrom("x-a", "x-b"), fc.constantFrom("1", "2", "", "٣")), { maxLength: 3 }),
  }),
  { minLength: 60, maxLength: 60 },
);

/** Each limited rule has one limit, of its own name. */
function policiesOf({ metadata: { namespace, name: route }, spec }) {
  return spec.rules
    .filter(({ name }) => name.startsWith("limited"))
    .map(({ name }) =>
      object(`RateLimitPolicy ${namespace}/${name}`, {
        spec: { targetRef: targetRef(`HTTPRoute ${route}#${name}`), limits: { [name]: limit(1) } },
      }),
    );
}

test.each(["istio", "envoyGateway"])(
  "on %s, the written sets and explain pick the rule that a plain router picks",
  async (provider) => {
    const seen = { limited: 0, free: 0, none: 0 };
    await check(40, graphsFor(provider), requests, async (graph, drawn) => {
      const gatewayClass = object("GatewayClass istio", { spec: { controllerName: CONTROLLERS[provider] } });
      const objects = [
        kuadrant(),
        gatewayClass,
        gateway("gw", graph.listeners),
        ...graph.routes,
        ...graph.routes.flatMap(policiesOf),
      ];
      const cluster = memoryCluster(objects);
      await cluster.settle();
      const sets =
        wasmConfigOf(cluster.client.all().find(({ metadata }) => metadata.name === "kuadrant-gw"))?.actionSets ?? [];
      const decisions = await decide(cluster.client, readSettings({}));

      for (const { listener, otherServerName, ...sent } of drawn) {
        const { port } = graph.listeners[listener % graph.listeners.length];
        const ownName = sent.host.toLowerCase().split(":")[0];
        const serverName = port === 443 ? otherServerName || ownName : undefined;
        const request = { ...sent, port, serverName, host: sent.host.toLowerCase() };
        const rule = servingRule(provider, graph, request);
        // A handshake that names another host can end in a 404 that is counted all the same.
        if (!rule && (serverName ?? ownName) !== ownName) continue;
        const proxyPort = provider === "envoyGateway" && port < 1024 ? port + 10_000 : port;
        expect(limitsFor(sets, { ...request, port: proxyPort }), JSON.stringify(request)).toEqual(
          rule?.startsWith("limited") ? [rule] : [],
        );

        const names = [...new Set(request.headers.map(([name]) => name))];
        const headers = new Map(
          names.map((name) => [name, request.headers.flatMap(([one, value]) => (one === name ? value : [])).join()]),
        );
        const { path } = traceRequest(decisions, { ...request, headers })[0]?.rule?.pathPlan ?? {};
        expect(path?.route.ruleNames[path.ruleIndex], JSON.stringify(request)).toBe(rule);
        seen[rule?.replace(/\d+/, "") ?? "none"]++;
      }
    });
    expect(Math.min(...Object.values(seen))).toBeGreaterThan(scaled(150));
  },
);

test("a route that is newer than the configuration needs a key wherever its listener has an AuthPolicy", async () => {
  const seen = { known: 0, exempt: 0, unknown: 0 };
  await check(40, graphsFor("istio"), requests, async (graph, drawn) => {
    const known = graph.routes.slice(1);
    const exemptions = known.flatMap(({ metadata: { namespace, name: route }, spec }) =>
      spec.rules
        .filter(({ name }) => name.startsWith("free"))
        .map(({ name }) =>
          withField(
            authPolicy(name, `HTTPRoute ${route}#${name}`, { rules: ANONYMOUS }),
            ["metadata", "namespace"],
            namespace,
          ),
        ),
    );
    const above = graph.listeners.map(({ name }) => authPolicy(name, `Gateway gw#${name}`, { rules: apiKey() }));
    const cluster = memoryCluster([
      kuadrant(),
      istioClass(),
      gateway("gw", graph.listeners),
      ...known,
      ...exemptions,
      ...above,
    ]);
    await cluster.settle();
    const { actionSets } = wasmConfigOf(await cluster.get("WasmPlugin shop/kuadrant-gw"));

    for (const { listener, otherServerName, ...sent } of drawn) {
      const { port } = graph.listeners[listener % graph.listeners.length];
      const host = sent.host.toLowerCase();
      const request = {
        ...sent,
        host,
        port,
        serverName: port === 443 ? (otherServerName ?? host.split(":")[0]) : undefined,
      };
      const route = servingRule("istio", graph, request);
      if (!route) continue;
      const { auth, denied } = outcomeOf(actionSets, { ...request, route });
      const needsKey = auth && groupOf(await cluster.get(`AuthConfig kuadrant-system/${auth}`));
      const isKnown = servingRule("istio", { ...graph, routes: known }, request) === route;
      // A new route can also change which of the known rules serves a request.
      if (!isKnown && !graph.routes[0].spec.rules.some(({ name }) => name === route)) continue;
      const kind = isKnown ? (route.startsWith("free") ? "exempt" : "known") : "unknown";
      const expected = { known: ["key"], exempt: ["open"], unknown: ["key", "denied"] }[kind];
      expect(expected, JSON.stringify(request)).toContain(denied ? "denied" : needsKey ? "key" : "open");
      seen[kind]++;
    }
  });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(scaled(50));
});
