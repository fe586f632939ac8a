// AuthPolicies and the extension policies on a real API server, under the chart's rights.
import { expect, test } from "vitest";
import { onCluster } from "../../support/cluster.ts";
import { sluice, yamlOf } from "../../support/command.ts";
import {
  ANONYMOUS,
  AUTH_ENFORCED,
  apiKey,
  authPolicy,
  groupOf,
  isProtected,
  planPolicy,
  routeAuth,
  when,
} from "../../support/data-plane/auth.ts";
import {
  ENFORCED,
  gateway,
  istioClass,
  kuadrant,
  LIMITADOR,
  limit,
  object,
  route,
  routePolicy,
} from "../../support/objects.ts";

const [PLUGIN, AUTHORINO, _KUADRANT] = [
  "WasmPlugin shop/kuadrant-gw",
  "Authorino kuadrant-system/authorino",
  "Kuadrant kuadrant-system/kuadrant",
];

onCluster("auth", (cluster) => {
  const enforced = (name = "a") => cluster.conditionOf(`AuthPolicy shop/${name}`, "Enforced");
  const groups = async () => (await cluster.list("AuthConfig")).map(groupOf).sort();
  const protects = async (name) => isProtected(await cluster.get(PLUGIN), `${name}.example.com`);
  const refOf = ({ metadata }) => `AuthConfig kuadrant-system/${metadata.name}`;
  async function open(...more) {
    await cluster.apply(kuadrant(), istioClass(), gateway(), route("a"), route("b"), routeAuth("a"), ...more);
    await expect.poll(enforced).toBe(AUTH_ENFORCED);
  }

  test("an edit writes its AuthConfig, its status and the history, and damage is undone", async () => {
    await open();
    await cluster.expectRest();
    const [from, [config]] = [cluster.writes().length, await cluster.list("AuthConfig")];
    await cluster.apply(routeAuth("a", "admins"));
    await expect.poll(enforced).toBe(AUTH_ENFORCED);
    await cluster.expectRest();
    expect(cluster.writes().slice(from).sort()).toEqual([
      `configured ${refOf(config)}`,
      "configured ConfigMap kuadrant-system/sluice-history",
      "configured status of AuthPolicy shop/a",
    ]);

    const damage = {
      metadata: { labels: { team: "x", "kuadrant.io/auth": null }, annotations: null },
      spec: { when: [{ predicate: "false" }] },
    };
    const strangers = object("AuthConfig shop/theirs", {
      metadata: { labels: { "kuadrant.io/managed": "true" } },
      spec: {},
    });
    await cluster.apply(strangers);
    await cluster.patch(refOf(config), damage);
    await expect.poll(async () => (await cluster.get(refOf(config))).spec.when).toBeUndefined();
    expect((await cluster.get(refOf(config))).metadata).toMatchObject({
      labels: { ...config.metadata.labels, team: "x" },
      annotations: config.metadata.annotations,
    });
    await cluster.delete("AuthPolicy shop/a");
    await expect
      .poll(async () => (await cluster.list("AuthConfig")).map(({ metadata }) => metadata.name))
      .toEqual(["theirs"]);
  });

  test("a refused AuthConfig or limit holds no auth action back, and a refused wasm object keeps its AuthConfig", async () => {
    await open(routePolicy("b", { old: limit(1) }));
    await expect.poll(() => cluster.conditionOf("RateLimitPolicy shop/b", "Enforced")).toBe(ENFORCED);
    await cluster.refuse("*", "!(object.kind in ['Limitador', 'AuthConfig'])", LIMITADOR);
    await cluster.apply(routePolicy("b", { renamed: limit(1) }), routeAuth("b", "staff"));
    await expect
      .poll(() => enforced("b"))
      .toMatch(/^False Unknown: .*\[AuthConfig \(\w+\)\]; cannot create .*not today$/);
    expect([await protects("b"), await enforced()]).toEqual([true, AUTH_ENFORCED]);
    expect(JSON.stringify((await cluster.get(PLUGIN)).spec)).toMatch(/^(?!.*limit\.renamed).*limit\.old/);

    const allow = await cluster.refuse("wasmplugins", "false", PLUGIN);
    await cluster.apply(route("a", { rules: [{ name: "renamed", matches: [{ path: { value: "/new" } }] }] }));
    await expect.poll(enforced).toMatch(/\[WasmPlugin \(shop\/gw\)\].*not today$/);
    expect(await groups()).toEqual(["staff", "users", "users"]);
    await allow();
    await expect.poll(async () => [await enforced(), await groups()]).toEqual([AUTH_ENFORCED, ["staff", "users"]]);
  });

  test("a PlanPolicy's RateLimitPolicy is put back, and goes with it", async () => {
    const plan = planPolicy("tiers", "HTTPRoute a", [{ tier: "all", predicate: "true", limits: { daily: 1 } }]);
    await open({ ...plan, metadata: { ...plan.metadata, finalizers: ["kuadrant.io/extensions"] } });
    await expect.poll(() => cluster.conditionOf("PlanPolicy shop/tiers", "Enforced")).toMatch(/^True/);
    const { spec } = await cluster.get("RateLimitPolicy shop/tiers");
    await cluster.patch("RateLimitPolicy shop/tiers", { spec: { when: when("false"), limits: { more: limit(1) } } });
    await expect.poll(async () => (await cluster.get("RateLimitPolicy shop/tiers")).spec).toEqual(spec);
    await cluster.delete("PlanPolicy shop/tiers");
    await expect
      .poll(async () => [await cluster.list("PlanPolicy"), (await cluster.list("AuthConfig"))[0].spec.response])
      .toEqual([[], undefined]);
  });

  test("the Authorino follows the Kuadrant's tracing, unless a user has set its own", async () => {
    const tracingTo = (defaultEndpoint) => kuadrant({ observability: { tracing: { defaultEndpoint } } });
    const endpoint = async () => (await cluster.get(AUTHORINO))?.spec.tracing.endpoint;
    await cluster.apply(tracingTo("rpc://one"));
    await expect.poll(endpoint).toBe("rpc://one");
    await cluster.patch(AUTHORINO, { spec: { replicas: 2, listener: { tls: { enabled: true } } } });
    for (const next of ["rpc://two", "", "rpc://three"]) {
      await cluster.apply(tracingTo(next));
      await expect.poll(endpoint).toBe(next);
    }
    await cluster.patch(AUTHORINO, { spec: { tracing: { endpoint: "rpc://mine" } } });
    await cluster.apply(tracingTo("rpc://four"));
    await cluster.expectRest();
    expect(await cluster.get(AUTHORINO)).toMatchObject({
      metadata: { ownerReferences: [{ kind: "Kuadrant" }] },
      spec: {
        clusterWide: true,
        replicas: 2,
        listener: { tls: { enabled: true } },
        tracing: { endpoint: "rpc://mine" },
      },
    });
  });

  test("diff is silent at rest, and a rule that would lose its authentication is a blocker", async () => {
    const diff = (...objects) =>
      sluice([`--kubeconfig=${cluster.sandbox.plane.kubeconfig}`, "diff", ...(objects.length > 0 ? ["-f", "-"] : [])], {
        input: yamlOf(...objects),
      });
    await open(route("c"), route("d"), ...["b", "c"].map((name) => routeAuth(name)));
    await cluster.expectRest();
    expect(diff()).toMatchObject({ status: 0, stdout: "", stderr: "" });
    const { stderr } = diff(
      authPolicy("a", "HTTPRoute d", { rules: apiKey() }),
      authPolicy("b", "HTTPRoute b", { rules: ANONYMOUS }),
      routeAuth("c", "users", { when: when("request.method != 'OPTIONS'") }),
    );
    expect(stderr).toContain(
      "need credentials:\n  HTTPRoute shop/d#rule-1 on Gateway shop/gw would gain authentication",
    );
    expect(stderr.split("What blocks a take-over:\n")[1].trimEnd().split("\n")).toEqual([
      "  HTTPRoute shop/a#rule-1 on Gateway shop/gw would lose its authentication: GET http://a.example.com/",
      "  HTTPRoute shop/b#rule-1 on Gateway shop/gw would lose its authentication: GET http://b.example.com/",
      "  HTTPRoute shop/c#rule-1 on Gateway shop/gw would lose its authentication unless request.method != 'OPTIONS': OPTIONS http://c.example.com/",
    ]);
  });

  test("diff sees a limit and an AuthPolicy go that only POST requests met", async () => {
    const onlyPost = when("request.method == 'POST'");
    const post = { name: "post", matches: [{ method: "POST", path: { value: "/pay" } }] };
    await open(
      routePolicy("b", { writes: limit(1, { when: onlyPost }) }),
      routeAuth("b", "staff", { when: onlyPost }),
      route("c", { rules: [post, { name: "rest" }] }),
      authPolicy("c", "HTTPRoute c#post"),
    );
    await cluster.expectRest();
    await cluster.stopSluice();
    for (const kind of ["RateLimitPolicy", "AuthPolicy"]) await cluster.delete(`${kind} shop/b`);
    // Its AuthPolicy still names the rule that goes, so those requests keep their authentication.
    await cluster.apply(route("c", { rules: [{ name: "rest" }] }));
    const { stderr } = sluice([`--kubeconfig=${cluster.sandbox.plane.kubeconfig}`, "diff"]);
    expect(stderr.split("\n").filter((line) => line.includes("POST"))).toEqual([
      "    POST http://b.example.com/ loses writes",
      "  HTTPRoute shop/b#rule-1 on Gateway shop/gw would lose its authentication: POST http://b.example.com/",
    ]);
    await cluster.startSluice();
  });

  test.skipIf(cluster.asAdmin)(
    "a forbidden read is an error that names the right, and never an empty list",
    async () => {
      await open();
      await cluster.stopSluice();
      for (const name of ["watcher", "kuadrant", "rate-limits"]) {
        const path = `/apis/rbac.authorization.k8s.io/v1/clusterroles/sluice-${name}`;
        const role = await cluster.sandbox.connection.json({ path });
        const rules = role.rules.filter(({ apiGroups }) => !apiGroups[0].includes("authorino"));
        await cluster.sandbox.connection.json({ method: "PUT", path, body: { ...role, rules } });
      }
      const kubeconfig = `--kubeconfig=${await cluster.kubeconfigOf("sluice")}`;
      const refusal = expect.stringMatching(/cannot read .* cannot list resource "auth(configs|orinos)"/);
      await expect
        .poll(() => sluice([kubeconfig, "explain", "http://a.example.com/"]))
        .toMatchObject({ status: 1, stdout: "", stderr: refusal });
      const [{ items }] = JSON.parse(sluice([kubeconfig, "status", "-o", "json"]).stdout).clusters;
      expect(items).toContainEqual({ type: "NotChecked", message: refusal });
      await cluster.installRbac();
    },
  );
});
