// Random histories of a namespace. The model knows what each manifest named and which Jobs it let pass, and nothing of Sluice's state.
import fc from "fast-check";
import { expect, test } from "vitest";
import { isReady } from "../../../shared/api/conditions.ts";
import { formatRef } from "../../../shared/api/object.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { isGated, keys, task, workload } from "../../support/gates/keptn.ts";
import { BROKEN_IMAGE, RollingGates, revisionOf } from "../../support/gates/workload-controllers.ts";
import { object } from "../../support/objects.ts";
import { check } from "../../support/properties.ts";

const VERSIONS = {
  1: { pre: ["migrate"] },
  2: { pre: ["migrate", "scan"], post: "smoke" },
  3: { pre: [], post: "smoke" },
  4: { pre: ["scan"], post: "smoke", image: BROKEN_IMAGE },
};

/** `worker` has the name and version of `api`, as in a Helm chart, and one check more. */
const WORKLOADS = {
  solo: { kind: "Deployment", app: "solo", workload: "solo", hasKeysOnParent: true },
  db: { kind: "StatefulSet", app: "db", workload: "db" },
  api: { kind: "Deployment", app: "store", workload: "api" },
  worker: { kind: "Deployment", app: "store", workload: "api", extra: ["drain"] },
  web: { kind: "Deployment", app: "store", workload: "web", hasKeysOnParent: true },
  cache: { kind: "StatefulSet", app: "store", workload: "cache" },
};

const WORKLOAD_TASKS = ["migrate", "scan", "smoke", "drain"];

const FIXTURES = [
  ...[...WORKLOAD_TASKS, "approve", "announce", "promote"].map((name) => task(name, name)),
  ...["solo", "db", "store"].map((app) =>
    object(`KeptnAppContext shop/${app}`, {
      spec: { preDeploymentTasks: ["approve"], postDeploymentTasks: ["announce"], promotionTasks: ["promote"] },
    }),
  ),
];

const checksOf = (name, version) => [...VERSIONS[version].pre, ...(WORKLOADS[name].extra ?? [])];

function manifest(name, { version, replicas, restarts }) {
  const { kind, app, workload: workloadName, hasKeysOnParent } = WORKLOADS[name];
  const { post, image = "app" } = VERSIONS[version];
  const pre = checksOf(name, version).join() || undefined;
  const declared = keys({ app: app === name ? undefined : app, workload: workloadName, version, pre, post });
  const truth = { name, version, restarts: String(restarts) };
  const made = workload(
    name,
    { ...truth, ...(!hasKeysOnParent && declared) },
    {
      kind,
      replicas,
      metadata: { annotations: hasKeysOnParent ? declared : {} },
      pod: { containers: [{ name: "app", image }] },
    },
  );
  return {
    ...made,
    spec: { ...made.spec, updateStrategy: { type: "RollingUpdate", rollingUpdate: { partition: 0 } } },
  };
}

/** What the manifest of a pod said, whatever the webhook has made of it. */
function truthOf({ metadata: { annotations } }) {
  const { name, version } = annotations;
  const { app, workload: workloadName } = WORKLOADS[name];
  return { name, version, app, id: `${app}-${workloadName} ${version}` };
}

class Model extends RollingGates {
  standIns = [];
  manifests = new Map();
  previous = new Map();
  passed = new Set();
  /** The workload versions that an app's check has passed for, that have failed, and that have had a ready pod. */
  approved = new Set();
  failed = new Set();
  ran = new Set();
  healthy = new Set();
  releasedByHand = new Set();
  deletedVersions = [];
  violations = [];
  seen = new Set();

  constructor() {
    super({ PROMOTION_TASKS_ENABLED: "true" });
    const write = this.client.write.bind(this.client);
    this.client.write = async (one) => {
      const stored = await write(one);
      if (stored?.kind === "Job" && one.action === "create") this.#judgeJob(stored);
      if (stored?.kind === "Pod" && !isGated(stored)) this.#judgeRelease(stored);
      if (stored?.kind.endsWith("Version") && stored.status?.status === "Succeeded") this.#judgeRan(stored);
      if (stored?.status?.status === "Deprecated") this.seen.add(`deprecated ${stored.kind}`);
      if (one.action === "delete" && one.observed.kind === "Pod") this.seen.add("replaced pod");
      return stored;
    };
  }

  async edit(name, changes) {
    const edited = { replicas: 1, restarts: 0, ...this.manifests.get(name), ...changes };
    if (!edited.version) return;
    if (edited.version !== this.manifests.get(name)?.version)
      this.previous.set(name, this.manifests.get(name)?.version);
    this.manifests.set(name, edited);
    await this.put(manifest(name, edited));
  }

  async runControllers() {
    const changed = await super.runControllers();
    for (const { name, version, id } of this.all("Pod").filter(isReady).map(truthOf)) {
      this.ran.add(id);
      if (!this.releasedByHand.has(id)) this.healthy.add(`${name} ${version}`);
    }
    return changed;
  }

