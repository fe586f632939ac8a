// A policy edit through `sluice watch`, a local SQS and the bundle under Lambda's runtime client.
import { readFileSync } from "node:fs";
import { queueUrls } from "../../shared/queues/sqs/client.ts";
import { startAws } from "../rigs/aws.ts";
import { packageService, startFunction, unpack } from "../rigs/lambda.ts";
import { NO_AWS } from "../rigs/rigs.ts";
import { inArena, timeUntil } from "./arena.ts";
import { buildGraph } from "./graph.ts";
import { median, report } from "./report.ts";

async function throughSqs(arena, aws, routes) {
  const { folder } = arena.sandbox.plane;
  const { main } = await aws.createQueues();
  const SecretString = readFileSync(arena.kubeconfig, "utf8");
  aws.intercept = ({ action }) => (action === "GetSecretValue" ? [200, { SecretString }] : undefined);
  const { Resources } = packageService(folder);
  unpack(folder);
  const start = async (name, queue) => {
    const settings = { SLUICE_KUBECONFIG_SECRET: "kubeconfig", SLUICE_QUEUE_URL: main, AWS_ENDPOINT_URL: aws.url };
    const lambda = await startFunction(folder, Resources[`${name}LambdaFunction`].Properties, settings);
    lambda.feedFrom(queue);
    return lambda;
  };

  const graph = await buildGraph(arena, routes);
  const relay = await start("Relay", queueUrls(main).delay);
  let reconcile = await start("Reconcile", main);
  const watcher = await arena.sandbox.startSluice({ ...NO_AWS, KUBECONFIG: arena.kubeconfig, SLUICE_QUEUE_URL: main }, [
    "watch",
  ]);
  arena.processes.push(watcher.process);
  await timeUntil(() => {}, graph.allEnforced);

  for (const state of ["warm", "cold"]) {
    const rounds = [];
    while (rounds.length < 5) {
      await arena.writes(6000);
      if (state === "cold") await reconcile.stop();
      const restart = async () => {
        reconcile = await start("Reconcile", main);
      };
      rounds.push(await graph.timeEdit(state === "cold" ? restart : undefined));
    }
    for (const [column, goal] of ["the limits file", "Enforced"].entries())
      report(
        `${routes} routes through SQS, ${state}: an edit to ${goal}`,
        median(rounds.map((round) => round[column])),
        "ms",
      );
  }
  await Promise.all([reconcile.stop(), relay.stop()]);
}

export async function sqs(setup) {
  const aws = await startAws("fauxqs");
  for (const routes of [100, 1000]) await inArena(setup, (arena) => throughSqs(arena, aws, routes));
  await aws.stop();
}
