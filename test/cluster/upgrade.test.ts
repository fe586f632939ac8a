// From an earlier release and back. SLUICE_TEST_PREVIOUS names its checkout, after `npm ci`.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { standInCrds } from "../../scripts/sandbox/stand-ins.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef } from "../../shared/api/object.ts";
import { settingNames } from "../../shared/runtime/settings.ts";
import { isRecord } from "../../shared/util/json.ts";
import { startAws } from "../rigs/aws.ts";
import { documentsOf, helm, NO_AWS } from "../rigs/rigs.ts";
import { onCluster } from "../support/cluster.ts";
import { expectInForce, openShop, shopPolicy } from "../support/data-plane/shop.ts";
import { isGated, keys, optedIn, task, workload } from "../support/keptn.ts";
import { LIMITADOR } from "../support/objects.ts";

const PREVIOUS = process.env.SLUICE_TEST_PREVIOUS ?? "";
const OLD_COMMAND = join(PREVIOUS, "dist", "sluice.js");
const output = (program, ...args) =>
  execFileSync(process.execPath, [program, ...args], { encoding: "utf8", maxBuffer: 2 ** 26 });
const lacking = (before, after) => {
  expect(before.length).toBeGreaterThan(5);
  return before.filter((one) => !after.includes(one));
};

/** Each field of a schema with its type, and each value that an enum allows. */
function fieldsOf(schema, path) {
  if (!isRecord(schema)) return [];
  const inner = { ...schema.properties, "[]": schema.items, "*": schema.additionalProperties };
  const own = [`${path}: ${schema.type}`, ...(schema.enum ?? []).map((value) => `${path} = ${value}`)];
  return [...own, ...Object.entries(inner).flatMap(([key, field]) => fieldsOf(field, `${path}.${key}`))];
}

describe.skipIf(!PREVIOUS)("the previous release", () => {
  test("has no command, flag or choice that is gone", () => {
    const flagsOf = (program) =>
      Array.from(
        output(program, "--help")
          .split("Commands:")[1]
          .split("Examples:")[0]
          .matchAll(/^ {2}([a-z-]+)/gm),
      )
        .filter(([, name]) => name !== "help")
        .flatMap(([, name]) => {
          const help = output(program, name, "--help").split("Examples:")[0];
          return help.match(/(?<=[ ,])--?[a-zA-Z][a-z-]*|"[a-z]+"/g).map((flag) => `${name} ${flag}`);
        });
    expect(lacking(flagsOf(OLD_COMMAND), flagsOf(SLUICE_COMMAND))).toEqual([]);
  });

  test("has no setting that is gone", () => {
    const page = ["reference.md", "reference/settings.md"].map((file) => join(PREVIOUS, "docs", file)).find(existsSync);
    const cells = readFileSync(page, "utf8").match(/^\| `[A-Z_\d]+`[^|]*/gm);
    expect(lacking(cells.join().match(/[A-Z][A-Z_\d]+/g), settingNames)).toEqual([]);
  });

  test("has no CRD field or chart value that is gone", () => {
    const crdFields = (program) =>
      documentsOf(output(program, "crds")).flatMap(({ metadata, spec }) =>
        spec.versions.flatMap(({ name, schema }) => fieldsOf(schema.openAPIV3Schema, `${metadata.name}/${name}`)),
      );
    const values = (root) => fieldsOf(JSON.parse(readFileSync(join(root, "infra/chart/values.schema.json"))), "values");
    expect(lacking(crdFields(OLD_COMMAND), crdFields(SLUICE_COMMAND))).toEqual([]);
    expect(lacking(values(PREVIOUS), values("."))).toEqual([]);
  });

  onCluster(
    "on a cluster and a queue",
    (cluster) => {
      const release = (command, ...args) =>
        helm(
          command,
          ["sluice", ...args],
          command === "rollback" ? {} : { replicas: 0 },
          cluster.sandbox.plane.kubeconfig,
        );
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
          .map((item) => `${formatRef(item)} ${item.metadata.uid}`),
        secrets: (await cluster.list("Secret", "kuadrant-system")).flatMap(({ type, data }) =>
          /helm/.test(type) ? [] : data,
        ),
      });
      const served = async () => {
        const statusOf = async (method, path, body) =>
          `${path} ${(await fetch(cluster.sluice.url + path, { method, body })).status}`;
        const metrics = await (await fetch(`${cluster.sluice.url}/metrics`)).text();
        return [
          ...metrics.match(/^# TYPE .*/gm),
          ...(await Promise.all(["/healthz", "/readyz"].map((path) => statusOf("GET", path)))),
          await statusOf("POST", "/resync", '{"function": "limitador"}'),
          await statusOf("POST", "/batch", '{"messages": []}'),
        ];
      };

      test("is upgraded and rolled back, and no counter, pod or check starts again", { timeout: 300_000 }, async () => {
        const aws = await startAws("moto");
        onTestFinished(async () => {
          await cluster.stopSluice("SIGKILL");
          await aws.stop();
        });
        const urls = await aws.createQueues();
        const sqs = { ...NO_AWS, SLUICE_QUEUE_URL: urls.main };
        release("install", join(PREVIOUS, "infra/chart"));
        await expect.poll(() => cluster.sandbox.client.serves(kinds.Kuadrant)).toBe(true);
        cluster.webhookFlags = await cluster.sandbox.registerWebhook();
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
        const [before, oldRoutes] = [await lasting(), await served()];

        /** One release leaves an edit and a new pod in the queue, and the other takes over. */
        async function handOver(from, to, count, changeChart) {
          await start(from, "watch", sqs);
          await cluster.apply(shopPolicy(count), deploy("passes", count));
          await expect.poll(pods).toContain("passes held");
          await expect.poll(() => aws.depth(urls.main)).toBeGreaterThan(3);
          await cluster.stopSluice();
          changeChart();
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
        await handOver(OLD_COMMAND, SLUICE_COMMAND, 2, () => release("upgrade", "infra/chart"));
        expect(lacking(oldRoutes, await served())).toEqual([]);
        await handOver(SLUICE_COMMAND, OLD_COMMAND, 3, () => release("rollback"));
        expect(await cluster.sandbox.client.serves(kinds.AuthPolicy)).toBe(true);
      });
    },
    { crds: standInCrds, startsSluice: false, needsRigs: true },
  );
});
