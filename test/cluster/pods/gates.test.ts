import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { onCluster } from "../../support/cluster.ts";
import { sluice } from "../../support/command.ts";
import {
  describeEvent,
  evaluation,
  GATE,
  keys,
  metric,
  optedIn,
  podStates,
  task,
  web,
  workload,
} from "../../support/gates/keptn.ts";
import { object } from "../../support/objects.ts";

const settings = { POD_NAMESPACE: "kuadrant-system", PROMOTION_TASKS_ENABLED: "true", SLUICE_KEEP_VERSIONS: "1" };

onCluster(
  "gates",
  (cluster) => {
    const pods = async () => podStates(await cluster.list("Pod", "shop"));
    const events = async () => (await cluster.list("Event", "shop")).map(describeEvent);
    const states = async (kind) =>
      (await cluster.list(kind)).map(({ spec, status }) => `${spec.version} ${status?.status}`);
    const created = (kind) => cluster.writes().filter((change) => change.startsWith(`created ${kind} `));
    // A reconcile that was under way when the last test was cleared away may have made some of its objects again.
    beforeEach(async () => {
      await cluster.resync();
      await cluster.clear();
    });

    test("every kind of check runs once, at both levels, and other gates stay", async () => {
      const [before, cpus] = [created("Job").length, metric("cpus", "0")];
      await cluster.apply(
        optedIn(),
        task("quick", "true", { ttlSecondsAfterFinished: 0 }),
        object("KeptnTaskDefinition kuadrant-system/shared", { spec: { deno: { inline: { code: "1" } } } }),
        cpus,
        evaluation("room", [["cpus", ">1"]], { retries: 1000, retryInterval: "200ms" }),
        object("KeptnAppContext shop/web", { spec: { preDeploymentTasks: ["quick"], promotionTasks: ["quick"] } }),
        web(
          "1.0+a",
          { pre: "quick, shared", preEval: "room", post: "quick" },
          { replicas: 3, pod: { schedulingGates: [{ name: "a.b/quota" }] } },
        ),
      );
      await expect.poll(async () => (await cluster.list("KeptnEvaluation"))[0]?.status?.retryCount).toBeGreaterThan(1);
      expect(await pods()).toEqual(Array(3).fill("1.0+a held"));

      await cluster.patch("KeptnMetric shop/cpus", { status: metric("cpus", "4").status }, { subresource: "/status" });
      await expect.poll(pods).toEqual(Array(3).fill("1.0+a released"));
      for (const { metadata, spec } of (await cluster.list("Pod", "shop")).filter((pod) => pod.metadata.labels.app)) {
        expect([spec.schedulingGates, metadata.annotations["keptn.sh/scheduling-gate-removed"]]).toEqual([
          [{ name: "a.b/quota" }],
          "true",
        ]);
        await cluster.patch(`Pod shop/${metadata.name}`, { spec: { schedulingGates: null } });
      }
      await expect.poll(() => states("KeptnAppVersion")).toEqual(["1.0+a Succeeded"]);
      await cluster.expectRest();
      expect([created("Job").length - before, (await cluster.get("ConfigMap shop/keptnfn-shared")).data]).toEqual([
        5,
        { code: "1" },
      ]);
    });

    test("a failed check holds a StatefulSet's next version through a restart, until it is tried again", async () => {
      const db = (version, pre) => workload("db", keys({ workload: "db", version, pre }), { kind: "StatefulSet" });
      await cluster.apply(optedIn(), task("migrate", "false"), db("1"));
      await expect.poll(() => states("KeptnWorkloadVersion")).toEqual(["1 Succeeded"]);
      await cluster.apply(db("2", "migrate"));
      await expect
        .poll(events)
        .toContainEqual(expect.stringMatching(/^Pod Warning Held: .*db-db-2 failed.*backoff limit/));
      await cluster.startSluice(settings);
      await cluster.expectRest();
      expect(await pods()).toEqual(["2 held"]);

      await cluster.apply(task("migrate"));
      await cluster.delete("KeptnWorkloadVersion shop/db-db-2");
      await expect.poll(pods).toEqual(["2 released"]);
      // Version 1 has no pod left, so it is pruned.
      await expect.poll(() => states("KeptnWorkloadVersion")).toEqual(["2 Succeeded"]);
    });

    test("a rollback frees a StatefulSet, and a failed version holds no replacement of a Deployment's pod", async () => {
      const db = (version, pre) => workload("db", keys({ workload: "db", version, pre }), { kind: "StatefulSet" });
      const api = (version, pre) =>
        workload("api", { version }, { metadata: { annotations: keys({ workload: "api", version, pre }) } });
      const deploy = (...objects) => Promise.all(objects.map((one) => cluster.sandbox.apply(one)));
      await deploy(optedIn(), task("migrate"), task("bad", "false"));
      await deploy(db("1", "migrate"), api("a", "migrate"));
      await expect.poll(() => states("KeptnAppVersion")).toEqual(["a Succeeded", "1 Succeeded"]);
      await deploy(db("2", "bad"), api("b", "bad"));
      await expect
        .poll(() => states("KeptnAppVersion"))
        .toEqual(["a Succeeded", "b Failed", "1 Succeeded", "2 Failed"]);
      const jobs = created("Job").length;

      const healthy = (await cluster.list("Pod", "shop")).find(({ metadata }) => metadata.annotations?.version === "a");
      await cluster.delete(healthy);
      await deploy(db("1", "migrate"));
      await expect.poll(pods).toEqual(["1 released", "a released", "b held"]);
      await deploy(api("a", "migrate"));
      await expect.poll(pods).toEqual(["1 released", "a released"]);
      await cluster.expectRest();
      expect(created("Job").length).toBe(jobs);
    });

    test("retry and release need the right to patch a version, and a release is on record", async () => {
      const as = async (verbs) => {
        const subjects = [{ kind: "ServiceAccount", name: "on-call", namespace: "kuadrant-system" }];
        const rules = [
          { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] },
          { apiGroups: ["*"], resources: ["keptnworkloadversions"], verbs },
        ];
        const apiVersion = "rbac.authorization.k8s.io/v1";
        await cluster.apply(
          object("ServiceAccount kuadrant-system/on-call", { apiVersion: "v1" }),
          object("Role shop/on-call", { apiVersion, rules }),
          object("RoleBinding shop/on-call", { apiVersion, subjects, roleRef: { kind: "Role", name: "on-call" } }),
        );
        const file = join(cluster.sandbox.plane.folder, "on-call.kubeconfig");
        cluster.sandbox.plane.writeKubeconfig(file, await cluster.tokenOf("on-call"));
        return (...words) => sluice([`--kubeconfig=${file}`, ...words, "-n", "shop"]);
      };
      const failures = async () =>
        (await cluster.list("KeptnTask")).filter(({ status }) => status?.status === "Failed").length;
      await cluster.apply(optedIn(), task("bad", "false"), web("1", { pre: "bad" }));
      await expect.poll(() => states("KeptnAppVersion")).toEqual(["1 Failed"]);

      const reader = await as(["get"]);
      await expect
        .poll(() => reader("release", "deploy/web", "--reason=x"))
        .toMatchObject({ status: 1, stderr: expect.stringContaining("cannot patch") });
      expect(reader("explain", "deploy/web").stdout).toContain("try again: sluice retry kwv/web-web-1 -n shop");
      const onCall = await as(["patch"]);
      await expect
        .poll(() => onCall("retry", "deploy/web").stdout)
        .toBe("asked KeptnWorkloadVersion shop/web-web-1 to try WorkloadPreDeployTasks again\n");
      await expect.poll(failures).toBe(2);
      expect([
        onCall("release", "deploy/web", "--reason= ").stderr,
        onCall("retry", "job/web").stderr,
        await pods(),
      ]).toEqual([
        expect.stringContaining("--reason takes 1 to 400 characters"),
        expect.stringContaining("is not KIND/NAME for one of pod, deployment"),
        ["1 held"],
      ]);

      expect(onCall("release", "kwv/web-web-1", "--reason", "the check is broken").status).toBe(0);
      await expect.poll(pods).toEqual(["1 released"]);
      const user = "system:serviceaccount:kuadrant-system:on-call";
      expect((await cluster.get("KeptnWorkloadVersion shop/web-web-1")).metadata.annotations).toMatchObject({
        "sluice/released-by": user,
        "sluice/released-at": expect.stringMatching(/^20.*Z$/),
        "sluice/release-reason": "the check is broken",
      });
      await expect
        .poll(events)
        .toContainEqual(
          expect.stringMatching(`^KeptnWorkloadVersion Warning ReleasedByHand: ${user} .*: the check is broken$`),
        );
    });

    test("a missing definition is not polled for, and wakes its pod from the Keptn namespace", async () => {
      await cluster.apply(optedIn(), web("1", { pre: "shared" }));
      await expect
        .poll(events)
        .toContainEqual(expect.stringMatching(/^Pod Warning Held: .*no KeptnTaskDefinition "shared"/));
      await cluster.expectRest();
      expect(cluster.log().findLast((line) => line.function === "gates" && line.outcome)).not.toHaveProperty("next");
      await cluster.apply(task("kuadrant-system/shared"));
      await expect.poll(pods).toEqual(["1 released"]);
    });

    test("a Job that the API server refuses is named in an Event, and runs once its definition is mended", async () => {
      await cluster.apply(
        optedIn(),
        task("check", "true", { container: { name: "no-image" } }),
        web("1", { pre: "check" }),
      );
      await expect
        .poll(events)
        .toContainEqual(expect.stringMatching(/^KeptnTask Warning WriteFailed: .*image: Required value/));
      const [pod] = await cluster.list("Pod", "shop");
      expect(pod.spec.schedulingGates).toEqual([{ name: GATE }]);
      await cluster.apply(task("check"));
      await expect.poll(pods).toEqual(["1 released"]);
    });

    test("a rollout of 60 pods costs one write a pod and one run of its check", async () => {
      const writes = () => cluster.log().reduce((sum, line) => sum + (line.writes ?? 0), 0);
      const before = writes();
      await cluster.apply(optedIn(), task("check"), web("1", { pre: "check" }, { replicas: 60 }));
      await expect.poll(() => states("KeptnAppVersion")).toEqual(["1 Succeeded"]);
      await cluster.expectRest();
      expect([await pods(), (await cluster.list("Job")).length]).toEqual([Array(60).fill("1 released"), 1]);
      expect(writes() - before).toBeLessThan(60 + 30);
    });
  },
  { settings, servesWebhook: true },
);
