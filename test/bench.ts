// What the always-on and the on-demand parts cost. docs/performance.md has the figures.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { stringify } from "yaml";
import { endProcess } from "../infra/sandbox/processes.ts";
import { findPrograms } from "../infra/sandbox/programs.ts";
import { Sandbox, SLUICE_COMMAND } from "../infra/sandbox/sandbox.ts";
import { objectPath } from "../shared/stores/requests.ts";
import { startAws } from "./rigs/aws.ts";
import { hasRigs, NO_AWS, rig } from "./rigs/rigs.ts";
import { gateway, limit, object, route, routePolicy } from "./support/objects.ts";

Object.assign(process.env, NO_AWS, { AWS_PROFILE: "" });
const { value: programs, problem } = await findPrograms(console.log);
if (problem || !hasRigs) throw new Error(problem ?? "The rigs are not installed: run test/rigs/install.sh.");

function report(work, figure, target, unit) {
  console.log(
    `${figure <= target ? "ok  " : "OVER"} ${work}: ${Number(figure.toFixed(1))} ${unit} (at most ${target})`,
  );
  if (figure > target) process.exitCode = 1;
}

function lambdaLoad(node) {
  const env = { ...NO_AWS, SLUICE_QUEUE_URL: `${NO_AWS.AWS_ENDPOINT_URL}/1/sluice.fifo` };
  const time = (...args) => {
    const began = performance.now();
    execFileSync(node, args, { env });
    return performance.now() - began;
  };
  const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
  const rounds = Array.from({ length: 21 }, () => [time("/dev/null"), time("build/lambda/lambda.mjs")]);
  const [empty, bundle] = [0, 1].map(
    (column) => rounds.map((round) => round[column]).sort((left, right) => left - right)[10],
  );
  report(
    `loading the Lambda bundle on Node ${version} (${Math.round(bundle)} ms)`,
    bundle / empty,
    6,
    `times an empty Node start (${Math.round(empty)} ms)`,
  );
}

function commands() {
  const median = (rounds, args, input = "") =>
    Array.from({ length: rounds }, () => {
      const began = performance.now();
      execFileSync(process.execPath, args, { input, env: {}, maxBuffer: 2 ** 28 });
      return performance.now() - began;
    }).sort((left, right) => left - right)[(rounds - 1) / 2];
  const [empty, help] = [median(21, ["/dev/null"]), median(21, [SLUICE_COMMAND, "--help"])];
  report(`sluice --help (${Math.round(help)} ms)`, help / empty, 4, "times an empty Node start");

  const plan = (routes) => {
    const objects = Array.from({ length: routes }, (_, index) => [
      ...(index % 250 === 0 ? [gateway(`gw${index / 250}`)] : []),
      route(`r${index}`, { parentRefs: [{ name: `gw${Math.floor(index / 250)}` }] }),
      routePolicy(`r${index}`, { l: limit(5) }),
    ]);
    return median(
      3,
      [SLUICE_COMMAND, "plan", "-f", "-"],
      objects
        .flat()
        .map((item) => stringify(item))
        .join("---\n"),
    );
  };
  const [few, many] = [plan(500), plan(5000)];
  report(
    `plan on 5,000 routes and policies (${Math.round(many)} ms)`,
    many / few,
    12,
    `times 500 (${Math.round(few)} ms)`,
  );
}

async function watcher(sandbox, aws) {
  const { main } = await aws.createQueues();
  const start = () => sandbox.startSluice({ ...NO_AWS, SLUICE_QUEUE_URL: main }, ["watch"]);
  const sent = () =>
    aws.calls.flatMap(({ request }) => request.Entries ?? []).map(({ MessageBody }) => JSON.parse(MessageBody));
  const idleMiB = async ({ process: { pid } }) => {
    await sleep(45_000);
    return Number(execFileSync("ps", ["-o", "rss=", "-p", `${pid}`])) / 1024;
  };
  const limitador = object("Limitador shop/a");
  const patch = { method: "PATCH", path: objectPath(limitador), contentType: "application/merge-patch+json" };
  const edit = (replicas) => sandbox.connection.json({ ...patch, body: { spec: { replicas } } });

  await sandbox.apply(object("Namespace shop"));
  await sandbox.apply(limitador);
  const first = await start();
  const idle = await idleMiB(first);
  report("sluice watch, idle", idle, 75, "MiB");

  // Longer than a watch lasts, so that it includes their renewal.
  aws.calls.length = 0;
  await sleep(130_000);
  report("a quiet cluster, 130 s", sent().length, 0, "messages");

  const began = performance.now();
  for (let index = 1; index <= 1000; index++)
    await Promise.all([edit(index), sleep(began + index * 10 - performance.now())]);
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  await sleep(3000);
  report(`1,000 edits to one key in ${seconds} s`, sent().filter(({ key }) => key === "shop/a").length, 20, "messages");

  const filters = Array.from({ length: 10_000 }, (_, index) =>
    object(`EnvoyFilter shop/kuadrant-${index}`, { spec: { priority: index } }),
  );
  await pMap(filters, (item) => sandbox.apply(item), { concurrency: 8 });
  report("10,000 objects, made while it watches", (await idleMiB(first)) - idle, 20, "MiB more");
  await endProcess(first.process);
  report("10,000 objects, listed at its start", (await idleMiB(await start())) - idle, 20, "MiB more");
}

for (const node of [process.execPath, rig("node")]) lambdaLoad(node);
commands();
if (process.argv.includes("--no-cluster")) process.exit();
const [sandbox, aws] = await Promise.all([Sandbox.start(programs), startAws("fauxqs")]);
await watcher(sandbox, aws);
await Promise.all([sandbox.stop(), aws.stop()]);
process.exit();
