import { createReconcilers } from "../../../functions/index.ts";
import { readMessage } from "../../../functions/messages.ts";
import { newMessage, stamped } from "../../../shared/queues/message.ts";
import { visitDeadLetters } from "../../../shared/queues/sqs/dead-letters.ts";
import { messageIn } from "../../../shared/queues/sqs/records.ts";
import { SqsQueue } from "../../../shared/queues/sqs/sqs-queue.ts";
import { readSettings, requiredQueueUrl } from "../../../shared/runtime/settings.ts";

/** Lists the dead letters. `redrive` queues the valid ones again; an invalid one would only be rejected once more. */
export async function deadLetters({ redrive, cluster: only }: { redrive?: boolean; cluster?: string }): Promise<void> {
  const settings = readSettings(process.env);
  const reconcilers = createReconcilers(settings);
  const queue = new SqsQueue(requiredQueueUrl(settings));
  let seen = 0;
  const sent = new Set<string | undefined>();
  const unseen = await visitDeadLetters(queue, async ({ queueUrl, id, body }) => {
    const cluster = messageIn({ id, body })?.cluster;
    if (only !== undefined && cluster !== only) return false;
    seen++;
    const { value, problem: invalid } = readMessage(body, reconcilers);
    // Only the functions know which clusters they serve. Without this, a message that they reject would go round for ever.
    const problem = invalid ?? (sent.has(value?.id) ? "it was rejected again" : undefined);
    const redriven =
      redrive && value && !problem
        ? stamped({ ...newMessage(value.function, value.key, "redrive", cluster), signature: value.signature })
        : undefined;
    if (redriven) await queue.send(redriven).then(() => sent.add(redriven.id));
    const outcome = problem ? `cannot run (${problem})` : redriven ? "redriven" : "can be redriven";
    const state = cluster ? `cluster ${cluster}: ${outcome}` : outcome;
    // The body is untrusted input, so control characters are removed before it reaches the terminal.
    console.log([queueUrl.split("/").at(-1), id, state, body.slice(0, 300)].join("  ").replace(/\p{Cc}/gu, " "));
    return redriven !== undefined;
  });
  if (unseen > 0)
    console.log(`about ${unseen} more ${seen > 0 ? "wait behind these" : "are queued, but SQS did not hand them out"}`);
  else if (seen === 0) console.log("no dead letters");
  queue.client.destroy();
}
