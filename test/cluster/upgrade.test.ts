// From an earlier release and back. SLUICE_TEST_PREVIOUS names its checkout, after `npm ci`.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { standInCrds } from "../../scripts/sandbox/stand-ins.ts";
import { customResourceDefinitions } from "../../shared/api/crds.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef } from "../../shared/api/object.ts";
import { startAws } from "../rigs/aws.ts";
import { release, SECRET_PATH, secretsOf, sync, webhookPaths } from "../rigs/release.ts";
import { documentsOf, helm, NO_AWS, renderChart } from "../rigs/rigs.ts";
import { onCluster } from "../support/cluster.ts";
import { expectInForce, openShop, shopPolicy } from "../support/data-plane/shop.ts";
import { isGated, keys, optedIn, task, workload } from "../support/gates/keptn.ts";
import { LIMITADOR } from "../support/objects.ts";

const PREVIOUS = process.env.SLUICE_TEST_PREVIOUS ?? "";
const OLD_CHART = join(PREVIOUS, "infra", "chart");
const OLD_COMMAND = join(PREVIOUS, "dist", "sluice.js");

/** As the changelog says. The chart of 0.2 lists the CRDs, and `helm rollback` does not take them back from the Job. */
function goBack(cluster, name) {
  const flags = helm("version", ["--short"]).startsWith("v3") ? [] : ["--force-conflicts"];
  return release(cluster, "upgrade", [name, OLD_CHART, ...flags]);
}

const storedCrds = ({ sandbox }, crds) => Promise.all(crds.map((crd) => sandbox.client.get(crd)));

/** Those of the previous release. A CRD that has been deleted and made again has another uid. */
async function ownCrds(cluster) {
  const printed = execFileSync("node", [OLD_COMMAND, "crds"], { encoding: "utf8", maxBuffer: 2 ** 26 });
  const stored = await storedCrds(cluster, documentsOf(printed));
  return stored.map(({ metadata }) => [metadata.name, metadata.uid, metadata.deletionTimestamp]);
}

