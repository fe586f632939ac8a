// What rollouts, rollbacks and the person on call do to the gates, beside models of the workload controllers.
import { describe, expect, test } from "vitest";
import { readReleases } from "../../../functions/gates/inspect.ts";
import { evaluation, keptnConfig, keys, metric, task, web, workload } from "../../support/gates/keptn.ts";
import { MemoryGates } from "../../support/gates/memory-gates.ts";
import { BROKEN_IMAGE, RollingGates } from "../../support/gates/workload-controllers.ts";
import { object } from "../../support/objects.ts";

const broken = { pod: { containers: [{ name: "app", image: BROKEN_IMAGE }] } };
const context = (name, spec) => object(`KeptnAppContext shop/${name}`, { spec });
const said = (pattern) => expect.stringMatching(pattern);
const states = (cluster, kind) => cluster.all(kind).map(({ spec, status }) => `${spec.version} ${status?.status}`);
const runs = (cluster) =>
  cluster
    .all("KeptnTask")
    .map(({ spec }) => `${spec.taskDefinition} ${spec.context.workloadVersion || spec.context.appVersion}`);

/** Applies each object in turn, a second apart. The task `bad` fails, and `slow` runs until a test ends it. */
async function history(...steps) {
  const cluster = new RollingGates({ PROMOTION_TASKS_ENABLED: "true" });
  const tasks = [...["migrate", "approve", "promote"].map((name) => task(name)), task("bad", "false")];
  await cluster.settle(keptnConfig({ keptnAppCreationRequestTimeoutSeconds: 0 }), ...tasks, task("slow", "sleep"));
  for (const step of steps) await cluster.after(1, ...[step].flat());
  return cluster;
}

describe("two Deployments with one name and version", () => {
  const twin = (name, pre) => workload(name, keys({ workload: "chart", version: "1", pre }));
  const podsOf = (cluster, name) => cluster.all("Pod").filter(({ metadata }) => metadata.labels.app === name);

  test.each([
    ["together, the checked one first", [[twin("checked", "slow"), twin("plain")]]],
    ["together, the checked one last", [[twin("plain"), twin("checked", "slow")]]],
    ["the checked one after the other has passed", [twin("plain"), twin("checked", "slow")]],
  ])("hold the pod that names a check: %s", async (_order, steps) => {
    const cluster = await history(...steps);
    expect(podsOf(cluster, "checked")[0].spec.nodeName).toBeUndefined();
    cluster.endJob(cluster.all("Job")[0]);
    await cluster.settle();
    expect([cluster.pods(), runs(cluster)]).toEqual([["1 released", "1 released"], ["slow 1"]]);
  });

  test("a check that the second one fails holds no replacement of the first", async () => {
    const cluster = await history(twin("plain", "migrate"), twin("checked", "bad"));
    cluster.client.remove(podsOf(cluster, "plain")[0]);
    await cluster.settle();
    expect([podsOf(cluster, "plain")[0].spec.nodeName, cluster.pods()]).toEqual(["node", ["1 held", "1 released"]]);
  });

  test("deleting the failed one loses no result", async () => {
    const failing = workload("checked", keys({ workload: "chart", version: "2", pre: "bad" }));
    const cluster = await history(twin("plain", "migrate"), failing);
    cluster.client.remove(failing);
    cluster.remove("Pod");
    await cluster.settle();
    expect([cluster.pods(), runs(cluster)]).toEqual([["1 released"], ["migrate 1", "bad 2"]]);
  });
});

