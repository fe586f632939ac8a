// Each view of `sluice ui`, in Chromium, on a real API server.
import { describe, expect, onTestFinished, test } from "vitest";
import { stringifyJson } from "../../shared/util/json.ts";
import { hasChromium, startConsole } from "../rigs/browser.ts";
import { forwardingNode } from "../rigs/kubelet.ts";
import { onCluster } from "../support/cluster.ts";
import { useBrowser } from "../support/console.ts";
import { planPolicy, routeAuth } from "../support/data-plane/auth.ts";
import { cartFlag, featureFlag } from "../support/flags.ts";
import { evaluation, metric, optedIn, task, web } from "../support/gates/keptn.ts";
import { https, issuer, tlsPolicy } from "../support/listeners.ts";
import { localServer } from "../support/local-server.ts";
import {
  gateway,
  istioClass,
  kuadrant,
  LIMITADOR,
  limit,
  object,
  policy,
  route,
  routePolicy,
  withMode,
} from "../support/objects.ts";

const under = (name, value, more = {}) => ({ name, matches: [{ path: { value }, ...more }] });
const BY_USER = { counters: [{ expression: "request.headers['x-user']" }] };
const KEY_LABELS = { group: "users", "authorino.kuadrant.io/managed-by": "authorino" };

describe.skipIf(!hasChromium)("in Chromium", () =>
  onCluster(
    "the console",
    (cluster) => {
      const open = useBrowser();
      async function consoleFor(kubeconfig, ...args) {
        const { url, stop } = await startConsole(args, kubeconfig);
        onTestFinished(stop);
        return { ...(await open(url)), stop };
      }

      test("each view shows the cluster, and follows it without a reload", async () => {
        const rules = [
          under("all", "/"),
          under("admin", "/admin"),
          under("again", "/admin"),
          under("write", "/admin/x", { method: "POST" }),
        ];
        const trial = withMode(policy("trial", "HTTPRoute toys", { limits: { trial: limit(2) } }));
        await cluster.apply(
          ...[
            kuadrant(),
            istioClass(),
            gateway("gw", [{ name: "http", port: 80 }, https("web")]),
            issuer(),
            tlsPolicy("tls", "Gateway gw"),
          ],
          ...[route("toys", { rules }), route("orders"), route("docs"), routeAuth("toys"), routeAuth("orders")],
          policy("all", "Gateway gw", { limits: { everybody: limit(1000) } }),
          routePolicy("toys", { "per-user": limit(10, BY_USER) }),
          planPolicy("tiers", "HTTPRoute orders", [{ tier: "gold", predicate: "true", limits: { daily: 100 } }]),
          trial,
          object("Secret kuadrant-system/acme", {
            metadata: { labels: KEY_LABELS },
            stringData: { api_key: "the-key" },
          }),
          featureFlag(cartFlag("of")),
          ...[optedIn(), task("migrate"), metric("errors", "7"), evaluation("slo", [["errors", "<1"]], { retries: 1 })],
        );
        await cluster.patch(
          "KeptnMetric shop/errors",
          { status: metric("errors", "7").status },
          { subresource: "/status" },
        );
        await cluster.apply(web("1", { pre: "migrate", postEval: "slo" }));
        await expect.poll(() => cluster.conditionOf("PlanPolicy shop/tiers", "Enforced")).toMatch(/^True/);
        await cluster.expectRest();
        const { limits } = (await cluster.get(LIMITADOR)).spec;
        const counter = (name, remaining, value) => {
          const item = limits.find((one) => one.name === name);
          const set_variables = Object.fromEntries(item.variables.map((variable) => [variable, value]));
          return { limit: { ...item, id: null }, set_variables, remaining, expires_in_seconds: 7 };
        };
        const counters = {
          "/counters/shop%2Ftoys": [
            counter("per-user", 0, "ann"),
            counter("per-user", 6, "bob"),
            counter("trial", 2n ** 64n - 3n),
          ],
          "/counters/shop%2Forders": [
            counter("gold", 60, "kuadrant-system/acme"),
            counter("gold", 1, "kuadrant-system/other"),
          ],
        };
        const limitador = await localServer(({ url }) => [200, stringifyJson(counters[url] ?? [])]);
        await forwardingNode(
          cluster.sandbox.connection,
          await cluster.list("Pod", "kuadrant-system"),
          () => limitador.port,
        );
        const { page, text, sees, visit, stop } = await consoleFor(cluster.sandbox.plane.kubeconfig);

        await sees(/Releases that failed.*KeptnWorkloadVersion shop.web-web-1.*sluice retry.*FeatureFlag shop.cart/);
        await visit("Map");
        await sees(/HTTPRoute.*shop.toys/, "map");
        await page.locator("svg a", { hasText: "shop/trial" }).click();
        await sees(/RateLimitPolicy shop.trial: in shadow mode.*HTTPRoute shop.toys/);
        await sees(/key an API key in the header Authorization, after Bearer.*from AuthPolicy shop.toys/);
        await sees(
          /OVERRIDDEN everybody 1000 per 10s from RateLimitPolicy shop.all, lost to RateLimitPolicy shop.toys/,
          "rules",
        );
        expect(await text()).not.toContain("shop/docs");

        await visit("Request");
        await sees(/Type a request/);
        await page.keyboard.press("/");
        await page.keyboard.type("http://toys.example.com/admin/x");
        await page.fill("[name=headers]", "x-user: ann");
        await page.press("[name=url]", "Enter");
        await sees(/Served by HTTPRoute shop.toys#admin.*gets a 401.*per-user 10 per 10s.*counts it.*is "ann"/);
        await sees(
          /#again .*earlier rule of a route.*#all .*longer path .admin goes first.*#write .*method does not match/,
          "request",
        );
        await page.fill("[name=url]", "toys");
        await page.press("[name=url]", "Enter");
        await sees(/There is no answer "GET toys" is not a request/);

        await visit("Exposure");
        await sees(/Open 1 .*shop.docs#rule-1 open limited All its requests, such as GET http:..docs/, "exposure");
        await page.getByRole("link", { name: "Unlimited" }).click();
        await sees(/shop.toys#all authenticated partly limited Some of its requests/);
        await page.getByRole("link", { name: "Unreachable" }).click();
        await sees(/shop.toys#again unreachable HTTPRoute shop.toys#admin is tried first/);

        await visit("Counters");
        await sees(/3 requests would have been refused.*sha256:\w{8} 10 of 10 refused.*4 of 10/, "counters");
        await page.fill("[name=value]", "bob");
        await page.press("[name=value]", "Enter");
        await expect.poll(text).toMatch(/^(?!.*10 of 10).*4 of 10/);
        expect(page.url() + (await text())).not.toContain("bob");

        await visit("API keys");
        await page.fill("[name=name]", "acme");
        await page.press("[name=name]", "Enter");
        await sees(/Authorino sees it.*tier gold.*60 left of 100 requests per 24h/, "keys");
        expect(await page.content()).not.toContain("the-key");

        await visit("Releases");
        await sees(
          /TASKS BEFORE migrate Succeeded.*EVALUATIONS AFTER slo Failed errors 7 .*sluice retry kwv.web-web-1 -n shop/,
          "releases",
        );
        await visit("TLS and DNS");
        await sees(/Certificates .*web.example.org not ready .*has Certificate gw-web/, "listeners");
        await visit("Flags");
        await sees(/FeatureFlag shop.cart not accepted.*defaultVariant/, "flags");

        await visit("History");
        await cluster.apply(routePolicy("toys", { "per-user": limit(20, BY_USER) }));
        await sees(/RateLimitPolicy shop.toys by editor.*limit per-user rates: 10 per 10s → rates: 20 per 10s/);
        await cluster.delete("AuthPolicy shop/orders");
        await sees(/AuthPolicy shop.orders was deleted.*lost credentials needed → not needed/, "history");
        await visit("Attention");
        await sees(/Rules that lost their authentication 1 HTTPRoute shop.orders#rule-1/, "attention");

        await page.emulateMedia({ colorScheme: "dark" });
        await page.setViewportSize({ width: 390, height: 800 });
        for (const link of await page.locator("aside nav a").all()) {
          await link.click();
          await page.locator(".loading").waitFor({ state: "hidden" });
          await sees(/./, `narrow-${(await link.getAttribute("href")).slice(2)}`);
          expect(await page.evaluate("document.documentElement.scrollWidth"), page.url()).toBe(390);
        }
        await stop();
        await sees(/This is out of date.*does not answer.*FeatureFlag shop.cart/);
      });

      test("it shows only what its user may read, and says what it could not", async () => {
        const metadata = { namespace: "shop", name: "reader" };
        const apiGroup = "rbac.authorization.k8s.io";
        const subjects = [{ kind: "ServiceAccount", namespace: "kuadrant-system", name: "reader" }];
        await cluster.apply(
          { apiVersion: "v1", kind: "ServiceAccount", metadata: { ...metadata, namespace: "kuadrant-system" } },
          object("Role shop/reader", { rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] }] }),
          object("RoleBinding shop/reader", { roleRef: { apiGroup, kind: "Role", name: "reader" }, subjects }),
          ...[featureFlag(), featureFlag(cartFlag(), "kuadrant-system/hidden"), gateway()],
        );
        const file = `${cluster.sandbox.plane.folder}/reader.kubeconfig`;
        cluster.sandbox.plane.writeKubeconfig(file, await cluster.tokenOf("reader"));
        const { text, sees, visit } = await consoleFor(file, "-n", "shop");
        await visit("Rules");
        await sees(
          /This could not be read .*forbidden: User "system:serviceaccount:kuadrant-system:reader" cannot list/,
          "forbidden",
        );
        await visit("Flags");
        await sees(/FeatureFlag shop.cart accepted/);
        expect(await text()).not.toContain("hidden");
        await visit("Releases");
        await sees(/There is no release/);
      });
    },
    { servesWebhook: true },
  ),
);
