import fc from "fast-check";
import { expect, test } from "vitest";
import { isObjectName } from "../../../shared/api/names.ts";
import { ApiError } from "../../../shared/kube/client.ts";
import { evaluation, isGated, keys, metric, task, workload } from "../../support/gates/keptn.ts";
import { MemoryGates } from "../../support/gates/memory-gates.ts";
import { object } from "../../support/objects.ts";
import { check } from "../../support/properties.ts";

/** What each version declares, and what a pod of it must come to. `1_0` and `1-0` share an object name. */
const VERSIONS = {
  "1_0": { checks: { pre: "good" } },
  "1-0": { checks: { pre: "good,bad" }, heldBy: "pre-bad" },
  2: { checks: { pre: "good,other", preEval: "met", post: "bad" } },
  3: { checks: { pre: "good", preEval: "unmet" }, heldBy: "pre-eval-unmet" },
  4: { checks: { pre: "absent" }, heldBy: '"absent"' },
  5: { checks: {} },
};

/** One app for each, but for the two of `store`. The check of `blocked` fails. */
const WORKLOADS = { solo: undefined, api: "store", web: "store", blocked: undefined };
const APP_CHECKS = { client: "good", blocked: "bad" };

const FIXTURES = [
  ...["good", "other", "bad"].map((name) => task(name, name)),
  metric("load", "4"),
  evaluation("met", [["load", ">1"]]),
  evaluation("unmet", [["load", ">9"]], { retries: 2 }),
  ...Object.entries(APP_CHECKS).map(([app, check]) =>
    object(`KeptnAppContext shop/${app}`, { spec: { preDeploymentTasks: [check] } }),
  ),
];

/** Watches every write, and knows from the Jobs that it ended itself which checks have really passed. */
class Referee extends MemoryGates {
  standIns = [];
  runs = [];
  passed = new Set();
  violations = [];

  constructor() {
    super();
    const write = this.client.write.bind(this.client);
    this.client.write = async (one) => {
      const stored = await write(one);
      if (stored?.kind === "Job" && one.action === "create")
        this.runs.push(this.#ownerOf(stored) + this.#checkOf(stored));
      if (stored?.kind === "Pod" && !isGated(stored)) this.#judgeRelease(stored);
      return stored;
    };
  }

  #ownerOf(job) {
    const owner = this.all("KeptnTask").find(({ metadata }) => metadata.uid === job.metadata.ownerReferences[0].uid);
    return owner.metadata.ownerReferences[0].uid;
  }

  #checkOf(job) {
    const [{ env, command }] = job.spec.template.spec.containers;
    const { appName, workloadName, workloadVersion, taskType } = JSON.parse(env[0].value);
    return ` ${workloadName ? `${workloadName} ${workloadVersion}` : appName} ${taskType} ${command[0]}`;
  }

  #judgeRelease({ metadata: { name, annotations } }) {
    const [app, workloadName, version] = ["app", "workload", "version"].map((key) => annotations[`keptn.sh/${key}`]);
    const { pre, preEval } = VERSIONS[version].checks;
    const needed = (pre?.split(",") ?? []).map((check) => ` ${app}-${workloadName} ${version} pre ${check}`);
    if (APP_CHECKS[app]) needed.push(` ${app} pre ${APP_CHECKS[app]}`);
    if (preEval === "unmet" || !needed.every((check) => this.passed.has(check))) this.violations.push(name);
  }

  runningJobs = () => this.all("Job").filter(({ status }) => !status);

  finish(job) {
    const isBad = this.#checkOf(job).endsWith("bad");
    if (!isBad) this.passed.add(this.#checkOf(job));
    this.endJob(job, isBad ? "Failed" : "Complete");
  }

  /** A reconcile in which `meddle` gets the write with this number. */
  passMeddling(number, meddle) {
    let writes = 0;
    const { client } = this;
    const write = (one) => (writes++ === number ? meddle(() => client.write(one)) : client.write(one));
    return this.reconcile({ get: client.get.bind(client), list: client.list.bind(client), write });
  }
}

const pick = (items, index) => items.slice(index % items.length).slice(0, 1);
const lost = () => Promise.reject(new ApiError(500, "lost"));

