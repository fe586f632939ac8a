// What the module adds to a request, with Kuadrant's predicates and with Sluice's exact ones and the Lua filter.
import { hasGateway, startGateway, writtenFor } from "../rigs/gateway.ts";
import { times } from "../support/data-plane/excesses.ts";
import { asKuadrantWrites } from "../support/data-plane/kuadrant-configs.ts";
import { memoryCluster } from "../support/memory.ts";
import { gateway as gatewayObject, istioClass, kuadrant, policy, route } from "../support/objects.ts";
import { median, report } from "./report.ts";

const [ROUNDS, REQUESTS, RULES_IN_A_ROUTE] = [11, 250, 10];

const pathOf = (index) => `/service-${String(index).padStart(3, "0")}`;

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

export async function gateway() {
  if (!hasGateway)
    throw new Error("Set SLUICE_TEST_GATEWAY to a folder with envoy, limitador-server and wasm_shim.wasm.");
  for (const rules of [10, 250]) {
    const exact = await writtenWith(rules);
    const { limitsFile } = exact;
    const sides = [];
    for (const written of [{ limitsFile }, { limitsFile, config: asKuadrantWrites(exact.config) }, exact]) {
      sides.push({ running: await startGateway(written), means: [] });
    }
    // The requests go to each rule in turn, one at a time. The sides alternate, so that a slow minute hits all alike.
    const requestTo = (index) => ({ path: `${pathOf(index % rules)}/item`, headers: { "x-user": "ann" } });
    for (let round = 0; round <= ROUNDS; round++) {
      for (const { running, means } of sides) {
        const began = performance.now();
        for (let index = 0; index < REQUESTS; index++) await running.send(requestTo(index));
        if (round > 0) means.push((performance.now() - began) / REQUESTS);
      }
    }
    for (const { running } of sides.slice(1)) {
      const { counted } = await running.observe(requestTo(rules - 1));
      if (counted.length !== 1) throw new Error("the module did not count the request");
    }
    const [bare, old, fresh] = sides.map(({ means }) => median(means));
    report(`${rules} rules on a hostname: added by Kuadrant's predicates`, old - bare, "ms");
    report(`${rules} rules on a hostname: added by Sluice's`, fresh - bare, "ms");
    report(`${rules} rules on a hostname: Sluice's against Kuadrant's`, (fresh - bare) / (old - bare), "times", {
      most: 1.5,
    });
    await Promise.all(sides.map(({ running }) => running.stop()));
  }
}
