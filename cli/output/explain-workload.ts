import { standingOf } from "../../functions/gates/holds.ts";
import { cohortsOf, isGated } from "../../functions/gates/pods.ts";
import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { isControlledBy, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { present } from "../../shared/util/collections.ts";
import type { Preview } from "../preview/preview.ts";
import { count, indented } from "./wording.ts";

export async function podsOf(reader: Reader, object: KubeObject): Promise<KubeObject[]> {
  if (object.kind === kinds.Pod.kind) return [object];
  const { namespace } = object.metadata;
  const [pods = [], sets = []] = await Promise.all([
    reader.list(kinds.Pod, { namespace }),
    reader.list(kinds.ReplicaSet, { namespace }),
  ]);
  const owners = [object, ...sets.filter((set) => isControlledBy(set, object))];
  return pods.filter((pod) => !isTerminating(pod) && owners.some((owner) => isControlledBy(pod, owner)));
}

/** For each version among the pods: what it waits for, since when, and where to look. `age` says how long ago a time was. */
export async function explainWorkload(
  preview: Preview,
  pods: KubeObject[],
  age?: (time: string) => string,
): Promise<string[]> {
  const namespace = pods[0]?.metadata.namespace ?? "";
  const wasGated = (pod: KubeObject): boolean =>
    isGated(pod) || [GATED, "keptn.sh/scheduling-gate-removed"].some((key) => pod.metadata.annotations?.[key]);
  const standings = await preview.ask(namespace, (world) =>
    cohortsOf(world, pods.filter(wasGated)).map((cohort) => ({ cohort, ...standingOf(world, cohort) })),
  );
  const lines = standings.flatMap(({ cohort, message, jobs = [] }) => {
    const held = cohort.pods.filter(isGated);
    const since = held[0]?.metadata.creationTimestamp;
    const state =
      held.length > 0
        ? `${count(held, "pod")} held${since && age ? ` since ${since} (${age(since)})` : ""}`
        : `${count(cohort.pods, "pod")} released`;
    const logs = jobs.map((job) => `kubectl logs --namespace ${namespace} job/${job}`);
    return [`version ${cohort.version} of ${cohort.workloadName}: ${state}`, ...indented([message, ...logs])];
  });
  const placed = new Set(standings.flatMap(({ cohort }) => cohort.pods));
  const [nameless, others] = [true, false].map((gated) =>
    pods.filter((pod) => !placed.has(pod) && isGated(pod) === gated),
  );
  return present([
    ...lines,
    nameless?.length ? `${count(nameless, "pod")} held, with no workload and version to check` : undefined,
    others?.length
      ? `${count(others, "pod")} never gated: that takes an annotated namespace, an owner and a workload name`
      : undefined,
    pods.length === 0 && "there are no pods",
  ]);
}
