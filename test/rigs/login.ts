// A real OpenID provider on loopback, and Chromium with every name under example.com leading to a gateway.
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { launchChromium } from "./browser.ts";

/** Any password is right. A user whose name starts with `staff` is in that group. */
export async function startProvider(clients) {
  const { default: Provider } = await import("oidc-provider");
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients,
    claims: { openid: ["sub", "groups"] },
    cookies: { keys: ["for this test"] },
    pkce: { required: () => true },
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({ sub, groups: sub.startsWith("staff") ? ["all", "staff"] : ["all"] }),
    }),
  });
  server.on("request", provider.callback());
  onTestFinished(() => server.close().closeAllConnections());
  return issuer;
}

/** Returns a function that opens a page with cookies of its own. */
export async function startBrowser(gatewayPort) {
  const browser = await launchChromium(gatewayPort);
  onTestFinished(() => browser.close());
  return () => browser.newPage({ ignoreHTTPSErrors: true });
}

/** Fills in the provider's two forms, and returns the answer that the browser ends at. */
export async function logIn(page, user) {
  await page.fill("[name=login]", user);
  await page.fill("[name=password]", "anything");
  await page.click("[type=submit]");
  const [response] = await Promise.all([
    page.waitForResponse(
      (one) => !one.url().includes("127.0.0.1") && one.status() !== 302 && one.request().isNavigationRequest(),
    ),
    page.click("button:text('Continue')"),
  ]);
  await page.waitForLoadState();
  return response;
}
