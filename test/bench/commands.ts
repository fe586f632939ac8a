// How long the bundles take to load, and `sluice plan`, `sluice test` and `sluice ui` to answer.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { launchChromium, startConsole } from "../rigs/browser.ts";
import { NO_AWS, rig } from "../rigs/rigs.ts";
import { gateway, limit, object, route, routePolicy } from "../support/objects.ts";
import { median, report } from "./report.ts";

function lambdaLoad(node) {
  const env = { ...NO_AWS, SLUICE_QUEUE_URL: `${NO_AWS.AWS_ENDPOINT_URL}/1/sluice.fifo` };
  const time = (...args) => {
    const began = performance.now();
    execFileSync(node, args, { env });
    return performance.now() - began;
  };
  const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
  const rounds = Array.from({ length: 21 }, () => [time("/dev/null"), time("build/lambda/lambda.mjs")]);
  const [empty, bundle] = [0, 1].map((column) => median(rounds.map((round) => round[column])));
  report(
    `loading the Lambda bundle on Node ${version} (${Math.round(bundle)} ms)`,
    bundle / empty,
    `times an empty Node start (${Math.round(empty)} ms)`,
    { most: 6 },
  );
}

/** The time and the peak memory of the median of three runs. */
function costOf(args) {
  const printPeak = "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";
  const runs = Array.from({ length: 3 }, () => {
    const began = performance.now();
    const { status, stdout, stderr } = spawnSync(process.execPath, ["--import", printPeak, SLUICE_COMMAND, ...args], {
      env: {},
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    });
    if (status !== 0) throw new Error(stderr);
    return { ms: performance.now() - began, mib: Number(stderr.trim().split("\n").at(-1)) / 1024, stdout };
  });
  return { ms: median(runs.map(({ ms }) => ms)), mib: median(runs.map(({ mib }) => mib)), stdout: runs[0].stdout };
}

/** Each gateway has 250 routes on one hostname, and an open rule behind them. One route's path changes. */
export function changes() {
  const folder = mkdtempSync(join(tmpdir(), "sluice-bench-"));
  function saved(name, routes, first) {
    const objects = Array.from({ length: routes }, (_, index) => {
      const spec = { parentRefs: [{ name: `gw${Math.floor(index / 250)}` }], hostnames: ["api.example.com"] };
      const path = index === 0 ? first : { value: `/service-${index}` };
      return [
        ...(index % 250 === 0
          ? [
              gateway(`gw${index / 250}`),
              route(`rest${index}`, { ...spec, rules: [{ matches: [{ path: regular("/.*") }] }] }),
            ]
          : []),
        route(`r${index}`, { ...spec, rules: [{ matches: [{ path }] }] }),
        routePolicy(`r${index}`, { l: limit(5, { counters: [{ expression: "request.headers['x-user']" }] }) }),
      ];
    });
    writeFileSync(
      join(folder, name),
      objects
        .flat()
        .map((item) => stringify(item))
        .join("---\n"),
    );
    return join(folder, name);
  }
  const regular = (value) => ({ type: "RegularExpression", value });
  function compared(routes, before, after, verdict) {
    const cost = costOf([
      "plan",
      "-f",
      saved("new.yaml", routes, regular(after)),
      "--against",
      saved("old.yaml", routes, regular(before)),
    ]);
    if (!cost.stdout.endsWith(`Verdict: ${verdict}.\n`)) throw new Error(cost.stdout);
    return cost;
  }
  const few = compared(1000, "/orders/[0-9]+", "/orders/[0-8]+", "weaker");
  const plain = costOf(["plan", "-f", join(folder, "new.yaml")]);
  report(
    `plan --against, one of 1,000 routes (${Math.round(few.ms)} ms)`,
    few.ms / plain.ms,
    `times a plain plan (${Math.round(plain.ms)} ms)`,
    { most: 1.5 },
  );
  const many = compared(10_000, "/orders/[0-9]+", "/orders/[0-8]+", "weaker");
  report(`the same among 10,000 (${Math.round(many.ms)} ms)`, many.ms / few.ms, "times", { most: 12 });
  report(`its memory (${Math.round(many.mib)} and ${Math.round(few.mib)} MiB)`, many.mib / few.mib, "times", {
    most: 12,
  });
  const exploding = compared(1, "/[ab]*a[ab]{30}", "/[ba]*a[ba]{15}[ab]{15}|/a{31}", "may be weaker");
  report("two patterns whose automata explode", exploding.ms / 1000, "s", { most: 10 });
  rmSync(folder, { recursive: true });
}

