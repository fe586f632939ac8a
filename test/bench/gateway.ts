// What the module adds to a request, in Kuadrant's layout and in Sluice's with its request filter, and how many routes fit.
import { CONTROLLERS } from "../../shared/kuadrant/providers.ts";
import { storedBytes } from "../../shared/util/json.ts";
import { hasGateway, startGateway, writtenFor } from "../rigs/gateway.ts";
import { routeAuth } from "../support/data-plane/auth.ts";
import { times } from "../support/data-plane/excesses.ts";
import { asKuadrantWrites, asLegacy, ruleSetsOf } from "../support/data-plane/kuadrant-configs.ts";
import { memoryCluster } from "../support/memory.ts";
import {
  ENVOY_FILTER_FORM,
  gateway as gatewayObject,
  istioClass,
  kuadrant,
  limit,
  object,
  policy,
  route,
  routePolicy,
} from "../support/objects.ts";
import { median, report } from "./report.ts";

const [ROUNDS, REQUESTS, RULES_IN_A_ROUTE] = [11, 250, 10];

const STRIDE = (Math.sqrt(5) - 1) / 2;
const ROUTES = 2500;

const pathOf = (index) => `/service-${String(index).padStart(4, "0")}`;

async function writtenWith(rules) {
  const routes = times(rules / RULES_IN_A_ROUTE, (first) =>
    route(`r${first}`, {
      hostnames: ["a.example.com"],
      rules: times(RULES_IN_A_ROUTE, (index) => ({
        matches: [{ path: { value: pathOf(first * RULES_IN_A_ROUTE + index) } }],
      })),
    }),
  );
  const limits = {
    l: { counters: [{ expression: "request.headers['x-user']" }], rates: [{ limit: 1e9, window: "1h" }] },
  };
  const cluster = memoryCluster([
    kuadrant(),
    istioClass(),
    gatewayObject(),
    ...routes,
    policy("p", "Gateway gw", { limits }),
  ]);
  await cluster.settle();
  return writtenFor(cluster);
}

/** Istio's EnvoyFilter takes more room than its WasmPlugin. Each size is tried with one hostname, and with one for each route. */
async function capacity(provider) {
  for (const sharesHostname of [true, false]) {
    const tenants = times(ROUTES, (index) => `service-${index}`).flatMap((name) => [
      route(name, {
        hostnames: [`${sharesHostname ? "api" : name}.example.com`],
        rules: [{ matches: ["orders", "carts"].map((part) => ({ path: { value: `/${name}/${part}` } })) }],
      }),
      routePolicy(name, { [`per-${name}`]: limit(100) }),
      routeAuth(name),
    ]);
    const gatewayClass = object("GatewayClass istio", { spec: { controllerName: CONTROLLERS[provider] } });
    const cluster = memoryCluster([kuadrant(), gatewayClass, gatewayObject(), ...tenants], {
      settings: ENVOY_FILTER_FORM,
    });
    await cluster.settle();
    const stored = cluster.client.all().find(({ metadata }) => metadata.name === "kuadrant-gw");
    const whole = ruleSetsOf(stored).filter(({ actions }) => actions.length === 2).length / 2;
    const what = `${provider}, ${sharesHostname ? "one hostname" : "a hostname each"}`;
    report(`${what}: routes with their limit and auth`, whole, "routes", { least: ROUTES });
    report(`${what}: size of the wasm object`, storedBytes(JSON.stringify(stored)) / 1000, "kB");
  }
}

export async function gateway() {
  if (!hasGateway)
    throw new Error("Set SLUICE_TEST_GATEWAY to a folder with envoy, limitador-server and wasm_shim.wasm.");
  for (const provider of ["istio", "envoyGateway"]) await capacity(provider);
  for (const [rules, most] of [
    [10, 1.5],
    [250, 0.5],
    [1000, 0.25],
  ]) {
    const exact = await writtenWith(rules);
    const { limitsFile } = exact;
    const sides = [];
    for (const written of [{ limitsFile }, { limitsFile, config: asKuadrantWrites(asLegacy(exact.config)) }, exact]) {
      sides.push({ running: await startGateway(written), means: [] });
    }
    // The requests are spread evenly over the rules, and sent one at a time. The sides alternate, so that a slow minute hits all alike.
    const requestTo = (index) => ({
      path: `${pathOf(Math.floor(index * STRIDE * rules) % rules)}/item`,
      headers: { "x-user": "ann" },
    });
    for (let round = 0; round <= ROUNDS; round++) {
      for (const { running, means } of sides) {
        const began = performance.now();
        for (let index = 0; index < REQUESTS; index++) await running.send(requestTo(index));
        if (round > 0) means.push((performance.now() - began) / REQUESTS);
      }
    }
    for (const { running } of sides.slice(1)) {
      const { counted } = await running.observe({ ...requestTo(rules - 1), headers: { "x-user": "new" } });
      if (!counted.includes("l new")) throw new Error("the module did not count the request");
    }
    const [bare, old, fresh] = sides.map(({ means }) => median(means));
    report(`${rules} rules on a hostname: added by Kuadrant's layout`, old - bare, "ms");
    report(`${rules} rules on a hostname: added by Sluice's`, fresh - bare, "ms");
    report(`${rules} rules on a hostname: Sluice's against Kuadrant's`, (fresh - bare) / (old - bare), "times", {
      most,
    });
    await Promise.all(sides.map(({ running }) => running.stop()));
  }
}