describe("a rollback", () => {
  test.each(["Deployment", "StatefulSet"])("of a %s that was never ready promotes nothing", async (kind) => {
    const first = web("1", {}, { kind });
    const cluster = await history(context("web", { promotionTasks: ["promote"] }), first);
    await cluster.after(1, web("2", { post: "migrate" }, { kind, ...broken }));
    await cluster.after(1, first);
    // Kubernetes leaves a StatefulSet's pod that is not ready for a person to delete.
    if (kind === "StatefulSet") cluster.remove("Pod");
    await cluster.after(60);
    expect([states(cluster, "KeptnWorkloadVersion"), runs(cluster)]).toEqual([
      ["1 Succeeded", "2 Deprecated"],
      ["promote 1"],
    ]);
  });

  test("runs no check again, the app's included, even once the old ReplicaSets are pruned", async () => {
    const [first, second] = [web("1", { pre: "migrate" }), web("2", { pre: "bad" })];
    const cluster = await history(context("web", { preDeploymentTasks: ["approve"] }), first, second, first);
    cluster.remove("ReplicaSet", ({ spec }) => spec.replicas === 0);
    cluster.remove("Pod");
    await cluster.settle();
    expect([cluster.pods(), runs(cluster)]).toEqual([["1 released"], ["approve 1", "migrate 1", "approve 2", "bad 2"]]);
  });

  test("of one workload does not fail the next version of its app", async () => {
    const part = (name, version, pre) => workload(name, keys({ app: "store", workload: name, version, pre }));
    const start = [part("api", "1"), part("ui", "1")];
    const cluster = await history(start, part("api", "2", "bad"), part("api", "1"), part("ui", "2"));
    const { spec, status } = cluster.all("KeptnAppVersion").at(-1);
    expect([spec.workloads.map(({ version }) => version), status.status]).toEqual([["1", "2"], "Succeeded"]);
  });

  test.each([0, 1])("is in the history, as is the way forth again, with %i s between the versions", async (seconds) => {
    const cluster = await history();
    for (const version of ["1", "2", "1", "3", "1", "3"]) await cluster.after(seconds, web(version));
    const told = (await readReleases(cluster)).history.filter(({ name }) => name === "rollback of web-web");
    expect(told.map(({ before, after }) => `${before} to ${after}`)).toEqual(["2 to 1", "3 to 1", "1 to 3"]);
  });

  test("frees a StatefulSet whose version failed", async () => {
    const db = (version, pre) => web(version, { pre }, { kind: "StatefulSet", replicas: 2 });
    const cluster = await history(db("1", "migrate"), db("2", "bad"));
    expect(cluster.pods()).toEqual(["1 released", "2 held"]);
    await cluster.after(1, db("1", "migrate"));
    expect([cluster.pods(), runs(cluster)]).toEqual([
      ["1 released", "1 released"],
      ["migrate 1", "bad 2"],
    ]);
    expect(cluster.events()).toContainEqual(said(/^StatefulSet Normal HeldPodReplaced: deleted the held pod web-1/));
  });
});

test.each(["annotations", "labels"])(
  "with keys in a Deployment's %s, a failed version holds no pod of the one before",
  async (map) => {
    const keyed = (version, pre) =>
      workload("web", { version }, { metadata: { [map]: keys({ workload: "web", version, pre }) } });
    const cluster = await history(keyed("1", "migrate"), keyed("2", "bad"));
    cluster.remove("Pod");
    await cluster.settle();
    expect([cluster.pods(), runs(cluster)]).toEqual([
      ["1 released", "2 held"],
      ["migrate 1", "bad 2"],
    ]);
  },
);

test("an edit of an old pod does not make it the newest", async () => {
  const cluster = new MemoryGates();
  await cluster.put(web("1"), web("2"));
  const [older] = cluster.all("Pod");
  cluster.client.put({ ...older, metadata: { ...older.metadata, labels: { ...older.metadata.labels, a: "b" } } });
  await cluster.settle();
  expect(cluster.all("KeptnWorkload")[0].spec.version).toBe("2");
});