  /** The check that a Job runs, and the workload versions that it speaks for. */
  #subjectOf(job) {
    const ownerOf = ({ metadata }) =>
      this.client.all().find((one) => one.metadata.uid === metadata.ownerReferences[0].uid);
    const task = ownerOf(job);
    const version = ownerOf(task);
    const check = `${this.#idsIn(version)} ${task.spec.taskDefinition}`;
    return { check, version, type: task.spec.checkType };
  }

  #idsIn({ spec: { workloadName, appName, version, workloads } }) {
    return workloads?.map((one) => `${appName}-${one.name} ${one.version}`) ?? [`${workloadName} ${version}`];
  }

  #judgeJob(job) {
    const { check, version, type } = this.#subjectOf(job);
    this.seen.add(`${type} task`);
    if (this.passed.has(check)) this.violations.push(`${check} ran again`);
    if (type !== "pre") this.#judgeRan(version);
  }

  #judgeRan(version) {
    const unseen = this.#idsIn(version).filter((id) => !this.ran.has(id));
    if (unseen.length > 0) this.violations.push(`${formatRef(version)} went on, though ${unseen} never ran`);
  }

  #judgeRelease(pod) {
    const { name, version, id } = truthOf(pod);
    if (this.releasedByHand.has(id)) return void this.seen.add("released by hand");
    const open = checksOf(name, version).filter((one) => !this.passed.has(`${id} ${one}`));
    if (!this.approved.has(id)) open.push("approve");
    if (open.length > 0) this.violations.push(`a pod of ${name} ${version} was released before ${open}`);
  }

  runningJobs = () => this.all("Job").filter(({ status, metadata }) => !status && !metadata.deletionTimestamp);

  finish(job, passes) {
    const { check, version, type } = this.#subjectOf(job);
    if (passes) this.passed.add(check);
    for (const id of type === "pre" ? this.#idsIn(version) : []) {
      if (!passes) this.failed.add(id);
      else if (check.endsWith("approve")) this.approved.add(id);
    }
    this.endJob(job, passes ? "Complete" : "Failed");
  }

  /** Deleting a version asks for all its checks again. */
  forget(version) {
    const [id] = this.#idsIn(version);
    for (const check of WORKLOAD_TASKS) this.passed.delete(`${id} ${check}`);
    for (const name of Object.keys(WORKLOADS)) {
      if (`${WORKLOADS[name].app}-${WORKLOADS[name].workload}` === version.spec.workloadName)
        this.healthy.delete(`${name} ${version.spec.version}`);
    }
    this.client.remove(version);
  }

  /** Lets the Jobs pass and a minute go by, until nothing changes. */
  async rest() {
    for (let quiet = 0, rounds = 0; quiet < 2; rounds++) {
      if (rounds > 100) throw new Error("the namespace never comes to rest");
      const changes = (await this.settle()).flatMap((reconcile) => [...reconcile.changes, ...reconcile.errors]);
      const running = this.runningJobs();
      for (const job of running) this.finish(job, true);
      quiet = changes.length + running.length === 0 ? quiet + 1 : 0;
      if (quiet > 0) this.tick(31);
    }
  }

  /** The apps whose workloads all run as their manifests say, but whose newest version says otherwise. */
  unfinishedApps() {
    const runs = ([name, { version, replicas }]) => {
      const pods = this.all("Pod").filter((pod) => truthOf(pod).name === name);
      const isDue = (pod) => isReady(pod) && truthOf(pod).version === version;
      return replicas > 0 && pods.length === replicas && pods.every(isDue);
    };
    return [...groupBy(this.manifests, ([name]) => WORKLOADS[name].app)].flatMap(([app, manifests]) => {
      const newest = this.all("KeptnAppVersion").findLast(({ spec }) => spec.appName === app);
      const wanted = manifests.map(([name, { version }]) => `${app}-${WORKLOADS[name].workload} ${version}`);
      // A workload follows its newest pod, which can be that of a sibling at another version that has gone since.
      wanted.push(...this.deletedVersions);
      const isDone = newest?.status.status === "Succeeded" && this.#idsIn(newest).every((id) => wanted.includes(id));
      return manifests.every(runs) && !isDone ? `${newest?.metadata.name} ${JSON.stringify(newest?.status)}` : [];
    });
  }

  held = () => this.all("Pod").filter(isGated).map(truthOf);
}

const pick = (items, index) => items.slice(index % items.length).slice(0, 1);
const hasFailed = ({ status }) => status?.status === "Failed";

