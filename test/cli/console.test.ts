// `sluice ui` on files, and the report of `plan --against -o html`.
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasChromium, startConsole } from "../rigs/browser.ts";
import { sluice, yamlOf } from "../support/command.ts";
import { useBrowser } from "../support/console.ts";
import { routeAuth, when } from "../support/data-plane/auth.ts";
import { gateway, limit, route, routePolicy } from "../support/objects.ts";

const MARKUP = "</script><img src=x onerror=alert(1)>\u202e";
const SHOWN = /<.script><img src=x onerror=alert\(1\)>\\u202e/;

function saved(name, content) {
  const folder = mkdtempSync(join(tmpdir(), "sluice-console-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

async function consoleOn(path) {
  const { url, stop } = await startConsole(["-f", path]);
  onTestFinished(stop);
  return url;
}

test("it answers only reads, from its own page", async () => {
  const url = await consoleOn("examples/repository");
  const statusOf = async (method, headers, path = "api/overview") => {
    const [response] = await once(request(url + path, { method, headers }).end(), "response");
    return response.resume().statusCode;
  };
  const asked = [
    [200, "GET", {}],
    [200, "GET", { host: "localhost:1", origin: "http://localhost:1", "sec-fetch-site": "same-origin" }],
    [200, "GET", { "sec-fetch-site": "cross-site" }, ""],
    [403, "GET", { host: "example.com" }],
    [403, "GET", { host: "localhost.example.com" }, ""],
    [403, "GET", { origin: "http://example.com" }],
    [403, "GET", { origin: "http://127.0.0.1:1" }],
    [403, "GET", { origin: "null" }],
    [403, "GET", { "sec-fetch-site": "same-site" }],
    [404, "POST", {}],
    [400, "GET", {}, "api/key?namespace=a&name=../b"],
    [400, "GET", {}, "api/request?method=GET&url=http://a&auth=["],
  ];
  expect(await Promise.all(asked.map(([, ...rest]) => statusOf(...rest)))).toEqual(asked.map(([status]) => status));
  expect(sluice(["ui", "-f", "absent"])).toMatchObject({ status: 1, stderr: expect.stringContaining("absent") });
});

describe.skipIf(!hasChromium)("in Chromium", () => {
  const open = useBrowser();

  test("it follows edits of the files, shows their text as text, and keeps many routes readable", async () => {
    const routes = Array.from({ length: 40 }, (_, index) => route(`r${index}`));
    const file = saved("all.yaml", yamlOf(gateway(), ...routes, routeAuth("r7")));
    const { page, sees, visit } = await open(await consoleOn(file));
    await sees(/40 Routes.*Nothing needs attention/);
    await visit("Map");
    await sees(/Open and unlimited 39 Authenticated 1.*1 to 12 of 40/);
    await page.keyboard.press("/");
    await page.keyboard.type("authpolicy r7");
    await sees(/All 1 /);
    expect([await page.locator("svg .box").count(), new URL(page.url()).hash]).toEqual([3, "#/map?q=authpolicy+r7"]);

    await visit("Rules");
    writeFileSync(file, yamlOf(gateway(), route("a"), routePolicy("a", { [MARKUP]: limit(1) })));
    await sees(SHOWN);
    writeFileSync(file, "");
    await sees(/This is out of date there are no Kubernetes objects/);
    writeFileSync(file, yamlOf(gateway()));
    await sees(/^(?!.*out of date).*There is no route/);
    await visit("Counters");
    await sees(/Files have no counters/);
  });

  test("the report of a change is one file, with the views of both sides", async () => {
    const base = [gateway(), route("a"), route("b")];
    const files = {
      "old.yaml": yamlOf(...base, routeAuth("a"), routePolicy("b", { [MARKUP]: limit(5) })),
      "new.yaml": yamlOf(...base, routePolicy("b", { [MARKUP]: limit(5, { when: when("request.method == 'POST'") }) })),
    };
    const { status, stdout } = sluice(["plan", "-f", "new.yaml", "--against", "old.yaml", "-o", "html", "--strict"], {
      files,
    });
    expect(status).toBe(1);
    const { page, sees, visit } = await open(pathToFileURL(saved("report.html", stdout)).href);
    await sees(/Weaker 2 lost.*HTTPRoute shop.a#rule-1 lost authentication of shop.a/, "report");
    await sees(SHOWN);
    await visit("Request");
    await sees(
      /BEFORE Served by HTTPRoute shop.a#rule-1 needs credentials.*AFTER .* needs no credentials/,
      "report-request",
    );
    await visit("Exposure");
    await sees(/Open 2/);
    await page.getByRole("link", { name: "Before" }).click();
    await sees(/Open 1/);
    await visit("Rules");
    await sees(/shop.a .*changed authenticated/);
  });
});
