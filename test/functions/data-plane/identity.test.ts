// Routes, rules and plans that are easily taken for one another.

import { describe, expect, test } from "vitest";
import { ApiError } from "../../../shared/kube/client.ts";
import { targetOf } from "../../../shared/kube/writes.ts";
import {
  ANONYMOUS,
  authActionsOn,
  authPolicy,
  groupOf,
  planPolicy,
  routeAuth,
  when,
} from "../../support/data-plane/auth.ts";
import { ruleSetsOf } from "../../support/data-plane/kuadrant-configs.ts";
import { limitsFor } from "../../support/data-plane/module.ts";
import { shop } from "../../support/memory.ts";
import { conditionOf, limit, object, policy, route, routePolicy, wasmConfigOf } from "../../support/objects.ts";

const PLUGIN = "WasmPlugin shop/kuadrant-gw";

async function limitsAt(cluster, path) {
  const { actionSets } = wasmConfigOf(await cluster.get(PLUGIN));
  return limitsFor(actionSets, { method: "GET", host: "a.example.com", path, headers: [], port: 80 });
}

/** Refuses the writes of one kind from now on. */
function refuse({ client }, kind) {
  const write = client.write.bind(client);
  client.write = (one) => (targetOf(one).kind === kind ? Promise.reject(new ApiError(422, "not today")) : write(one));
}

describe("an HTTPRoute and a GRPCRoute of one name", () => {
  const http = route("a", { rules: [{ matches: [{ path: { value: "/web" } }] }] });
  const grpc = (spec = {}) =>
    object("GRPCRoute shop/a", {
      spec: { ...route("a").spec, rules: [{ matches: [{ method: { service: "rpc" } }] }], ...spec },
    });
  const POLICIES = {
    http: (fields) => routePolicy("a", { web: limit(1, fields) }),
    grpc: (fields) => policy("rpc", "GRPCRoute a", { limits: { rpc: limit(2, fields) } }),
  };
  const both = async (cluster) => [await limitsAt(cluster, "/web"), await limitsAt(cluster, "/rpc/get")];

  test.each([
    ["a CEL typo in the HTTPRoute's policy", POLICIES.http({ when: when("(") })],
    ["a CEL typo in the GRPCRoute's policy", POLICIES.grpc({ when: when("(") })],
    ["an invalid policy on the HTTPRoute", POLICIES.http({ rates: "none" })],
    ["an invalid policy on the GRPCRoute", POLICIES.grpc({ rates: "none" })],
    ["an invalid HTTPRoute", route("a", { rules: "none" })],
    ["an invalid GRPCRoute", grpc({ rules: "none" })],
  ])("each keeps its own limits after %s", async (_, mistake) => {
    const cluster = await shop([]);
    await cluster.settle(http, grpc(), POLICIES.http(), POLICIES.grpc());
    await cluster.settle(mistake);
    expect(await both(cluster)).toEqual([["web"], ["rpc"]]);
  });

  test("a first policy with a typo does not get the limits of the other route", async () => {
    const cluster = await shop([]);
    await cluster.settle(http, grpc(), POLICIES.grpc());
    await cluster.settle(POLICIES.http({ when: when("(") }));
    expect(await both(cluster)).toEqual([[], ["rpc"]]);
  });

  test("both keep the limits of a gateway's policy that has a typo", async () => {
    const cluster = await shop([]);
    const top = (fields) => policy("top", "Gateway gw", { limits: { top: limit(1, fields) } });
    await cluster.settle(http, grpc(), top());
    await cluster.settle(top({ when: when("(") }));
    expect(await both(cluster)).toEqual([["top"], ["top"]]);
  });

  test("a public GRPCRoute does not take the HTTPRoute's AuthConfig, even while the gateway cannot be written", async () => {
    const cluster = await shop([]);
    await cluster.settle(http, routeAuth("a", "staff"));
    refuse(cluster, "WasmPlugin");
    await cluster.settle(grpc(), authPolicy("rpc", "GRPCRoute a", { rules: ANONYMOUS }));
    const [{ scope }] = authActionsOn(await cluster.get(PLUGIN), "a.example.com");
    expect(groupOf(await cluster.get(`AuthConfig kuadrant-system/${scope}`))).toBe("staff");
  });
});

test("a rule named rule-2 and an unnamed second rule share no policy", async () => {
  const cluster = await shop([]);
  const rules = [
    { name: "rule-2", matches: [{ path: { value: "/named" } }] },
    { matches: [{ path: { value: "/second" } }] },
  ];
  await cluster.settle(
    route("a", { rules }),
    routePolicy("a", { all: limit(1) }),
    policy("named", "HTTPRoute a#rule-2", { limits: { named: limit(2) } }),
  );
  expect([await limitsAt(cluster, "/named"), await limitsAt(cluster, "/second")]).toEqual([["named"], ["all"]]);
});

describe("a PlanPolicy's tiers and limits", () => {
  const plan = (name, tier, creationTimestamp) => {
    const made = planPolicy(name, "HTTPRoute a", [{ tier, predicate: "true", limits: { daily: 1 } }]);
    return { ...made, metadata: { ...made.metadata, creationTimestamp } };
  };
  async function tiersAndLimits(cluster) {
    const { actions } = ruleSetsOf(await cluster.get(PLUGIN))[0];
    const { spec } = await cluster.get(`AuthConfig kuadrant-system/${actions[0].scope}`);
    const { expression } = spec.response.success.dynamicMetadata.kuadrant.json.properties.plan;
    return [
      JSON.parse(/^\[.*?\]/.exec(expression)[0]),
      actions[1].conditionalData.map(({ predicates }) => predicates.at(-1)),
    ];
  }
  const agreeOn = (tier) => [[tier], [`auth.kuadrant.plan == "${tier}"`]];

  test("stay together while its RateLimitPolicy cannot be written", async () => {
    const cluster = await shop([]);
    await cluster.settle(route("a"), routeAuth("a"), plan("p", "free"));
    refuse(cluster, "RateLimitPolicy");
    await cluster.settle(plan("p", "basic"));
    expect(await tiersAndLimits(cluster)).toEqual(agreeOn("free"));
    expect(conditionOf(await cluster.get("PlanPolicy shop/p"), "Accepted")).toMatch(/^False .*not today/);
  });

  test("are those of one plan, where the older plan has the newer RateLimitPolicy", async () => {
    const cluster = await shop([]);
    await cluster.settle(route("a"), routeAuth("a"), plan("a-new", "new", "2025-06-01T00:00:00Z"));
    await cluster.settle(plan("b-old", "old", "2025-01-01T00:00:00Z"));
    expect(await tiersAndLimits(cluster)).toEqual(agreeOn("old"));
  });
});
