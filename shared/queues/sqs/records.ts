// Handles received messages, for Lambda and for the pump. These functions return the records that could not be handled,
// which SQS must deliver again.
import { parseJsonAs } from "../../api/parse.ts";
import type { Log } from "../../runtime/log.ts";
import { messageOf } from "../../util/errors.ts";
import type { Receipt } from "../batch.ts";
import { type Message, messageSchema } from "../message.ts";
import type { SqsRecord } from "./client.ts";
import { type SqsQueue, timerSchema } from "./sqs-queue.ts";

/** A failed reconcile counts as handled once its retry is in the delay queue, so that it does not block its key. */
export async function settleRecords(
  records: SqsRecord[],
  receipts: Receipt[],
  queue: SqsQueue,
  log: Log,
): Promise<SqsRecord[]> {
  const failed = await failuresOf(records, log, async ({ id, body }) => {
    const receipt = receipts.find((candidate) => candidate.id === id);
    if (!receipt) throw new Error("the functions gave no receipt");
    if (receipt.outcome === "rejected") {
      await queue.deadLetter("main", body);
      log.warn({ id, error: receipt.error }, "dead letter");
    }
    if (receipt.next) await queue.send(receipt.next.message, new Date(receipt.next.notBefore));
  });
  // To keep a FIFO group in order, the messages that follow a failed one in its group must fail too.
  return records.filter((record, index) =>
    failed.some((other) => other.group === record.group && records.indexOf(other) <= index),
  );
}

/** Undefined if it is invalid. */
export function messageIn({ body }: SqsRecord): Message | undefined {
  return parseJsonAs(messageSchema, body).value;
}

/** Sends each message on to the queue of its pool. */
export function forwardRecords(records: SqsRecord[], queue: SqsQueue, log: Log): Promise<SqsRecord[]> {
  return failuresOf(records, log, ({ body }) => queue.send(messageSchema.parse(JSON.parse(body))));
}

export function relayRecords(records: SqsRecord[], queue: SqsQueue, log: Log): Promise<SqsRecord[]> {
  return failuresOf(records, log, ({ id, body }) => {
    const { value: timer, problem } = parseJsonAs(timerSchema, body);
    if (timer) return queue.relay(timer);
    log.error({ id, error: problem }, "message rejected");
    return queue.deadLetter("delay", body);
  });
}

async function failuresOf(
  records: SqsRecord[],
  log: Log,
  handle: (record: SqsRecord) => Promise<void>,
): Promise<SqsRecord[]> {
  const failures = records.map((record) =>
    handle(record).then(
      () => [],
      (error) => {
        log.error({ id: record.id, error: messageOf(error) }, "hand-off failed");
        return [record];
      },
    ),
  );
  return (await Promise.all(failures)).flat();
}
