// Two real API servers with objects of the same names, each with its own watcher, behind one set of functions.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { CreateSecretCommand, DeleteSecretCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { PurgeQueueCommand } from "@aws-sdk/client-sqs";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { endProcess } from "../../../scripts/sandbox/processes.ts";
import { SLUICE_COMMAND } from "../../../scripts/sandbox/sandbox.ts";
import { newMessage, signed } from "../../../shared/queues/message.ts";
import { receive } from "../../../shared/queues/sqs/client.ts";
import { SqsQueue } from "../../../shared/queues/sqs/sqs-queue.ts";
import { startAws } from "../../rigs/aws.ts";
import { packageService, sqsEvent, startFunction, unpack } from "../../rigs/lambda.ts";
import { startLink } from "../../rigs/link.ts";
import { NO_AWS } from "../../rigs/rigs.ts";
import { onCluster, TestCluster } from "../../support/cluster.ts";
import { startControlPlane } from "../../support/control-plane.ts";
import { expectInForce, openShop, shopPolicy } from "../../support/data-plane/shop.ts";
import { object } from "../../support/objects.ts";

const TOKEN = { SLUICE_TOKEN: "secret" };
const tokenOf = (name) => `the-token-of-${name}`;
const REMOTE = {
  mode: "remote",
  functionsUrl: "http://f",
  "token.existingSecret": "t",
  "settings.SLUICE_CLUSTER": "x",
};
const SERVER = "Deployment kuadrant-system/limitador-limitador";