const MOVES = {
  deploy: (cluster, { name, version }) =>
    cluster.put(workload(name, keys({ app: WORKLOADS[name], workload: name, version, ...VERSIONS[version].checks }))),
  deletePod: (cluster, { number }) => pick(cluster.all("Pod"), number).map((pod) => cluster.client.remove(pod)),
  endJob: (cluster, { number }) => pick(cluster.runningJobs(), number).map((job) => cluster.finish(job)),
  cleanUpJobs: (cluster) => cluster.remove("Job", ({ status }) => status),
  wait: (cluster, { number }) => cluster.tick(number * 3),
  reconcile: (cluster) => cluster.reconcile(),
  twoPassesAtOnce: (cluster) => Promise.all([cluster.reconcile(), cluster.reconcile()]),
  passCutOff(cluster, { number }) {
    let writes = 0;
    return cluster.reconcile(cluster.client, () => writes++ >= number);
  },
  writeFails: (cluster, { number }) => cluster.passMeddling(number, lost),
  answerIsLost: (cluster, { number }) => cluster.passMeddling(number, (write) => write().then(lost)),
  passIsOvertaken: (cluster, { number }) =>
    cluster.passMeddling(number, async (write) => {
      await cluster.reconcile();
      for (const job of cluster.runningJobs()) cluster.finish(job);
      await cluster.reconcile();
      return write();
    }),
};

const moves = fc.array(
  fc.record({
    move: fc.constantFrom(...Object.keys(MOVES), "deploy", "deploy", "passCutOff", "passCutOff", "endJob"),
    name: fc.constantFrom(...Object.keys(WORKLOADS)),
    version: fc.constantFrom(...Object.keys(VERSIONS)),
    number: fc.nat(14),
  }),
  { maxLength: 40, size: "max" },
);

test("no pod is released before its checks have passed, none is held without a reason, and no check runs twice", async () => {
  const outcomes = new Set();
  await check(40, moves, async (steps) => {
    const cluster = new Referee();
    await cluster.put(...FIXTURES);
    for (const step of steps) await MOVES[step.move](cluster, step);
    // Only a change or a timer of its own brings a reconcile.
    for (let round = 0; round < 200; round++) {
      const { outcome, wakeAt } = await cluster.reconcile();
      const running = cluster.runningJobs();
      for (const job of running) cluster.finish(job);
      if (outcome !== "unchanged" || running.length > 0) continue;
      if (!wakeAt || cluster.now - Date.parse("2026-01-01") > 600_000) break;
      cluster.now = wakeAt;
    }

    expect(cluster.violations).toEqual([]);
    expect(cluster.runs).toEqual([...new Set(cluster.runs)]);
    expect(cluster.all("Job").flatMap(({ metadata }) => metadata.finalizers ?? [])).toEqual([]);
    for (const pod of cluster.all("Pod")) {
      const { "keptn.sh/workload": name, "keptn.sh/version": version } = pod.metadata.annotations;
      const heldBy = name === "blocked" ? "failed in AppPreDeployTasks" : VERSIONS[version].heldBy;
      outcomes.add(heldBy);
      expect(isGated(pod), pod.metadata.name).toBe(Boolean(heldBy));
      if (!heldBy) continue;
      const { uid } = cluster
        .all("KeptnWorkloadVersion")
        .find(({ spec }) => spec.version === version && spec.workloadName.endsWith(name)).metadata;
      const told = cluster.all("Event").filter((event) => event.involvedObject.uid === uid && event.reason === "Held");
      expect(told.map(({ message }) => message)).toContainEqual(expect.stringContaining(heldBy));
    }
  });
  expect(outcomes.size).toBe(5);
});

test("any app, workload, version and definition give valid names, and a release", async () => {
  const text = fc.oneof(
    fc.string({ minLength: 1, unit: fc.constantFrom(..."aZ09.-_+/:@ é$(") }),
    fc.string({ minLength: 1, unit: "grapheme" }),
    fc.string({ minLength: 70, maxLength: 300, unit: fc.constantFrom(..."aaaaaaaaaab.") }),
  );
  const definition = fc.stringMatching(/^(a{1,60}\.){0,4}b$/, { size: "max" });
  await check(40, text, text, text, definition, async (app, name, version, pre) => {
    const cluster = new MemoryGates();
    const code = object(`KeptnTaskDefinition shop/${pre}`, { spec: { deno: { inline: { code: "1" } } } });
    await cluster.settle(code, workload("w", keys({ app, workload: name, version, pre })));
    await cluster.after(30);
    expect(
      cluster.client
        .all()
        .map(({ metadata }) => metadata.name)
        .filter((made) => !isObjectName(made)),
    ).toEqual([]);
    expect([cluster.names("Job").map((job) => job.length <= 63), cluster.pods()]).toEqual([
      [true],
      [`${version} released`],
    ]);
  });
});
