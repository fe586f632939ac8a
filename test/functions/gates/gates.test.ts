import { describe, expect, test } from "vitest";
import { keptnName } from "../../../functions/gates/names.ts";
import { ApiError } from "../../../shared/kube/client.ts";
import { durationMs, formatDuration } from "../../../shared/util/duration.ts";
import { evaluation, GATE, keptnConfig, keys, metric, task, web, workload } from "../../support/gates/keptn.ts";
import { MemoryGates } from "../../support/gates/memory-gates.ts";
import { object } from "../../support/objects.ts";

async function settled(objects, settings = {}) {
  const cluster = new MemoryGates(settings);
  await cluster.settle(...objects);
  return cluster;
}

const context = (name, spec) => object(`KeptnAppContext shop/${name}`, { spec });
const script = (name, spec) => object(`KeptnTaskDefinition ${name}`, { spec });
const statusOf = async (cluster, version = "1") =>
  (await cluster.get(`KeptnWorkloadVersion shop/web-web-${version}`)).status;
const containerOf = (job) => job.spec.template.spec.containers[0];
const envOf = (job) =>
  Object.fromEntries(containerOf(job).env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
const said = (pattern) => expect.stringMatching(pattern);

describe("phases", () => {
  test("a version goes through all five, and tells of each in order", async () => {
    const checks = { pre: "a", preEval: "room", post: "a", postEval: "room" };
    const cluster = await settled([
      task("a"),
      metric("cpus", "4"),
      evaluation("room", [["cpus", ">1"]]),
      web("1", checks),
    ]);
    const reasons = cluster.all("Event").filter((event) => event.involvedObject.kind === "KeptnWorkloadVersion");
    const phases = ["PreDeployTasks", "PreDeployEvaluations", "Deploy", "PostDeployTasks", "PostDeployEvaluations"];
    expect(reasons.map(({ reason }) => reason).filter((reason) => reason !== "Held")).toEqual([
      ...phases.flatMap((phase) => [`Workload${phase}Started`, `Workload${phase}Finished`]),
      "WorkloadCompletedFinished",
    ]);
    expect([cluster.pods(), cluster.all("Job").length, cluster.all("KeptnEvaluation").length]).toEqual([
      ["1 released"],
      2,
      2,
    ]);
  });

  test("a failed check is final for present and later pods, until its version is deleted", async () => {
    const cluster = await settled([task("a", "false"), web("1", { pre: "a" })]);
    expect(await statusOf(cluster)).toMatchObject({
      status: "Failed",
      currentPhase: "WorkloadPreDeployTasks",
      preDeploymentEvaluationStatus: "Deprecated",
      deploymentStatus: "Deprecated",
    });
    await cluster.settle(task("a"), keptnConfig({ blockDeployment: false }), web("1", { pre: "a" }));
    expect(cluster.pods()).toEqual(["1 held", "1 held"]);
    expect(cluster.events()).toContainEqual(said(/^Pod Warning Held: .*failed in WorkloadPreDeployTasks.*Job pre-a-/));

    cluster.remove("KeptnWorkloadVersion");
    await cluster.settle();
    expect([cluster.pods(), cluster.all("Job").length]).toEqual([["1 released", "1 released"], 1]);
  });

  test("a phase fails with its first failure, and still records its other checks", async () => {
    const cluster = await settled([task("a", "false"), task("b", "sleep"), web("1", { pre: "a,b" })]);
    const items = async () => (await statusOf(cluster)).preDeploymentTaskStatus.map(({ status }) => status);
    expect([(await statusOf(cluster)).status, await items()]).toEqual(["Failed", ["Failed", "Progressing"]]);
    cluster.endJob(cluster.all("Job").find(({ status }) => !status));
    await cluster.settle();
    expect([await items(), cluster.pods()]).toEqual([["Failed", "Succeeded"], ["1 held"]]);
  });

  test("a deployment that is never ready fails on time, and its later pods are still released", async () => {
    const cluster = new MemoryGates();
    cluster.standIns = [];
    await cluster.settle(keptnConfig({ observabilityTimeout: "1m", blockDeployment: false }), web("1"));
    const [{ wakeAt }] = await cluster.after(59);
    expect([wakeAt - cluster.now, (await statusOf(cluster)).status]).toEqual([1000, "Progressing"]);
    await cluster.after(1, web("1"));
    expect(await statusOf(cluster)).toMatchObject({ deploymentStatus: "Failed", postDeploymentStatus: "Deprecated" });
    expect([cluster.pods(), (await cluster.reconcile()).wakeAt]).toEqual([["1 released", "1 released"], undefined]);
  });

  const threeDaemons = { observedGeneration: 1, desiredNumberScheduled: 3 };
  test.each([
    ["StatefulSet", { observedGeneration: 1, availableReplicas: 1, updatedReplicas: 1 }, "Succeeded"],
    ["StatefulSet", { observedGeneration: 1, availableReplicas: 1 }, "Progressing"],
    ["StatefulSet", { observedGeneration: 1 }, "Progressing"],
    ["DaemonSet", { ...threeDaemons, numberReady: 3, updatedNumberScheduled: 3 }, "Succeeded"],
    ["DaemonSet", { ...threeDaemons, numberReady: 3, updatedNumberScheduled: 2 }, "Progressing"],
    ["DaemonSet", { ...threeDaemons, numberReady: 2, updatedNumberScheduled: 3 }, "Progressing"],
    ["DaemonSet", { desiredNumberScheduled: 0, numberReady: 0 }, "Progressing"],
    ["Rollout", { replicas: 2, updatedReplicas: 2, phase: "Healthy" }, "Succeeded"],
    ["Rollout", { replicas: 2, updatedReplicas: 2, phase: "Paused" }, "Progressing"],
    ["Rollout", { replicas: 2, updatedReplicas: 1, phase: "Healthy" }, "Progressing"],
  ])("a %s with %j is %s", async (kind, status, expected) => {
    const cluster = await settled([{ ...web("1", {}, { kind }), status }]);
    expect((await statusOf(cluster)).deploymentStatus).toBe(expected);
  });

  test("a missing definition is named and waited for, and holds the gate only before deployment", async () => {
    const cluster = await settled([task("a"), web("1", { pre: " a, b,,a", post: "c" })]);
    expect([cluster.pods(), cluster.all("Job").length]).toEqual([["1 held"], 1]);
    expect(cluster.events()).toContain(
      'KeptnWorkloadVersion Warning DefinitionUnavailable: there is no KeptnTaskDefinition "b" in shop or keptn-system',
    );
    expect((await cluster.after(3600))[0].wakeAt).toBeUndefined();
    await cluster.settle(task("keptn-system/b"));
    expect([cluster.pods(), (await statusOf(cluster)).postDeploymentStatus]).toEqual([["1 released"], "Pending"]);
  });

  test("every held pod of a large namespace is told", async () => {
    const cluster = await settled(
      Array.from({ length: 120 }, (_, index) => workload(`w${index}`, keys({ workload: `w${index}`, pre: "absent" }))),
    );
    expect(cluster.events().filter((event) => event.startsWith("Pod Warning Held"))).toHaveLength(120);
  });

  test("an Event that has expired is written again, and one that is there is not", async () => {
    const cluster = await settled([web("1", { pre: "absent" })]);
    const held = () => cluster.all("Event").filter(({ reason }) => reason === "Held");
    const before = held();
    await cluster.after(600);
    expect(held()).toEqual(before);
    cluster.remove("Event");
    await cluster.after(3600);
    expect(held().map(({ message }) => message)).toEqual(before.map(({ message }) => message));
  });

  test.each([
    [[keptnConfig({ blockDeployment: false }, "other/config")], "1 held"],
    [[keptnConfig({}, "shop/old"), keptnConfig({ blockDeployment: false }, "shop/new")], "1 released"],
    [[keptnConfig({}), keptnConfig({ blockDeployment: false }, "shop/new")], "1 held"],
  ])("the KeptnConfig is the Keptn namespace's, or else the namespace's own newest (%#)", async (configs, expected) => {
    const cluster = new MemoryGates();
    for (const config of configs) await cluster.after(1, config);
    await cluster.settle(task("a", "false"), web("1", { pre: "a" }));
    expect(cluster.pods()).toEqual([expected]);
  });
});

describe("workloads", () => {
  const workloadOf = (cluster) => cluster.get("KeptnWorkload shop/web-web");

  test("a rollback runs no check, and moves the workload back but not its current version", async () => {
    const cluster = await settled([task("a"), web("1", { pre: "a" })]);
    await cluster.after(1, web("2", { pre: "a" }));
    await cluster.after(1, web("1", { pre: "a" }));
    expect(await workloadOf(cluster)).toMatchObject({ spec: { version: "1" }, status: { currentVersion: "2" } });
    expect([cluster.pods(), cluster.all("Job").length]).toEqual([["1 released", "1 released", "2 released"], 2]);
    expect(cluster.all("KeptnAppVersion").map(({ spec, status }) => `${spec.version} ${status.status}`)).toEqual([
      "1 Deprecated",
      "2 Succeeded",
      "1 Succeeded",
    ]);
  });

  test("a pod that stays held does not win the workload back from a newer one", async () => {
    const cluster = await settled([task("a", "false"), web("1", { pre: "a" })]);
    await cluster.settle(web("2"));
    await cluster.put(web("1", { pre: "a" }), web("2"));
    await cluster.settle();
    expect([(await workloadOf(cluster)).spec.version, cluster.all("KeptnAppVersion").length]).toEqual(["2", 2]);
  });

  test("a new template of one version corrects its checks, for its own pods", async () => {
    const cluster = await settled([task("a"), web("1", { pre: "typo" })]);
    await cluster.settle(web("1", { pre: "a" }));
    expect([cluster.pods(), cluster.all("Job").length]).toEqual([["1 held", "1 released"], 1]);
    expect(cluster.events()).toContainEqual(said(/^Pod Normal Held: the pod is from an old template.*: typo$/));
  });

  test.each([undefined, "store"])("versions that arrive together take turns in the app %s", async (app) => {
    const cluster = await settled([web("1", { app }), web("2", { app })]);
    await cluster.after(30);
    await cluster.after(30);
    expect([cluster.pods(), cluster.all("KeptnWorkload")[0].spec.version]).toEqual([["1 released", "2 released"], "2"]);
  });

  test("a scale-up costs one write", async () => {
    const cluster = await settled([task("a"), web("1", { pre: "a" })]);
    const reconciles = await cluster.after(5, web("1", { pre: "a" }));
    expect(reconciles.flatMap(({ changes }) => changes)).toEqual([said(/^configured Pod/)]);
  });

  test.each([
    [
      { workload: "web", version: "1_0" },
      { workload: "web", version: "1-0" },
    ],
    [
      { workload: "web", version: "1.0+a" },
      { workload: "web", version: "1.0/a" },
    ],
    [
      { app: "a", workload: "b-c", version: "1" },
      { app: "a-b", workload: "c", version: "1" },
    ],
    [
      { app: "a", workload: "b", version: "c-1" },
      { app: "a", workload: "b-c", version: "1" },
    ],
  ])("the result of %j is not taken for %j", async (passing, failing) => {
    const cluster = await settled([keptnConfig({ keptnAppCreationRequestTimeoutSeconds: 0 }), task("bad", "false")]);
    await cluster.settle(workload("one", keys(passing)));
    await cluster.settle(workload("two", keys({ ...failing, pre: "bad" })));
    expect(cluster.all("Pod").map(({ spec }) => spec.schedulingGates)).toEqual([undefined, [{ name: GATE }]]);
    expect(cluster.all("KeptnWorkloadVersion").map(({ status }) => status.status)).toEqual(["Succeeded", "Failed"]);
  });

  test.each([
    [{ "keptn.sh/app": "web" }, /names no workload and version/],
    [keys({ workload: "web", version: "1" }), /a pod without an owner/],
  ])("a pod that was gated by hand with %j is told why it stays", async (annotations, why) => {
    const cluster = await settled([
      object("Pod shop/p", { metadata: { annotations }, spec: { schedulingGates: [{ name: GATE }] } }),
    ]);
    expect(cluster.events()).toEqual([said(why)]);
  });

  test("a write that is refused is reported on its owner, and stops no other workload", async () => {
    const cluster = new MemoryGates();
    await cluster.put(task("a"), web("1", { pre: "a" }), workload("db", keys({ workload: "db", version: "2" })));
    const { client } = cluster;
    const write = client.write.bind(client);
    client.write = (one) =>
      one.desired?.kind === "Job" ? Promise.reject(new ApiError(403, "exceeded quota")) : write(one);
    expect([(await cluster.reconcile()).outcome, cluster.pods()]).toEqual(["failed", ["1 held", "2 released"]]);
    expect(cluster.events()).toContainEqual(said(/^KeptnTask Warning WriteFailed: cannot create Job .*exceeded quota/));
  });
});

describe("apps", () => {
  const api = (version) => workload("api", keys({ app: "shop", workload: "api", version }));

  test("discovery waits for its window, and lists every workload", async () => {
    const cluster = new MemoryGates();
    const [{ wakeAt }] = await cluster.settle(api("1.0"));
    expect(wakeAt - cluster.now).toBe(30_000);
    await cluster.after(29, web("2.0", { app: "shop" }));
    expect(cluster.events()).toContain(
      "Pod Normal Held: waits until 2026-01-01T00:00:30Z for the other workloads of app shop",
    );
    await cluster.after(1);
    expect([cluster.names("KeptnAppVersion"), cluster.names("KeptnAppCreationRequest"), cluster.pods()]).toEqual([
      ["shop-a645101b13-6b86b273"],
      [],
      ["1.0 released", "2.0 released"],
    ]);
  });

  test("a user's app is left alone, and holds what it does not list", async () => {
    const app = (version) => object("KeptnApp shop/shop", { spec: { version, workloads: [{ name: "api", version }] } });
    const cluster = await settled([app("1"), api("2")]);
    await cluster.after(60);
    expect(cluster.events()).toContainEqual(said(/^Pod Warning Held: no version of KeptnApp shop lists api at 2\./));
    await cluster.settle(app("2"));
    expect(cluster.pods()).toEqual(["2 released"]);
  });

  test("a new revision repeats a failed check of the app", async () => {
    const cluster = await settled([task("a", "false"), context("web", { preDeploymentTasks: ["a"] }), web("1")]);
    expect(cluster.events()).toContainEqual(said(/^Pod Warning Held: KeptnAppVersion .* failed in AppPreDeployTasks/));
    const [app] = cluster.all("KeptnApp");
    await cluster.settle(task("a"), { ...app, spec: { ...app.spec, revision: 2 } });
    expect(cluster.all("KeptnAppVersion").map(({ status }) => status.status)).toEqual(["Deprecated", "Succeeded"]);
    expect(cluster.pods()).toEqual(["1 released"]);
  });

  test("without blockDeployment, a failed evaluation of the app holds nothing", async () => {
    const checks = [
      evaluation("e", [["absent", ">1"]], { retries: 1 }),
      context("web", { preDeploymentEvaluations: ["e"] }),
    ];
    const cluster = await settled([keptnConfig({ blockDeployment: false }), ...checks, web("1")]);
    expect(cluster.pods()).toEqual(["1 held"]);
    await cluster.after(5);
    expect([cluster.all("KeptnAppVersion")[0].status.preDeploymentEvaluationStatus, cluster.pods()]).toEqual([
      "Warning",
      ["1 released"],
    ]);
  });

  test.each([
    ["true", "Succeeded", 1],
    ["false", "Pending", 0],
  ])("with PROMOTION_TASKS_ENABLED=%s promotion is %s", async (PROMOTION_TASKS_ENABLED, promotionStatus, jobs) => {
    const cluster = await settled([task("a"), context("web", { promotionTasks: ["a"] }), web("1")], {
      PROMOTION_TASKS_ENABLED,
    });
    expect(cluster.all("KeptnAppVersion")[0].status).toMatchObject({ status: "Succeeded", promotionStatus });
    expect(cluster.all("Job")).toHaveLength(jobs);
  });

  test("an invalid context or app holds its pods, and is named", async () => {
    const cluster = await settled([
      context("web", { preDeploymentTasks: "a" }),
      web("1"),
      object("KeptnApp shop/shop"),
      api("2"),
    ]);
    expect(cluster.pods()).toEqual(["1 held", "2 held"]);
    expect(cluster.events()).toContainEqual(said(/KeptnAppContext shop\/web is invalid: spec.preDeploymentTasks/));
    expect(cluster.events()).toContainEqual(said(/KeptnApp shop\/shop is invalid: spec.version/));
  });
});

describe("tasks", () => {
  test("a Job keeps its finalizer until its result is stored, even if it is cleaned up at once", async () => {
    const cluster = await settled([task("a", "sleep"), web("1", { pre: "a" })]);
    cluster.endJob(cluster.all("Job")[0]);
    cluster.remove("Job");
    expect(cluster.all("Job")).toHaveLength(1);
    await cluster.settle();
    expect([cluster.pods(), cluster.all("Job")]).toEqual([["1 released"], []]);
  });

  test.each(["Job", "KeptnTask"])("an unfinished %s that is deleted is started anew", async (kind) => {
    const cluster = await settled([task("a", "sleep"), web("1", { pre: "a" })]);
    const [first] = cluster.all("Job");
    cluster.remove(kind);
    await cluster.settle();
    expect(cluster.all("Job").map(({ metadata }) => metadata.uid === first.metadata.uid)).toEqual([false]);
    expect(cluster.pods()).toEqual(["1 held"]);
  });

  test("a Job that Keptn started is waited for, and somebody else's of that name is not believed", async () => {
    const cluster = new MemoryGates();
    const status = { status: "Progressing", jobName: "inherited" };
    const stored = cluster.client.put(object("KeptnTask shop/t", { spec: { taskDefinition: "a" }, status }));
    const ownerReferences = [
      { ...stored.metadata, apiVersion: stored.apiVersion, kind: stored.kind, controller: true },
    ];
    cluster.client.put(object("Job shop/inherited", { metadata: { ownerReferences }, status: {} }));
    const [{ wakeAt }] = await cluster.settle(task("a", "false"));
    expect([wakeAt > cluster.now, cluster.names("Job")]).toEqual([true, ["inherited"]]);

    cluster.endJob(cluster.all("Job")[0]);
    await cluster.settle(object("KeptnTask shop/u", { spec: { taskDefinition: "a" }, status }));
    expect(cluster.all("KeptnTask").map(({ status }) => status.status)).toEqual(["Succeeded", "Failed"]);
  });

  test("a container gets a volume for each mount, and a context in which nothing is expanded", async () => {
    const container = {
      name: "check",
      env: [
        { name: "KEPTN_CONTEXT", valueFrom: {} },
        { name: "SECRET", value: "x" },
      ],
      volumeMounts: ["a", "b", "a"].map((name, index) => ({ name, mountPath: `/${index}` })),
    };
    const cluster = await settled([
      task("a", "", { container }),
      web("1", { pre: "a", metadata: "k=$(SECRET) $$,no,a=b=c" }),
    ]);
    const [job] = cluster.all("Job");
    const emptyDir = { medium: "Memory", sizeLimit: "1Gi" };
    expect(job.spec.template.spec.volumes).toEqual([
      { name: "a", emptyDir },
      { name: "b", emptyDir },
    ]);
    expect(Object.keys(envOf(job))).toEqual(["KEPTN_CONTEXT", "SECRET"]);
    expect(envOf(job).KEPTN_CONTEXT).not.toMatch(/\$[$(]/);
    expect(JSON.parse(envOf(job).KEPTN_CONTEXT).metadata).toEqual({ k: "$(SECRET) $$" });
  });

  test("a hand-written task runs a referenced script, with parameters from all three", async () => {
    const parameters = (map) => ({ parameters: { map } });
    const cluster = await settled([
      script("shop/base", {
        python: { inline: { code: "1" }, cmdParameters: "-v", ...parameters({ a: "base", b: "base" }) },
      }),
      script("shop/derived", {
        deno: { functionRef: { name: "base" }, secureParameters: { secret: "s" }, ...parameters({ b: "derived" }) },
      }),
      object("KeptnTask shop/t", {
        spec: {
          taskDefinition: "derived",
          timeout: "90s",
          secureParameters: { secret: "own" },
          ...parameters({ a: "task", c: "task" }),
        },
      }),
    ]);
    const [job] = cluster.all("Job");
    expect([containerOf(job).image, job.spec.activeDeadlineSeconds]).toEqual([said(/python-runtime/), 90]);
    expect(envOf(job)).toMatchObject({
      DATA: '{"a":"base","b":"derived","c":"task"}',
      CMD_ARGS: "-v",
      SECURE_DATA: { secretKeyRef: { name: "own" } },
      SCRIPT: "/var/data/function.py",
    });
  });

  test("inline code follows its definition, which owns it", async () => {
    const cluster = await settled([object("ConfigMap shop/keptnfn-a", { data: { code: "old" } })]);
    await cluster.settle(script("shop/a", { deno: { inline: { code: "new" } } }));
    expect(await cluster.get("ConfigMap shop/keptnfn-a")).toMatchObject({
      data: { code: "new" },
      metadata: { ownerReferences: [{ kind: "KeptnTaskDefinition" }] },
    });
    expect(cluster.all("KeptnTaskDefinition")[0].status).toEqual({ function: { configMap: "keptnfn-a" } });
  });

  test.each([{ inline: { code: "shared" } }, { configMapRef: { name: "theirs" } }])(
    "code from the Keptn namespace's %j is copied beside the Job, and goes with the task",
    async (deno) => {
      const theirs = object("ConfigMap keptn-system/theirs", { data: { code: "shared" } });
      const cluster = await settled([theirs, script("keptn-system/a", { deno }), web("1", { pre: "a" })]);
      const copy = `ConfigMap shop/${cluster.all("Job")[0].spec.template.spec.volumes[0].configMap.name}`;
      expect((await cluster.get(copy)).data).toEqual({ code: "shared" });
      cluster.remove("KeptnTask");
      expect(await cluster.get(copy)).toBeUndefined();
    },
  );

  test.each([
    [{ deno: { configMapRef: { name: "absent" } } }, 'there is no ConfigMap "absent"'],
    [{ deno: { functionRef: { name: "../x" } } }, 'functionRef: there is no KeptnTaskDefinition "../x"'],
    [{ deno: { functionRef: { name: "a" } } }, "it has no inline code"],
    [{ deno: {}, python: {} }, "Only one of Container, Python, or Deno"],
    [{ container: { name: "c" }, timeout: "0 minutes" }, 'spec.timeout: "0 minutes" is not a duration'],
  ])("the definition %j holds the pod and says why", async (spec, why) => {
    const cluster = await settled([script("shop/a", spec), web("1", { pre: "a" })]);
    expect([cluster.pods(), cluster.all("Job")]).toEqual([["1 held"], []]);
    expect(cluster.events()).toContainEqual(expect.stringContaining(why));
  });
});

describe("evaluations", () => {
  const evaluated = (objectives, spec, ...metrics) =>
    settled([...metrics, evaluation("e", objectives, spec), web("1", { preEval: "e" })]);
  const progress = (cluster) =>
    cluster.all("KeptnEvaluation").map(({ status }) => `${status.retryCount} ${status.overallStatus}`)[0];

  test.each([
    ["4", ">1", "Succeeded", "value '4' met objective '>1'"],
    ["-1e-3", "<0", "Succeeded", "met"],
    ["+Inf", ">1", "Succeeded", "met"],
    ["1", ">1", "Failed", "value '1' did not meet objective '>1'"],
    ["NaN", "<1", "Failed", "did not meet"],
    [" ", "<1", "Failed", "did not meet"],
    ["", "<1", "Failed", "empty value for: m"],
    ...[">=5", "> 5", "=9", "<", ""].map((target) => ["9", target, "Failed", "is not < or > followed directly"]),
  ])("%j against %j has %s", async (value, target, status, message) => {
    const cluster = await evaluated([["m", target]], {}, metric("keptn-system/m", value));
    expect(cluster.all("KeptnEvaluation")[0].status.evaluationStatus.m).toEqual({
      value,
      status,
      message: expect.stringContaining(message),
    });
  });

  test("attempts keep their interval, and the failure comes one interval after the last", async () => {
    const cluster = await evaluated([["absent", ">1"]], { retries: 2, retryInterval: "10s" });
    const seen = [];
    for (const seconds of [9.9, 500, 9.9, 0.1]) {
      await cluster.after(seconds);
      seen.push(progress(cluster));
    }
    expect(seen).toEqual(["1 Progressing", "2 Progressing", "2 Progressing", "2 Failed"]);
    expect(cluster.events()).toContainEqual(said(/^KeptnEvaluation Warning MetricUnavailable: .*"absent" not found/));
  });

  test("an interval of months is waited out", async () => {
    const cluster = await evaluated([["absent", ">1"]], { retryInterval: "9000h" });
    expect((await cluster.reconcile()).wakeAt - cluster.now).toBe(9000 * 3_600_000);
  });

  test("an objective that has passed stays passed, and a pass on the last attempt counts", async () => {
    const cluster = await evaluated(
      [
        ["a", ">1"],
        ["b", ">1"],
      ],
      { retries: 2 },
      metric("a", "2"),
      metric("b", "0"),
    );
    await cluster.after(5, metric("a", "0"), metric("b", "2"));
    await cluster.after(60);
    expect([progress(cluster), cluster.pods()]).toEqual(["2 Succeeded", ["1 released"]]);
  });

  test("both ends of a range must hold at one time", async () => {
    const cluster = await evaluated(
      [
        ["m", ">5"],
        ["m", "<9"],
      ],
      {},
      metric("m", "1"),
    );
    await cluster.after(5, metric("m", "10"));
    expect(progress(cluster)).toBe("2 Progressing");
    await cluster.after(5, metric("m", "7"));
    expect(progress(cluster)).toBe("3 Succeeded");
  });
});

describe("pruning", () => {
  async function afterFourVersions(settings) {
    const cluster = await settled([task("a")], settings);
    for (const version of "1234") await cluster.after(1, web(version, { pre: "a" }));
    cluster.remove("Pod", ({ metadata }) => "23".includes(metadata.annotations["keptn.sh/version"]));
    for (const pod of cluster.all("Pod")) cluster.client.put({ ...pod, spec: { ...pod.spec, nodeName: "node" } });
    await cluster.settle();
    return cluster;
  }

  test("is off by default", async () => {
    expect((await afterFourVersions({})).all("KeptnWorkloadVersion")).toHaveLength(4);
  });

  test("keeps the newest, and any that a running pod uses", async () => {
    const cluster = await afterFourVersions({ SLUICE_KEEP_VERSIONS: "2" });
    const versions = (kind) =>
      cluster
        .all(kind)
        .map(({ spec }) => spec.version ?? spec.context.workloadVersion)
        .join("");
    expect(["KeptnWorkloadVersion", "KeptnAppVersion", "KeptnTask"].map(versions)).toEqual(["134", "134", "134"]);
  });

  test("keeps the last version that was deployed, while newer ones fail", async () => {
    const cluster = await settled([task("bad", "false"), web("1")], { SLUICE_KEEP_VERSIONS: "1" });
    cluster.remove("Pod");
    await cluster.after(1, web("2", { pre: "bad" }));
    expect(cluster.names("KeptnWorkloadVersion")).toEqual(["web-web-1", "web-web-2"]);
  });

  test("keeps the version that was rolled back to, even with no pods", async () => {
    const cluster = await afterFourVersions({ SLUICE_KEEP_VERSIONS: "1" });
    await cluster.after(1, web("1", { pre: "a" }));
    cluster.remove("Pod");
    await cluster.settle();
    expect(cluster.names("KeptnWorkloadVersion")).toEqual(["web-web-1", "web-web-4"]);
  });
});

test.each([
  [["Web_App", "V1_2.3"], "web-app-v1-2.3"],
  [["a".repeat(200), "b".repeat(200), "1"], `${"a".repeat(80)}-${"b".repeat(170)}-1`],
  [["web", "1.0.0+build.7"], said(/^web-1\.0\.0-build\.7-[0-9a-f]{8}$/)],
])("the name of %j", (parts, name) => {
  expect(keptnName(...parts)).toEqual(name);
});

test.each([
  ["5m", "5m0s"],
  ["90s", "1m30s"],
  ["1.5h", "1h30m0s"],
  ["250ms", "250ms"],
  ["1500ms", "1.5s"],
  ["0", "0s"],
])("the duration %s is stored as %s", (text, stored) => {
  expect(formatDuration(durationMs(text))).toBe(stored);
});
