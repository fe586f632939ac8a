// The work that Sluice and the Go operators both do. Each race runs once for each side.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, createServer, request } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { asksForFlags, isGated, keys, optedIn, task, web, workload } from "../support/gates/keptn.ts";
import { object, rawLimit } from "../support/objects.ts";
import { inArena, timeUntil } from "./arena.ts";
import { buildGraph } from "./graph.ts";
import { KEPTN, KUADRANT, OPEN_FEATURE } from "./peers.ts";
import { median, report } from "./report.ts";

/** Returns a function that reports one of the figures, with its targets. */
export async function race(setup, title, measure) {
  const ours = await inArena({ ...setup, peers: undefined }, measure);
  const theirs = setup.peers && (await inArena(setup, measure));
  return (name, unit, targets = {}) =>
    report(`${title}: ${name}`, ours[name], unit, { ...targets, theirs: theirs?.[name] });
}

export async function sync(setup) {
  const show = await race(setup, "a Limitador edit", async (arena) => {
    await arena.start(KUADRANT);
    const [pods, files] = [await arena.mirror("Pod", "shop"), await arena.mirror("ConfigMap", "shop")];
    const [times, writes] = [[], []];
    for (let count = 1000; count <= 1011; count++) {
      const hasArrived = () => {
        const { data, metadata } = files.get("limitador-limits-config-a") ?? {};
        const told = [...pods.values()].filter(
          (pod) => pod.metadata.annotations?.["limits-cm-resource-version"] === metadata?.resourceVersion,
        );
        return data?.["limitador-config.yaml"].includes(`max_value: ${count}`) && told.length === 3;
      };
      const edit = object("Limitador shop/a", { spec: { replicas: 3, limits: [rawLimit(count)] } });
      times.push(...(await timeUntil(() => arena.apply(edit), hasArrived)));
      writes.push(await arena.writes(1500));
    }
    return { "to 3 pods": median(times.slice(1)), cost: median(writes.slice(1)) };
  });
  show("to 3 pods", "ms", { ratio: 1 });
  show("cost", "writes", { most: 6 });
}

/** The heap that Node gives itself under the chart's memory limit of 1 GiB. With more room, it collects garbage later. */
const IN_THE_CHARTS_POD = { NODE_OPTIONS: "--max-old-space-size=512 --max-semi-space-size=4" };

const onGraph = (routes, edits, ownSettings) => async (arena) => {
  const graph = await buildGraph(arena, routes);
  const [start] = await timeUntil(() => arena.start(KUADRANT, { ownSettings }), graph.allEnforced);
  const [startWrites, cpu, rounds] = [await arena.writes(), arena.cpuSeconds(), []];
  while (rounds.length < edits) rounds.push([...(await graph.timeEdit()), await arena.writes()]);
  const [toFile, toEnforced, writes] = [0, 1, 2].map((column) => median(rounds.map((round) => round[column])));
  return {
    "start to all enforced": start / 1000,
    "cost of the start": startWrites,
    "an edit to the limits file": toFile,
    "an edit to Enforced": toEnforced,
    "cost of an edit": writes,
    "CPU of an edit": ((arena.cpuSeconds() - cpu) / edits) * 1000,
    "peak memory": arena.memoryMiB("VmHWM"),
  };
};

export async function routes100(setup) {
  const show = await race(setup, "100 routes", onGraph(100, 5));
  show("an edit to the limits file", "ms", { ratio: 5 });
  show("an edit to Enforced", "ms");
}

export async function routes1000(setup) {
  const show = await race(setup, "1,000 routes", onGraph(1000, 3));
  show("an edit to the limits file", "ms", { ratio: 200 });
  show("an edit to Enforced", "ms", { ratio: 200 });
  show("cost of an edit", "writes", { most: 10 });
  show("start to all enforced", "s", { ratio: 15 });
  show("cost of the start", "writes", { ratio: 2 });
  show("peak memory", "MiB", { ratio: 1 });
}

/** Sluice alone: the Go operators would take hours. */
export async function growth(setup) {
  const alone = { ...setup, peers: undefined };
  const measure = (routes) => inArena(alone, onGraph(routes, 5, IN_THE_CHARTS_POD));
  const [few, many] = [await measure(400), await measure(4000)];
  for (const name of ["an edit to the limits file", "an edit to Enforced", "CPU of an edit"]) {
    report(
      `400 to 4,000 routes: ${name} (${Math.round(few[name])} to ${Math.round(many[name])} ms)`,
      many[name] / few[name],
      "times",
      { most: 12 },
    );
  }
  report("4,000 routes: start to all enforced", many["start to all enforced"], "s");
  report("4,000 routes: peak memory", many["peak memory"], "MiB", { most: 500 });
}

