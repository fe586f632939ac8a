import { formatRef, isTerminating, type KubeObject } from "../api/object.ts";
import { newProblem, TOO_LARGE } from "../api/problem.ts";
import type { Cache } from "../kube/cache.ts";
import type { Client } from "../kube/client.ts";
import { withTakeovers } from "../kube/field-ownership.ts";
import { predictWrite } from "../kube/server-side-apply.ts";
import { type Apply, isStatusWrite, targetOf, update, type Write } from "../kube/writes.ts";
import { sameJson, storedBytes, stringifyJson } from "../util/json.ts";
import { noteMutation } from "./mutations.ts";
import type { WriteResult } from "./steps.ts";

/** Just under etcd's default of 1.5 MiB. Past it the API server answers 500, which would be retried for ever. */
const LARGEST_OBJECT_BYTES = 1_500_000;

export function changesNothing(write: Write): boolean {
  const { action, observed, desired } = write;
  if (!observed) return false;
  if (action === "delete") return isTerminating(observed);
  return sameJson(observed, action === "update" ? desired : predictWrite(write, observed));
}

/** Throws what the client throws. */
export async function sendWrite(client: Client, cache: Cache, write: Write, now: Date): Promise<WriteResult> {
  const { observed, desired } = write;
  // A status must get through, if only to say that its object is too large.
  const bytes = isStatusWrite(write) ? 0 : storedBytes(stringifyJson(desired));
  if (bytes > LARGEST_OBJECT_BYTES) {
    const message = `${formatRef(targetOf(write))} would be ${bytes} bytes, over the limit of ${LARGEST_OBJECT_BYTES} for one object`;
    return { outcome: "refused", object: observed, problem: newProblem(targetOf(write), TOO_LARGE, message) };
  }
  const object = await client.write(write.action === "apply" ? await afterTakeovers(client, write) : write);
  return { outcome: outcomeOf(write, object), object, mutation: object && noteMutation(cache, write, object, now) };
}

async function afterTakeovers(client: Client, write: Apply): Promise<Apply> {
  const { observed, manager, takeovers = [] } = write;
  if (!observed) return write;
  const desired = withTakeovers(observed, manager, takeovers);
  return desired === observed ? write : { ...write, observed: await client.write(update(observed, desired)) };
}

function outcomeOf({ action, observed }: Write, stored: KubeObject | undefined): WriteResult["outcome"] {
  if (action === "delete") return "deleted";
  if (!stored) return "gone";
  return observed ? "configured" : "created";
}