test.each(["constructor", "toString", "hasOwnProperty", "__proto__"])("%s is only text", async (name) => {
  const lower = name.toLowerCase().replaceAll("_", "");
  const cluster = await history([
    metric(lower, "4"),
    evaluation(lower, [[lower, ">1"]]),
    task(lower),
    context(lower, { metadata: Object.fromEntries([[name, "app"]]) }),
    web(name, { app: name === "__proto__" ? lower : name, pre: lower, preEval: lower, metadata: `${name}=x,a=b` }),
  ]);
  expect([cluster.pods(), (await cluster.reconcile()).outcome]).toEqual([[`${name} released`], "unchanged"]);
  const kept = name === "__proto__" ? [] : [[name, "x"]];
  expect(Object.entries(cluster.all("KeptnTask")[0].spec.context.metadata)).toEqual([...kept, ["a", "b"]]);
});

describe("a retry", () => {
  const mended = task("bad");
  const later = context("web", { postDeploymentTasks: ["approve"] });

  test.each([
    ["sluice retry", (cluster) => cluster.retry("Deployment shop/web"), ["migrate 1", "bad 1", "bad 1", "approve 1"]],
    ["deleting the version", (cluster) => cluster.remove("KeptnWorkloadVersion"), ["migrate 1", "bad 1", "approve 1"]],
  ])("by %s takes the app on to its later checks", async (_how, retry, expected) => {
    const cluster = await history(later, web("1", { pre: "migrate,bad" }));
    expect(states(cluster, "KeptnAppVersion")).toEqual(["1 Failed"]);
    await cluster.put(mended);
    await retry(cluster);
    await cluster.settle();
    expect([cluster.pods(), states(cluster, "KeptnAppVersion"), runs(cluster)]).toEqual([
      ["1 released"],
      ["1 Succeeded"],
      expected,
    ]);
  });

  test.each(["Deployment shop/web", "KeptnWorkload shop/web-web", "KeptnApp shop/web"])(
    "of %s runs the app's failed check once more each time",
    async (subject) => {
      const cluster = await history(context("web", { preDeploymentTasks: ["approve", "bad"] }), web("1"));
      await cluster.retry(subject);
      await cluster.after(600);
      expect([cluster.pods(), runs(cluster)]).toEqual([["1 held"], ["approve 1", "bad 1", "bad 1"]]);
      await cluster.retry(subject);
      await cluster.settle(mended);
      expect([cluster.pods(), runs(cluster).length]).toEqual([["1 released"], 4]);
      expect(await cluster.retry(subject)).toMatch(/has no failed check: it is Succeeded$/);
    },
  );

  test("gives a deployment that timed out its time again", async () => {
    const cluster = await history(web("1", {}, broken));
    await cluster.after(300);
    expect(await cluster.retry("Deployment shop/web")).toBeUndefined();
    await cluster.after(1);
    await cluster.after(299);
    expect(states(cluster, "KeptnWorkloadVersion")).toEqual(["1 Progressing"]);
    await cluster.after(1);
    expect(states(cluster, "KeptnWorkloadVersion")).toEqual(["1 Failed"]);
  });
});