export async function idle(setup) {
  const restingMiB = (side, operators) =>
    inArena(side, async (arena) => {
      await arena.start(operators);
      // Both runtimes give back the memory of their start only after a while.
      await sleep(45_000);
      return arena.memoryMiB();
    });
  // Two of them need the same port, so they take turns.
  let theirs;
  if (setup.peers)
    for (const operators of [KUADRANT, KEPTN, OPEN_FEATURE])
      theirs = (theirs ?? 0) + (await restingMiB(setup, operators));
  report("idle memory", await restingMiB({ ...setup, peers: undefined }), "MiB", { theirs, ratio: 2 });
}

export async function release(setup) {
  const show = await race(setup, "a pod's release", async (arena) => {
    await arena.start(KEPTN, { admitsPods: true });
    await arena.apply(optedIn(), task("check"));
    const [pods, first, later] = [await arena.mirror("Pod", "shop"), [], []];
    for (const name of ["web0", "web1", "web2", "web3", "web4"]) {
      const scaleTo = (replicas) =>
        timeUntil(
          () => arena.apply(workload(name, keys({ workload: name, version: "1", pre: "check" }), { replicas })),
          () =>
            [...pods.values()].filter((pod) => pod.metadata.labels?.app === name && !isGated(pod)).length === replicas,
        );
      first.push(...(await scaleTo(1)));
      for (const replicas of [2, 3, 4]) later.push(...(await sleep(2000).then(() => scaleTo(replicas))));
    }
    return { "a new version": median(first), "a scale-up": median(later) };
  });
  show("a new version", "ms", { ratio: 10 });
  show("a scale-up", "ms", { ratio: 1 / 3 });
}

/** Sluice alone. */
export function rollout({ programs }) {
  return inArena({ programs }, async (arena) => {
    await arena.start([], { admitsPods: true });
    await arena.apply(optedIn(), task("check"));
    const [pods, jobs] = [await arena.mirror("Pod", "shop"), await arena.mirror("Job", "shop")];
    await arena.writes();
    const [ms] = await timeUntil(
      () => arena.apply(web("1", { pre: "check" }, { replicas: 500 })),
      () => [...pods.values()].filter((pod) => pod.metadata.labels?.app === "web" && !isGated(pod)).length === 500,
    );
    report("a rollout of 500 pods: to the last release", ms / 1000, "s");
    report("a rollout of 500 pods: cost", await arena.writes(), "writes", { most: 600 });
    report("a rollout of 500 pods: runs of its check", jobs.size, "Jobs", { most: 1 });
  });
}

export async function admission(setup) {
  const show = await race(setup, "admission of a pod with flags", async (arena) => {
    await arena.apply(object("InProcessConfiguration shop/one", { spec: {} }));
    await arena.start(OPEN_FEATURE);
    await sleep(2000);
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: "a", uid: "1" }];
    const pod = object("Pod shop/a", {
      metadata: { annotations: asksForFlags("one"), ownerReferences },
      spec: { containers: [{ name: "a", image: "a" }] },
    });
    const review = JSON.stringify({
      apiVersion: "admission.k8s.io/v1",
      kind: "AdmissionReview",
      request: {
        uid: "1",
        kind: { group: "", version: "v1", kind: "Pod" },
        namespace: "shop",
        operation: "CREATE",
        object: pod,
      },
    });
    const [cert, key] = ["crt", "key"].map((end) => readFileSync(join(arena.sandbox.plane.folder, `apiserver.${end}`)));
    const agent = new Agent({ keepAlive: true, ca: cert });
    const options = { method: "POST", agent, headers: { "content-type": "application/json" } };
    const timeCalls = async (port, count) => {
      const times = [];
      while (times.length < count) {
        const began = performance.now();
        const [reply] = await once(request(`https://127.0.0.1:${port}/mutate-v1-pod`, options).end(review), "response");
        if (!(await json(reply)).response.patch) throw new Error("the pod got no flags");
        times.push(performance.now() - began);
      }
      return times;
    };
    // The client warms up on a server of its own. Otherwise the side that runs first would pay for that.
    const dummy = createServer({ cert, key }, (call, reply) =>
      call.resume().on("end", () => reply.end('{"response":{"patch":1}}')),
    );
    await once(dummy.listen(0, "127.0.0.1"), "listening");
    await timeCalls(dummy.address().port, 3000);
    dummy.close().closeAllConnections();
    await sleep(1000);
    const times = await timeCalls(arena.webhookPort, 1000);
    return { median: median(times), "99th percentile": times.toSorted((left, right) => left - right)[989] };
  });
  show("median", "ms", { ratio: 1 / 3 });
  show("99th percentile", "ms", { ratio: 1 / 3 });
}
