// Work is counted as the number of times that the reconcile looks into an object, so no clock is involved.
import { expect, test } from "vitest";
import { keys, task, workload } from "../../support/gates/keptn.ts";
import { MemoryGates } from "../../support/gates/memory-gates.ts";

const PODS_EACH = 2;

/** Takes one app through a rollout, and returns the work of each stage. */
async function rollOut(workloads) {
  const cluster = new MemoryGates({ SLUICE_KEPTN_NAMESPACE: "keptn-system", SLUICE_KEEP_VERSIONS: "1" });
  const { client } = cluster;
  let looks = 0;
  const counted = (object) => {
    const get = (target, field) => {
      looks++;
      return target[field];
    };
    return object && new Proxy(object, { get });
  };
  const counting = {
    get: async (ref) => counted(await client.get(ref)),
    list: async (kind, selector) => (await client.list(kind, selector)).map(counted),
    serves: (kind) => client.serves(kind),
    write: async (write) => counted(await client.write(write)),
  };
  const work = {};
  async function stage(name) {
    looks = 0;
    expect((await cluster.reconcile(counting)).errors).toEqual([]);
    work[name] = looks;
  }

  await cluster.put(task("keptn-system/check", "", { container: undefined, deno: { inline: { code: "1" } } }));
  for (let index = 0; index < workloads; index++) {
    const one = workload(`w${index}`, keys({ app: "shop", workload: `w${index}`, version: "1", pre: "check" }));
    await cluster.put(...Array(PODS_EACH).fill(one));
  }
  await stage("discovery");
  cluster.tick(31);
  await stage("checks");
  expect(cluster.all("Job")).toHaveLength(workloads);
  expect(cluster.all("ConfigMap").map(({ metadata }) => metadata.ownerReferences.length)).toEqual([workloads]);

  for (const job of cluster.all("Job")) cluster.endJob(job);
  await stage("release");
  expect(cluster.pods()).toEqual(Array(workloads * PODS_EACH).fill("1 released"));

  for (const set of cluster.all("ReplicaSet"))
    client.put({ ...set, status: { observedGeneration: 1, availableReplicas: PODS_EACH } });
  await stage("waiting for pods");

  cluster.remove("Pod");
  for (const set of cluster.all("ReplicaSet")) client.put({ ...set, spec: { replicas: 0 } });
  await stage("scaled to zero");
  expect(cluster.all("KeptnWorkloadVersion").map(({ status }) => status.status)).toEqual(
    Array(workloads).fill("Deprecated"),
  );
  return work;
}

test("four times the workloads in one app take at most five times the work, at every stage of a rollout", async () => {
  const small = await rollOut(15);
  const large = await rollOut(60);
  for (const stage of Object.keys(small)) expect.soft(large[stage] / small[stage], stage).toBeLessThan(5);
});