/** From the command's start until Chromium shows the first view, and from Enter until it shows a request's rule. */
export async function ui() {
  const folder = mkdtempSync(join(tmpdir(), "sluice-bench-"));
  const file = join(folder, "all.yaml");
  const objects = Array.from({ length: 1000 }, (_, index) => [
    ...(index % 250 === 0 ? [gateway(`gw${index / 250}`)] : []),
    route(`r${index}`, {
      parentRefs: [{ name: `gw${Math.floor(index / 250)}` }],
      hostnames: [`api${Math.floor(index / 250)}.example.com`],
      rules: ["", "/admin"].map((rest) => ({ matches: [{ path: { value: `/service-${index}${rest}` } }] })),
    }),
    routePolicy(`r${index}`, { l: limit(5, { counters: [{ expression: "request.headers['x-user']" }] }) }),
  ]);
  writeFileSync(
    file,
    objects
      .flat()
      .map((item) => stringify(item))
      .join("---\n"),
  );
  const plain = costOf(["plan", "-f", file]).ms;
  const browser = await launchChromium();
  const [firstViews, answers] = [[], []];
  for (let round = 0; round < 3; round++) {
    const page = await browser.newPage();
    const began = performance.now();
    const { url, stop } = await startConsole(["-f", file]);
    await page.goto(url);
    await page.getByText("1,000 Routes").waitFor();
    firstViews.push(performance.now() - began);
    await page.getByRole("link", { name: "Request" }).click();
    for (const index of [0, 249, 999]) {
      await page.fill("[name=url]", `http://api${Math.floor(index / 250)}.example.com/service-${index}/item`);
      const typed = performance.now();
      await page.press("[name=url]", "Enter");
      await page.locator("h2", { hasText: `shop/r${index}#rule-1` }).waitFor();
      answers.push(performance.now() - typed);
    }
    await Promise.all([page.close(), stop()]);
  }
  await browser.close();
  rmSync(folder, { recursive: true });
  const [first, slowest, times] = [median(firstViews), Math.max(...answers), `times a plan (${Math.round(plain)} ms)`];
  report(`the console's first view of 1,000 routes (${Math.round(first)} ms)`, first / plain, times, { most: 1.5 });
  report(`the slowest of 9 typed requests (${Math.round(slowest)} ms)`, slowest / plain, times, { most: 0.1 });
}

export function commands() {
  // The version that serverless.yml names.
  lambdaLoad(rig("node"));
  const timeOf = (rounds, args, input = "") =>
    median(
      Array.from({ length: rounds }, () => {
        const began = performance.now();
        execFileSync(process.execPath, args, { input, env: {}, maxBuffer: 2 ** 28 });
        return performance.now() - began;
      }),
    );
  const [empty, help] = [timeOf(21, ["/dev/null"]), timeOf(21, [SLUICE_COMMAND, "--help"])];
  report(`sluice --help (${Math.round(help)} ms)`, help / empty, "times an empty Node start", { most: 4 });

  const manifests = (routes) => {
    const objects = Array.from({ length: routes }, (_, index) => [
      ...(index % 250 === 0 ? [gateway(`gw${index / 250}`)] : []),
      route(`r${index}`, { parentRefs: [{ name: `gw${Math.floor(index / 250)}` }] }),
      routePolicy(`r${index}`, { l: limit(5) }),
    ]);
    return objects.flat();
  };
  const yamlOf = (objects) => objects.map((item) => stringify(item)).join("---\n");
  const plan = (routes) => timeOf(3, [SLUICE_COMMAND, "plan", "-f", "-"], yamlOf(manifests(routes)));
  const [few, many] = [plan(500), plan(5000)];
  report(
    `plan on 5,000 routes and policies (${Math.round(many)} ms)`,
    many / few,
    `times 500 (${Math.round(few)} ms)`,
    { most: 12 },
  );

  // All the routes share one hostname, which is the slowest case for finding a request's rule.
  const paths = Array.from({ length: 1000 }, (_, index) => `/service-${index}`);
  const onOneHost = paths.flatMap((value, index) => [
    route(`r${index}`, { hostnames: ["api.example.com"], rules: [{ matches: [{ path: { value } }] }] }),
    routePolicy(`r${index}`, { l: limit(5, { counters: [{ expression: "request.headers['x-user']" }] }) }),
  ]);
  const tests = paths.map((path, index) => ({
    name: path,
    request: { url: `http://api.example.com${path}/item`, headers: { "x-user": "ann" } },
    expect: { rule: `shop/r${index}#rule-1`, limits: ["l"], authenticated: false },
  }));
  const folder = mkdtempSync(join(tmpdir(), "sluice-bench-"));
  const file = join(folder, "manifests.yaml");
  writeFileSync(file, yamlOf([gateway(), ...onOneHost]));
  const ofTests = timeOf(3, [SLUICE_COMMAND, "test", "-", "-f", file], stringify({ tests }));
  report("sluice test, 1,000 tests on 1,000 routes", ofTests / 1000, "s", { most: 10 });
  rmSync(folder, { recursive: true });

  const others = Array.from({ length: 40_000 }, (_, index) => object(`ConfigMap shop/c${index}`));
  const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: [...manifests(5000), ...others] });
  const ofList = timeOf(1, ["--max-old-space-size=1024", SLUICE_COMMAND, "plan", "-f", "-"], list);
  report(`plan on a List of ${(list.length / 1e6).toFixed(1)} MB, in a heap of 1 GiB`, ofList / 1000, "s");
}