const MOVES = {
  deploy: (model, { name, version }) => model.edit(name, { version }),
  rollBack: (model, { name }) => model.previous.get(name) && model.edit(name, { version: model.previous.get(name) }),
  scale: (model, { name, number }) => model.edit(name, { replicas: number % 3 }),
  restart: (model, { name, number }) => model.edit(name, { restarts: number }),
  evict: (model, { number }) => pick(model.all("Pod"), number).map((pod) => model.client.remove(pod)),
  /** As `revisionHistoryLimit` does: only ReplicaSets that are old and empty, once a rollout is complete. */
  prune(model) {
    for (const deployment of model.all("Deployment")) {
      const sets = model.owned("ReplicaSet", deployment);
      const [active, ...more] = sets.filter(({ spec }) => spec.replicas > 0);
      if (more.length > 0 || !(active?.status?.availableReplicas >= deployment.spec.replicas)) continue;
      if (revisionOf(active) !== revisionOf(deployment)) continue;
      for (const set of sets) if (set !== active) model.client.remove(set);
    }
  },
  deleteSibling(model) {
    if (!model.all("Pod").some((pod) => truthOf(pod).name === "api" && isReady(pod))) return;
    model.deletedVersions.push(
      ...model
        .all("Pod")
        .map(truthOf)
        .flatMap(({ name, id }) => (name === "worker" ? id : [])),
    );
    model.manifests.delete("worker");
    model.remove("Deployment", ({ metadata }) => metadata.name === "worker");
  },
  pass: (model, { number }) => pick(model.runningJobs(), number).map((job) => model.finish(job, true)),
  fail: (model, { number }) => pick(model.runningJobs(), number).map((job) => model.finish(job, false)),
  retry: (model, { name }) => model.manifests.has(name) && model.retry(`${WORKLOADS[name].kind} shop/${name}`),
  /** A deleted version is made again only for a held pod. */
  retryByDeleting(model, { number }) {
    const holds = ({ spec }) => model.held().some(({ id }) => id === `${spec.workloadName} ${spec.version}`);
    const failed = model.all("KeptnWorkloadVersion").filter((version) => hasFailed(version) && holds(version));
    for (const version of pick(failed, number)) model.forget(version);
  },
  async release(model, { number }) {
    for (const pod of pick(model.all("Pod").filter(isGated), number)) {
      if (!(await model.release(formatRef(pod), "urgent"))) model.releasedByHand.add(truthOf(pod).id);
    }
  },
  cleanUpJobs: (model) => model.remove("Job", ({ status }) => status),
  wait: (model, { number }) => model.tick(number * 30),
  crash(model, { number }) {
    let writes = 0;
    return model.reconcile(model.client, () => writes++ >= number);
  },
};

/** How far the cluster gets before the next move. */
const PACES = {
  none: () => undefined,
  controllers: (model) => model.runControllers(),
  oneRound: async (model) => [await model.runControllers(), await model.reconcile()],
  toTheChecks: async (model) => [await model.settle(), await model.after(30)],
  pastOneCheck: async (model) => [
    await PACES.toTheChecks(model),
    MOVES.pass(model, { number: 0 }),
    await model.settle(),
  ],
  toTheEnd: (model) => model.rest(),
};

const FREQUENT = ["deploy", "deploy", "deploy", "deploy", "rollBack", "rollBack", "fail", "fail", "evict", "retry"];

/** A history keeps to a few workloads, so that its moves meet. */
const histories = fc
  .constantFrom(["solo"], ["db"], ["api", "worker"], ["api", "web"], ["api", "worker", "web", "cache"])
  .chain((names) =>
    fc.array(
      fc.record({
        move: fc.constantFrom(...Object.keys(MOVES), ...FREQUENT),
        pace: fc.constantFrom(...Object.keys(PACES), "toTheChecks"),
        name: fc.constantFrom(...names),
        version: fc.constantFrom(...Object.keys(VERSIONS)),
        number: fc.nat(11),
      }),
      { maxLength: 30, size: "max" },
    ),
  );

test("no pod starts unchecked, no passed check runs again, nothing that never ran is promoted, and nothing healthy stays held", async () => {
  const seen = new Set();
  await check(60, histories, async (steps) => {
    const model = new Model();
    await model.put(...FIXTURES);
    for (const step of steps) {
      await MOVES[step.move](model, step);
      await PACES[step.pace](model);
    }
    await model.rest();
    const isExcused = ({ name, version, id }) => model.failed.has(id) && !model.healthy.has(`${name} ${version}`);
    expect(
      model.held().filter((pod) => !isExcused(pod)),
      "held without a failed check",
    ).toEqual([]);

    for (const version of model.all("KeptnWorkloadVersion")) await model.retry(formatRef(version));
    await model.rest();
    expect(model.held(), "held after a retry").toEqual([]);
    expect(model.violations).toEqual([]);
    expect(model.unfinishedApps(), "not promoted, though all their pods are ready").toEqual([]);
    for (const one of model.seen) seen.add(one);
  });
  expect([...seen].sort()).toEqual([
    "deprecated KeptnAppVersion",
    "deprecated KeptnWorkloadVersion",
    "post task",
    "pre task",
    "promotion task",
    "released by hand",
    "replaced pod",
  ]);
}, 1_200_000);
