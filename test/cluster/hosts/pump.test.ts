// The watcher, the pump and `sluice serve`, as in the chart's Knative mode and under its ServiceAccounts.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { promisify } from "node:util";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { endProcess, freePort } from "../../../scripts/sandbox/processes.ts";
import { SLUICE_COMMAND } from "../../../scripts/sandbox/sandbox.ts";
import { newMessage } from "../../../shared/queues/message.ts";
import { SqsQueue } from "../../../shared/queues/sqs/sqs-queue.ts";
import { SQS_SERVERS, startAws } from "../../rigs/aws.ts";
import { NO_AWS } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { expectInForce, openShop, shipRelease, shopPolicy } from "../../support/data-plane/shop.ts";
import { provider, query } from "../../support/gates/keptn.ts";
import { localServer } from "../../support/local-server.ts";
import { LIMITADOR, limit, object, policy } from "../../support/objects.ts";

const PLUGIN = "WasmPlugin shop/kuadrant-gw";
const TOKEN = { SLUICE_TOKEN: "secret" };

onCluster(
  "watch, pump and serve",
  (cluster) => {
    let port;
    let serve;
    const limitNames = async () => (await cluster.get(LIMITADOR)).spec.limits.map(({ name }) => name);
    const startServe = async (settings = {}) => {
      serve = await cluster.sandbox.startSluice(
        { ...TOKEN, ...settings, K_SERVICE: "functions", KUBECONFIG: await cluster.kubeconfigOf("sluice-functions") },
        ["serve"],
        port,
      );
    };
    async function start(settings = {}, ofFunctions = {}) {
      await startServe(ofFunctions);
      await cluster.startSluice({ ...NO_AWS, ...TOKEN, ...settings }, [
        "watch",
        `--functions-url=http://127.0.0.1:${port}`,
        ...cluster.webhookFlags,
      ]);
      await openShop(cluster);
    }

    beforeAll(async () => {
      port = await freePort();
      await cluster.installRbac({ mode: "knative" });
    });
    afterEach(async () => {
      await cluster.stopSluice();
      if (serve) await endProcess(serve.process);
    });

    test("a pod is gated by the watcher's webhook and released by the functions", async () => {
      await start();
      await shipRelease(cluster);
      expect(await (await fetch(`${cluster.sluice.url}/metrics`)).text()).toContain(
        'sluice_writes_total{function="gates"}',
      );
    });

    /** A webhook that never answers holds a reconcile between its write of the limits and that of the wasm object. */
    async function surviveAKill() {
      let held;
      const webhook = createServer((socket) => (held ? held.push(socket) : socket.destroy())).listen(0, "127.0.0.1");
      await once(webhook, "listening");
      const rules = [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["wasmplugins"], operations: ["UPDATE"] }];
      const clientConfig = { url: `https://127.0.0.1:${webhook.address().port}` };
      const hold = {
        name: "hold.example.com",
        rules,
        clientConfig,
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
        timeoutSeconds: 30,
      };
      await cluster.apply(object("ValidatingWebhookConfiguration hold", { webhooks: [hold] }));
      await cluster.expectRefusal(PLUGIN, "failed calling webhook");

      held = [];
      await cluster.apply(policy("p", "Gateway gw", { limits: { renamed: limit(2) } }));
      await expect.poll(() => held.length).toBeGreaterThan(0);
      await endProcess(serve.process);
      expect(await limitNames()).toEqual(["l", "renamed"]);
      await cluster.delete("ValidatingWebhookConfiguration hold");
      webhook.close();
      for (const socket of held) socket.destroy();

      await startServe();
      await expectInForce(cluster, 2);
      await expect.poll(limitNames).toEqual(["renamed"]);
    }

    test("with the queue in memory, an edit survives the functions being killed mid-batch", async () => {
      await start();
      await surviveAKill();
    });

    test("`sluice resync` reaches the watcher, which runs no batch itself", async () => {
      await start();
      const resync = (env, ...args) =>
        promisify(execFile)(process.execPath, [SLUICE_COMMAND, "resync", `--url=${cluster.sluice.url}`, ...args], {
          env,
        });
      expect((await resync(TOKEN, "limitador")).stdout).toBe("queued limitador kuadrant-system/limitador\n");
      await expect(resync({})).rejects.toThrow("is SLUICE_TOKEN right?");
      await expect(resync(TOKEN, "kuadrant", "x")).rejects.toThrow('400: key: the only key of kuadrant is "cluster"');
      const batch = await fetch(`${cluster.sluice.url}/batch`, {
        method: "POST",
        headers: { authorization: "Bearer secret" },
        body: '{"messages":[]}',
      });
      expect(batch.status).toBe(404);
    });

    describe.each(SQS_SERVERS)("on %s", (server) => {
      let aws;
      beforeAll(async () => {
        aws = await startAws(server);
      });
      afterAll(() => aws.stop());

      test("an edit survives the functions being killed mid-batch", async () => {
        const urls = await aws.createQueues();
        await start({ SLUICE_QUEUE_URL: urls.main });
        await surviveAKill();
        expect(await aws.depth(urls.mainDead)).toBe(0);
      });

      test("a metrics server that hangs keeps no other key waiting", async () => {
        const hanging = await localServer(() => undefined);
        await start({ SLUICE_QUEUE_URL: (await aws.createQueues()).main }, { SLUICE_METRICS_TARGETS: hanging.url });
        await cluster.apply(
          provider(hanging.url),
          ...Array.from({ length: 12 }, (_, index) => query(`m${index}`, "up")),
        );
        await expect.poll(() => hanging.requests.length).toBe(12);
        await cluster.apply(shopPolicy(2));
        await expectInForce(cluster, 2);
        expect((await cluster.list("KeptnMetric")).flatMap(({ status }) => status?.lastUpdated ?? [])).toEqual([]);
        // This ends the fetches, which a stop would wait for.
        await cluster.stopSluice("SIGKILL");
      });

      test("an outage of SQS loses no change, a bad message is dead-lettered, and a timer comes back", async () => {
        const urls = await aws.createQueues();
        await start({ SLUICE_QUEUE_URL: urls.main });
        aws.intercept = ({ action }) =>
          action === "DeleteMessageBatch" ? undefined : [503, { __type: "ServiceUnavailable" }];
        await cluster.apply(shopPolicy(3));
        await expect.poll(() => cluster.log().filter(({ msg }) => msg === "send failed").length).toBeGreaterThan(1);
        aws.intercept = undefined;
        await expectInForce(cluster, 3);

        await new SqsQueue(urls.main).send({ ...newMessage("rate-limits", "cluster", "a later release"), version: 99 });
        await cluster.apply(
          object("Limitador shop/a", { spec: { storage: { redis: { configSecretRef: { name: "late" } } } } }),
        );
        await expect.poll(() => serve.logLines().some((line) => line.includes('"cause":"timer"'))).toBe(true);
        await cluster.apply(object("Secret shop/late", { stringData: { URL: "redis://redis" } }));
        await expect
          .poll(async () => [await cluster.conditionOf("Limitador shop/a", "Ready"), await aws.depth(urls.mainDead)])
          .toEqual(["True Ready: Limitador is ready", 1]);
      });

      test("`sluice run` can use SQS too", async () => {
        const urls = await aws.createQueues();
        await cluster.startSluice({
          ...NO_AWS,
          SLUICE_QUEUE_URL: urls.main,
          KUBECONFIG: cluster.sandbox.plane.kubeconfig,
        });
        await openShop(cluster);
        expect(aws.calls).toContainEqual(
          expect.objectContaining({
            action: "DeleteMessageBatch",
            request: expect.objectContaining({ QueueUrl: urls.main }),
          }),
        );
      });
    });
  },
  { startsSluice: false, needsRigs: true, servesWebhook: true, isLong: true },
);
