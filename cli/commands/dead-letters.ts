import { readMessage } from "../../functions/batch.ts";
import { createReconcilers } from "../../functions/index.ts";
import { newMessage } from "../../shared/queues/queue.ts";
import { visitDeadLetters } from "../../shared/queues/sqs/dead-letters.ts";
import { SqsQueue } from "../../shared/queues/sqs/sqs-queue.ts";
import { readSettings, requiredQueueUrl } from "../../shared/runtime/settings.ts";

/** Lists the dead letters. `redrive` queues the valid ones again; an invalid one would only be rejected once more. */
export async function deadLetters({ redrive }: { redrive?: boolean }): Promise<void> {
  const settings = readSettings(process.env);
  const reconcilers = createReconcilers(settings);
  const queue = new SqsQueue(requiredQueueUrl(settings));
  let seen = 0;
  const unseen = await visitDeadLetters(queue, async ({ queueUrl, id, body }) => {
    seen++;
    const { value, problem } = readMessage(body, reconcilers);
    const redriven = redrive ? value?.message : undefined;
    if (redriven) await queue.send(newMessage(redriven.function, redriven.key, "redrive"));
    const state = problem ? `cannot run (${problem})` : redriven ? "redriven" : "can be redriven";
    // The body is untrusted input, so control characters are removed before it reaches the terminal.
    console.log([queueUrl.split("/").at(-1), id, state, body.slice(0, 300)].join("  ").replace(/\p{Cc}/gu, " "));
    return redriven !== undefined;
  });
  if (unseen > 0) console.log(`about ${unseen} more wait behind these`);
  if (seen === 0) console.log("no dead letters");
  queue.client.destroy();
}