describe("a release", () => {
  test("lets that one version through, leaves it Failed, and says who did so and why", async () => {
    const cluster = await history(context("web", { promotionTasks: ["promote"] }), web("1", { pre: "bad" }));
    expect(cluster.events()).toContainEqual(
      said(/^Pod Warning Held: .*sluice retry kwv\/web-web-1 -n shop.*sluice release kwv\/web-web-1 -n shop --reason/),
    );
    await cluster.release("Deployment shop/web", "the check is broken");
    await cluster.settle();
    const record =
      /ReleasedByHand: on-call released KeptnWorkloadVersion shop\/web-web-1 .* at 2026.*: the check is broken$/;
    expect(cluster.events().filter((event) => record.test(event))).toEqual([
      said(/^Pod/),
      said(/^KeptnWorkloadVersion/),
    ]);
    expect([cluster.pods(), states(cluster, "KeptnAppVersion"), runs(cluster)]).toEqual([
      ["1 released"],
      ["1 Failed"],
      ["bad 1"],
    ]);
    expect(await cluster.release("Deployment shop/web", "again")).toMatch(
      /^there is nothing to do, since on-call released/,
    );

    await cluster.after(1, web("2", { pre: "bad" }));
    expect(cluster.pods()).toEqual(["1 released", "2 held"]);
  });

  test("of an app leaves its workloads their own checks", async () => {
    const cluster = await history(context("web", { preDeploymentTasks: ["bad"] }), web("1", { pre: "slow" }));
    await cluster.release("KeptnApp shop/web", "approved by phone");
    await cluster.settle();
    expect([cluster.pods(), runs(cluster)]).toEqual([["1 held"], ["bad 1", "slow 1"]]);
  });

  test("is refused if nothing is held, or if it is unclear which version is meant", async () => {
    const cluster = new MemoryGates();
    await cluster.settle(web("1"));
    expect(await cluster.release("Deployment shop/web", "why")).toMatch(/holds nothing/);
    await cluster.settle(web("2", { pre: "absent" }), web("3", { pre: "absent" }));
    expect(await cluster.release("Deployment shop/web", "why")).toMatch(/one of them: kwv\/web-web-2, kwv\/web-web-3$/);
  });
});

describe("old API versions", () => {
  const app = (spec) =>
    object("KeptnApp shop/web", { spec: { version: "1", workloads: [{ name: "web", version: "1" }], ...spec } });

  test("an app's own checks follow its context's, without repeats", async () => {
    const lists = [
      context("web", { preDeploymentTasks: ["approve"] }),
      app({ preDeploymentTasks: ["bad", "approve"] }),
    ];
    const cluster = await history(lists, web("1"));
    expect([cluster.pods(), runs(cluster)]).toEqual([["1 held"], ["approve 1", "bad 1"]]);
  });

  test("`function` is Deno, also through a reference, and a task's old fields fill its context", async () => {
    const cluster = await history([
      object("KeptnTaskDefinition shop/base", { spec: { function: { inline: { code: "1" } } } }),
      object("KeptnTaskDefinition shop/derived", { spec: { function: { functionRef: { name: "base" } } } }),
      object("KeptnTask shop/t", {
        spec: { taskDefinition: "derived", app: "a", workload: "w", workloadVersion: "2", context: { appName: "b" } },
      }),
    ]);
    const [{ image, env }] = cluster.all("Job")[0].spec.template.spec.containers;
    expect([image, JSON.parse(env[0].value)]).toEqual([
      said(/deno-runtime/),
      expect.objectContaining({ appName: "b", workloadName: "w", workloadVersion: "2" }),
    ]);
  });

  test.each([
    ["keptn-metric", "1 released", /met objective/],
    ["prometheus", "1 held", /source "prometheus" is not queried: put the query in a KeptnMetric/],
  ])("an objective of the source %s leaves a pod %s", async (source, pod, message) => {
    const objectives = [{ name: "cpus", query: "cpus", evaluationTarget: ">1" }];
    const definition = object("KeptnEvaluationDefinition shop/e", { spec: { source, objectives } });
    const cluster = await history([metric("cpus", "4"), definition, web("1", { preEval: "e" })]);
    expect([cluster.pods(), cluster.all("KeptnEvaluation")[0].status.evaluationStatus.cpus.message]).toEqual([
      [pod],
      said(message),
    ]);
  });

  test("checks that a CRD dropped are named, and not run", async () => {
    const sent = JSON.stringify({
      ...app({ preDeploymentTasks: ["bad"], postDeploymentTasks: [] }),
      apiVersion: "lifecycle.keptn.sh/v1alpha3",
    });
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": sent };
    const cluster = await history({ ...app(), metadata: { ...app().metadata, annotations } }, web("1"));
    expect(cluster.events()).toContainEqual(
      said(/^KeptnApp Warning ChecksDropped: the CRD dropped spec.preDeploymentTasks \(bad\) from/),
    );
    expect(runs(cluster)).toEqual([]);
  });
});
