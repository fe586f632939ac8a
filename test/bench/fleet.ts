// Four real API servers behind one SQS and one instance of the Lambda function. Their objects have the same names.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { endProcess, until } from "../../scripts/sandbox/processes.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { newMessage } from "../../shared/queues/message.ts";
import { SqsQueue } from "../../shared/queues/sqs/sqs-queue.ts";
import { startAws } from "../rigs/aws.ts";
import { packageService, startFunction, unpack } from "../rigs/lambda.ts";
import { startLink } from "../rigs/link.ts";
import { NO_AWS } from "../rigs/rigs.ts";
import { inArena, timeUntil } from "./arena.ts";
import { reportCosts, usageOf } from "./costs.ts";
import { buildGraph, countedPolicy } from "./graph.ts";
import { median, report } from "./report.ts";

const NAMES = ["hanging", "storming", "measured", "quiet"];
const ROUTES = 100;
const EDITS = 21;
const PATIENCE_MS = 300_000;
const STORM_EDITS_A_SECOND = 20;

/** Each cluster's counts are its own: those of the first start at 1,000,000, and so on. */
const baseOf = (name) => (NAMES.indexOf(name) + 1) * 1_000_000;

async function inArenas(setup, count, measure, arenas = []) {
  if (arenas.length === count) return measure(arenas);
  return inArena(setup, (arena) => inArenas(setup, count, measure, [...arenas, arena]));
}

async function startFleet(arenas, aws) {
  const urls = await aws.createQueues();
  const { folder } = arenas[0].sandbox.plane;
  const { Resources } = packageService(folder);
  unpack(folder);
  const clusters = {};
  // The entry `quiet-7` is one more name for the cluster `quiet`.
  aws.intercept = ({ action, request }) =>
    action === "GetSecretValue"
      ? [200, { SecretString: clusters[/\/([a-z]+)/.exec(request.SecretId)[1]].entry }]
      : undefined;
  const settings = { SLUICE_REGISTRY_PREFIX: "fleet/", SLUICE_QUEUE_URL: urls.main, AWS_ENDPOINT_URL: aws.url };
  const [reconcile, relay] = await Promise.all(
    ["Reconcile", "Relay"].map((name) =>
      startFunction(folder, Resources[`${name}LambdaFunction`].Properties, settings),
    ),
  );
  reconcile.feedFrom(urls.main);
  relay.feedFrom(urls.delay);

  for (const [index, name] of NAMES.entries()) {
    const arena = arenas[index];
    const [graph, link] = [
      await buildGraph(arena, ROUTES, baseOf(name)),
      await startLink(arena.sandbox.plane.ports.api),
    ];
    const entry = JSON.stringify({ kubeconfig: link.reroute(readFileSync(arena.kubeconfig, "utf8")) });
    const startWatcher = async () => {
      const own = { KUBECONFIG: arena.kubeconfig, SLUICE_QUEUE_URL: urls.main, SLUICE_CLUSTER: name };
      const watcher = await arena.sandbox.startSluice({ ...NO_AWS, ...own, SLUICE_RESYNC_SECONDS: "86400" }, ["watch"]);
      arena.processes.push(watcher.process);
      return watcher;
    };
    clusters[name] = { name, arena, graph, link, entry, startWatcher };
    clusters[name].watcher = await startWatcher();
    await timeUntil(() => {}, graph.allEnforced);
  }
  const isEmpty = async () => (await aws.depth(urls.delay)) + (await aws.depth(urls.main)) === 0;
  const staysEmpty = async () => (await isEmpty()) && sleep(1500).then(isEmpty);
  const rest = () => until("empty queues", staysEmpty, 500, PATIENCE_MS);
  return { aws, urls, clusters, reconcile, relay, rest };
}

/** The gaps differ, so that the edits fall on every part of a storm's rhythm. */
async function timeEdits({ graph }) {
  const times = [];
  while (times.length < EDITS) {
    await sleep(4500 + ((times.length * 370) % 1200));
    times.push(await graph.timeEdit());
  }
  return times;
}

/** Edits one policy after another until the function that it returns is called. */
function keepEditing({ name, arena }, everyMs) {
  let isOn = true;
  const editing = (async () => {
    const began = performance.now();
    let count = 0;
    for (; isOn; count++) {
      const edited = countedPolicy(`r${count % ROUTES}`, baseOf(name) + 100_000 + count);
      await arena.patch(edited, { spec: edited.spec });
      await sleep(began + (count + 1) * everyMs - performance.now());
    }
    return count / ((performance.now() - began) / 1000);
  })();
  return () => {
    isOn = false;
    return editing;
  };
}

