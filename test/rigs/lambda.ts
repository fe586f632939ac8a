// Runs the packaged functions under Lambda's own runtime client, with a local Runtime API and event source mappings.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { endProcess, spawnLogged } from "../../scripts/sandbox/processes.ts";
import { acknowledge, receive, sqsClient } from "../../shared/queues/sqs/client.ts";
import { NO_AWS, RIGS, rig } from "./rigs.ts";

/** Returns the CloudFormation template. The bundle is already built, and other tests may be using it. */
export function packageService(folder, params = {}) {
  const args = Object.entries(params).map(([name, value]) => `--param=${name}=${value}`);
  const env = { ...NO_AWS, PATH: process.env.PATH, HOME: folder };
  execFileSync("node_modules/.bin/osls", ["package", `--package=${join(folder, "package")}`, ...args], {
    env,
    stdio: "pipe",
  });
  return JSON.parse(readFileSync(join(folder, "package", "cloudformation-template-update-stack.json"), "utf8"));
}

export function unpack(folder) {
  execFileSync(rig("python"), [
    "-m",
    "zipfile",
    "--extract",
    join(folder, "package", "sluice.zip"),
    join(folder, "task"),
  ]);
}

/** One instance of a function of the template. It takes one invocation at a time. */
export async function startFunction(folder, { Handler, FunctionName, Timeout, MemorySize }, environment) {
  const events = new EventEmitter();
  const polls = [];
  const api = createServer(async (request, response) => {
    if (request.url.endsWith("/next")) {
      polls.push(response);
      events.emit("poll");
    } else {
      events.emit("result", request.url.split("/").at(-1), JSON.parse(await text(request)));
      response.writeHead(202).end();
    }
  });
  // The runtime client silently drops a result if its idle connection is closed just as it posts.
  api.keepAliveTimeout = 0;
  await once(api.listen(0, "127.0.0.1"), "listening");
  const logFile = join(folder, `${FunctionName}-${api.address().port}.log`);
  // V8 sizes its heap by this limit, and would else go by the memory of the whole machine.
  const heapLimit = `--max-old-space-size=${Math.round(MemorySize * 0.9)}`;
  const runtime = spawnLogged(
    rig("node"),
    [heapLimit, join(RIGS, "node_modules/aws-lambda-ric/index.mjs"), Handler],
    logFile,
    {
      ...NO_AWS,
      ...environment,
      _HANDLER: Handler,
      LAMBDA_TASK_ROOT: join(folder, "task"),
      AWS_LAMBDA_RUNTIME_API: `127.0.0.1:${api.address().port}`,
      AWS_LAMBDA_FUNCTION_NAME: FunctionName,
      AWS_LAMBDA_FUNCTION_VERSION: "$LATEST",
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: `${MemorySize}`,
      AWS_LAMBDA_LOG_GROUP_NAME: FunctionName,
      AWS_LAMBDA_LOG_STREAM_NAME: "local",
    },
  );
  runtime.once("exit", () => events.listenerCount("error") && events.emit("error", new Error("the runtime exited")));

  /** Lambda would end an instance that hangs. Here a hang or an exit fails the test, with the function's log. */
  const next = (name) =>
    once(events, name, { signal: AbortSignal.timeout(2 * Timeout * 1000) }).catch((cause) => {
      throw new Error(`${FunctionName} sent no ${name}:\n${readFileSync(logFile, "utf8")}`, { cause });
    });

  let stopped = false;
  let polling = Promise.resolve();
  const billed = { invocations: 0, gigabyteSeconds: 0 };
  const lambda = {
    pid: runtime.pid,
    /** What Lambda would bill so far. */
    usage: () => ({ ...billed, logBytes: statSync(logFile).size }),
    /** Reconciles and other lines, as the function logged them. */
    log: () =>
      readFileSync(logFile, "utf8")
        .split("\n")
        .filter((line) => line.startsWith("{"))
        .map((line) => JSON.parse(line)),
    async invoke(event, timeoutMs = Timeout * 1000) {
      if (polls.length === 0) await next("poll");
      const began = performance.now();
      const headers = {
        "lambda-runtime-aws-request-id": randomUUID(),
        "lambda-runtime-deadline-ms": Date.now() + timeoutMs,
        "lambda-runtime-invoked-function-arn": `arn:aws:lambda:us-east-1:123456789012:function:${FunctionName}`,
      };
      polls
        .shift()
        .writeHead(200, { ...headers, "content-type": "application/json" })
        .end(JSON.stringify(event));
      const [kind, result] = await next("result");
      billed.invocations++;
      billed.gigabyteSeconds += ((performance.now() - began) / 1000) * (MemorySize / 1024);
      if (kind === "error") throw new Error(result.errorMessage);
      return result;
    },
    /** As an event source mapping that reports item failures does. */
    feedFrom(queueUrl) {
      const client = sqsClient(queueUrl);
      polling = (async () => {
        while (!stopped) {
          const records = await receive(client, queueUrl, { waitSeconds: 1, hideSeconds: 6 * Timeout });
          if (records.length === 0) continue;
          const { batchItemFailures } = await lambda.invoke(sqsEvent(records));
          await acknowledge(
            client,
            queueUrl,
            records.filter(({ id }) => !batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === id)),
          );
        }
      })();
    },
    async stop() {
      stopped = true;
      await polling;
      await endProcess(runtime);
      api.close().closeAllConnections();
    },
  };
  return lambda;
}

export const sqsEvent = (records) => ({
  Records: records.map(({ id, body, group, receiptHandle }) => ({
    messageId: id,
    receiptHandle,
    body,
    attributes: { MessageGroupId: group },
    eventSource: "aws:sqs",
  })),
});
