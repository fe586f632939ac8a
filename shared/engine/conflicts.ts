// Most conflicts are about something else: an annotation, or another controller's status. Such a write is still right.
import type { KubeObject } from "../api/object.ts";
import { type Client, statusOf } from "../kube/client.ts";
import { changedFields, isStatusWrite, type Update, type Write, withChanges } from "../kube/writes.ts";
import { fieldAt, sameJson } from "../util/json.ts";

/** The code of the problem with a write that met a conflict. */
export const CONFLICT = "Conflict";

const MOST_RETRIES = 5;

/** Sends a write, and after each conflict sends it again on the object as it is now, if nobody has touched its fields. */
export async function sendOverConflicts<Result>(
  client: Client,
  write: Write,
  send: (write: Write) => Promise<Result>,
  retriesLeft = MOST_RETRIES,
): Promise<Result> {
  try {
    return await send(write);
  } catch (error) {
    if (statusOf(error) !== 409 || write.action !== "update" || retriesLeft === 0) throw error;
    // It is read by a list that is narrowed to its name, since the function may be permitted to list but not to get.
    const { apiVersion, kind, metadata } = write.observed;
    const selector = { namespace: metadata.namespace, name: metadata.name };
    const [current] = (await client.list({ apiVersion, kind }, selector).catch(() => [])) ?? [];
    const again = current && rebased(write, current);
    if (!again) throw error;
    return sendOverConflicts(client, again, send, retriesLeft - 1);
  }
}

function rebased(write: Update, current: KubeObject): Update | undefined {
  const { observed } = write;
  const fields = changedFields(write);
  // A status describes the spec that it was made for.
  const premises = [["metadata", "uid"], ...(isStatusWrite(write) ? [["metadata", "generation"]] : []), ...fields];
  if (!premises.every((field) => sameJson(fieldAt(observed, field), fieldAt(current, field)))) return undefined;
  return { ...write, observed: current, desired: withChanges(current, write) };
}
