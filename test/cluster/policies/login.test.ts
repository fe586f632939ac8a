// Whole logins in Chromium, through Envoy, the wasm module, Authorino and an OpenID provider.
// Skipped unless SLUICE_TEST_GATEWAY names their folder, and chromium is on the PATH.
import { describe, expect, onTestFinished, test } from "vitest";
import { hasChromium } from "../../rigs/browser.ts";
import { hasAuthorino, routesFor, startAuthorino, startGateway, writtenIn } from "../../rigs/gateway.ts";
import { logIn, startBrowser, startProvider } from "../../rigs/login.ts";
import { onCluster } from "../../support/cluster.ts";
import { oidcPolicy, secretGrant } from "../../support/data-plane/auth.ts";
import { gateway, istioClass, kuadrant, object, route } from "../../support/objects.ts";

const publicClient = (client_id, ...redirect_uris) => ({
  client_id,
  redirect_uris,
  token_endpoint_auth_method: "none",
});

describe.skipIf(!hasAuthorino || !hasChromium)("with a real provider", () =>
  onCluster("a login", (cluster) => {
    async function serve(objects, { tls } = {}) {
      await cluster.apply(kuadrant(), istioClass(), gateway(), ...objects);
      for (const { metadata } of objects.filter(({ kind }) => kind === "OIDCPolicy"))
        await expect.poll(() => cluster.conditionOf(`OIDCPolicy shop/${metadata.name}`, "Enforced")).toMatch(/^True/);
      await cluster.expectRest();
      const authorino = await startAuthorino(cluster.sandbox.plane);
      onTestFinished(authorino.stop);
      const stored = await Promise.all(["EnvoyFilter", "WasmPlugin", "ConfigMap"].map((kind) => cluster.list(kind)));
      const routes = routesFor(await cluster.list("HTTPRoute"));
      const running = await startGateway(writtenIn(stored.flat()), { authorinoPort: authorino.port, tls, routes });
      onTestFinished(running.stop);
      const statusOf = async (path, headers) => (await running.send({ path, headers })).statusCode;
      await expect.poll(() => Promise.all([statusOf("/a"), statusOf("/auth/callback")])).toEqual([302, 400]);
      return { newPage: await startBrowser(running.port), send: running.send, statusOf };
    }
    const cookiesOf = async (page, url) =>
      Object.fromEntries((await page.context().cookies(url)).map((one) => [one.name, one]));

    test("brings a browser back to its page, admits by claims, and cannot be finished by another browser", async () => {
      const issuerURL = await startProvider([publicClient("p", "http://a.example.com/auth/callback")]);
      const policy = oidcPolicy("p", "HTTPRoute a", { issuerURL }, { claims: { groups: "staff" } });
      const { newPage, send, statusOf } = await serve([route("a"), policy]);

      const page = await newPage();
      const target = "http://a.example.com/backend/x%20y?q=1&state=2&target=3";
      await page.goto(target);
      expect([(await logIn(page, "staff-1")).status(), page.url()]).toEqual([200, target]);
      const { jwt } = await cookiesOf(page, target);
      expect(jwt).toMatchObject({ domain: "a.example.com", httpOnly: true, sameSite: "Lax" });
      // All that a session from before a take-over has.
      expect(await statusOf("/", { cookie: `jwt=${jwt.value}` })).toBe(200);
      expect(await statusOf("/", { cookie: `jwt=${jwt.value.slice(0, -4)}AAAA` })).toBe(302);

      const guest = await newPage();
      await guest.goto(target);
      expect((await logIn(guest, "guest")).status()).toBe(403);

      // One browser gets as far as a code, and another, which has begun a login of its own, is sent there.
      const [first, second] = [await newPage(), await newPage()];
      await Promise.all([first.goto(target), second.goto(target)]);
      await first.context().clearCookies({ name: "oidc-login" });
      const callback = first.waitForRequest(/callback\?code=/);
      expect((await logIn(first, "staff-2")).status()).toBe(400);
      const refusal = await second.goto((await callback).url());
      expect([refusal.status(), await refusal.text()]).toEqual([400, expect.stringContaining("The login has failed")]);
      expect(Object.keys(await cookiesOf(second, target))).toEqual(["oidc-login"]);

      const targetOf = async (wanted) => {
        const { headers } = await send({ path: (await send({ path: "/" })).headers.location.replace(/\/$/, wanted) });
        return Buffer.from(new URL(headers.location).searchParams.get("state").split(".")[2], "base64url").toString();
      };
      expect([
        await targetOf("/ok"),
        await targetOf("@other.example.com"),
        await targetOf(`/${"x".repeat(2000)}`),
      ]).toEqual(["/ok", "/", "/"]);
    });

    test("an expired session of Kuadrant's, whose cookie has a domain, does not hide the new one", async () => {
      const issuerURL = await startProvider([publicClient("p", "http://a.example.com/auth/callback")]);
      const endpoints = { issuerURL: "", jwksURL: `${issuerURL}/jwks`, tokenEndpoint: `${issuerURL}/token` };
      const provider = {
        ...endpoints,
        authorizationEndpoint: `${issuerURL}/auth?scope=openid+email`,
        redirectURI: "http://a.example.com/auth/callback",
      };
      const { newPage } = await serve([route("a"), oidcPolicy("p", "HTTPRoute a", provider)]);
      const page = await newPage();
      await page.context().addCookies([{ name: "jwt", value: "expired", domain: ".a.example.com", path: "/" }]);
      const asked = page.waitForRequest(/\/auth\?/);
      await page.goto("http://a.example.com/");
      expect(new URL((await asked).url()).searchParams.get("scope")).toBe("openid email");
      expect((await logIn(page, "anyone")).status()).toBe(200);
    });

    test("two policies share a hostname and a callback, and neither takes the other's token", async () => {
      const issuerURL = await startProvider(
        ["p", "q"].map((id) => publicClient(id, "http://a.example.com/auth/callback")),
      );
      const under = (name) =>
        route(name, { hostnames: ["a.example.com"], rules: [{ matches: [{ path: { value: `/${name}` } }] }] });
      const { newPage, statusOf } = await serve([
        under("a"),
        under("b"),
        oidcPolicy("p", "HTTPRoute a", { issuerURL }),
        oidcPolicy("q", "HTTPRoute b", { issuerURL }),
      ]);
      const statuses = [];
      for (const path of ["/a", "/b"]) {
        const page = await newPage();
        await page.goto(`http://a.example.com${path}`);
        await logIn(page, "anyone");
        const cookie = `jwt=${(await cookiesOf(page, page.url())).jwt.value}`;
        statuses.push([await statusOf("/a", { cookie }), await statusOf("/b", { cookie })]);
      }
      expect(statuses).toEqual([
        [200, 302],
        [302, 200],
      ]);
    });

    test("a gateway's policy logs in on each of its hosts, over HTTPS and with a client secret", async () => {
      const redirect_uris = ["a", "b"].map((host) => `https://${host}.example.com/auth/callback`);
      const issuerURL = await startProvider([{ client_id: "p", client_secret: "s3cret", redirect_uris }]);
      const secret = object("Secret kuadrant-system/client", { stringData: { basic: btoa("p:s3cret") } });
      const policy = oidcPolicy("p", "Gateway gw", { issuerURL, basicAuthSecretRef: { name: "client", key: "basic" } });
      const { newPage } = await serve([secret, secretGrant("client"), route("a"), route("b"), policy], { tls: true });
      for (const url of ["https://a.example.com/", "https://b.example.com/x"]) {
        const page = await newPage();
        await page.goto(url);
        expect([(await logIn(page, "anyone")).status(), page.url()]).toEqual([200, url]);
        expect(await cookiesOf(page, url)).toMatchObject({
          jwt: { secure: true },
          "__Host-oidc-login": { secure: true },
        });
      }
    });
  }),
);
