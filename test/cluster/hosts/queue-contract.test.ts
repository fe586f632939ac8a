// What every queue promises the functions, and then what only SQS has to get right.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { SendMessageCommand } from "@aws-sdk/client-sqs";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Coalescer } from "../../../infra/watcher/coalescer.ts";
import { SLUICE_COMMAND } from "../../../scripts/sandbox/sandbox.ts";
import { MemoryQueue } from "../../../shared/queues/memory-queue.ts";
import { newMessage } from "../../../shared/queues/message.ts";
import { receive } from "../../../shared/queues/sqs/client.ts";
import { visitDeadLetters } from "../../../shared/queues/sqs/dead-letters.ts";
import { SqsPump } from "../../../shared/queues/sqs/pump.ts";
import { relayRecords, settleRecords } from "../../../shared/queues/sqs/records.ts";
import { SqsQueue } from "../../../shared/queues/sqs/sqs-queue.ts";
import { SQS_SERVERS, startAws } from "../../rigs/aws.ts";
import { hasRigs, isLongRun, NO_AWS } from "../../rigs/rigs.ts";
import { recordingLog } from "../../support/log.ts";

const { log } = recordingLog();
const message = (key, cause = "change") => newMessage("limitador", key, cause);
const later = (item, ms) => ({ message: item, notBefore: new Date(Date.now() + ms).toISOString() });

function contract(create) {
  /** `run` plays the functions for one key, and can return what comes next. */
  async function consuming(run = () => {}) {
    const runs = [];
    const { queue, consumer } = await create(async ({ messages }) => {
      const last = JSON.parse(messages.at(-1).body);
      runs.push({ ...last, at: Date.now() });
      const next = await run(last);
      return messages.map(({ id }, index) => ({ id, outcome: "changed", next: index === 0 ? next : undefined }));
    });
    consumer.start();
    onTestFinished(() => consumer.stop());
    return { queue, runs, causes: () => runs.map(({ cause }) => cause) };
  }

  test("a message arrives whole, however long its key", async () => {
    const { queue, runs } = await consuming();
    const sent = { ...message(`shop/${"k".repeat(250)}`, "é \u0001"), attempt: 3 };
    await queue.send(sent);
    await expect.poll(() => runs).toEqual([{ ...sent, at: expect.any(Number) }]);
  });

  test("the same message sent again runs again", async () => {
    const { queue, runs } = await consuming();
    for (const count of [1, 2, 3]) {
      await queue.send(message("a"));
      await expect.poll(() => runs.length).toBe(count);
    }
  });

  test("a key waits for its own reconcile, and for no other key's", async () => {
    let finish;
    const held = new Promise((resolve) => {
      finish = resolve;
    });
    const { queue, causes } = await consuming(({ cause }) => (cause === "slow" ? held : undefined));
    await queue.send(message("a", "slow"));
    await expect.poll(causes).toEqual(["slow"]);
    await queue.send(message("a", "after"));
    await queue.send(message("b", "other"));
    await expect.poll(causes).toEqual(["slow", "other"]);
    finish();
    await expect.poll(causes).toEqual(["slow", "other", "after"]);
  });

  test("a timer from a receipt runs, not before its time, and can set another", async () => {
    const { queue, runs } = await consuming(({ attempt }) =>
      attempt < 2 ? later({ ...message("a"), attempt: attempt + 1 }, 500) : undefined,
    );
    await queue.send(message("a"));
    await expect.poll(() => runs.map(({ attempt }) => attempt)).toEqual([0, 1, 2]);
    expect(Math.min(runs[1].at - runs[0].at, runs[2].at - runs[1].at)).toBeGreaterThanOrEqual(495);
  });

  test("a key that waits for a retry takes its fix at once", async () => {
    const { queue, causes } = await consuming(({ cause }) =>
      cause === "broken" ? later(message("a", "retry"), 600_000) : undefined,
    );
    await queue.send(message("a", "broken"));
    await expect.poll(causes).toEqual(["broken"]);
    await queue.send(message("a", "fix"));
    await expect.poll(causes).toEqual(["broken", "fix"]);
  });

  test("a message whose delivery fails comes again", async () => {
    let failures = 2;
    const { queue, runs } = await consuming(() => (failures-- > 0 ? Promise.reject(new Error("down")) : undefined));
    await queue.send(message("a"));
    await expect.poll(() => runs.length).toBe(3);
  });
}

describe("in memory", () =>
  contract((deliver) => {
    const queue = new MemoryQueue(deliver, log);
    return { queue, consumer: queue };
  }));

