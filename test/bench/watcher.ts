// What the always-on part costs.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { endProcess } from "../../scripts/sandbox/processes.ts";
import { Sandbox } from "../../scripts/sandbox/sandbox.ts";
import { objectPath } from "../../shared/kube/requests.ts";
import { startAws } from "../rigs/aws.ts";
import { NO_AWS } from "../rigs/rigs.ts";
import { object } from "../support/objects.ts";
import { report } from "./report.ts";

async function measure(sandbox, aws) {
  const { main } = await aws.createQueues();
  const start = (flags = [], settings = {}) =>
    sandbox.startSluice({ ...NO_AWS, SLUICE_QUEUE_URL: main, ...settings }, ["watch", ...flags]);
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
  report("sluice watch, idle", idle, "MiB");

  const withWebhook = await start(await sandbox.registerWebhook());
  report("the same, serving the pod webhook", await idleMiB(withWebhook), "MiB");
  await endProcess(withWebhook.process);

  // Longer than a watch lasts, so that it includes their renewal.
  aws.calls.length = 0;
  await sleep(130_000);
  report("a quiet cluster, 130 s", sent().length, "messages", { most: 0 });

  const began = performance.now();
  for (let index = 1; index <= 1000; index++)
    await Promise.all([edit(index), sleep(began + index * 10 - performance.now())]);
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  await sleep(3000);
  report(`1,000 edits to one key in ${seconds} s`, sent().filter(({ key }) => key === "shop/a").length, "messages", {
    most: 20,
  });

  const filters = Array.from({ length: 10_000 }, (_, index) =>
    object(`EnvoyFilter shop/kuadrant-${index}`, { spec: { priority: index } }),
  );
  // Any burst makes V8 grow its young generation by up to 32 MiB. With that held small, what is left is what Sluice keeps.
  const held = await start([], { NODE_OPTIONS: "--max-semi-space-size=1" });
  const heldIdle = await idleMiB(held);
  await pMap(filters, (item) => sandbox.apply(item), { concurrency: 8 });
  const [usual, kept] = await Promise.all([first, held].map(idleMiB));
  report("10,000 objects, made while it watches", usual - idle, "MiB more");
  report("the same, with V8's young generation held small", kept - heldIdle, "MiB more", { most: 20 });
  await Promise.all([first, held].map((one) => endProcess(one.process)));
  const second = await start();
  report("10,000 objects, listed at its start", (await idleMiB(second)) - idle, "MiB more", { most: 20 });
  await endProcess(second.process);
}

export async function watcher({ programs }) {
  const [sandbox, aws] = await Promise.all([Sandbox.start(programs), startAws("fauxqs")]);
  await measure(sandbox, aws);
  await Promise.all([sandbox.stop(), aws.stop()]);
}
