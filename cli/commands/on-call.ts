// `sluice retry` and `sluice release`. Both only annotate a version, and the `gates` function does the rest.
import * as z from "zod";
import { type Request, requestsToRelease, requestsToRetry } from "../../functions/gates/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { podsOf } from "../on-call/pods.ts";
import { print } from "../output/terminal.ts";
import { fromCluster, type SourceFlags } from "../preview/source.ts";
import { isAmong, NAMED_WORKLOADS, type NamedKinds, refNamed } from "./object-names.ts";

const KEPTN_KINDS: NamedKinds = [
  [kinds.KeptnWorkloadVersion, "kwv"],
  [kinds.KeptnAppVersion, "kav"],
  [kinds.KeptnWorkload],
  [kinds.KeptnApp],
];

/** Leaves room in an Event's message for who released what. */
const LONGEST_REASON = 400;

const selfReview = z.object({ status: z.object({ userInfo: z.object({ username: z.string() }) }) });

export async function retry(words: string[], flags: SourceFlags): Promise<void> {
  const { preview, namespace, connection } = fromCluster(flags);
  const { object, pods } = await readSubject(connection, words, namespace);
  await send(connection, await requestsToRetry(preview, object, pods));
}

export async function release(words: string[], flags: SourceFlags & { reason: string }): Promise<void> {
  const reason = flags.reason.trim();
  if (!reason || reason.length > LONGEST_REASON) throw new Error(`--reason takes 1 to ${LONGEST_REASON} characters`);
  const { preview, namespace, connection } = fromCluster(flags);
  const { object, pods } = await readSubject(connection, words, namespace);
  await send(connection, await requestsToRelease(preview, object, pods, await whoAmI(connection), reason));
}

async function readSubject(
  connection: Connection,
  words: string[],
  namespace: string,
): Promise<{ object: KubeObject; pods: KubeObject[] }> {
  const ref = refNamed(words.join(" ").trim(), [...NAMED_WORKLOADS, ...KEPTN_KINDS], namespace);
  const client = new ApiClient(connection);
  const object = await client.get(ref);
  if (!object) throw new Error(`${formatRef(ref)} was not found`);
  return { object, pods: isAmong(object, NAMED_WORKLOADS) ? await podsOf(client, object) : [] };
}

/** The name by which the API server knows the caller, as `kubectl auth whoami` shows it. */
async function whoAmI(connection: Connection): Promise<string> {
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  const review = await connection.json({ method: "POST", path: `/apis/${body.apiVersion}/selfsubjectreviews`, body });
  return selfReview.parse(review).status.userInfo.username;
}

async function send(connection: Connection, { value: requests, problem }: Parsed<Request[], string>): Promise<void> {
  if (!requests) throw new Error(problem);
  for (const { write, summary } of requests) {
    if (!(await new ApiClient(connection).write(write))) throw new Error("the version has just been deleted");
    print(process.stdout, [summary]);
  }
}