describe.runIf(hasRigs && isLongRun).each(SQS_SERVERS)("on %s", (server) => {
  let aws;
  beforeAll(async () => {
    aws = await startAws(server);
  });
  afterEach(() => {
    aws.intercept = undefined;
    vi.useRealTimers();
  });
  afterAll(() => aws.stop());

  const newQueue = async () => new SqsQueue((await aws.createQueues()).main);
  const sentTo = (url) =>
    aws.calls.flatMap(({ action, request }) =>
      action === "SendMessageBatch" && request.QueueUrl === url ? request.Entries : [],
    );
  const asRecords = (entries) => entries.map(({ MessageBody }, index) => ({ id: `${index}`, body: MessageBody }));

  contract(async (deliver) => {
    const queue = await newQueue();
    return { queue, consumer: new SqsPump(queue, deliver, log) };
  });

  test("a message that is handed to the last poll of a stopping pump is run, and does not lock its key", async () => {
    const queue = await newQueue();
    const deliver = vi.fn(async ({ messages }) => messages.map(({ id }) => ({ id, outcome: "changed" })));
    const pump = new SqsPump(queue, deliver, log);
    const polls = () =>
      aws.calls.filter(({ action, request }) => action === "ReceiveMessage" && request.QueueUrl === queue.urls.main);
    pump.start();
    await expect.poll(() => polls().length).toBeGreaterThan(0);
    await Promise.all([pump.stop(), queue.send(message("a"))]);
    expect(deliver).toHaveBeenCalledOnce();
  });

  test("a dead letter is found though the first polls are empty", async () => {
    const queue = await newQueue();
    await queue.deadLetter("main", "lost");
    let polls = 0;
    aws.intercept = ({ action }) => (action === "ReceiveMessage" && polls++ < 2 ? [200, {}] : undefined);
    const visit = vi.fn(async () => true);
    expect([await visitDeadLetters(queue, visit), visit.mock.calls]).toMatchObject([0, [[{ body: "lost" }]]]);
  });

  test("ids are within SQS's limits, which the stand-ins do not check", async () => {
    const queue = await newQueue();
    await queue.send(message(`shop/${"k".repeat(250)}`));
    expect(sentTo(queue.urls.main)).toMatchObject([
      {
        MessageGroupId: expect.stringMatching(/^[\w-]{1,128}$/),
        MessageDeduplicationId: expect.stringMatching(/^[\w-]{1,128}$/),
      },
    ]);
  });

  test("a timer beyond 15 minutes waits in hops, and is queued when it is due", async () => {
    const queue = await newQueue();
    vi.useFakeTimers({ now: Math.floor(Date.now() / 32_000) * 32_000, toFake: ["Date"] });
    await queue.send(message("a"), new Date(Date.now() + 2_048_000));
    for (const _hop of [1, 2, 3]) {
      const waiting = sentTo(queue.urls.delay).slice(-1);
      expect(await aws.depth(queue.urls.main)).toBe(0);
      vi.setSystemTime(Date.now() + waiting[0].DelaySeconds * 1000);
      expect(await relayRecords(asRecords(waiting), queue, log)).toEqual([]);
    }
    expect(sentTo(queue.urls.delay).map(({ DelaySeconds, MessageGroupId }) => MessageGroupId ?? DelaySeconds)).toEqual([
      900, 900, 248,
    ]);
    const [{ body }] = await receive(queue.client, queue.urls.main, { waitSeconds: 1, hideSeconds: 30 });
    expect(JSON.parse(body)).toEqual(message("a"));
  });

  test("timers of one key that are set moments apart merge, and a later one does not", async () => {
    const queue = await newQueue();
    const start = Math.floor(Date.now() / 32_000) * 32_000;
    vi.useFakeTimers({ now: start, toFake: ["Date"] });
    for (const ms of [40_000, 45_000, 60_000, 70_000]) await queue.send(message("a"), new Date(start + ms));
    vi.setSystemTime(start + 100_000);
    for (const record of asRecords(sentTo(queue.urls.delay))) await relayRecords([record], queue, log);
    expect(await aws.depth(queue.urls.main)).toBe(2);
  });

  test("a batch that partly fails loses no key", async () => {
    const queue = await newQueue();
    aws.intercept = async ({ action, request }, forward) => {
      if (action !== "SendMessageBatch" || request.Entries.length === 1) return undefined;
      const [refused, ...Entries] = request.Entries;
      const [status, reply] = await forward({ ...request, Entries });
      return [status, { ...reply, Failed: [{ Id: refused.Id, Code: "InternalError", SenderFault: false }] }];
    };
    const coalescer = new Coalescer(queue, log);
    onTestFinished(() => coalescer.stop());
    for (let index = 0; index < 25; index++) coalescer.wake(message(`k${index}`));
    await expect.poll(() => aws.depth(queue.urls.main)).toBe(25);
    expect(sentTo(queue.urls.main).length).toBeGreaterThan(25);
  });

  test("a retry that cannot be queued fails its own group from there on, and no other", async () => {
    const queue = await newQueue();
    aws.intercept = ({ request }) =>
      request.QueueUrl === queue.urls.delay ? [403, { __type: "AccessDenied" }] : undefined;
    const records = ["a", "a", "b", "a"].map((group, index) => ({ id: `${index}`, body: "{}", group }));
    const receipts = records.map(({ id }) => ({
      id,
      outcome: "failed",
      next: id === "1" ? later(message("a"), 5000) : undefined,
    }));
    expect((await settleRecords(records, receipts, queue, log)).map(({ id }) => id)).toEqual(["1", "3"]);
  });

  test("dead letters are listed without loss, and those that can run are redriven", async () => {
    const queue = await newQueue();
    const sluice = async (...args) => {
      const env = { ...NO_AWS, SLUICE_QUEUE_URL: queue.urls.main };
      const { stdout } = await promisify(execFile)(process.execPath, [SLUICE_COMMAND, "dead-letters", ...args], {
        env,
      });
      return stdout
        .trim()
        .split("\n")
        .map((line) => line.split("  ")[2]?.replace(/:.*/, "") ?? line)
        .sort();
    };
    expect(await sluice()).toEqual(["no dead letters"]);
    for (const id of ["1", "2"]) {
      const MessageBody = JSON.stringify(message("shop/a"));
      await queue.client.send(
        new SendMessageCommand({
          QueueUrl: queue.urls.mainDead,
          MessageBody,
          MessageGroupId: id,
          MessageDeduplicationId: id,
        }),
      );
    }
    await relayRecords([{ id: "0", body: "not a timer" }], queue, log);
    expect(await sluice()).toEqual(["can be redriven", "can be redriven", "cannot run (not JSON"]);
    expect(await sluice("--redrive")).toEqual(["cannot run (not JSON", "redriven", "redriven"]);
    expect([await aws.depth(queue.urls.main), await sluice()]).toEqual([2, ["cannot run (not JSON"]]);
  });
});