describe.skipIf(!PREVIOUS)("the previous release", () => {
  onCluster(
    "on a cluster and a queue",
    (cluster) => {
      async function start(program, command, settings) {
        await cluster.stopSluice();
        const environment = { ...settings, KUBECONFIG: await cluster.kubeconfigOf("sluice") };
        cluster.sluice = await cluster.sandbox.startSluice(
          environment,
          [command, ...cluster.webhookFlags],
          undefined,
          program,
        );
      }
      const deploy = (name, replicas) =>
        workload(name, keys({ workload: name, version: "1", pre: name }), { replicas });
      const pods = async () =>
        (await cluster.list("Pod", "shop"))
          .filter(({ metadata }) => metadata.labels.app)
          .map((pod) => `${pod.metadata.labels.app} ${isGated(pod) ? "held" : "released"}`)
          .sort();
      /** Limitador keeps a counter for as long as its pod runs, and its limit changes in nothing but the count. */
      const lasting = async () => ({
        limits: (await cluster.get(LIMITADOR)).spec.limits.map(({ max_value, ...identity }) => identity),
        template: (await cluster.get("Deployment kuadrant-system/limitador-limitador")).spec.template,
        objects: (
          await Promise.all([cluster.list("Pod", "kuadrant-system"), cluster.list("Job"), cluster.list("KeptnTask")])
        )
          .flat()
          .filter(({ metadata }) => !metadata.name.startsWith("sluice-"))
          .map((item) => `${formatRef(item)} ${item.metadata.uid}`),
        crds: await ownCrds(cluster),
      });

      test("is upgraded and brought back, and no counter, pod or check starts again", {
        timeout: 600_000,
      }, async () => {
        const aws = await startAws("moto");
        onTestFinished(async () => {
          await cluster.stopSluice("SIGKILL");
          await aws.stop();
        });
        const urls = await aws.createQueues();
        const sqs = { ...NO_AWS, SLUICE_QUEUE_URL: urls.main };
        await release(cluster, "install", ["sluice", OLD_CHART]);
        const secrets = await secretsOf(cluster, "sluice", "tls");
        await expect.poll(() => cluster.sandbox.client.serves(kinds.Kuadrant)).toBe(true);
        cluster.webhookFlags = await cluster.sandbox.registerWebhook();
        // As in the chart's registration, since its Job must start while Sluice is stopped.
        const elsewhere = { key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["kuadrant-system"] };
        await cluster.patch("MutatingWebhookConfiguration sandbox", [
          { op: "add", path: "/webhooks/0/namespaceSelector", value: { matchExpressions: [elsewhere] } },
        ]);
        // The chart's own registration names a Service, which nothing serves here.
        const unregister = () => cluster.delete("MutatingWebhookConfiguration sluice");
        await unregister();
        await start(OLD_COMMAND, "run", sqs);
        await openShop(cluster);
        const checks = [task("passes"), task("fails", "false"), task("runs", "sleep")];
        await cluster.apply(optedIn(), ...checks, ...checks.map(({ metadata }) => deploy(metadata.name, 1)));
        await expect.poll(pods).toEqual(["fails held", "passes released", "runs held"]);
        await expect
          .poll(async () => (await cluster.list("KeptnTask")).map(({ status }) => status?.status).sort())
          .toEqual(["Failed", "Progressing", "Succeeded"]);
        const before = await lasting();

        /** One release leaves an edit and a new pod in the queue, and the other takes over. */
        async function handOver(from, to, count, changeChart) {
          await start(from, "watch", sqs);
          await cluster.apply(shopPolicy(count), deploy("passes", count));
          await expect.poll(pods).toContain("passes held");
          await expect.poll(() => aws.depth(urls.main)).toBeGreaterThan(3);
          await cluster.stopSluice();
          await changeChart();
          expect(await secretsOf(cluster, "sluice", "tls")).toEqual(secrets);
          await unregister();
          await start(to, "run", sqs);
          await expectInForce(cluster, count);
          await expect.poll(pods).toEqual(["fails held", ...Array(count).fill("passes released"), "runs held"]);
          await expect.poll(() => aws.depth(urls.main), { timeout: 60_000 }).toBe(0);
          const errors = cluster.log().filter(({ level }) => level === "error");
          // The older release turns the messages for a function that it lacks into dead letters.
          const unknown = errors.filter(({ error }) => to === OLD_COMMAND && /there is none named/.test(error));
          expect([await lasting(), await aws.depth(urls.mainDead), errors]).toEqual([before, unknown.length, unknown]);
        }
        await handOver(OLD_COMMAND, SLUICE_COMMAND, 2, () => release(cluster, "upgrade", ["sluice", "infra/chart"]));
        await handOver(SLUICE_COMMAND, OLD_COMMAND, 3, async () => {
          await goBack(cluster, "sluice");
          // As the changelog says, since 0.2 would freeze the gateway.
          const at = "/spec/pluginConfig";
          await cluster.patch("WasmPlugin shop/kuadrant-gw", [
            { op: "move", from: `${at}/actionSets`, path: `${at}/discarded` },
          ]);
        });
      });
    },
    { crds: standInCrds, startsSluice: false, needsRigs: true },
  );

  onCluster(
    "with only its chart",
    (cluster) => {
      test("by Helm: later upgrades keep the CRDs and the secrets, and bring the CRDs up to date", {
        timeout: 300_000,
      }, async () => {
        const [crd] = customResourceDefinitions();
        const kept = async () => [await ownCrds(cluster), await secretsOf(cluster, "real-sluice", "tls")];
        await release(cluster, "install", ["real", OLD_CHART]);
        const before = await kept();
        await cluster.patch(formatRef(crd), { spec: { names: { categories: ["outdated"] } } });
        for (const chart of ["infra/chart", "infra/chart"]) {
          await release(cluster, "upgrade", ["real", chart]);
          expect([await kept(), await webhookPaths(cluster, "real-sluice")]).toEqual([before, [SECRET_PATH]]);
        }
        expect((await cluster.sandbox.client.get(crd)).spec.names.categories).toBeUndefined();
        expect(await storedCrds(cluster, customResourceDefinitions())).not.toContain(undefined);
        await goBack(cluster, "real");
        expect([await kept(), await webhookPaths(cluster, "real-sluice")]).toEqual([before, ["/mutate-v1-pod"]]);
      });

      test("by `helm template`: the new chart renders every lasting object of the old, and keeps what its Job made", async () => {
        const kept = async () => [await ownCrds(cluster), await secretsOf(cluster, "sluice", "webhook")];
        const old = documentsOf(helm("template", ["sluice", OLD_CHART], { replicas: 0 }));
        await sync(cluster, old, OLD_COMMAND);
        const before = await kept();
        const rendered = renderChart({ replicas: 0 });
        const pruned = old.filter((item) => !rendered.map(formatRef).includes(formatRef(item)));
        await sync(cluster, rendered);
        expect([await kept(), pruned.filter(({ kind }) => kind !== "Job")]).toEqual([before, []]);
        expect(await webhookPaths(cluster, "sluice")).toEqual([SECRET_PATH]);
      });
    },
    { crds: [], startsSluice: false, needsRigs: true },
  );
});
