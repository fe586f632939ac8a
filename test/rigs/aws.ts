// A local stand-in for AWS, behind a proxy that can fail on request and can hold callers to their IAM policies.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { CreateQueueCommand, GetQueueAttributesCommand } from "@aws-sdk/client-sqs";
import { endProcess, freePort, spawnLogged, until } from "../../scripts/sandbox/processes.ts";
import { queueUrls, sqsClient } from "../../shared/queues/sqs/client.ts";
import { isLongRun, NO_AWS, RIGS, rig } from "./rigs.ts";

const COMMANDS = {
  moto: (port) => [rig("moto_server"), ["--host=127.0.0.1", `--port=${port}`]],
  fauxqs(port) {
    const app = `(await import("${RIGS}/node_modules/fauxqs/dist/app.js")).buildApp({ logger: false })`;
    return [
      rig("node"),
      ["--input-type=module", "--eval", `await ${app}.listen({ host: "127.0.0.1", port: ${port} })`],
    ];
  },
};

/** `npm run test:long` uses both servers. */
export const SQS_SERVERS = isLongRun ? Object.keys(COMMANDS) : ["moto"];

export async function startAws(serverName) {
  const port = await freePort();
  const server = spawnLogged(...COMMANDS[serverName](port), "/dev/null", NO_AWS);
  await until(serverName, () => fetch(`http://127.0.0.1:${port}/health`));

  const aws = {
    /** Every call so far, as `{ caller, action, request }`. The caller is its access key. */
    calls: [],
    /** Can answer a call in the server's place with `[status, body]`, and can `forward` another request first. */
    intercept: undefined,
    count: 0,
    /** Without the proxy, which speaks only the JSON protocol of SQS and Secrets Manager. */
    serverUrl: `http://127.0.0.1:${port}`,
    async createQueues() {
      const stem = `${aws.url}/${serverName === "moto" ? "123456789012" : "000000000000"}/sluice${aws.count++}`;
      const urls = { ...queueUrls(`${stem}.fifo`), metrics: `${stem}-metrics.fifo` };
      const client = sqsClient(urls.main);
      for (const url of Object.values(urls)) {
        const Attributes = url.endsWith(".fifo") ? { FifoQueue: "true" } : {};
        await client.send(new CreateQueueCommand({ QueueName: url.split("/").at(-1), Attributes }));
      }
      return urls;
    },
    /** Waiting, delayed and in flight together. */
    async depth(QueueUrl) {
      const { Attributes } = await sqsClient(QueueUrl).send(
        new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["All"] }),
      );
      return ["", "NotVisible", "Delayed"].reduce(
        (sum, state) => sum + Number(Attributes[`ApproximateNumberOfMessages${state}`]),
        0,
      );
    },
    async stop() {
      proxy.close().closeAllConnections();
      await endProcess(server);
    },
  };

  const proxy = createServer(async (incoming, outgoing) => {
    const { authorization = "", "content-type": type, "x-amz-target": target = "" } = incoming.headers;
    const headers = { authorization, "content-type": type, "x-amz-target": target };
    const hungUp = new AbortController();
    outgoing.on("close", () => hungUp.abort());
    const forward = async (request) => {
      const response = await fetch(`http://127.0.0.1:${port}/`, {
        method: "POST",
        headers,
        body: JSON.stringify(request),
        signal: hungUp.signal,
      });
      return [response.status, JSON.parse((await response.text()) || "{}")];
    };
    try {
      const call = {
        caller: /Credential=([^/]*)/.exec(authorization)?.[1],
        action: target.split(".")[1],
        request: JSON.parse(await text(incoming)),
      };
      aws.calls.push(call);
      const [status, body] = (await aws.intercept?.(call, forward)) ?? (await forward(call.request));
      outgoing.writeHead(status, { "content-type": type }).end(JSON.stringify(body));
    } catch {
      outgoing.destroy();
    }
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  aws.url = `http://127.0.0.1:${proxy.address().port}`;
  return aws;
}
