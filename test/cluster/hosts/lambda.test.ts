// The packaged bundle under Lambda's runtime client, with the IAM policies of the template and the RBAC of the chart.
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { CreateSecretCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { newMessage } from "../../../shared/queues/message.ts";
import { SQS_SERVERS, startAws } from "../../rigs/aws.ts";
import { packageService, sqsEvent, startFunction, unpack } from "../../rigs/lambda.ts";
import { NO_AWS } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { expectInForce, openShop, shipRelease, shopPolicy } from "../../support/data-plane/shop.ts";
import { provider, query, vector } from "../../support/gates/keptn.ts";
import { dnsPolicy, https, issuer, servingStatus, tlsPolicy } from "../../support/listeners.ts";
import { localServer } from "../../support/local-server.ts";
import { gateway, object } from "../../support/objects.ts";

const QUEUES = {
  Queue: "main",
  DelayQueue: "delay",
  DeadQueue: "mainDead",
  DelayDeadQueue: "delayDead",
  MetricsQueue: "metrics",
};

const record = (id, fields) => ({
  id,
  group: id,
  body:
    typeof fields === "string" ? fields : JSON.stringify({ ...newMessage("kuadrant", "cluster", "a test"), ...fields }),
});

onCluster(
  "Lambda",
  (cluster) => {
    let secrets;
    let resources;
    let folder;

    beforeAll(async () => {
      await cluster.installRbac({ mode: "lambda", "aws.queueUrl": "https://sqs.example/1/sluice.fifo" });
      secrets = await startAws("moto");
      const SecretString = readFileSync(await cluster.kubeconfigOf("sluice-functions"), "utf8");
      const { ARN } = await new SecretsManagerClient({ endpoint: secrets.url }).send(
        new CreateSecretCommand({ Name: "kubeconfig", SecretString }),
      );
      folder = cluster.sandbox.plane.folder;
      resources = packageService(folder, { kubeconfigSecret: ARN }).Resources;
      unpack(folder);
    });
    afterAll(() => secrets?.stop());

    describe.each(SQS_SERVERS)("on %s", (server) => {
      let aws;
      let urls;
      const denied = [];

      /** A caller's access key is the name of its role or policy in the template. */
      function enforceIam({ caller, action, request }) {
        const { PolicyDocument, Policies } = resources[caller]?.Properties ?? {};
        const statements = (PolicyDocument ?? Policies?.[0].PolicyDocument)?.Statement;
        const allows = ({ Action, Resource }) =>
          [Action].flat().includes(`sqs:${action.replace("Batch", "")}`) &&
          [Resource].flat().some((arn) => urls[QUEUES[arn["Fn::GetAtt"][0]]] === request.QueueUrl);
        if (!statements || statements.some(allows)) return undefined;
        denied.push(`${caller} ${action} ${request.QueueUrl}`);
        return [403, { __type: "AccessDenied" }];
      }

      async function withFunctions(names, run, settings = {}) {
        urls = await aws.createQueues();
        const functions = [];
        for (const name of names) {
          const { Properties } = resources[`${name}LambdaFunction`];
          const identity = { AWS_ACCESS_KEY_ID: Properties.Role["Fn::GetAtt"][0], AWS_ENDPOINT_URL: secrets.url };
          functions.push(
            await startFunction(folder, Properties, {
              ...Properties.Environment.Variables,
              ...identity,
              ...settings,
              SLUICE_QUEUE_URL: urls.main,
              SLUICE_METRICS_QUEUE_URL: urls.metrics,
            }),
          );
        }
        try {
          await run(...functions);
        } finally {
          await cluster.stopSluice();
          await Promise.all(functions.map((lambda) => lambda.stop()));
        }
        expect(denied).toEqual([]);
      }

      beforeAll(async () => {
        aws = await startAws(server);
        aws.intercept = enforceIam;
      });
      afterAll(() => aws.stop());

      test("policies are reconciled, and a timer comes back through the relay", () =>
        withFunctions(["Reconcile", "Relay"], async (reconcile, relay) => {
          reconcile.feedFrom(urls.main);
          relay.feedFrom(urls.delay);
          await cluster.startSluice({ ...NO_AWS, AWS_ACCESS_KEY_ID: "WatcherPolicy", SLUICE_QUEUE_URL: urls.main }, [
            "watch",
            ...cluster.webhookFlags,
          ]);
          await openShop(cluster);
          await cluster.apply(shopPolicy(2));
          await expectInForce(cluster, 2);
          await cluster.apply(
            issuer(),
            gateway("site", [https("a")]),
            tlsPolicy("p", "Gateway site"),
            dnsPolicy("p", "Gateway site"),
          );
          await cluster.patch("Gateway shop/site", { status: servingStatus([https("a")]) }, { subresource: "/status" });
          for (const kind of ["Certificate", "DNSRecord"])
            await expect.poll(() => cluster.get(`${kind} shop/site-a`)).toBeDefined();
          await cluster.apply(
            object("Limitador shop/a", { spec: { storage: { redis: { configSecretRef: { name: "missing" } } } } }),
          );
          await expect
            .poll(() => reconcile.log())
            .toContainEqual(expect.objectContaining({ key: "shop/a", cause: "timer" }));
          expect(reconcile.log()).toContainEqual(
            expect.objectContaining({ function: "rate-limits", passes_total: 1, _aws: expect.anything() }),
          );
        }));

      test("a pod is gated by the watcher's webhook and released from the queue", () =>
        withFunctions(["Reconcile", "Relay"], async (reconcile, relay) => {
          reconcile.feedFrom(urls.main);
          relay.feedFrom(urls.delay);
          const settings = { ...NO_AWS, AWS_ACCESS_KEY_ID: "WatcherPolicy", SLUICE_QUEUE_URL: urls.main };
          await cluster.startSluice(settings, ["watch", ...cluster.webhookFlags]);
          await shipRelease(cluster);
        }));

      test("a metric is fetched by a function of its own, so its server keeps no other key waiting", async () => {
        const answering = new EventEmitter();
        const slow = await localServer(() => once(answering, "now").then(() => [200, vector("4")]));
        await cluster.apply(provider(slow.url), query("m", "up"), object("Limitador shop/a"));
        const run = async (reconcile, metrics) => {
          metrics.feedFrom(urls.metrics);
          const batch = [
            record("m", { function: "metrics", key: "shop/m" }),
            record("l", { function: "limitador", key: "shop/a" }),
          ];
          expect(await reconcile.invoke(sqsEvent(batch))).toEqual({ batchItemFailures: [] });
          expect(await cluster.get("Deployment shop/limitador-a")).toBeDefined();
          await expect.poll(() => slow.requests.length).toBe(1);
          answering.emit("now");
          await expect.poll(async () => (await cluster.get("KeptnMetric shop/m")).status?.value).toBe("4");
          await expect
            .poll(() => metrics.log())
            .toContainEqual(expect.objectContaining({ key: "shop/m", next: expect.any(String) }));
        };
        await withFunctions(["Reconcile", "Metrics"], run, { SLUICE_METRICS_TARGETS: slow.url });
      });

      test("messages that can never run are logged and dead-lettered, and the rest of the batch goes on", () =>
        withFunctions(["Reconcile", "Relay"], async (reconcile, relay) => {
          const records = [
            record("a", "{"),
            record("b", { version: 2 }),
            record("c", { function: "nope" }),
            record("d", {}),
          ];
          expect(await reconcile.invoke(sqsEvent(records))).toEqual({ batchItemFailures: [] });
          expect(await relay.invoke(sqsEvent([record("e", "{")]))).toEqual({ batchItemFailures: [] });
          expect([await aws.depth(urls.mainDead), await aws.depth(urls.delayDead)]).toEqual([3, 1]);
          // Every line is written by the time that the handler returns, since Lambda then freezes the process.
          const lines = reconcile.log().flatMap(({ msg, outcome }) => (msg ? (outcome ?? msg) : []));
          const rejections = ["dead letter", "message rejected"].flatMap((line) => Array(3).fill(line));
          expect(lines.sort()).toEqual(["cluster chosen", ...rejections, "unchanged"]);
        }));

      test("a reconcile near its deadline writes nothing and queues the rest; if it cannot, its message is reported", () =>
        withFunctions(["Reconcile"], async (reconcile) => {
          await cluster.apply(object("Limitador shop/a"));
          const event = sqsEvent([record("late", { function: "limitador", key: "shop/a" }), record("idle", {})]);
          expect(await reconcile.invoke(event, 6000)).toEqual({ batchItemFailures: [] });
          expect([await cluster.get("Deployment shop/limitador-a"), await aws.depth(urls.main)]).toEqual([
            undefined,
            1,
          ]);
          aws.intercept = () => [403, { __type: "AccessDenied" }];
          expect(await reconcile.invoke(event, 6000)).toEqual({ batchItemFailures: [{ itemIdentifier: "late" }] });
          aws.intercept = enforceIam;
        }));

      test("the Function URL queues a resync, and runs no batch", () =>
        withFunctions(["Resync"], async (resync) => {
          await cluster.apply(object("Limitador shop/a"));
          const host = "id.lambda-url.us-east-1.on.aws";
          const post = (rawPath, body) =>
            resync.invoke({
              version: "2.0",
              rawPath,
              rawQueryString: "",
              headers: { host },
              requestContext: { domainName: host, http: { method: "POST" } },
              body,
            });
          const { statusCode, body } = await post("/resync");
          expect([statusCode, JSON.parse(body).queued.length, await aws.depth(urls.main)]).toEqual([202, 5, 5]);
          expect((await post("/batch", '{"messages":[]}')).statusCode).toBe(404);
        }));
    });
  },
  { startsSluice: false, needsRigs: true, servesWebhook: true },
);