onCluster(
  "a fleet",
  (east) => {
    const west = new TestCluster();
    const clusters = { east, west };
    let link;
    let folder;
    const entries = {};

    const startWatchers = (settings, ...flags) =>
      Promise.all(
        Object.entries(clusters).map(([name, cluster]) =>
          cluster.startSluice({ ...settings, SLUICE_CLUSTER: name, SLUICE_CLUSTER_TOKEN: tokenOf(name) }, [
            "watch",
            ...flags,
          ]),
        ),
      );
    const imageIn = async (cluster) => (await cluster.get(SERVER)).spec.template.spec.containers[0].image;

    async function expectTwoShops() {
      await Promise.all([openShop(east), openShop(west)]);
      await Promise.all([east.apply(shopPolicy(2)), west.apply(shopPolicy(3))]);
      await Promise.all([expectInForce(east, 2), expectInForce(west, 3)]);
      expect([await imageIn(east), await imageIn(west)]).toEqual(["of-the-fleet", "of-west"]);
    }

    beforeAll(async () => {
      // Each program that is started has a listener that ends it with this process.
      process.setMaxListeners(0);
      const { reset, ...plane } = await startControlPlane();
      Object.assign(west, plane);
      await reset();
      folder = east.sandbox.plane.folder;
      link = await startLink(west.sandbox.plane.ports.api);
      for (const [name, cluster] of Object.entries(clusters)) {
        await cluster.installRbac(REMOTE);
        entries[name] = {
          token: tokenOf(name),
          kubeconfig: readFileSync(await cluster.kubeconfigOf("sluice-functions"), "utf8"),
        };
      }
      entries.west = {
        ...entries.west,
        kubeconfig: JSON.parse(link.reroute(entries.west.kubeconfig)),
        settings: { RELATED_IMAGE_LIMITADOR: "of-west", SLUICE_FUNCTIONS: "kuadrant,limitador,rate-limits,tls,dns" },
      };
    });
    afterEach(async () => {
      link.isHanging = false;
      await Promise.all([east.stopSluice(), west.stopSluice()]);
      await west.clear();
    });
    afterAll(() => Promise.all([link?.stop(), west.sandbox?.stop()]));

    test("`sluice serve` keeps clusters apart, takes a new one as it runs, and goes on while one hangs", async () => {
      const registry = join(folder, "registry");
      mkdirSync(registry);
      onTestFinished(() => rmSync(registry, { recursive: true }));
      writeFileSync(join(registry, "east"), JSON.stringify(entries.east));
      const settings = {
        ...TOKEN,
        KUBECONFIG: "",
        SLUICE_REGISTRY_DIR: registry,
        RELATED_IMAGE_LIMITADOR: "of-the-fleet",
      };
      const serve = await east.sandbox.startSluice(settings, ["serve"]);
      onTestFinished(() => endProcess(serve.process));
      const log = () => serve.logLines().map((line) => JSON.parse(line));
      const resync = (...args) =>
        promisify(execFile)(process.execPath, [SLUICE_COMMAND, "resync", `--url=${serve.url}`, ...args], {
          env: TOKEN,
        });

      await startWatchers({ SLUICE_TOKEN: "" }, `--functions-url=${serve.url}`);
      await expect.poll(() => JSON.stringify(west.log())).toContain("the functions answered 401");
      writeFileSync(join(registry, "west.yaml"), JSON.stringify(entries.west));
      await expectTwoShops();
      const metrics = await (
        await fetch(`${serve.url}/metrics`, { headers: { authorization: "Bearer secret" } })
      ).text();
      for (const name of ["east", "west"])
        expect(metrics).toContain(`sluice_writes_total{cluster="${name}",function="rate-limits"}`);
      expect((await resync("--cluster=west", "--wait", "kuadrant")).stdout).toMatch(/^\w+ kuadrant cluster in west\n$/);
      await expect(resync("--cluster=north")).rejects.toThrow('404: cluster: the registry has no entry "north"');

      link.isHanging = true;
      await Promise.all([east.apply(shopPolicy(4)), west.apply(shopPolicy(5))]);
      await expectInForce(east, 4);
      const silent = { cluster: "west", errors: [expect.stringContaining("the API server does not answer")] };
      await expect.poll(log).toContainEqual(expect.objectContaining(silent));
      expect(await resync("limitador").catch((error) => error)).toMatchObject({
        code: 1,
        stdout: "queued limitador kuadrant-system/limitador in east\n",
        stderr: expect.stringMatching(/^error: west: .*does not answer/),
      });
      link.isHanging = false;
      // A new change need not wait out the backoff that the first has reached.
      await west.apply(shopPolicy(6));
      await expectInForce(west, 6);
    });

    test("on Lambda, the registry is in Secrets Manager, and a cluster's messages wait for no other's", async () => {
      const aws = await startAws("moto");
      const secrets = new SecretsManagerClient({ endpoint: aws.url });
      for (const [name, entry] of Object.entries({ ...entries, gone: entries.east }))
        await secrets.send(new CreateSecretCommand({ Name: `fleet/${name}`, SecretString: JSON.stringify(entry) }));
      await secrets.send(new CreateSecretCommand({ Name: "other/east", SecretString: "" }));
      await secrets.send(new DeleteSecretCommand({ SecretId: "fleet/gone" }));
      const urls = await aws.createQueues();
      const { Resources } = packageService(folder, { registry: "fleet/" });
      unpack(folder);
      const start = (name) => {
        const { Properties } = Resources[`${name}LambdaFunction`];
        const queues = { SLUICE_QUEUE_URL: urls.main, SLUICE_METRICS_QUEUE_URL: urls.metrics };
        const settings = { ...queues, AWS_ENDPOINT_URL: aws.url, RELATED_IMAGE_LIMITADOR: "of-the-fleet" };
        return startFunction(folder, Properties, { ...Properties.Environment.Variables, ...settings });
      };
      const functions = await Promise.all(["Reconcile", "Relay", "Resync"].map(start));
      const [reconcile, relay, resync] = functions;
      onTestFinished(() => Promise.all(functions.map((lambda) => lambda.stop())).then(aws.stop));

      // While the batch waits for west, east's message is already deleted.
      link.isHanging = true;
      const queue = new SqsQueue(urls.main);
      for (const name of ["east", "west"])
        await queue.send(signed(newMessage("kuadrant", "cluster", "test", name), tokenOf(name)));
      const records = await receive(queue.client, urls.main, { waitSeconds: 1, hideSeconds: 600 });
      expect(await reconcile.invoke(sqsEvent(records))).toEqual({ batchItemFailures: [] });
      const deleted = aws.calls.flatMap(({ action, request }) =>
        action === "DeleteMessageBatch" ? request.Entries : [],
      );
      expect(deleted.map(({ ReceiptHandle }) => ReceiptHandle)).toEqual([records[0].receiptHandle]);
      await queue.client.send(new PurgeQueueCommand({ QueueUrl: urls.main }));
      link.isHanging = false;

      const orphans = [{ cluster: "gone", attempt: 12 }, {}].map((fields, id) => ({
        id: `${id}`,
        body: JSON.stringify({ ...newMessage("kuadrant", "cluster", "test"), ...fields }),
      }));
      await reconcile.invoke(sqsEvent(orphans));
      const deadLetters = (...args) =>
        promisify(execFile)(process.execPath, [SLUICE_COMMAND, "dead-letters", ...args], {
          env: { ...NO_AWS, SLUICE_QUEUE_URL: urls.main },
        });
      expect(await aws.depth(urls.mainDead)).toBe(2);
      expect((await deadLetters("--cluster=gone")).stdout).toMatch(/^\S+ +\S+ +cluster gone: can be redriven .*\n$/);

      reconcile.feedFrom(urls.main);
      relay.feedFrom(urls.delay);
      await startWatchers({ ...NO_AWS, SLUICE_QUEUE_URL: urls.main });
      await expectTwoShops();
      expect(reconcile.log()).toContainEqual(expect.objectContaining({ cluster: "west", passes_total: 1 }));

      await east.apply(object("Limitador shop/only-east"));
      const host = "id.lambda-url.us-east-1.on.aws";
      const { body } = await resync.invoke({
        version: "2.0",
        rawPath: "/resync",
        headers: { host },
        requestContext: { domainName: host, http: { method: "POST" } },
        body: '{"function":"limitador"}',
      });
      const { queued, failed } = JSON.parse(body);
      expect([queued.map(({ cluster, key }) => `${cluster} ${key}`), failed]).toEqual([
        ["east kuadrant-system/limitador", "east shop/only-east", "west kuadrant-system/limitador"],
        undefined,
      ]);
    });
  },
  { startsSluice: false, needsRigs: true, isLong: true },
);
