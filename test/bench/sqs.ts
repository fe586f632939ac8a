// A policy edit through `sluice watch`, a local SQS and the bundle under Lambda's runtime client.
import { readFileSync } from "node:fs";
import { endProcess } from "../../scripts/sandbox/processes.ts";
import { queueUrls } from "../../shared/queues/sqs/client.ts";
import { startAws } from "../rigs/aws.ts";
import { packageService, startFunction, unpack } from "../rigs/lambda.ts";
import { NO_AWS } from "../rigs/rigs.ts";
import { inArena, timeUntil } from "./arena.ts";
import { buildGraph } from "./graph.ts";
import { median, report } from "./report.ts";

const GOALS = ["the limits file", "Enforced"];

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

  async function timeEdits(edit) {
    const rounds = [];
    while (rounds.length < 7) {
      await arena.writes(5000);
      rounds.push(await edit());
    }
    return GOALS.map((_, column) => median(rounds.map((round) => round[column])));
  }
  const warm = await timeEdits(graph.timeEdit);
  const cold = await timeEdits(async () => {
    await reconcile.stop();
    return graph.timeEdit(async () => {
      reconcile = await start("Reconcile", main);
    });
  });
  await Promise.all([reconcile.stop(), relay.stop(), endProcess(watcher.process)]);
  await arena.start();
  // The first round only warms the process, as the start of the whole graph has warmed the function.
  await timeEdits(graph.timeEdit);
  const embedded = await timeEdits(graph.timeEdit);

  for (const [column, goal] of GOALS.entries()) {
    const work = `${routes} routes, an edit to ${goal}`;
    report(`${work}: sluice run`, embedded[column], "ms");
    report(`${work}: through SQS, cold`, cold[column], "ms");
    report(`${work}: through SQS, warm`, warm[column], "ms");
    report(
      `${work}: warm / sluice run`,
      warm[column] / embedded[column],
      "times",
      routes === 1000 ? { most: 1.5 } : {},
    );
  }
}

export async function sqs(setup) {
  const aws = await startAws("fauxqs");
  for (const routes of [100, 1000]) await inArena(setup, (arena) => throughSqs(arena, aws, routes));
  await aws.stop();
}