async function isolation({ clusters: { hanging, storming, measured }, rest }) {
  await rest();
  const alone = await timeEdits(measured);
  hanging.link.isHanging = true;
  const stops = [keepEditing(storming, 1000 / STORM_EDITS_A_SECOND), keepEditing(hanging, 1000)];
  const crowded = await timeEdits(measured);
  const [rate] = await Promise.all(stops.map((stop) => stop()));
  hanging.link.isHanging = false;
  report("the storm", rate, "edits a second");
  for (const [column, goal] of ["the limits file", "Enforced"].entries()) {
    const [usual, times] = [median(alone.map((one) => one[column])), crowded.map((one) => one[column])];
    report(`an edit to ${goal}, alone`, usual, "ms");
    report("the same, beside a hanging and a storming cluster", median(times), "ms");
    report("the slowest of those", Math.max(...times), "ms");
    report("beside them / alone", median(times) / usual, "times", { most: 2 });
  }
}

/** Waits until each cluster has the counts of its own policies, and no others. */
async function separation({ clusters, rest }) {
  const countsIn = async ({ arena: { sandbox } }) => {
    const [[limitador], policies] = await Promise.all(
      [kinds.Limitador, kinds.RateLimitPolicy].map((kind) => sandbox.client.list(kind)),
    );
    const stored = limitador.spec.limits.map(({ max_value }) => max_value);
    return `${stored.sort()}` === `${policies.map(({ spec }) => spec.limits.l.rates[0].limit).sort()}`;
  };
  const began = performance.now();
  for (const cluster of Object.values(clusters))
    await until(`the counts of ${cluster.name}`, () => countsIn(cluster), 500, PATIENCE_MS);
  report("the hanging cluster catches up", (performance.now() - began) / 1000, "s");
  const foreign = Object.values(clusters).flatMap(({ name, graph }) =>
    [...graph.countsSeen()].filter(
      (count) => count !== 5 && Math.floor(count / 1_000_000) * 1_000_000 !== baseOf(name),
    ),
  );
  report("counts of another cluster in any version of a limits file", foreign.length, "counts", { most: 0 });
  await rest();
}

async function costs(fleet) {
  const { measured } = fleet.clusters;
  // The chart runs two replicas, and each sends every change.
  const watchers = [measured.watcher, await measured.startWatcher()];
  await fleet.rest();
  const resync = await usageOf(fleet, 5, () =>
    Promise.all(watchers.map(({ url }) => fetch(`${url}/resync`, { method: "POST" }))),
  );
  const edit = await usageOf(fleet, 5, measured.graph.timeEdit);
  await endProcess(watchers[1].process);
  reportCosts({ resync, edit });
}

async function bounds({ urls, reconcile, rest }) {
  const queue = new SqsQueue(urls.main);
  for (let round = 0; round < 2; round++) {
    for (let index = 0; index < 100; index++)
      await queue.send(newMessage("rate-limits", "cluster", "bench", `quiet-${index}`));
    await rest();
  }
  const cached = reconcile.log().flatMap(({ fleetBytes }) => fleetBytes ?? []);
  if (cached.length === 0) throw new Error("the cache was never full");
  const work = `100 more clusters of ${ROUTES} routes`;
  report(`${work}: the cache at its largest`, Math.max(...cached) / 2 ** 20, "MiB of JSON", { most: 32 });
  const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${reconcile.pid}/status`, "utf8"))[1] / 1024;
  report(`${work}: the function's peak memory`, peak, "MiB", { most: 1024 });
  report(`${work}: its open files`, readdirSync(`/proc/${reconcile.pid}/fd`).length, "files", { most: 1024 });
}

export async function fleet(setup) {
  const aws = await startAws("fauxqs");
  await inArenas(setup, NAMES.length, async (arenas) => {
    const running = await startFleet(arenas, aws);
    for (const part of [costs, isolation, separation, bounds]) await part(running);
    await Promise.all([running.reconcile.stop(), running.relay.stop()]);
    for (const { link } of Object.values(running.clusters)) link.stop();
  });
  await aws.stop();
}
